"""Take each part of calibration and of the monitor out in turn, and see what it was worth.

A part earns its place if it is worth a point on two sets, or three points on one. No test score is
read. Calibration is judged on the final fold, in which everyone's posteriors are out of fold: a
quarter of the people at a time are calibrated by what the others taught. The monitor is judged on
Myo's tuning subjects, as in ``withholding.py``. To try a new part, add a line to a table here.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from ablation import trials_of
from harness.data import raw_folder
from harness.streams import names_of, quick_model
from harness.tables import report
from harness.timing import command_line
from withholding import REST, faults, ours

from autobayes.config.schema import Config
from autobayes.data.bouts import in_recorded_order
from autobayes.data.design import Design
from autobayes.data.protocols import make_splits
from autobayes.data.selection import class_balance
from autobayes.data.trials import Trials
from autobayes.datasets.myo import CLASSES, SOURCE, MyoSettings
from autobayes.datasets.preprocess import read_dataset
from autobayes.model import stream
from autobayes.model.fold import Fold
from autobayes.model.monitor import core, filling, gaussians, ranges, ring
from autobayes.model.person import adapter, guard, hierarchy, observed
from autobayes.model.person.adapter import Adapter
from autobayes.model.person.fitting import fit_adapter
from autobayes.model.person.halves import draw_labels, earlier_and_later_bouts
from autobayes.model.person.observed import UNLABELLED, Observed, take
from autobayes.pipeline.loop import fit_fold, one_thread
from autobayes.pipeline.member import Runtime
from autobayes.pipeline.study import study_in_memory

# The other three of the ten sets have one bout per class or one label per person, and so no gain.
SETS = ("myo", "emg_gestures", "hapt", "ssvep_exo", "mi", "mi_motor", "p300_gtn")
CONFIG = Config(quick=True)
Patch = Callable[[], AbstractContextManager[Any]]


def without_method(name: str) -> Callable[[Adapter], Adapter]:
    """Return what takes a method out of an adapter's choice. ``person`` stands in for it."""

    def change(a: Adapter) -> Adapter:
        tunings = [each for each in a.tunings if each.method != name]
        return replace(a, tunings=tunings, others={**a.others, name: a.hierarchy})

    return change


def with_guard(**limits: Any) -> Callable[[Adapter], Adapter]:
    """Return what changes some fields of an adapter's guard."""
    return lambda a: replace(a, guard=replace(a.guard, **limits))


def setting(module: Any, name: str, value: Any) -> Patch:
    """Return what gives a constant or a function another value."""
    return partial(patch.object, module, name, value)


# Parts that are taken out of a fitted adapter, while it calibrates, and while it is fitted.
CHANGED = {
    **{f"The method {name}": without_method(name) for name in ("person", "recentring", "labels")},
    "Guard: the scores' spread": with_guard(least_spread=0),
    "Guard: the rarest class's share": with_guard(least_share=0),
    "Guard: the amplitude": with_guard(log_amplitudes=guard.Guard.log_amplitudes),
    "Guard: holding back where blind": with_guard(blind=False),
}
PATCHED = {
    "Guard: too few trials": setting(guard, "FEWEST_PER_CLASS", 0),
    "Labels may refute a method": setting(adapter, "_LEVEL", 0),
    "More than one step of EM": setting(hierarchy, "_STEPS", 1),
}
REFITTED = {"The views' directions": setting(observed, "_FEWEST_FOR_DIRECTIONS", np.inf)}
MONITOR: dict[str, Patch] = {
    "": nullcontext,
    "A covariance for each class": setting(gaussians, "_OF_CLASS", 0),
    "The person's own covariance": setting(gaussians, "_OF_PERSON", 0),
    "The last window may rule a class out": setting(stream, "ruled_out", lambda r: r < 0),
    "A dead channel's expected level": setting(filling, "_MOST_GAIN", 1),
    "A turn takes two classes": setting(ring, "_PER_CLASS", np.inf),
    "Limit: a channel's scale": setting(ranges, "_CHANNEL_MARGIN", 1e9),
    "Limit: a window's scale": setting(ranges, "_TRIAL_MARGIN", 1e9),
    "Limit: saturation": setting(ranges, "_CLIPPED_SHARE", 2),
}
Case = tuple[str, Observed, np.ndarray, np.ndarray]


def cases(given: Observed, loud: Observed, y: np.ndarray, seed: int) -> Iterator[Case]:
    """Yield one person's recordings, each with its labels and what each class is then called."""
    rng, same = np.random.default_rng(seed), np.arange(given["logs"].shape[1])
    for budget in (0, 1, 5):
        yield f"{budget} labels per class", given, draw_labels(y, budget, rng), same
    yield "swapped labels", given, draw_labels(np.roll(same, 1)[y], 2, rng), np.roll(same, 1)
    yield "ten times the gain", loud, np.full(len(y), UNLABELLED), same
    one = y == rng.choice(y)
    corrupted = {
        "one class": one,
        "lacks a class": ~one,
        "mostly one class": one | (rng.random(len(y)) < 0.1),
        "two trials per class": rng.permutation(len(y))[: 2 * len(same)],
    }
    for name, rows in corrupted.items():
        yield name, take(given, rows), np.full(len(y), UNLABELLED)[rows], same


