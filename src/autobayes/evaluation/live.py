"""What a stream would decide on the test side's windows, over ``familiar`` and ``smooth``.

The folds' posteriors are replayed, so no model runs again. A person's recordings are joined end
to end. Bad signals, dead channels and turns are not looked for.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.bouts import bouts_of, in_recorded_order
from autobayes.data.design import Design
from autobayes.data.scaling import chunks, sample_rows
from autobayes.data.trials import Trials
from autobayes.evaluation.records import read_records, write_table
from autobayes.model.fold import Fold
from autobayes.model.monitor.core import as_signals
from autobayes.model.monitor.features import Features
from autobayes.model.monitor.gaussians import Gaussians, WithinPerson
from autobayes.model.monitor.sample import Sample, groups_of
from autobayes.model.monitor.watch import FAR, ruled_out
from autobayes.model.stream import windows_in

FORMAT_VERSION = 1
_FAMILIAR = (None, 0.99, 0.95, 0.9, 0.8)
# In lengths of a window.
_SMOOTH = (0, 2, 4, 8)
_REST = re.compile(r"rest(ing)?|relax(ed)?|neutral|idle|none|null|baseline|no\W?_?(motion|move\w*)")
_QUIET = 0.5
_TRIALS_FOR_FEATURES = 500
_CHUNK_VALUES = 2**18


@dataclass(frozen=True)
class Windows:
    """Streams of test windows, joined. Each row knows where its ``stream`` and its ``bout`` start.

    ``ratios`` is (shares, windows, classes): the distances in limits, at each of ``_FAMILIAR``.
    """

    y: np.ndarray
    posterior: np.ndarray
    ratios: np.ndarray
    stream: np.ndarray
    bout: np.ndarray

    @classmethod
    def join(
        cls, streams: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]
    ) -> "Windows":
        """Join streams, each given as its classes, posterior, ratios and bouts' numbers."""
        y, posterior, ratios, bouts = zip(*streams, strict=True)
        stream = np.repeat(np.arange(len(y)), list(map(len, y)))
        is_first = np.diff(stream, prepend=-1) != 0
        is_new = is_first | (np.diff(np.concatenate(bouts), prepend=-1) != 0)
        starts = (np.maximum.accumulate(np.arange(len(stream)) * at) for at in (is_first, is_new))
        return cls(np.concatenate(y), np.concatenate(posterior), np.hstack(ratios), *starts)


def write_live(trials: Trials, folds: list[Fold], adaptations: list[Path], out: Path) -> None:
    """Write ``live.csv``, which has no rows unless the trials are continuous windows.

    ``adaptations`` holds the adaptation experiment's records of each fold, or is empty.
    """
    rows = list(live_rows(trials, folds, [read_records([path]) for path in adaptations]))
    about = {"scope": trials.provenance.scope, "format_version": FORMAT_VERSION}
    write_table(out, [row | about for row in rows], ("model", "familiar", "smooth"))


def live_rows(
    trials: Trials, folds: Sequence[Fold], records: Sequence[Sequence[dict[str, Any]]] = ()
) -> Iterator[dict[str, Any]]:
    """Yield a row for each setting of a stream, of the model ``as_fitted`` and ``calibrated``."""
    if (timing := _timing(trials)) is None:
        return
    length, step = timing
    is_rest = _rest(trials)
    for model, streams in _streams(trials, folds, records).items():
        windows = Windows.join(streams)
        longest = np.median(np.unique(windows.bout, return_counts=True)[1]) / 2
        for smooth in (n * length for n in _SMOOTH if not n or n * length / step <= longest):
            scores = _scores(windows, windows_in(smooth, step), is_rest)
            for familiar, (shares, waits) in zip(_FAMILIAR, scores, strict=True):
                caught = waits[np.isfinite(waits)]
                yield {"model": model, "familiar": familiar, "smooth": smooth, **shares} | {
                    "delay": length + step * np.median(caught) if len(caught) else None,
                    "changes_missed": 1 - len(caught) / len(waits) if len(waits) else None,
                    "step": step,
                    "rest": ", ".join(np.array(trials.classes)[is_rest]),
                    "decisions": len(windows.y),
                }


