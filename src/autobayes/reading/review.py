"""Checks a study's classes and nuisances, once all its trials are read."""

from dataclasses import replace
from statistics import median_low

import numpy as np

from autobayes.config.data import ReadingSettings
from autobayes.data.scaling import groups_of
from autobayes.data.trials import MISSING, WARNING, Trials, encode, levels_of
from autobayes.errors import UserError, some
from autobayes.features.measurement import as_measurement, is_measurement
from autobayes.reading import limits
from autobayes.reading.cutting import with_dropped
from autobayes.reading.joining import REJECTIONS
from autobayes.reading.leaks import leak_warnings
from autobayes.reading.summary import amplitude_of, times_as_large
from autobayes.reading.text import check_distinct

_MANY_LEVELS = 20
# People and gestures differ by less than this, and units by a thousand or more.
_ODD_SCALE = 300
# A label keeps to one side of zero if its mean is this share of its mean size.
_ONE_SIDED = 2 / 3


def review_classes(trials: Trials, settings: ReadingSettings) -> Trials:
    """Put the classes in an order that does not depend on the rows', and check the trials.

    Labels that are a measurement become the trials' values.
    """
    classes = tuple(sorted(trials.classes[label] for label in np.unique(trials.y)))
    if len(classes) < 2:
        raise UserError(
            f"Every trial has the class '{classes[0]}'. Check the labels, and `classes`."
        )
    if settings.target == "continuous" or (
        not (settings.target or settings.classes) and is_measurement(trials)
    ):
        # Rejected trials were counted for each value, as if it were a class.
        kept = tuple(note for note in trials.provenance.notes if REJECTIONS not in note)
        trials = as_measurement(trials).with_provenance(notes=kept, rejected={})
        notes = [*leak_warnings(trials), *_scale_warnings(trials), *_sign_warnings(trials)]
        return with_dropped(trials, {}, notes)
    if len(classes) > max(_MANY_LEVELS, len(trials) / 2):
        raise UserError(
            f"There are {len(classes):,} different labels in {len(trials):,} trials, such as "
            f"{some(classes[:3])}. Name a column of classes with --label. If it is a measurement, "
            "add --target continuous."
        )
    limits.check_classes(len(classes))
    if settings.classes is None:
        check_distinct(classes, "The classes", " Or map each under `classes`.")
    elif absent := sorted(set(settings.classes.values()) - set(classes)):
        trials = with_dropped(trials, {}, [f"No trial was found of these classes: {some(absent)}."])
    notes = [*leak_warnings(trials), *_scale_warnings(trials)]
    return with_classes(with_dropped(trials, {}, notes), classes)


def with_classes(trials: Trials, classes: tuple[str, ...]) -> Trials:
    """Return the same trials with their classes in this order."""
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
        if len(levels) > max(_MANY_LEVELS, known.sum() / 2):
            raise UserError(
                f"{name} has {len(levels):,} different values in {known.sum():,} trials, such as "
                f"{some(levels, 3)}. A nuisance names groups of trials: bin it, or take it out of "
                "`nuisances`."
            )
        pairs = set(zip(values[known].tolist(), trials.y[known].tolist(), strict=True))
        if len(pairs) == len(levels):
            notes.append(
                f"{WARNING}each value of {name} has one class, so a model that censors it loses "
                "the class too."
            )
    return with_dropped(
        replace(trials, nuisances={"subject": trials.subject, **further}), {}, notes
    )


def _scale_warnings(trials: Trials) -> list[str]:
    """Name the recordings whose signals are far larger or smaller than most others'."""
    if trials.kind != "signal":
        return []
    groups = groups_of(trials.recording)
    sizes = np.array(
        [amplitude_of(trials.x[rows[:: len(rows) // 20 + 1]]) or np.nan for rows in groups]
    )
    ratios = sizes / median_low(sizes[sizes > 0].tolist() or [1])
    odd = [
        f"{trials.recording[rows[0]]} is about {times_as_large(ratio)}"
        for rows, ratio in zip(groups, ratios, strict=True)
        if max(ratio, 1 / ratio) >= _ODD_SCALE
    ]
    fix = "Their unit probably differs: convert them, or leave them out."
    return [f"{WARNING}beside the other recordings, {some(odd)}. {fix}"] * bool(odd)


def _sign_warnings(trials: Trials) -> list[str]:
    """Name the recordings whose label seems to have the other sign, as a reversed sensor gives.

    Most recordings must leave zero in one direction alone. Labels that stay at a level of their
    own, or that swing both ways, are not meant.
    """
    groups, sides = groups_of(trials.recording), {True: list[str](), False: list[str]()}
    for rows in groups:
        sizes, mean = np.abs(values := trials.labels[rows]), values.mean()
        if abs(mean) > _ONE_SIDED * sizes.mean() and sizes.min() < abs(mean) / 2:
            sides[mean > 0].append(trials.recording[rows[0]])
    fewer, more = sorted(sides.values(), key=len)
    if not fewer or 2 * len(fewer + more) <= len(groups):
        return []
    return [
        f"{WARNING}the label is positive in {len(sides[True])} recordings and negative in "
        f"{len(sides[False])}. If the sensor was reversed in {some(fewer)}, change the label's "
        "sign there."
    ]
