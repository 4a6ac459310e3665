"""Which source reads which data set."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from autobayes.config.data import DataSettings
from autobayes.datasets.source import Source, load_source
from autobayes.datasets.stored import stored_kind
from autobayes.errors import UserError, some, unknown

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
    is_users = not {"sheet", "trials"}.isdisjoint(data.get(name, {}))
    if name.startswith("moabb-") and not is_users:
        from autobayes.datasets.moabb import resolve

        _check_name(name, data)
        return "moabb", *resolve(name, data.get(name, {}), raw_dir)
    if name in _RESERVED or (name in DATASETS and not is_users):
        source_name, source = name, load_source(name)
    elif "trials" in data.get(name, {}):
        _check_name(name, data)
        source_name = "stored"
        source = replace(load_source("stored"), title=name, kind=stored_kind(data[name]["trials"]))
    else:
        _check_sheet(name, data)
        source_name, source = "sheet", replace(load_source("sheet"), title=name)
    return source_name, source, source.settings.parse(data.get(name, {}), f"data.{name}")


def _check_sheet(name: str, data: Mapping[str, Mapping[str, Any]]) -> None:
    if "sheet" not in data.get(name, {}):
        sheets = [
            other for other, keys in data.items() if "sheet" in keys and other not in DATASETS
        ]
        raise UserError(
            f"{unknown('data set', name, [*DATASETS, *sheets])} For recordings of your own, set "
            f"`data.{name}.sheet`. One of MOABB's is named as in moabb:BNCI2014_001."
        )
    _check_name(name, data)


def _check_name(name: str, data: Mapping[str, Mapping[str, Any]]) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise UserError(
            f"Data set '{name}' names a folder, so use up to 64 of the letters a-z, digits, _ and "
            "-, starting with a letter or digit."
        )
    # Some file systems ignore letter case.
    taken = [*_RESULT_FOLDERS, *_RESERVED, *(other for other in data if other != name)]
    if clashes := [other for other in taken if other.lower() == name.lower()]:
        raise UserError(
            f"Data set '{name}' would share the results folder '{some(clashes, 1)}'. Rename it."
        )
