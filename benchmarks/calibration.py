"""What calibrating without labels does on corrupted recordings, and what tracking a drift gains.

Every model is a `--quick` one, and every person is new to it. Myo comes from AUTOBAYES_RAW_DIR.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from harness.data import load
from harness.tables import report

from autobayes.config.schema import Config
from autobayes.data.bouts import in_recorded_order
from autobayes.data.protocols import make_splits
from autobayes.data.selection import class_balance
from autobayes.data.trials import Trials, levels_of
from autobayes.errors import UserError
from autobayes.evaluation.statistics import Estimate
from autobayes.model.assembly import final_model
from autobayes.model.core import Model
from autobayes.model.person.halves import earlier_and_later_bouts
from autobayes.pipeline.loop import fit_fold, one_thread
from autobayes.pipeline.member import Runtime
from autobayes.pipeline.study import study_in_memory
from autobayes.seeds import derive_seed

CONFIG = Config.parse({"quick": True})
# By case and subject: for each recording, the scores before and after, and whether it adapted.
Outcomes = dict[str, dict[str, list[tuple[float, float, bool]]]]


def new_people(study_trials: Trials, trials: Trials) -> Iterator[tuple[Model, str, Trials]]:
    """Yield each fold's model of ``study_trials``, with its test people's own ``trials``."""
    study, in_time = study_in_memory(CONFIG, trials.kind), in_recorded_order(trials)
    seed = derive_seed(CONFIG.seed, "split", 0)
    for number, split in enumerate(make_splits(study_trials, "cross_subject", study.split, seed)):
        fold = fit_fold(
            study, study_trials, split, "cross_subject", Runtime(), CONFIG.seed, number=number
        ).fold
        model = final_model(study_trials, fold, study.split.gap, number)
        for subject in levels_of(study_trials.subject[split.test]):
            yield model, subject, trials.take(in_time[trials.subject[in_time] == subject])


def score(posterior: np.ndarray, y: np.ndarray) -> float:
    """Return the balanced accuracy."""
    return float(class_balance(y) @ (posterior.argmax(axis=1) == y))


def outcome(
    model: Model, x: np.ndarray, scored: Trials, method: str | None = None, covers: bool = False
) -> tuple[float, float, bool]:
    """Calibrate on ``x`` with no labels. A refusal leaves the user with the model as it was."""
    before = score(model.probabilities(scored), scored.y)
    try:
        mine = model.calibrate(x, method=method, covers_classes=covers)
    except UserError:
        return before, before, False
    adapted = bool(mine.calibration and mine.calibration.method != "none")
    return before, score(mine.probabilities(scored), scored.y), adapted


def corrupted_recordings(trials: Trials) -> Outcomes:
    """Calibrate on the earlier bouts, intact or corrupted, and score on the later ones."""
    outcomes: Outcomes = defaultdict(lambda: defaultdict(list))
    rng = np.random.default_rng(0)
    for model, subject, person in new_people(trials, trials):
        earlier, later = earlier_and_later_bouts(person, CONFIG.split.gap)
        x, y, scored = person.x[earlier], person.y[earlier], person.take(later)
        recordings = [("whole", x), ("ten times the gain", 10 * x)]
        # The first class is rest. Of the others, these shares are kept.
        for case, kept in (("mostly rest", 0.15), ("mostly rest", 0.1), ("a third rest", 0.3)):
            recordings.append((case, x[(y == 0) | (rng.random(len(y)) < kept)]))
        recordings += [("lacks a class", x[y != label]) for label in np.unique(y)]
        for case, recording in recordings:
            outcomes[case][subject].append(outcome(model, recording, scored))
        # The last recording of each corrupted kind.
        for case, recording in dict(recordings[1:]).items():
            forced = outcome(model, recording, scored, "person")
            outcomes[f"{case}, with no guard"][subject].append(forced)
    return outcomes


def first_round_alone(trials: Trials) -> Outcomes:
    """Fit and calibrate on one bout of each class, and score on the later rounds."""
    first, outcomes = levels_of(trials.nuisances["round"])[0], {}
    for model, subject, person in new_people(
        trials.take(trials.nuisances["round"] == first), trials
    ):
        given = person.nuisances["round"] == first
        outcomes[subject] = [outcome(model, person.x[given], person.take(~given))]
    return {"fitted and calibrated on the first round": outcomes}


def rhythms(trials: Trials) -> Outcomes:
    """Adapt on a whole recording, and stream it a trial at a time with and without tracking."""
    outcomes: Outcomes = defaultdict(dict)
    step = trials.x.shape[2] / (trials.sfreq or 1)
    for model, subject, person in new_people(trials, trials):
        outcomes["calibrated on the scored trials"][subject] = [
            outcome(model, person.x, person, covers=True)
        ]
        scores = []
        for track in (False, True):
            try:
                decisions = model.stream(step, track=track).push(np.hstack([*person.x]))
            except UserError:
                break
            scores.append(score(np.array([each.probabilities for each in decisions]), person.y))
        outcomes["tracked"][subject] = [(scores[0], scores[-1], len(scores) > 1)]
    return outcomes


def summary(outcomes: Outcomes) -> list[dict[str, Any]]:
    """Return a row for each case. Means and intervals are over people."""
    rows = []
    for case, by_subject in outcomes.items():
        each = np.concatenate(list(by_subject.values()))
        before, after, _ = np.array([np.mean(own, axis=0) for own in by_subject.values()]).T
        counts = {"people": len(before), "recordings": len(each), "adapted": int(each[:, 2].sum())}
        row = {"case": case, **counts, "before": before.mean()}
        row |= Estimate.mean(after).columns("after") | Estimate.mean(after - before).columns("gain")
        rows.append(row | {"worst_change": (each[:, 1] - each[:, 0]).min()})
    return rows


def read_arrays(path: Path) -> Trials:
    """Return the trials of a file with ``x``, ``y``, ``subject``, ``sfreq`` and ``channels``."""
    with np.load(path) as stored:
        classes, y = np.unique(stored["y"], return_inverse=True)
        x, sfreq, subject = (
            stored["x"].astype(np.float32),
            float(stored["sfreq"]),
            stored["subject"],
        )
        trials = Trials.from_arrays(x, y, tuple(map(str, classes)), subject.astype(str), sfreq)
        start = trials.start * (seconds := x.shape[2] / sfreq)
        return replace(
            trials, channels=tuple(stored["channels"].tolist()), start=start, end=start + seconds
        )


def main() -> None:
    """Run the cases on Myo or, with ``--interleaved``, those on that file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--interleaved", type=Path, metavar="FILE.npz", help="such as mi_motor")
    path = parser.parse_args().interleaved
    with one_thread():
        if path:
            trials = read_arrays(path)
            report("tracking", summary(rhythms(trials)), f"{path.stem}; {len(trials)} trials")
            return
        trials, data = load("myo")
        outcomes = corrupted_recordings(trials)
        outcomes |= first_round_alone(trials) if "round" in trials.nuisances else {}
        report("calibration_guard", summary(outcomes), data)


if __name__ == "__main__":
    main()
