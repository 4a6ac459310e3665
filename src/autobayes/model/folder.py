"""A model's folder, to and from the fields of ``Model``."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from autobayes import ownership, store
from autobayes.errors import UserError
from autobayes.files import file_hash, read_json, readable, write_json
from autobayes.model import legacy
from autobayes.reading.options import InputSpec
from autobayes.version import __version__

SUBFOLDER = "model"
DESCRIPTION = "model.json"
_CONTENT = "model.npz"
_FIX = "Copy the model again, or fit it anew."


def write_model(fields: Mapping[str, Any], folder: Path, overwrite: bool = False) -> None:
    """Write ``folder/model/``, in place of any model of the same study."""
    with ownership.replacing_model(folder, fields["origin"], overwrite):
        _write(fields, folder / SUBFOLDER)


def read_model(folder: Path) -> dict[str, Any]:
    """Read a folder with a ``model/``, or that itself."""
    inner = folder if (folder / DESCRIPTION).is_file() else folder / SUBFOLDER
    about = read_description(inner)
    with readable(inner / DESCRIPTION, _FIX):
        hashes, spec = dict(about["files"]), InputSpec.parse(about["input"])
    for name, digest in hashes.items():
        if not (inner / name).is_file() or file_hash(inner / name) != digest:
            raise UserError(f"{inner / name} is missing, cut off or changed. {_FIX}")
    with readable(inner / DESCRIPTION, _FIX):
        if _CONTENT not in hashes:
            return legacy.model_fields(inner, about)
        fields = store.load(inner / _CONTENT)
        if spec != fields["spec"]:
            raise ValueError("its `input` is not what the model was fitted on")
    if "head.npz" in hashes:
        from autobayes.model.person.regression import Regression

        fields["regression"] = Regression.load(inner)
    members = {
        name: legacy.MEMBERS[Path(each).suffix](inner / each, spec) if type(each) is str else each
        for name, each in fields["ensemble"].members.items()
    }
    return fields | {"ensemble": replace(fields["ensemble"], members=members)}


def read_description(inner: Path) -> dict[str, Any]:
    """Read ``model.json``."""
    if not (inner / DESCRIPTION).is_file():
        raise UserError(
            f"{inner.parent} holds no model. Give the folder that was `--out` to a finished "
            "`autobayes fit` or `autobayes calibrate`."
        )
    return read_json(inner / DESCRIPTION, store.FORMAT_VERSION, _FIX)


def _write(fields: Mapping[str, Any], folder: Path) -> None:
    # A member that still has a file of its own is stored as that file's name.
    members = dict(fields["ensemble"].members)
    for name, member in members.items():
        if hasattr(member, "save"):
            members[name] = name + member.suffix
            member.save(folder / members[name])
    ensemble = replace(fields["ensemble"], members=members)
    store.save({**fields, "ensemble": ensemble, "regression": None}, folder / _CONTENT)
    if fields["regression"]:
        fields["regression"].save(folder)
    written = [_CONTENT, *(each for each in members.values() if type(each) is str)]
    written += ["head.npz", "head.safetensors"] * bool(fields["regression"])
    about = {
        "autobayes": __version__,
        "input": fields["spec"].model_dump(mode="json"),
        **{name: fields[name] for name in ("aligned", "n_labels", "origin", "shares")},
        "files": {file.name: file_hash(file) for file in map(folder.joinpath, written)},
    }
    write_json(folder / DESCRIPTION, about, store.FORMAT_VERSION)
