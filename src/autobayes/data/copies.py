"""Finds trials that stand in the data more than once, beyond what chance would give.

Rows of a few discrete values coincide by chance, and so do flat ones. So a repeat counts only if
its row is too unusual to come twice, or if two people repeat each other far more often than they
repeat themselves.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from autobayes.data.scaling import chunks, sample_rows
from autobayes.data.trials import MISSING, Trials
from autobayes.errors import some

# A trial is compared on this many of its values.
_SKETCH = 64
# Steps per standard deviation, to which a copy that was saved with fewer digits still agrees.
_STEPS = 97.3
# How many chance repeats of such a row the whole data set may be expected to hold.
_UNLIKELY = 0.01
_FEWEST_DIFFERENCES = 3
_MOST_FILLERS = 4
_STANDARD_ERRORS = 6
# The samples around a signal's peak that serve as its shape, and how many must differ.
_SNIPPET = 16
_DISTINCT = 12
_FEWEST_SHAPES = 3

_Pairs = dict[tuple[str, str], int]


@dataclass(frozen=True)
class Copies:
    """The copies in a set of trials.

    Attributes:
        original: For each trial, the row of the first that it repeats, or else its own row.
        shared: How many trials two subjects have in common, for the pairs that have any.
        person: Each trial's subject. Those who are linked by copies all take the first one's name.
    """

    original: np.ndarray
    shared: _Pairs
    person: np.ndarray

    def named(self) -> str:
        """Return the pairs of subjects, for a message."""
        return some((f"{a} and {b} share {n:,}" for (a, b), n in sorted(self.shared.items())), 12)


def find_copies(trials: Trials) -> Copies:
    """Find exact copies and, between people, those that were rounded, rescaled or cut elsewhere."""
    flat = trials.x.reshape(len(trials), -1)
    # Adding zero makes the two signs of zero one.
    values = np.asarray(flat[:, sample_rows(np.arange(flat.shape[1]), _SKETCH)]) + np.float32(0)
    original = _originals(trials, values)
    deviation = values[sample_rows(np.arange(len(values)), 4096)].std(axis=0, dtype=np.float64)
    step = (np.where(deviation > 0, deviation, 1) / _STEPS).astype(np.float32)
    coarse = np.rint(values / step.clip(min=np.finfo(np.float32).tiny)) + np.float32(0)
    shared = _shared(_same_shapes(trials), trials.subject, _FEWEST_SHAPES)
    shared |= _shared(_originals(trials, coarse), trials.subject, _FEWEST_SHAPES)
    shared |= _shared(original, trials.subject, 1)
    if not shared:
        return Copies(original, shared, trials.subject)
    names, person = np.unique(trials.subject, return_inverse=True)
    group = np.arange(len(names))
    for pair in shared:
        first, second = np.sort(group[np.searchsorted(names, pair)])
        group[group == second] = first
    return Copies(original, shared, names[group[person]])


def _first_alike(values: np.ndarray) -> np.ndarray:
    """Return, for each row, the number of the first row that equals it."""
    bits = np.ascontiguousarray(values, np.float32).view(np.uint32)
    # Sorting a 64-bit hash is ten times as quick as sorting the rows.
    odd = 2 * np.random.default_rng(0).integers(2**63, size=bits.shape[1], dtype=np.uint64) + 1
    hashes = np.concatenate([part @ odd for part in np.array_split(bits, len(bits) // 4096 + 1)])
    _, first, kind = np.unique(hashes, return_index=True, return_inverse=True)
    return first[kind]


def _originals(trials: Trials, values: np.ndarray) -> np.ndarray:
    own, first = np.arange(len(values)), _first_alike(values)
    repeated = np.unique(first[first != own])
    if values.shape[1] > 1:
        pieces = chunks(repeated, trials.x[0].size)
        ranges = [np.ptp(trials.x[r], axis=-1).reshape(len(r), -1).max(axis=1) for r in pieces]
        repeated = repeated[np.concatenate([[], *ranges]) > 0]
    if not len(repeated):
        return own
    person = np.unique(trials.subject, return_inverse=True)[1]
    unusual = _unusual(values, np.unique(first), repeated)
    # A few rows that turn up in many people fill gaps, as an imputed mean does.
    n_people = person.max() + 1
    n_owners = np.bincount(np.unique(first * n_people + person) // n_people)[unusual]
    if (n_owners > 2).sum() <= _MOST_FILLERS:
        unusual = unusual[n_owners <= 2]
    rows = np.flatnonzero(np.isin(first, repeated))
    copied = np.isin(first, unusual)
    copied[rows] |= _in_excess(first[rows], person[rows], np.bincount(person))
    _, earliest, kind = np.unique(first[copied], return_index=True, return_inverse=True)
    own[copied] = own[copied][earliest][kind]
    return own


def _unusual(values: np.ndarray, distinct: np.ndarray, repeated: np.ndarray) -> np.ndarray:
    """Return those of the ``repeated`` rows whose values are too rare to meet twice by chance."""
    if len(distinct) < len(values) / 4:
        return repeated[:0]
    expected = np.full(len(repeated), 2 * np.log(len(values)))
    for column in values.T:
        levels, counts = np.unique(column[distinct], return_counts=True)
        expected += np.log(counts[np.searchsorted(levels, column[repeated])] / len(distinct))
    rare, others = repeated[expected < np.log(_UNLIKELY)], values[distinct]
    # Columns that go together make a row less rare than its values. It then has near misses too.
    alone = [
        ((others != values[row]).sum(axis=1) < _FEWEST_DIFFERENCES).sum() == 1
        for row in sample_rows(rare, 32)
    ]
    return rare if 2 * sum(alone) > len(alone) else rare[:0]


def _in_excess(first: np.ndarray, person: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Mask the rows that two people share, where they share more than any habits could explain.

    By the Cauchy-Schwarz inequality, independent draws of two people coincide no more often than
    the geometric mean of how often each person's own draws do.
    """
    from scipy.sparse import coo_array

    counts = coo_array((np.ones(len(first)), (person, first)), (len(sizes), first.max() + 1))
    counts = counts.tocsr()
    matches = (counts @ counts.T).tocoo()
    own, pairs = matches.diagonal() - counts.sum(axis=1), sizes * (sizes - 1.0)
    rate = np.maximum(own / pairs.clip(min=1), own.sum() / max(1, pairs.sum()))
    a, b = matches.row, matches.col
    expected = sizes[a] * sizes[b] * np.sqrt(rate[a] * rate[b])
    excess = (a < b) & (matches.data > expected + _STANDARD_ERRORS * np.sqrt(2 * expected + 2))
    copied = np.zeros(len(first), dtype=bool)
    for pair in zip(a[excess], b[excess], strict=True):
        common = np.intersect1d(first[person == pair[0]], first[person == pair[1]])
        copied |= np.isin(person, pair) & np.isin(first, common)
    return copied


