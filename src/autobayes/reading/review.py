"""Checks a study's classes and nuisances, once all its trials are read."""

from dataclasses import replace

import numpy as np

from autobayes.config.data import ReadingSettings
from autobayes.data.trials import MISSING, Trials, encode, levels_of
from autobayes.errors import UserError, some
from autobayes.reading.copies import noting_copies
from autobayes.reading.cutting import with_dropped
from autobayes.reading.text import check_distinct

MANY_LEVELS = 20


def review_classes(trials: Trials, settings: ReadingSettings) -> Trials:
    """Put the classes in an order that does not depend on the rows', and check the trials."""
    classes = tuple(sorted(trials.classes[label] for label in np.unique(trials.y)))
    if len(classes) < 2:
        raise UserError(
            f"Every trial has the class '{classes[0]}'. Check the labels, and `classes`."
        )
    if settings.classes is None:
        check_distinct(classes, "The classes", " Or map each under `classes`.")
    elif absent := sorted(set(settings.classes.values()) - set(classes)):
        trials = with_dropped(trials, {}, [f"No trial was found of these classes: {some(absent)}."])
    trials = noting_copies(trials)
    return replace(trials, y=encode(np.array(trials.classes), classes)[trials.y], classes=classes)


def review_nuisances(trials: Trials) -> Trials:
    """Refuse a nuisance that forms no groups, and warn of one that tells the class."""
    for name, values in trials.nuisances.items():
        check_distinct(levels_of(values), f"the values of {name}")
    # The subject's own column may be listed among them.
    further = {n: v for n, v in trials.nuisances.items() if (v != trials.subject).any()}
    notes = []
    for name, values in further.items():
        levels, known = levels_of(values), values != MISSING
        if len(levels) < 2:
            held = f"only the value '{levels[0]}'" if levels else "no value"
            raise UserError(f"{name} has {held}. Take it out of `nuisances`.")
        if len(levels) > max(MANY_LEVELS, known.sum() / 2):
            raise UserError(
                f"{name} has {len(levels):,} different values in {known.sum():,} trials, such as "
                f"{some(levels, 3)}. A nuisance names groups of trials: bin it, or take it out of "
                "`nuisances`."
            )
        pairs = set(zip(values[known].tolist(), trials.y[known].tolist(), strict=True))
        if len(pairs) == len(levels):
            notes.append(
                f"Warning: each value of {name} has one class, so a model that censors it loses "
                "the class too."
            )
    return with_dropped(
        replace(trials, nuisances={"subject": trials.subject, **further}), {}, notes
    )
