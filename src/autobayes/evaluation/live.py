"""What a stream would decide on the test side's windows, over ``familiar`` and ``smooth``.

The folds' posteriors are replayed, so no model runs again. A person's recordings are joined end
to end. Bad signals, dead channels and turns are not looked for.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from autobayes import store
from autobayes.data.bouts import bouts_of, in_recorded_order
from autobayes.data.design import Design
from autobayes.data.scaling import groups_of, sample_rows
from autobayes.data.timeline import Timeline
from autobayes.data.trials import Trials
from autobayes.evaluation.records import FORMAT_VERSION, Record, read_records, write_table
from autobayes.model.context.stacker import Context
from autobayes.model.fold import Fold
from autobayes.model.monitor.core import as_signals, features_of
from autobayes.model.monitor.features import BandPowers
from autobayes.model.monitor.gaussians import Gaussians, WithinPerson
from autobayes.model.monitor.sample import Sample
from autobayes.model.monitor.watch import FAR, ruled_out
from autobayes.model.stream import windows_in

_FAMILIAR = (None, 0.99, 0.95, 0.9, 0.8)
# In lengths of a window.
_SMOOTH = (0, 2, 4, 8)
_SAMPLED = 500
_TINY = 1e-9


def write_live(
    trials: Trials, folds: list[Fold], adaptations: list[Path], context: Path, out: Path
) -> None:
    """Write ``live.csv``, which has no rows unless the trials are continuous windows.

    ``adaptations`` holds the adaptation experiment's records of each fold, or is empty.
    ``context`` is the file of the folds' contexts, whose form ``past`` a stream uses.
    """
    records = [read_records([path]) for path in adaptations]
    rows = live_rows(trials, folds, records, store.load(context).contexts)
    about = {"scope": trials.provenance.scope, "format_version": FORMAT_VERSION}
    write_table(out, [row | about for row in rows], ("model", "familiar", "smooth"))


def live_rows(
    trials: Trials,
    folds: Sequence[Fold],
    records: Sequence[Sequence[Record]] = (),
    contexts: Sequence[Context] = (),
) -> Iterator[Record]:
    """Yield a row for each setting of a stream, of the model ``as_fitted`` and ``calibrated``."""
    if (timing := _timing(trials)) is None:
        return
    (length, step), is_rest, bouts = timing, _rest(trials), bouts_of(trials)
    for model, streams in _streams(trials, folds, records, contexts).items():
        rows, posterior, ratios = map(np.concatenate, zip(*streams, strict=True))
        y, person, bout = trials.y[rows], _starts(trials.subject[rows]), _starts(bouts[rows])
        # Each window's own class is struck out, as if it had never been taught.
        others = np.where(y[:, None] == np.arange(len(is_rest)), 0, posterior + _TINY)
        others /= others.sum(axis=1, keepdims=True)
        starts, sizes = np.unique(bout, return_counts=True)
        is_change = (starts != person[starts]) & (y[starts] != y[starts - 1])
        for smooth in (n * length for n in _SMOOTH if 2 * n * length / step <= np.median(sizes)):
            decided, withheld = replay(posterior, ratios, person, windows_in(smooth, step))
            mistaken, refused = replay(others, ratios, bout, windows_in(smooth, step))
            right = (decided == y) & ~withheld
            fires = ~(refused | is_rest[mistaken])[:, ~is_rest[y]]
            # How many windows passed after each change of class before a right one, if any came.
            waits = np.minimum.reduceat(
                np.where(right, np.arange(len(y)) - bout, np.inf), starts, 1
            )
            for n, familiar in enumerate(_FAMILIAR):
                caught = waits[n, is_change & np.isfinite(waits[n])]
                yield {
                    "model": model,
                    "familiar": familiar,
                    "smooth": smooth,
                    "right": right[n].mean(),
                    "wrong": np.mean(~right[n] & ~withheld[n]),
                    "withheld": withheld[n].mean(),
                    "untaught_fires": fires[n].mean() if len(is_rest) > 2 else None,
                    "delay": length + step * np.median(caught) if len(caught) else None,
                    "changes_missed": 1 - len(caught) / is_change.sum() if any(is_change) else None,
                    "step": step,
                    "rest": ", ".join(np.array(trials.classes)[is_rest]),
                    "decisions": len(y),
                }


def replay(
    posterior: np.ndarray, ratios: np.ndarray, starts: np.ndarray, n_smoothed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the class that a stream decides at each window, and (limits, windows) where that is
    unfamiliar.

    ``ratios`` is (windows, limits, classes), and smoothing reaches back no further than ``starts``.
    """
    rows = np.arange(len(posterior))
    first = np.maximum(starts, rows + 1 - n_smoothed)

    def recent(values: np.ndarray) -> np.ndarray:
        sums = np.cumsum(values, axis=0, dtype=np.float64)
        return sums - sums[first] + values[first]

    decided = recent(posterior).argmax(axis=1)
    logs = np.log(ratios[rows, :, posterior.argmax(axis=1)].clip(_TINY, FAR))
    return decided, ((recent(logs) > 0) | ruled_out(ratios)[rows, :, decided]).T


