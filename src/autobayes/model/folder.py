"""A model's folder, to and from the fields of ``Model``."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autobayes.errors import UserError
from autobayes.features.alignment import Reference
from autobayes.files import file_hash, read_arrays, read_json, readable, write_arrays, write_json
from autobayes.model.ensemble import Ensemble
from autobayes.model.monitor.core import Monitor
from autobayes.model.person.adapter import Adapter
from autobayes.model.person.calibration import Calibration
from autobayes.reading.options import InputSpec
from autobayes.version import __version__

FORMAT_VERSION = 3
SUBFOLDER = "model"
DESCRIPTION = "model.json"
_FIX = "Copy the model again, or fit it anew."


def write_model(fields: Mapping[str, Any], folder: Path) -> None:
    """Write ``folder/model/``. A model that is there stays until the new one is whole."""
    target = folder / SUBFOLDER
    if folder.is_file():
        raise UserError(f"{folder} is a file. Give a folder.")
    if target.exists() and not (target / DESCRIPTION).is_file() and any(target.glob("*")):
        raise UserError(f"{target} is not a model of ours. Choose another folder.")
    new, old = (folder / f".{SUBFOLDER}.{os.getpid()}.{age}" for age in ("new", "old"))
    # A process that was killed may have had this one's number.
    for stale in (new, old) if target.exists() else (new,):
        shutil.rmtree(stale, ignore_errors=True)
    try:
        _write(fields, new)
        if target.exists():
            target.rename(old)
        new.rename(target)
    finally:
        shutil.rmtree(new, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)


def read_model(folder: Path) -> dict[str, Any]:
    """Read a folder with a ``model/``, or that itself."""
    inner = folder if (folder / DESCRIPTION).is_file() else folder / SUBFOLDER
    about = read_description(inner)
    with readable(inner / DESCRIPTION, _FIX):
        hashes = dict(about["files"])
        fields = {
            "spec": InputSpec.parse(about["input"]),
            "aligned": about["aligned"],
            "origin": str(about["origin"]),
            "n_labels": int(about["n_labels"]),
            "shares": tuple(map(float, about.get("shares") or ())) or None,
        }
    for name, digest in hashes.items():
        if not (inner / name).is_file() or file_hash(inner / name) != digest:
            raise UserError(f"{inner / name} is missing, cut off or changed. {_FIX}")
    fields["ensemble"] = Ensemble.load(inner)
    if "reference.npz" in hashes:
        fields["reference"] = Reference(**read_arrays(inner / "reference.npz", FORMAT_VERSION))
    if "head.npz" in hashes:
        from autobayes.model.person.regression import Regression

        fields["regression"] = Regression.load(inner)
    if "monitor.npz" in hashes:
        fields["monitor"] = Monitor.load(inner)
    if "population.json" in hashes:
        fields["adapter"] = Adapter.load(inner)
    if "person.json" in hashes:
        fields["calibration"] = Calibration.load(inner)
    elif fields["n_labels"]:  # Format version 1 had no other method.
        fields["calibration"] = Calibration.by("regression")
    if cause := _disagreement(fields, about, inner):
        raise UserError(f"{inner / DESCRIPTION} does not fit the other files: {cause}. {_FIX}")
    return fields


def read_description(inner: Path) -> dict[str, Any]:
    """Read ``model.json``."""
    if not (inner / DESCRIPTION).is_file():
        raise UserError(
            f"{inner.parent} holds no model. Give the folder that was `--out` to a finished "
            "`autobayes fit` or `autobayes calibrate`."
        )
    return read_json(inner / DESCRIPTION, FORMAT_VERSION, _FIX)


def _write(fields: Mapping[str, Any], folder: Path) -> None:
    parts = ("ensemble", "regression", "adapter", "calibration", "monitor")
    for part in filter(None, map(fields.get, parts)):
        part.save(folder)
    if fields["reference"] is not None:
        write_arrays(folder / "reference.npz", vars(fields["reference"]), 1)
    spec = fields["spec"]
    trained = {"shape": spec.shape, "n_classes": len(spec.classes), "sfreq": spec.sfreq}
    write_json(folder / "trained.json", trained | {"aligned": fields["aligned"]}, 1)
    about = {
        "autobayes": __version__,
        "input": spec.model_dump(mode="json"),
        **{name: fields[name] for name in ("aligned", "n_labels", "origin", "shares")},
        "files": {file.name: file_hash(file) for file in sorted(folder.iterdir())},
    }
    write_json(folder / DESCRIPTION, about, FORMAT_VERSION)


def _disagreement(fields: Mapping[str, Any], about: Mapping[str, Any], inner: Path) -> str:
    """Say how an edited ``model.json`` differs from what the weights were trained on."""
    spec, ensemble = fields["spec"], fields["ensemble"]
    ours = ("ensemble.json", "head.npz", "population.json", "person.json", "reference.npz")
    members = (name + member.suffix for name, member in ensemble.members.items())
    files = [*ours, "monitor.npz", "trained.json", *members]
    if unlisted := [n for n in files if (inner / n).exists() and n not in about["files"]]:
        return f"`files` lacks {unlisted[0]}"
    if fields["n_labels"] and not {"head.npz", "person.json"} & set(about["files"]):
        return "`n_labels` counts labels, and the model is not calibrated"
    if len(set(spec.classes)) < len(spec.classes):
        return "it names a class twice"
    if not isinstance(fields["aligned"], bool) or ("reference" in fields and not fields["aligned"]):
        return "`aligned` is not as it was fitted"
    if (
        spec.window
        and abs((spec.window[1] - spec.window[0]) * (spec.sfreq or 1) - spec.shape[-1]) > 1
    ):
        return "`window` and `sfreq` do not give the trials' length"
    said = {"shape": list(spec.shape), "n_classes": len(spec.classes)}
    first = next(iter(ensemble.members.values()))
    if "trained.json" in about["files"] or not hasattr(first, "network"):
        trained = read_json(inner / "trained.json", 1, _FIX)
        said |= {"sfreq": spec.sfreq, "aligned": fields["aligned"]}
    else:
        # Format version 1 tells its sizes through its first member, a graph model.
        trained = {"shape": list(first.network.shape.x), "n_classes": first.network.shape.n_classes}
    wrong = [
        f"{key} is {value}, not {trained[key]}"
        for key, value in said.items()
        if value != trained[key]
    ]
    shares = fields["shares"] or [1] * len(spec.classes)
    if not wrong and (len(shares) != len(spec.classes) or not (min(shares) >= 0 < sum(shares))):
        return "`shares` does not give each class a share"
    return " and ".join(wrong)
