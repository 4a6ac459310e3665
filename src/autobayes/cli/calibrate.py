"""``autobayes suggest`` and ``calibrate``: adapting a fitted model to one person."""

from pathlib import Path

import numpy as np

from autobayes.cli.apply import check_file, check_one_person, open_input, position
from autobayes.cli.labels import read_labels
from autobayes.errors import UserError, naming, some
from autobayes.files import write_csv
from autobayes.model import adapting
from autobayes.model.folder import DESCRIPTION, SUBFOLDER
from autobayes.model.person.inference import UNLABELLED
from autobayes.model.person.methods import method_named


def suggest(
    folder: Path, source: Path, count: int, out: Path, step: float | None, overwrite: bool
) -> None:
    """Write the trials that are most worth labelling."""
    check_file(out, source, overwrite)
    model, new = open_input(folder, source, step)
    with naming(folder):
        adapting.check_can_calibrate(model)
    check_one_person(new, source)
    rows = np.flatnonzero(new.usable)
    if not 0 < count <= len(rows):
        raise UserError(f"{source} has {len(rows)} usable trials. Give -n from 1 to that.")
    picked = rows[adapting.picks(model, new.trials(), count)]
    write_csv(out, [position(new, row) | {"label": ""} for row in picked])
    print(f"Wrote {count} trials to {out}. Fill in `label` with: {some(model.spec.classes)}")


def calibrate(
    folder: Path,
    source: Path,
    labels: Path | None,
    no_labels: bool,
    out: Path,
    step: float | None,
    overwrite: bool,
    method: str | None = None,
) -> None:
    """Write a model that is adapted to the person in ``source``, by ``method`` or the best one."""
    if method is not None:
        method_named(method)
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give --out a folder.")
    if (out / SUBFOLDER).exists() and not (overwrite and (out / SUBFOLDER / DESCRIPTION).is_file()):
        raise UserError(
            f"{out / SUBFOLDER} exists. Choose another --out, or add --overwrite if it is a model."
        )
    model, new = open_input(folder, source, step)
    with naming(folder):
        adapting.check_can_calibrate(model)
    check_one_person(new, source)
    y = np.full(len(new), UNLABELLED)
    if not no_labels:
        y = read_labels(labels, new, model.spec.classes, source)
    if labels and (y[new.usable] == UNLABELLED).all() and not model.aligned:
        raise UserError(
            f"{labels} has no label on a usable trial. Fill in its `label` column, or leave out "
            "--labels."
        )
    with naming(source):
        model = adapting.calibrated(model, new.trials(), y[new.usable], method)
    model.save(out)
    changed = model.aligned or (model.calibration and model.calibration.method != "none")
    outcome = f"Calibrated with {model.n_labels} labels" if changed else "Not adapted"
    print(f"{model.calibration}\n{outcome}. Model: {out}")
