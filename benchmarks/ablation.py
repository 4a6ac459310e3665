"""Take each special case out of ``--quick`` in turn, on ten real sets, and see what it was worth.

The score is the ensemble's out-of-fold balanced accuracy on the training side of five folds of
unseen people, so no test score is read. A part earns its place if it is worth a point on two sets,
or three points on one. To try a new special case, add a line to ``WITHOUT``.
"""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
from harness import eeg_sets
from harness.data import load
from harness.tables import report
from harness.timing import command_line
from sklearn.metrics import balanced_accuracy_score

from autobayes.config.schema import NEW_PEOPLE, Config
from autobayes.data.design import is_between_people, pool_by_person
from autobayes.data.posteriors import Posteriors
from autobayes.data.protocols import make_splits
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.features.views import fitted
from autobayes.learners.baselines.tuning import fit_baseline
from autobayes.learners.catalogue import JOINT, chosen_baselines, head_name, views_for
from autobayes.learners.linear import heads, lda
from autobayes.model import blend
from autobayes.seeds import derive_seed

EEG = ("mi_motor", "p300_gtn", "eegmat", "adhd")
Members = dict[str, Posteriors]
_ONE_ALPHA_BAND = ((1.0, 8.0), (8.0, 14.0), (14.0, 30.0), (30.0, 70.0))
_FITTED = ("tangent", "evoked")

# Each part, the views whose heads are fitted again without it (None: all), and what takes it out.
WITHOUT: dict[str, tuple[tuple[str, ...] | None, Callable[[], AbstractContextManager[Any]]]] = {
    "A choice of two links": (
        None,
        partial(patch.object, lda.Scatter, "as_regression", lambda _, rule: rule),
    ),
    "Alpha split at 10 Hz": (
        ("tangent",),
        partial(patch.object, fitted, "_BANDS", _ONE_ALPHA_BAND),
    ),
    "Mirror images": (
        _FITTED,
        partial(
            patch.object,
            Split,
            "profile",
            property(lambda s: vars(s)["profile"].updated({"mirror": ()})),
        ),
    ),
    "Fitted mixing weights": ((), partial(patch.object, blend, "_PRIOR_UNITS", 1e6)),
    "Dropping negligible members": ((), partial(patch.object, blend, "_NEGLIGIBLE", 0)),
}


def trials_of(name: str) -> Trials:
    """Read one of the ten sets."""
    if name not in EEG:
        return load(name)[0]
    with TemporaryDirectory() as scratch:
        stored = dict(np.load(eeg_sets.write_arrays(name, Path(scratch, "trials.npz"))))
    classes, y = np.unique(stored["y"], return_inverse=True)
    arrays = stored["x"], y, tuple(classes.tolist()), stored["subject"], float(stored["sfreq"])
    return replace(Trials.from_arrays(*arrays), channels=tuple(stored["channels"].tolist()))


def score(trials: Trials, splits: list[Split], folds: list[Members]) -> float:
    """Return the blend's balanced accuracy out of fold, by person where each has one class."""
    scores = []
    for split, members in zip(splits, folds, strict=True):
        task = blend.fit_blend(members, trials, split, 5, 0)[1].task[split.known]
        y, subject = trials.y[split.known], trials.subject[split.known]
        if is_between_people(y, subject):
            y, task = y[np.unique(subject, return_index=True)[1]], pool_by_person(task, subject)[1]
        scores.append(balanced_accuracy_score(y, task.argmax(axis=1)))
    return float(np.mean(scores))


def worth(trials: Trials) -> dict[str, float]:
    """Return the score, and by how much it falls without each part."""
    config = Config(quick=True)
    splits = make_splits(trials, "cross_subject", config.split, derive_seed(0, "split", "0"))
    views = views_for(trials.kind, "fast")

    def working(fits: Mapping[str, Any]) -> Members:
        return {row: fit.posteriors for row, fit in fits.items() if fit.predictor}

    def fit_heads(names: tuple[str, ...]) -> list[Members]:
        return [working(heads.fit_heads(trials, split, names, True)) for split in splits]

    whole = fit_heads(views)
    scores = {"Ensemble": score(trials, splits, whole)}

    def note(part: str, folds: list[Members]) -> None:
        scores[part] = scores["Ensemble"] - score(trials, splits, folds)

    for view in (*views, JOINT):
        folds = [{row: p for row, p in fold.items() if row != head_name(view)} for fold in whole]
        note(f"The head {head_name(view)}", folds)
    for part, (again, taken_out) in WITHOUT.items():
        with taken_out():
            refitted = fit_heads(tuple(v for v in views if again is None or v in again))
            note(part, [fold | new for fold, new in zip(whole, refitted, strict=True)])
    names = [name for name in chosen_baselines(config, trials.kind, False) if name != "majority"]
    added = [working({n: fit_baseline(n, trials, split, True) for n in names}) for split in splits]
    note("Leaving out the linear baselines", [a | b for a, b in zip(whole, added, strict=True)])
    return scores


def main() -> None:
    """Write a row for each set and part."""
    parser = command_line(__doc__, rounds=1)
    parser.add_argument("--sets", nargs="+", default=[*NEW_PEOPLE, *EEG])
    rows = []
    for name in parser.parse_args().sets:
        scores = worth(trials_of(name))
        print(name, {part: round(100 * value, 1) for part, value in scores.items()}, flush=True)
        rows += [{"set": name, "part": part, "worth": value} for part, value in scores.items()]
    report("ablation", rows, "Real data, of which mi, mi_motor and emg_gestures are subsets")


if __name__ == "__main__":
    main()
