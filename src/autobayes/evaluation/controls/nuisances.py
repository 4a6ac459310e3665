"""The controls ``nuisance:NAME``, which see a declared nuisance, such as the site."""

from dataclasses import replace

import numpy as np

from autobayes.data.trials import MISSING
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.balance import (
    HALF,
    Control,
    judge,
    recentred,
    strata_of_answers,
    strata_of_values,
)
from autobayes.evaluation.controls.learners import discriminant, lookup, out_of_fold

_FEW_LEVELS = 5


def nuisance_controls(cases: Cases, decoder: np.ndarray) -> list[Control]:
    """Return a control for each nuisance that varies, but for the subject."""
    controls = []
    for name, values in list(cases.trials.nuisances.items())[1:]:
        if (values == values[0]).all():
            continue
        readings = [by_level(f"nuisance:{name}", cases, decoder, values)]
        if (ranks := _ranks(values)) is not None:
            # An age has a level for every few people, so a level by itself tells little.
            answers = out_of_fold(cases, np.c_[ranks, ranks**2], discriminant)
            strata = strata_of_values(ranks[cases.row])
            readings.append(_judge(f"nuisance:{name}", cases, decoder, answers, strata))
        controls.append(max(readings, key=lambda control: (control.confound, control.alone.value)))
    return controls


def by_level(name: str, cases: Cases, decoder: np.ndarray, values: np.ndarray) -> Control:
    """Judge the control that knows which of ``values`` a trial has. Each level is a stratum."""
    levels = np.unique(values, return_inverse=True)[1]
    answers = out_of_fold(cases, levels, lookup)
    # A person whose trials have several levels has no one level.
    person = np.unique(cases.trials.subject, return_inverse=True)[1]
    mixed = cases.by_person and len(np.unique(np.c_[person, levels], axis=0)) > person.max() + 1
    strata = strata_of_answers(answers) if mixed else levels[cases.row]
    return _judge(name, cases, decoder, answers, strata)


def _judge(
    name: str, cases: Cases, decoder: np.ndarray, answers: np.ndarray, strata: np.ndarray
) -> Control:
    """A nuisance is known exactly, so how the decoder ranks inside a stratum is not its doing."""
    control = judge(name, cases, decoder, answers, strata)
    left = recentred(cases, decoder, strata) if control.confound else None
    if left is None or left.lead < HALF * cases.balanced_accuracy(decoder).lead:
        return control
    return replace(control, balanced=left, confound=False)


def _ranks(values: np.ndarray) -> np.ndarray | None:
    """Return each value's rank, from -1 to 1, if they are many numbers. A missing one has 0."""
    levels, level = np.unique(values[values != MISSING], return_inverse=True)
    if len(levels) <= _FEW_LEVELS:
        return None
    try:
        order = levels.astype(np.float64).argsort().argsort()
    except ValueError:
        return None
    ranks = np.zeros(len(values))
    ranks[values != MISSING] = np.linspace(-1, 1, len(levels))[order[level]]
    return ranks