def _same_shapes(trials: Trials) -> np.ndarray:
    """Match signals by the shape around a peak, which survives another unit, offset or cut."""
    own = np.arange(len(trials))
    if trials.kind != "signal":
        return own
    pieces = []
    for rows in chunks(own, trials.x.shape[2] * 4):
        peaks = trials.x[rows, -1].argmax(axis=1)
        times = (peaks[:, None] + np.arange(_SNIPPET) - _SNIPPET // 2).clip(
            0, trials.x.shape[2] - 1
        )
        snippet = np.take_along_axis(trials.x[rows, :4], times[:, None], 2).astype(np.float64)
        snippet = (snippet - snippet[..., :1]).reshape(len(rows), -1)
        size = np.abs(snippet).max(axis=1, keepdims=True)
        pieces.append(np.rint(snippet * (_STEPS / np.where(size > 0, size, 1))).astype(np.int8))
    shapes = np.concatenate(pieces)
    varied = (np.diff(np.sort(shapes), axis=1) != 0).sum(axis=1) + 1 >= _DISTINCT
    return np.where(varied, _first_alike(shapes), own)


def _shared(original: np.ndarray, subject: np.ndarray, fewest: int) -> _Pairs:
    """Count the originals that a subject has in common with the first who has them."""
    owners: dict[int, set[str]] = {}
    for row in np.flatnonzero(original != np.arange(len(original))):
        owners.setdefault(original[row], {str(subject[original[row]])}).add(str(subject[row]))
    counts: Counter[tuple[str, str]] = Counter()
    for names in owners.values():
        first, *others = sorted(names - {MISSING}) or [MISSING]
        counts.update((first, other) for other in others)
    return {pair: count for pair, count in counts.items() if count >= fewest}
