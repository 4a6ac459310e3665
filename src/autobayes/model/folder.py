"""A model's folder: ``model.npz`` holds all of it, and ``model.json`` describes it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autobayes import store
from autobayes.errors import UserError
from autobayes.files import file_hash, read_json, readable, write_json
from autobayes.model import legacy
from autobayes.ownership import replacing_model
from autobayes.reading.options import InputSpec
from autobayes.version import __version__

SUBFOLDER = "model"
DESCRIPTION = "model.json"
_CONTENT = "model.npz"
_FIX = "Copy the model again, or fit it anew."


def write_model(fields: Mapping[str, Any], folder: Path, overwrite: bool) -> None:
    """Write the fields of a ``Model`` as ``folder/model/``."""
    with replacing_model(folder, fields["origin"], overwrite):
        store.save(fields, content := folder / SUBFOLDER / _CONTENT)
        about = {
            "autobayes": __version__,
            "input": fields["spec"].model_dump(mode="json"),
            **{
                name: fields[name] for name in ("aligned", "n_labels", "origin", "shares", "status")
            },
            "files": {_CONTENT: file_hash(content)},
        }
        write_json(content.with_name(DESCRIPTION), about, store.FORMAT_VERSION)


def inner_folder(folder: Path) -> Path:
    """Return the ``model/`` within a folder, or the folder if it is that itself."""
    return folder if (folder / DESCRIPTION).is_file() else folder / SUBFOLDER


def read_model(folder: Path) -> dict[str, Any]:
    """Return the fields of the ``Model`` that any release stored."""
    about = read_description(inner := inner_folder(folder))
    with readable(inner / DESCRIPTION, _FIX):
        hashes, spec = dict(about["files"]), InputSpec.parse(about["input"])
    for name, digest in hashes.items():
        if not (inner / name).is_file() or file_hash(inner / name) != digest:
            raise UserError(f"{inner / name} is missing, cut off or changed. {_FIX}")
    with readable(inner / DESCRIPTION, _FIX):
        if _CONTENT not in hashes:
            return legacy.model_fields(inner, about, spec)
        fields: dict[str, Any] = store.load(inner / _CONTENT)
        if spec != fields["spec"]:
            raise ValueError("its `input` is not what the model was fitted on")
    return fields


def read_description(inner: Path) -> dict[str, Any]:
    """Read ``model.json``."""
    if not (inner / DESCRIPTION).is_file():
        raise UserError(
            f"{inner.parent} holds no model. Give the folder that was `--out` to a finished "
            "`autobayes fit` or `autobayes calibrate`."
        )
    return read_json(inner / DESCRIPTION, store.FORMAT_VERSION, _FIX)