def gains(trials: Trials) -> dict[tuple[str, str], list[float]]:
    """Return each person's gain, by the part that is taken out and the case."""
    study = study_in_memory(CONFIG, trials.kind)
    split = make_splits(trials, "cross_subject", study.split, 0, final=True)[0]
    fold = fit_fold(study, trials, split, "cross_subject", Runtime(), 0, final=True).fold
    posteriors = {name: fold.posteriors(name) for name in ("ensemble", *fold.weights())}
    tasks, ensemble = {name: each.task for name, each in posteriors.items()}, fold.ensemble()
    people, in_time, found = np.unique(trials.subject), in_recorded_order(trials), defaultdict(list)
    for number in range(4):
        others = np.setdiff1d(people, people[number::4])
        train, validation = (
            np.flatnonzero(np.isin(trials.subject, s)) for s in np.split(others, [-1])
        )
        known = {name: replace(each, cross_fitted=train) for name, each in posteriors.items()}
        inner = Fold.of(replace(split, train=train, validation=validation), known, ensemble)
        fit = partial(
            fit_adapter, inner, trials, Design.of(trials), number, study.split.gap, (0, 1, 5)
        )
        whole = fit()
        variants: dict[str, tuple[Any, Patch]] = {"": (whole, nullcontext)}
        variants |= {part: (change(whole), nullcontext) for part, change in CHANGED.items()}
        variants |= {part: (whole, out) for part, out in PATCHED.items()}
        for part, out in REFITTED.items():
            with out():
                variants[part] = fit(), nullcontext
        for seed, name in enumerate(people[number::4]):
            person = trials.take(rows := in_time[trials.subject[in_time] == name])
            earlier, later = earlier_and_later_bouts(person, study.split.gap)
            loud = replace(person.take(earlier), x=10 * person.x[earlier])
            loud_tasks, y, seen = ensemble.predict_each(loud, [*tasks]), person.y[later], {}
            for part, (variant, out) in variants.items() if len(set(y)) > 1 else ():
                if (key := id(observer := variant.observer)) not in seen:
                    seen[key] = observer(person, take(tasks, rows)), observer(loud, loud_tasks)
                given, scored = (take(seen[key][0], side) for side in (earlier, later))
                for case, recording, shown, called in cases(
                    given, seen[key][1], person.y[earlier], seed
                ):
                    # The user's word is given where it is needed, and true.
                    covers = whole.guard.blind and case.startswith(("0", "ten", "two"))
                    with out():
                        after = variant.calibrate(recording, shown, None, covers).probabilities(
                            scored
                        )
                    right = [each.argmax(axis=1) == called[y] for each in (scored["logs"], after)]
                    found[part, case].append(np.diff(right @ class_balance(y))[0])
    return found


def withheld() -> dict[tuple[str, str], list[float]]:
    """Return for each person the shares of decisions that are good, by the part and the case."""
    trials = read_dataset(SOURCE, raw_folder("myo"), MyoSettings(later_sessions=True))
    known, found = trials.take(np.char.startswith(trials.subject, "pre")), defaultdict(list)
    people = np.setdiff1d(SOURCE.tuning_subjects, known.subject)
    for untaught in (None, *[name for name in CLASSES if name != REST][::2]):
        taught = known.take(names_of(known) != untaught)
        fitted = quick_model(taught)
        y = np.searchsorted(fitted.classes_, names_of(taught))
        taught = replace(taught, y=y, classes=fitted.spec.classes)
        for part, out in MONITOR.items():
            with out():
                monitor = core.Monitor.fit(taught, np.arange(len(y)), True, fitted.probabilities)
                for number, name in enumerate(people):
                    person = trials.take(trials.subject == name)
                    for case, share in streams(
                        replace(fitted, monitor=monitor), person, untaught, number
                    ):
                        found[part, case].append(share)
    return found


def streams(
    model: Any, person: Trials, untaught: str | None, number: int
) -> Iterator[tuple[str, Any]]:
    """Calibrate on the first session, and score half of the second with and without faults."""
    session, y = person.nuisances["session"], names_of(person)
    first = (session == "1") & (y != untaught)
    mine, rows = (
        model.calibrate(person.x[first], y[first]),
        np.array_split(np.flatnonzero(session == "2"), 2)[0],
    )
    x, y = person.x[rows], y[rows]
    if untaught:
        yield "untaught class: silent", np.isin(ours(mine, x[y == untaught]), ["", REST]).mean()
        return
    for condition, signal in list(faults(x, number))[:3]:
        labels = ours(mine, signal)
        yield f"{condition}: right", np.mean(labels == y)
        yield f"{condition}: not wrong", np.mean((labels == y) | (labels == ""))
    loose = np.where(np.arange(8)[:, None] == number % 8, 300 * x, x)
    for condition, signal in {
        "loose channel": loose,
        "50 times the gain": 50 * x,
        "clipped": np.clip(5 * x, -20, 20),
    }.items():
        yield (
            f"predict, {condition}: not wrong",
            np.mean(
                [
                    label in (None, truth)
                    for label, truth in zip(mine.predict(signal), y, strict=True)
                ]
            ),
        )


def rows_of(name: str, found: dict[tuple[str, str], list[float]]) -> Iterator[dict[str, Any]]:
    """Yield the mean score with every part, and by how much it falls without each.

    ``spared`` is the share of the people who lose over five points only without the part.
    """
    for (part, case), values in found.items():
        whole, without = np.array(found["", case]), np.array(values) * bool(part)
        row = {"set": name, "part": part or "All parts", "case": case, "people": len(whole)}
        spared = np.mean((without < -0.05) & (whole >= -0.05))
        yield row | {"worth": np.mean(whole - without), "spared": spared}


def main() -> None:
    """Write a row for each set, part and case."""
    parser = command_line(__doc__, rounds=1)
    parser.add_argument("--sets", nargs="*", default=SETS)
    rows = [
        row for name in parser.parse_args().sets for row in rows_of(name, gains(trials_of(name)))
    ]
    rows += rows_of("myo", withheld()) if raw_folder("myo").is_dir() else []
    report("ablation_calibration", rows, "Real data; mi, mi_motor and emg_gestures are subsets")


if __name__ == "__main__":
    with one_thread():
        main()
