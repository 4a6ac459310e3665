"""Keeps cluster jobs, each of which parses the Snakefile again, true to the run that sent them."""

import base64
import json
import os
import zlib
from collections.abc import Mapping
from typing import Any

CONFIG_VARIABLE = "AUTOBAYES_RUN_CONFIG"


def run_config(config: Mapping[str, Any], is_main_process: bool) -> Mapping[str, Any]:
    """Return the config as it was when the run began.

    Left to Snakemake, a job reads the config files again, though they may have been edited since,
    and gets ``--config`` through a shell that expands ``$``.
    """
    if not is_main_process and (packed := os.environ.get(CONFIG_VARIABLE)):
        return json.loads(zlib.decompress(base64.b64decode(packed)))
    # A mirror's address may hold a password, and nodes download nothing.
    text = json.dumps({k: v for k, v in config.items() if k != "downloads"}, default=str)
    os.environ[CONFIG_VARIABLE] = base64.b64encode(zlib.compress(text.encode())).decode()
    return config
