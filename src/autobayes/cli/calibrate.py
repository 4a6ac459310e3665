"""``autobayes suggest`` and ``calibrate``: adapting a fitted model to one person."""

from pathlib import Path

import numpy as np

from autobayes.cli.apply import check_one_person, check_signals, position, read_input
from autobayes.cli.labels import checksums, read_labels
from autobayes.data.trials import Trials
from autobayes.errors import UserError, naming, some
from autobayes.files import write_csv
from autobayes.model.core import Model
from autobayes.model.folder import DESCRIPTION, SUBFOLDER, inner_folder
from autobayes.model.person.observed import UNLABELLED
from autobayes.ownership import check_output, locked
from autobayes.reading.new import NewInput


def suggest(
    folder: Path, source: Path, count: int, out: Path, step: float | None, overwrite: bool
) -> None:
    """Write the trials that are most worth labelling."""
    model, new, rows, trials = _recording(folder, source, step)
    check_output(out, [inner_folder(folder), source, *new.sources], overwrite)
    with naming(source):
        picked, sums = rows[model.picks(trials, count)], checksums(new)
    write_csv(out, [position(new, row) | {"label": "", "checksum": sums[row]} for row in picked])
    wanted = "each one's measured value" if model.measurement else some(model.spec.classes)
    print(f"Wrote {count} trials to {out}. Fill in `label` with: {wanted}")


def calibrate(
    folder: Path,
    source: Path,
    labels: Path | None,
    no_labels: bool,
    out: Path,
    step: float | None,
    overwrite: bool,
    method: str | None = None,
    covers_classes: bool = False,
) -> None:
    """Write a model that is adapted to the person in ``source``, by ``method`` or the best one."""
    model, new, rows, trials = _recording(folder, source, step)
    y = np.full(len(rows), UNLABELLED)
    if not no_labels:
        y = read_labels(labels, new, model.target, source)[rows]
    if labels and (y == UNLABELLED).all() and not model.aligned:
        raise UserError(
            f"{labels} has no label on a usable trial. Fill in its `label` column, or leave out "
            "--labels."
        )
    with naming(source):
        model = model.adapted_to(trials, y, method, covers_classes)
    with locked(out):
        if (out / SUBFOLDER / DESCRIPTION).exists() and not overwrite:
            raise UserError(f"{out / SUBFOLDER} exists. Choose another --out, or add --overwrite.")
        model.save(out, overwrite)
    changed = model.aligned or (model.calibration and model.calibration.adapted)
    outcome = f"Calibrated with {model.n_labels} labels" if changed else "Not adapted"
    print(f"{model.calibration}\n{outcome}. Model: {out}")


def _recording(
    folder: Path, source: Path, step: float | None
) -> tuple[Model, NewInput, np.ndarray, Trials]:
    """Open a model, and read one person's input for it. Also return its good rows and trials."""
    model = Model.load(folder)
    with naming(folder):
        model.require_adapter()
    new = read_input(model, source, step)
    check_one_person(new, source)
    rows, x = np.flatnonzero(new.usable), new.x[new.usable]
    if model.monitor:
        screening, _ = model.monitor.screen(x)
        check_signals(screening, model.monitor.names, new, source)
        rows, x = rows[~screening.bad], x[~screening.bad]
    return model, new, rows, Trials.from_arrays(x, subject=new.subject[rows])
