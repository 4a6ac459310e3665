"""Writes and reads every fitted thing and every typed result, with no pickle.

Such a thing is a frozen dataclass of this package. Its fields hold arrays, numbers, text, None,
tuples, dicts, settings and other such things. The file is NumPy's ``.npz``: the entry ``tree`` is
JSON that names each class and its fields, and refers to the arrays by number.

A field that a file lacks takes its default. So a class may gain a field with a default and keep the
format. Any other change to a stored class, or to the module that it lies in, needs a new
``FORMAT_VERSION`` and a conversion in ``model.legacy``.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from pydantic import BaseModel

from autobayes.files import read_arrays, readable, write_arrays

FORMAT_VERSION = 4
_PACKAGE = "autobayes."


def save(thing: Any, path: Path, compress: bool = False) -> None:
    """Write ``thing`` atomically. An array that it holds twice is written once."""
    arrays: dict[str, np.ndarray] = {}
    names: dict[int, str] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = names.setdefault(id(value), str(len(names)))
            arrays[name] = value
            return {"array": name}
        kind = f"{type(value).__module__}:{type(value).__qualname__}".removeprefix(_PACKAGE)
        if isinstance(value, BaseModel):
            return {"class": kind, "settings": value.model_dump(mode="json")}
        if is_dataclass(value):
            own = {each.name: getattr(value, each.name) for each in fields(value) if each.init}
            return {"class": kind, "fields": encode(own)}
        if isinstance(value, Mapping):
            return {"items": encode(list(value.items()))}
        if isinstance(value, tuple | list):
            return [encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    tree = np.array(json.dumps(encode(thing)).encode())
    write_arrays(path, {"tree": tree, **arrays}, FORMAT_VERSION, compress)


def load(path: Path) -> Any:
    """Read what ``save`` wrote. Lists come back as tuples."""
    arrays = read_arrays(path, FORMAT_VERSION)

    def decode(node: Any) -> Any:
        match node:
            case list():
                return tuple(map(decode, node))
            case {"array": name}:
                return arrays[name]
            case {"items": items}:
                return dict(decode(items))
            case {"class": name, "settings": values}:
                return _our_class(name).model_validate(values)
            case {"class": name, "fields": values}:
                return _our_class(name)(**decode(values))
        return node

    with readable(path):
        return decode(json.loads(arrays["tree"].item()))


def _our_class(name: str) -> Any:
    """Return a dataclass or a class of settings of this package. A file can name nothing else."""
    try:
        found = resolve_name(_PACKAGE + name)
        if found.__module__.startswith(_PACKAGE) and (
            is_dataclass(found) or issubclass(found, BaseModel)
        ):
            return found
    except (ImportError, AttributeError, TypeError):
        pass
    raise ValueError(f"it names {name}, which is no stored class of this autobayes")
