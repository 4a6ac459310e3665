"""Whether the labels follow an experiment's script, which a model must not learn."""

from dataclasses import dataclass

import numpy as np

from autobayes.data.bouts import codes_of
from autobayes.data.design import group_means
from autobayes.data.scaling import groups_of
from autobayes.data.timeline import Timeline, changes
from autobayes.data.trials import Trials

# People share an order if they agree on this much of what chance leaves open.
_SHARED = 0.5
_PLACES = 200
# The spread of a label's bouts over their mean length is 1 where a bout may end at any moment.
_IRREGULAR = 0.75
FEWEST_PEOPLE = 3


@dataclass(frozen=True)
class Script:
    """How the labels follow each other.

    Attributes:
        shared: People meet the labels in one order, or their recordings end with their bouts.
        natural: People plainly share no order, and their bouts last for irregular times, as stages
            of sleep do. Only then is the order a trait of the labels, and not of the study.
    """

    shared: bool
    natural: bool

    @classmethod
    def of(cls, timeline: Timeline, labels: np.ndarray, people: np.ndarray) -> "Script":
        """Judge by each trial's state and person. A person's recordings must follow each other."""
        y, person = codes_of(labels[timeline.rows]), codes_of(people[timeline.rows])
        bouts, stretches = timeline.bouts(labels), timeline.breaks.cumsum()
        first, lengths = changes(bouts), np.bincount(bouts)
        label, owner = y[first], person[first]
        ratios = lengths / group_means(lengths[:, None], label)[label, 0]
        lasting, irregular = timeline.lasting(labels), ratios.std() > _IRREGULAR
        # What may give a label away: the time, the number of its bout, and the bout before.
        hints = [(_PLACES * _counted(person) // np.bincount(person)[person], y, person)]
        # The bouts of two labels can only alternate, so there it takes their lengths as well.
        if y.max() > 1 or (lasting and not irregular):
            hints += [(_counted(owner), label, owner), (np.roll(label, 1), label, owner)]
        alone = np.bincount(stretches[first])[stretches] == 1
        shared = any(_agreement(*hint) > _SHARED for hint in hints) or 2 * alone.mean() > 1
        compared = person.max() + 1 >= FEWEST_PEOPLE
        return cls(bool(shared), bool(compared and lasting and irregular and not shared))


def states_of(trials: Trials) -> np.ndarray:
    """Return what lasts through a bout: the class, or a value's side of its person's median.

    Such bouts of a measurement start and end at one level, so in any order they join up.
    """
    if trials.values is None:
        return trials.y
    states = np.zeros(len(trials), dtype=np.int64)
    for rows in groups_of(codes_of(trials.subject)):
        states[rows] = trials.values[rows] > np.median(trials.values[rows])
    return states


def _counted(groups: np.ndarray) -> np.ndarray:
    """Count from 0 through each run of equal values."""
    places = np.arange(len(groups))
    return places - np.maximum.accumulate(places * changes(groups))


def _agreement(hint: np.ndarray, y: np.ndarray, person: np.ndarray) -> float:
    """Return Cohen's kappa of the labels that two different people have under the same hint."""

    def pairs(keys: np.ndarray) -> int:
        everyones, own = (
            np.square(np.unique(each, return_counts=True)[1]).sum()
            for each in (keys, keys * len(y) + person)
        )
        return int(everyones - own)

    chance = np.square(np.bincount(y) / len(y)).sum()
    observed = pairs(hint * (y.max() + 1) + y) / max(1, pairs(hint))
    return float((observed - chance) / (1 - chance)) if chance < 1 else 0.0
