"""Which source reads which data set."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from autobayes.config.data import DataSettings
from autobayes.data.trials import Trials
from autobayes.datasets.source import Source, load_source
from autobayes.errors import UserError, unknown

_RESERVED = (
    "stress", "mi", "qmnist", "msrc12", "faces_basic", "faces_noisy", "errp", "rsvp", "asl",
    "simulated",
)  # fmt: skip
# Users had these names for data of their own first, so their own `sheet` or `trials` wins.
DATASETS = (*_RESERVED, "myo", "emg_gestures", "hapt", "ssvep_exo")
_RESULT_FOLDERS = ("demo", "tables", "logs", "figures")


def resolve_dataset(
    name: str, data: Mapping[str, Mapping[str, Any]], raw_dir: Path | None = None
) -> tuple[str, Source, DataSettings]:
    """Return a data set's source module, source and settings, given the config's ``data``.

    ``raw_dir`` is given for one that will be run. Only then is MOABB asked about one of its own.
    """
    keys = data.get(name, {})
    own = "stored" if "trials" in keys else "sheet" if "sheet" in keys else ""
    if name in _RESERVED or (name in DATASETS and not own):
        module, source = name, load_source(name)
    elif own:
        _check_name(name, data)
        module, source = own, replace(load_source(own), title=name)
        if own == "stored":
            source = replace(source, kind=Trials.load(Path(str(keys["trials"]))).kind)
    elif name.startswith("moabb-"):
        from autobayes.datasets.moabb import resolve

        _check_name(name, data)
        return "moabb", *resolve(name, keys, raw_dir)
    else:
        sheets = (other for other in data if "sheet" in data[other])
        raise UserError(
            f"{unknown('data set', name, [*DATASETS, *sheets])} For recordings of your own, set "
            f"`data.{name}.sheet`. One of MOABB's is named as in moabb:BNCI2014_001."
        )
    return module, source, source.settings.parse(keys, f"data.{name}")


def _check_name(name: str, data: Mapping[str, Mapping[str, Any]]) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise UserError(
            f"Data set '{name}' names a folder, so use up to 64 of the letters a-z, digits, _ and "
            "-, starting with a letter or digit."
        )
    for other in (*_RESULT_FOLDERS, *_RESERVED, *data.keys() - {name}):
        # Some file systems ignore letter case.
        if other.lower() == name.lower():
            raise UserError(
                f"Data set '{name}' would share the results folder '{other}'. Rename it."
            )
