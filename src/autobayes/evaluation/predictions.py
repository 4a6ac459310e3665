"""Every held-out prediction of a study: ``predictions.csv``, and its stored form.

The stored form holds what is needed to score any of those trials again, and no signal.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from autobayes import store
from autobayes.data.design import Design
from autobayes.data.posteriors import with_intervals
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.scores import ENSEMBLE
from autobayes.files import write_csv
from autobayes.model.answers import answer_columns
from autobayes.model.fold import Fold

TABLE_FILE, STORED_FILE = "predictions.csv", "predictions.npz"
# The fields of a model's ``InputSpec`` that count among the settings of its predictions.
READING = {
    *("classes", "channels", "shape", "sfreq", "window", "step"),
    *("band", "notch", "reference", "baseline", "max_peak_to_peak"),
}
Columns = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Predictions:
    """What a study's ensembles, or one fitted model, said of trials that they had not seen.

    Attributes:
        cases: The trials that are scored, without their signals.
        posteriors: Each fold's, on its ``rows``.
        places: The ``file`` of each of those trials, its number there as ``trial``, and ``onset``.
        table: The columns of ``predictions.csv``.
        settings: How the data was read and the models were fitted.
    """

    cases: Cases
    posteriors: Sequence[np.ndarray]
    places: Columns
    table: Columns
    settings: Mapping[str, Any]

    @classmethod
    def of(
        cls,
        trials: Trials,
        folds: Sequence[Fold],
        n_repeats: int = 1,
        settings: Mapping[str, Any] | None = None,
        places: Columns | None = None,
    ) -> "Predictions":
        """Gather the test trials of the ``folds``, which come repeat by repeat.

        Without ``places`` in a user's files, a trial's number is that among the ``trials``.
        """
        trials, parts, posteriors = without_signals(trials), [], []
        timed = np.isfinite(np.nan if trials.onset is None else trials.onset)
        onset, numbers = np.where(timed, trials.start, np.nan), np.arange(len(trials)) + 1
        places = places or {"file": trials.recording, "trial": numbers, "onset": onset}
        for number, fold in enumerate(folds):
            split, ensemble = fold.split, fold.posteriors(ENSEMBLE)
            repeat, place = divmod(np.full(len(split.test), number), len(folds) // n_repeats)
            shares = np.array(Design.of(trials.take(split.known)).shares)
            posteriors.append(ensemble.task[split.test])
            said = answer_columns(with_intervals(trials, split, ensemble), posteriors[-1], shares)
            parts.append({"repeat": repeat, "fold": place} | said)
        cases = Cases.of(trials, [fold.split for fold in folds])
        said = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        rows, said = np.concatenate(cases.rows), said | pooled_column(cases, posteriors)
        order = np.lexsort((rows, said["repeat"]))
        tested = trials.take(rows[order])
        table = table_of(
            tested, taken(places, rows[order]), label_column(tested), taken(said, order)
        )
        return cls(cases, posteriors, places, table, settings or {})

    def save(self, folder: Path) -> None:
        """Write the stored form, and then the table."""
        store.save(self, folder / STORED_FILE, compress=True)
        # Six significant digits would blur the onsets of a long recording.
        onsets = [None if np.isnan(t) else Decimal(f"{t:.4f}") for t in self.table["onset"]]
        columns = {name: values.tolist() for name, values in self.table.items()} | {"onset": onsets}
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        write_csv(folder / TABLE_FILE, rows, same_columns=True)


def write_predictions(
    trials: Trials,
    folds: list[Fold],
    n_repeats: int,
    settings: dict[str, Any],
    out: Path,
    recorded: Path | None = None,
) -> None:
    """Write the predictions into ``out``. ``recorded`` is the file of a stored ``Recorded``."""
    places = store.load(recorded).places if recorded else None
    Predictions.of(trials, folds, n_repeats, settings, places).save(out)


def table_of(trials: Trials, places: Columns, labels: np.ndarray, said: Columns) -> Columns:
    """Join the columns that say whose a trial is and where it lies to what was ``said`` of it."""
    whose, *nuisances = trials.nuisances.items()
    first, last = dict([whose], recording=trials.recording, **places), {"label": labels, **said}
    # A nuisance may be called what one of our columns is.
    own = {f"nuisance_{n}" if n in first | last else n: values for n, values in nuisances}
    return first | own | last


def pooled_column(cases: Cases, posteriors: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Where people are scored, give each held-out trial the one answer of its person."""
    if not cases.by_person:
        return {}
    answers = cases.answers(posteriors)
    if cases.trials.values is None:
        answers = np.array(cases.trials.classes)[cases.target.decode(answers)]
    rows, sizes = np.concatenate(cases.rows), [len(rows) for rows in cases.rows]
    who = np.c_[np.repeat(range(len(sizes)), sizes), cases.person[rows], cases.trials.labels[rows]]
    return {"subject_prediction": answers[np.unique(who, axis=0, return_inverse=True)[1]]}


def label_column(trials: Trials) -> np.ndarray:
    """Return each trial's class by name, or its value."""
    return np.array(trials.classes)[trials.y] if trials.values is None else trials.values


def taken(columns: Columns, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Return some rows of each column."""
    return {name: values[rows] for name, values in columns.items()}


def without_signals(trials: Trials) -> Trials:
    """Return the labels, subjects and times alone."""
    return replace(trials, x=np.array(trials.x[..., :0]))