def _starts(values: np.ndarray) -> np.ndarray:
    """Return the row at which each row's run of equal values starts."""
    return np.maximum.accumulate(np.arange(len(values)) * (values != np.roll(values, 1)))


def _timing(trials: Trials) -> tuple[float, float] | None:
    """Return the windows' length and step in seconds, or None if they are not continuous.

    Arrays tell no times. If their classes last, their rows are taken to follow each other.
    """
    design = Design.of(trials)
    if design.between_people or design.interleaved or trials.values is not None:
        return None
    if not (length := float(np.median(trials.end - trials.start))):
        length = trials.x.shape[2] / trials.sfreq if trials.x.ndim == 3 and trials.sfreq else 0
        return (length, length) if length and design.stickiness > 0.5 else None
    rows = in_recorded_order(trials)
    steps = np.diff(trials.start[rows])[np.diff(bouts_of(trials)[rows]) == 0]
    step = float(np.median(steps)) if len(steps) else 0
    return (round(length, 6), round(step, 6)) if 0 < step < 1.01 * length else None


def _rest(trials: Trials) -> np.ndarray:
    """Mask the class that stands for rest, if any: one with under half of each other's level."""
    levels = np.full(len(trials.classes), np.inf)
    for rows in groups_of(trials.y):
        x = as_signals(trials.x[sample_rows(rows, _SAMPLED)])
        levels[trials.y[rows[0]]] = np.median(x.std(axis=2).mean(axis=1))
    return 2 * levels < np.sort(levels)[1]


def _streams(
    trials: Trials,
    folds: Sequence[Fold],
    records: Sequence[Sequence[Record]],
    contexts: Sequence[Context],
) -> dict[str, list[tuple[np.ndarray, ...]]]:
    """Return pieces of the test streams by model: rows, posterior and ratios to the limits."""
    # The bands and scales read no label, so one set of features serves every fold.
    features = BandPowers.fit(as_signals(trials.x[sample_rows(folds[0].split.known, _SAMPLED)]))
    values, in_time = features_of(trials.x, features), in_recorded_order(trials)
    streams: dict[str, list[tuple[np.ndarray, ...]]] = {}

    def add(model: str, classes: Gaussians, rows: np.ndarray, posterior: np.ndarray) -> None:
        if contexts:
            stream = np.arange(len(rows)), trials.subject[rows], contexts[number].step
            posterior = contexts[number](
                np.asarray(posterior), Timeline.end_to_end(*stream), "past"
            )
        distances = classes.distances(values[rows])
        ratios = [distances / (classes.limits(share) if share else np.inf) for share in _FAMILIAR]
        streams.setdefault(model, []).append(
            (rows, posterior, np.stack(ratios, 1, dtype=np.float32))
        )

    for number, fold in enumerate(folds):
        sample, tested = Sample.draw(trials, fold.split.known), np.isin(in_time, fold.split.test)
        people = Gaussians.of_people(values[sample.rows], sample)
        add("as_fitted", people, in_time[tested], fold.posteriors("ensemble").task[in_time[tested]])
        within = records and WithinPerson.fit(values[sample.rows], sample)
        for record in records[number] if records else ():
            if known := record.get("calibrated_on"):
                own = within and within.of_person(values[known], trials.y[known], people)
                add("calibrated", own or people, record["rows"], record["posterior"])
    return streams
