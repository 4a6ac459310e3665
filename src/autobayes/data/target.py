"""What is predicted: how a label becomes a distribution, and a posterior an answer and a score.

Learners see only distributions over a few outcomes, and scores are only means of one number per
case. The outcomes are classes, or the ordered bins of a measurement (Imani and White, ICML 2018).
"""

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from autobayes.data.bouts import codes_of
from autobayes.data.design import is_between_people
from autobayes.data.trials import Trials

# The share of labels that a prediction interval holds, unless another is asked for.
LEVEL = 0.9
_MOST_BINS = 32
# The deviation, in bins, with which a label is shared out among its neighbours.
_BLUR = 1.3
# Labels beyond these quantiles do not stretch the bins.
_BULK = (0.01, 0.99)
_LEVELS = np.linspace(0, 1, 101)
_TINY = 1e-12


@dataclass(frozen=True)
class Metric:
    """A mean of ``Target.merits`` over the cases.

    Attributes:
        name: Its column in the score files.
        title: Its name for a reader.
        balanced: Whether each class counts alike, however many cases it has.
        perfect: The score of answers that are all right. An error's is 0, so lower is then better.
    """

    name: str
    title: str
    balanced: bool = False
    perfect: float = 1.0

    def lead(self, score: float, chance: float) -> float:
        """Return how far a score lies from chance towards perfect: 0 at one, and 1 at the other."""
        return (score - chance) / (self.perfect - chance) if chance != self.perfect else 0.0


