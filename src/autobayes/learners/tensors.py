"""Safetensors files that describe themselves in JSON, under one key of their metadata."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from autobayes.files import atomic, check_version, readable

State = tuple[dict[str, Tensor], dict[str, Any]]


def write_tensors(path: Path, state: State, version: int, key: str = "autobayes") -> None:
    """Write tensors and their description, with its format version."""
    tensors = {name: value.detach().cpu().contiguous() for name, value in state[0].items()}
    metadata = {key: json.dumps({"format_version": version, **state[1]})}
    with atomic(path) as scratch:
        # `save_file` would leave the file readable by its owner alone.
        scratch.write_bytes(save(tensors, metadata))


def read_tensors(path: Path, version: int, key: str = "autobayes") -> State:
    """Read what ``write_tensors`` wrote, unless its format is newer than ``version``."""
    with readable(path):
        try:
            with safe_open(path, framework="pt") as stored:
                about = json.loads((stored.metadata() or {})[key])
                tensors = {name: stored.get_tensor(name).clone() for name in list(stored.keys())}
        except SafetensorError as error:
            raise ValueError(error) from error
        stored_version = int(about.pop("format_version"))
    check_version(path, stored_version, version)
    return tensors, about