def replay(
    posterior: np.ndarray, ratios: np.ndarray, starts: np.ndarray, n_smoothed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the class that a stream decides at each window, and where that is unfamiliar.

    ``ratios`` is (limits, windows, classes), and smoothing reaches back no further than ``starts``.
    """
    rows = np.arange(len(posterior))
    first = np.maximum(starts, rows + 1 - n_smoothed)

    def recent(values: np.ndarray) -> np.ndarray:
        sums = np.cumsum(np.insert(values, 0, 0, axis=0), axis=0, dtype=np.float64)
        return sums[1:] - sums[first]

    decided = recent(posterior).argmax(axis=1)
    logs = np.log(ratios[:, rows, posterior.argmax(axis=1)].clip(1e-9, FAR))
    return decided, (recent(logs.T).T > 0) | ruled_out(ratios)[:, rows, decided]


def _timing(trials: Trials) -> tuple[float, float] | None:
    """Return the windows' length and step in seconds, or None if they are not continuous.

    Arrays tell no times. If their classes last, their rows are taken to follow each other.
    """
    design = Design.of(trials)
    if design.between_people or design.interleaved:
        return None
    if not (length := float(np.median(trials.end - trials.start))):
        length = trials.x.shape[2] / trials.sfreq if trials.x.ndim == 3 and trials.sfreq else 0
        return (length, length) if length and design.stickiness > 0.5 else None
    rows = in_recorded_order(trials)
    steps = np.diff(trials.start[rows])[np.diff(bouts_of(trials)[rows]) == 0]
    step = float(np.median(steps)) if len(steps) else 0
    return (round(length, 6), round(step, 6)) if 0 < step < 1.01 * length else None


def _rest(trials: Trials) -> np.ndarray:
    """Mask the classes that stand for rest: by name, or else one that is by far the quietest."""
    named = np.array([bool(_REST.fullmatch(name.lower())) for name in trials.classes])
    if named.any() or trials.x.ndim == 2:
        return named
    levels = np.full(len(named), np.inf)
    for rows in groups_of(trials.y):
        levels[trials.y[rows[0]]] = np.median(trials.x[sample_rows(rows, 50)].std(axis=2).mean(1))
    return levels < _QUIET * np.sort(levels)[1]


def _streams(
    trials: Trials, folds: Sequence[Fold], records: Sequence[Sequence[dict[str, Any]]]
) -> dict[str, list[Any]]:
    """Return each test person's stream, by the model that decodes it."""
    every, x = np.arange(len(trials)), as_signals(trials.x)
    # The bands and scales read no label, so one set of features serves every fold.
    features = Features.fit(x[sample_rows(folds[0].split.known, _TRIALS_FOR_FEATURES)])
    values = np.concatenate([features(x[c]) for c in chunks(every, x[0].size, _CHUNK_VALUES)])
    bouts, in_time, streams = bouts_of(trials), in_recorded_order(trials), dict[str, list[Any]]()

    def add(model: str, classes: Gaussians, rows: np.ndarray, posterior: np.ndarray) -> None:
        limits = [classes.limits(share) if share else np.inf for share in _FAMILIAR]
        distances = classes.distances(values[rows])
        ratios = np.stack([distances / limit for limit in limits], dtype=np.float32)
        streams.setdefault(model, []).append((trials.y[rows], posterior, ratios, bouts[rows]))

    for number, fold in enumerate(folds):
        sample, posterior = Sample.draw(trials, fold.split.known), fold.posteriors("ensemble").task
        people = Gaussians.of_people(values[sample.rows], sample)
        tested = in_time[np.isin(in_time, fold.split.test)]
        for rows in groups_of(np.unique(trials.subject[tested], return_inverse=True)[1]):
            add("as_fitted", people, tested[rows], posterior[tested[rows]])
        calibrated = [each for each in (records[number] if records else ()) if "posterior" in each]
        within = WithinPerson.fit(values[sample.rows], sample) if calibrated else None
        for record in calibrated:
            known = record["calibrated_on"]
            own = within and within.of_person(values[known], trials.y[known], people)
            add(
                "calibrated", own or people, np.array(record["rows"]), np.array(record["posterior"])
            )
    return streams


def _scores(
    windows: Windows, n_smoothed: int, is_rest: np.ndarray
) -> Iterator[tuple[dict[str, float | None], np.ndarray]]:
    """Yield for each of ``_FAMILIAR`` the shares of decisions, and how many windows passed after
    each change of class before a right one. That is infinite if none came."""
    y, rows = windows.y, np.arange(len(windows.y))
    decided, unfamiliar = replay(windows.posterior, windows.ratios, windows.stream, n_smoothed)
    # Each window's own class is struck out, as if it had never been taught.
    others = np.where(y[:, None] == np.arange(len(is_rest)), 0, windows.posterior + 1e-9)
    others /= others.sum(axis=1, keepdims=True)
    mistaken, refused = replay(others, windows.ratios, windows.bout, n_smoothed)
    starts, active = np.unique(windows.bout), ~is_rest[y]
    is_change = (starts != windows.stream[starts]) & (y[starts] != y[starts - 1])
    for withheld, silent in zip(unfamiliar, refused | is_rest[mistaken], strict=True):
        right = (decided == y) & ~withheld
        waits = np.minimum.reduceat(np.where(right, rows - windows.bout, np.inf), starts)
        shares = {"right": right.mean(), "wrong": (~right & ~withheld).mean()}
        fires = 1 - silent[active].mean() if len(is_rest) > 2 and active.any() else None
        yield {**shares, "withheld": withheld.mean(), "untaught_fires": fires}, waits[is_change]