@dataclass(frozen=True)
class Target:
    """One of several ``classes``. A label is an index into them, and their names decide nothing."""

    classes: tuple[str, ...]

    kind: ClassVar[str] = "classes"
    # The verdict and the paired tests judge by this one.
    metric: ClassVar[Metric] = Metric("balanced_accuracy", "Balanced accuracy", balanced=True)
    metrics: ClassVar[tuple[Metric, ...]] = (Metric("accuracy", "Accuracy"), metric)

    @staticmethod
    def of(trials: Trials, rows: np.ndarray | slice = np.s_[:]) -> "Target":
        """Return the target of these trials. A measurement's bins come from ``rows`` alone."""
        if trials.values is None:
            return Target(trials.classes)
        return trials.binned_by or Measurement.fit(trials.values[rows], trials.subject[rows])

    def binned(self, trials: Trials) -> Trials:
        """Return the trials with the outcomes as their classes, which is how learners get them."""
        return trials

    def encode(self, labels: np.ndarray) -> np.ndarray:
        """Return each label as a distribution over the outcomes: (labels, outcomes)."""
        return np.eye(len(self.classes))[labels]

    def decode(self, posterior: np.ndarray) -> np.ndarray:
        """Return the label that each row of a posterior at equal priors stands for."""
        return np.asarray(posterior.argmax(axis=-1))

    def answer(self, posterior: np.ndarray) -> np.ndarray:
        """Return what is scored of a fold's posterior. It means the same in every fold."""
        return posterior

    def merits(self, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Return what each case adds to a metric: 1 if its answer is right, and otherwise 0."""
        return np.asarray(self.decode(answers) == labels, dtype=float)


@dataclass(frozen=True, eq=False)
class Measurement(Target):
    """A number, as a distribution over ordered bins. ``classes`` names the bins.

    Attributes:
        edges: Where the bins meet, after the lowest label of training and before the highest.
        spans: Each bin's lowest and highest value. A value that many trials share exactly, such as
            no force at rest, has a bin of its own that spans nothing.
        shares: Each bin's share of the training labels, which is the prior.
        median: That of the training labels, which is the best guess without any signal.
        levels: For each percent, the central interval of a posterior that holds that share of
            held-out labels. See ``conformal``.
    """

    edges: np.ndarray
    spans: np.ndarray
    shares: np.ndarray
    median: float
    levels: np.ndarray = field(default_factory=_LEVELS.copy)

    kind: ClassVar[str] = "continuous"
    metric: ClassVar[Metric] = Metric("mae", "Mean absolute error", perfect=0.0)
    metrics: ClassVar[tuple[Metric, ...]] = (metric,)

    @classmethod
    def fit(cls, values: np.ndarray, subject: np.ndarray) -> "Measurement":
        """Cut halfway between equal shares and equal widths, into as many bins as Rice's rule says.

        What a person repeats counts once in that rule. With one value per person, so it does in
        the shares.
        """
        own = np.unique(np.c_[codes_of(subject), values], axis=0)[:, 1]
        values = own if is_between_people(values, subject) else values
        n_bins = min(round(2 * np.cbrt(len(own))), _MOST_BINS)
        distinct, counts = np.unique(values, return_counts=True)
        rank = (counts.cumsum() - counts / 2) / len(values)
        place = (rank + np.interp(distinct, np.quantile(values, _BULK), (0, 1))) / 2
        shared = counts * n_bins > len(values)
        starts = np.r_[True, (np.diff(np.floor(n_bins * place)) > 0) | shared[1:] | shared[:-1]]
        first = np.flatnonzero(starts)
        edges = np.r_[
            distinct[0], (distinct[first[1:] - 1] + distinct[first[1:]]) / 2, distinct[-1]
        ]
        spans = np.where(shared[first, None], distinct[first, None], np.c_[edges[:-1], edges[1:]])
        names = tuple(f"bin {n}: {low:g} to {high:g}" for n, (low, high) in enumerate(spans))
        shares = np.add.reduceat(counts, first) / len(values)
        return cls(names, edges, spans, shares, float(np.median(values)))

    def bins(self, values: np.ndarray | float) -> np.ndarray:
        """Return each value's bin. One outside the range of training gets the nearest."""
        return np.searchsorted(self.edges[1:-1], values)

    def place(self, values: np.ndarray) -> np.ndarray:
        """Return where values lie among the bins. The middle of a bin is at its number."""
        return np.interp(values, self.edges, np.arange(len(self.edges)) - 0.5)

    def binned(self, trials: Trials) -> Trials:
        """Return the trials with the bins as their classes."""
        binned = replace(trials, y=self.bins(trials.labels), classes=self.classes, binned_by=self)
        return binned.with_views(trials.views)

    def encode(self, labels: np.ndarray, blur: float = _BLUR) -> np.ndarray:
        """Return soft labels: a Gaussian over the bins, around each value."""
        distance = (np.arange(len(self.classes)) - self.place(labels)[:, None]) / blur
        return _normalised(np.exp(-np.square(distance) / 2))

    def around(self, values: np.ndarray) -> np.ndarray:
        """Return posteriors at equal priors that ``decode`` turns back into about these values."""
        return _normalised(self.encode(values, _BLUR / 2) / self.shares)

    def decode(self, posterior: np.ndarray) -> np.ndarray:
        """Return the median, which has the least expected absolute error."""
        return self.quantile(posterior, 0.5)

    def answer(self, posterior: np.ndarray) -> np.ndarray:
        """Return the predicted values, since each fold has bins of its own."""
        return self.decode(posterior)

    def merits(self, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Return the absolute errors."""
        return np.abs(answers - labels)

    def error(self, values: np.ndarray, posterior: np.ndarray) -> float:
        """Return the mean absolute error of a posterior over these bins."""
        return float(self.merits(values, self.decode(posterior)).mean())

    def quantile(self, posterior: np.ndarray, share: float) -> np.ndarray:
        """Return the value below which this ``share`` of each row lies. NaN stays NaN."""
        mass = _normalised(posterior * self.shares)
        through = (share - mass.cumsum(axis=1) + mass) / (mass + _TINY)
        at = np.count_nonzero(through[:, :-1] > 1, axis=1)
        low, high = self.spans[at].T
        return low + (high - low) * through[np.arange(len(at)), at].clip(0, 1)

    def interval(self, posterior: np.ndarray, level: float = LEVEL) -> np.ndarray:
        """Return (trials, 2): the ends of an interval that holds the share ``level`` of labels."""
        central = np.interp(level, _LEVELS, self.levels) + _TINY
        return np.stack([self.quantile(posterior, (1 + side * central) / 2) for side in (-1, 1)], 1)

    def conformal(self, posterior: np.ndarray, values: np.ndarray) -> "Measurement":
        """Return the target with intervals that hold what they promise of these held-out labels.

        It is distributional conformal prediction (Chernozhukov et al., PNAS 2021): each label is
        scored by the narrowest central interval that reaches it.
        """
        mass, (low, high) = _normalised(posterior * self.shares), self.spans.T
        passed = ((values[:, None] - low) / np.where(high > low, high - low, _TINY)).clip(0, 1)
        below = np.vecdot(mass, passed)
        up_to = np.vecdot(mass, np.maximum(passed, values[:, None] >= high))
        needed = np.sort(np.maximum(2 * below - 1, 1 - 2 * up_to).clip(0, 1))
        # Exact hits count as a third at most. Where rest is common, they would fill the share
        # by themselves, and leave no interval for the other labels.
        needed = needed[-1 - 3 * np.count_nonzero(needed) // 2 :]
        return replace(self, levels=np.quantile(needed, _LEVELS, method="weibull"))


def _normalised(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(axis=1, keepdims=True)
