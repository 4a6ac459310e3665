"""What kind of study a set of trials is, and what follows for the weight of a trial."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from autobayes.config.profile import UNSTATED, Profile
from autobayes.data.bouts import bouts_of, codes_of, in_recorded_order
from autobayes.data.logits import SMALLEST_PROBABILITY, log_softmax
from autobayes.data.trials import MISSING, Trials

DesignKind = Literal["within_people", "between_people"]
# A slip in one person's labels, or a patient who recovered, does not make it another kind of study.
_NEARLY_ALL = 0.9
_MOST_STICKINESS = 0.5


@dataclass(frozen=True)
class Design:
    """How the classes lie among the people and in time.

    Attributes:
        kind: ``between_people`` if each person has one class, as with a diagnosis.
        n_people: Trials with no subject count as one person.
        shares: Each class's share of the trials or, between people, of the people.
        bouts_per_class: The median number of bouts that a person has of a class.
        one_bout: Whether at least half of the people's classes were recorded in a single bout.
        order: The classes from first to last, if the people meet them in one order. Else empty.
        stickiness: How much more often than by chance the next trial keeps the class, 0 to 1.
        profile: What kind of signal it is.
    """

    kind: DesignKind
    n_people: int
    shares: tuple[float, ...]
    bouts_per_class: float
    one_bout: bool
    order: tuple[str, ...]
    stickiness: float
    profile: Profile

    @classmethod
    def of(cls, trials: Trials, profile: Profile = UNSTATED) -> "Design":
        """Work out the design from the labels, subjects and times. No signal is read.

        ``profile`` is what ``find_profile`` gave for the same trials, as a ``Split`` holds it.
        """
        person = codes_of(trials.subject)
        first = np.unique(bouts_of(trials), return_index=True)[1]
        n_bouts = np.zeros((person.max() + 1, len(trials.classes)), dtype=np.int64)
        np.add.at(n_bouts, (person[first], trials.y[first]), 1)
        between, had = is_between_people(trials.labels, trials.subject), n_bouts[n_bouts > 0]
        counts = np.bincount(trials.y, minlength=len(trials.classes))
        counts = (n_bouts > 0).sum(axis=0) if between else counts
        rows = in_recorded_order(trials)
        order = () if between else _common_order(trials.y[rows], person[rows], len(counts))
        return cls(
            kind="between_people" if between else "within_people",
            n_people=len(n_bouts),
            shares=tuple((counts / counts.sum()).tolist()),
            bouts_per_class=float(np.median(had)),
            one_bout=not between and bool(np.mean(had == 1) >= 0.5),
            order=tuple(trials.classes[label] for label in order),
            stickiness=_stickiness(trials.y[rows], person[rows]),
            profile=profile,
        )

    @property
    def between_people(self) -> bool:
        """Whether each person has one class."""
        return self.kind == "between_people"

    @property
    def fixed_order(self) -> bool:
        """Whether the time at which a trial was recorded tells its class, in everyone alike."""
        return bool(self.order)

    @property
    def interleaved(self) -> bool:
        """Whether the class changes every few trials, so that any stretch holds all classes."""
        in_bouts = self.between_people or self.one_bout or self.fixed_order
        return not in_bouts and self.stickiness < _MOST_STICKINESS


def is_between_people(labels: np.ndarray, subject: np.ndarray) -> bool:
    """Tell whether there are several people, and nearly all of them have a single label."""
    y, known = codes_of(labels), subject != MISSING
    person = codes_of(subject)[known]
    if not len(person) or person.min() == person.max():
        return False
    n_classes = np.bincount(np.unique(person * (y.max() + 1) + y[known]) // (y.max() + 1))
    return bool(np.mean(n_classes[n_classes > 0] == 1) >= _NEARLY_ALL)


def trial_weights(y: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """Return weights that sum to 1, and give each class the same share.

    Between people, a class's share goes to its people alike, however many trials each has.
    """
    weights = np.ones(len(y))
    if is_between_people(y, subject):
        _, person, sizes = np.unique(subject, return_inverse=True, return_counts=True)
        weights /= sizes[person]
    weights /= np.bincount(y, weights)[y]
    return weights / weights.sum()


def pool_by_person(posterior: np.ndarray, subject: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted subjects, and one (people, classes) posterior from all of their trials.

    It is the mean of the log probabilities. Their sum would treat a person's trials as independent
    evidence, and be sure of everyone.
    """
    names, person = np.unique(subject, return_inverse=True)
    logs = np.log(posterior.clip(min=SMALLEST_PROBABILITY))
    return names, np.exp(log_softmax(group_means(logs, person)))


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the mean row of each of the ``groups``, which are numbers from 0."""
    sums = np.zeros((groups.max() + 1, values.shape[1]))
    np.add.at(sums, groups, values)
    return sums / np.bincount(groups).clip(min=1)[:, None]


def _stickiness(y: np.ndarray, person: np.ndarray) -> float:
    kept = (y[1:] == y[:-1])[person[1:] == person[:-1]]
    chance = np.square(np.bincount(y) / len(y)).sum()
    if not len(kept) or chance == 1:
        return 0.0
    return max(0.0, float((kept.mean() - chance) / (1 - chance)))


def _common_order(y: np.ndarray, person: np.ndarray, n_classes: int) -> tuple[int, ...]:
    """Return the classes by time, if one comes before or after all others, or many pairs do.

    The arguments are in the order of recording. Rounds that repeat an order do not count, since
    each class then comes both before and after each other one.
    """
    before, n_people = np.zeros((2, n_classes, n_classes))
    for labels in np.split(y, np.flatnonzero(np.diff(person)) + 1):
        marks = np.eye(n_classes, dtype=np.float32)[labels]
        pairs = np.outer(marks.sum(axis=0), marks.sum(axis=0))
        before += marks.cumsum(axis=0).T @ marks / pairs.clip(min=1)
        n_people += pairs > 0
    met = (n_people > 0) & ~np.eye(n_classes, dtype=bool)
    share = np.where(met, before / n_people.clip(min=1), 0.5)
    fixed = share >= _NEARLY_ALL - 1e-6
    at_an_end = any(
        (met.any(axis=1) & (side == met).all(axis=1)).any() for side in (fixed, fixed.T)
    )
    if not (at_an_end or 3 * (fixed | fixed.T).sum() >= max(1, met.sum())):
        return ()
    return tuple(int(label) for label in np.argsort(share.sum(axis=0)) if met[label].any())
