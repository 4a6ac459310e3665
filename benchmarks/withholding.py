"""Stream Myo's later sessions as they are and with faults, beside LDA with a confidence threshold.

A quick model learns from the 19 pre-training people. Each of the 18 evaluation people calibrates
it with their labelled first session. The peer is fitted to that session alone.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from harness.data import raw_folder
from harness.streams import hudgins, mean_over_people, names_of, quick_model, streamed
from harness.tables import report
from harness.timing import command_line
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_limits

from autobayes import Model
from autobayes.data.trials import Trials
from autobayes.datasets.myo import CLASSES, SOURCE, MyoSettings
from autobayes.datasets.preprocess import read_dataset

REST, SMOOTH, ACCEPTED = "neutral", 0.5, 0.95
Decoder = Callable[[np.ndarray], np.ndarray]


def ours(model: Model, x: np.ndarray) -> np.ndarray:
    """Return a stream's labels, which are blank where it gives none."""
    return np.array([decision.label or "" for decision in streamed(model, x, smooth=SMOOTH)])


def peer(first: Trials, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return LDA's classes and its confidence, both from the mean of two windows."""
    lda = LinearDiscriminantAnalysis().fit(hudgins(first.x), names_of(first))
    posterior = lda.predict_proba(hudgins(x.astype(np.float64)))
    posterior[1:] = (posterior[1:] + posterior[:-1]) / 2
    return lda.classes_[posterior.argmax(axis=1)], posterior.max(axis=1)


def peer_threshold(known: Trials) -> float:
    """Return the confidence that accepts 95% of the training people's later rounds."""
    confidences = []
    for person in (known.take(known.subject == name) for name in np.unique(known.subject)):
        early = person.nuisances["round"] <= "2"
        later = person.take(~early)
        # A mean over two gestures is never confident, and would set the threshold at a half.
        confidences += [peer(person.take(early), later.x)[1][1:][np.diff(later.y) == 0]]
    return float(np.quantile(np.concatenate(confidences), 1 - ACCEPTED))


def faults(x: np.ndarray, number: int) -> Iterator[tuple[str, np.ndarray]]:
    """Yield a session's windows under each condition. ``number`` picks the electrode or turn."""
    rng, few = np.random.default_rng(number), x[::10]
    time = np.arange(few[:, 0].size).reshape(len(few), 1, -1) / 200
    yield "ordinary", x
    yield "turned", np.roll(x, (-1) ** number, axis=1)
    yield "dead", x * (np.arange(8) != number % 8)[:, None]
    yield "hum", 60 * np.sin(2 * np.pi * 50 * time) + rng.normal(size=few.shape)
    yield "saturated", np.clip(50 * few, -128, 127)
    yield "zeros", 0 * few
    yield "other_units", np.concatenate([few[::2] / 1000, few[1::2] * 1000])


def shares(labels: np.ndarray, y: np.ndarray, condition: str) -> dict[str, float]:
    """Score the decisions on one session."""
    if condition in ("ordinary", "turned", "dead"):
        return {"right": np.mean(labels == y), "wrong": np.mean((labels != y) & (labels != ""))}
    return {"fires": np.mean((labels != "") & (labels != REST))}


def main() -> None:
    """Score each evaluation person under each condition, with a new stream for each session."""
    command_line(__doc__, rounds=1).parse_args()
    if not raw_folder("myo").is_dir():
        print("AUTOBAYES_RAW_DIR has no myo/, and this measures accuracy, so it is skipped.")
        return
    trials = read_dataset(SOURCE, raw_folder("myo"), MyoSettings(later_sessions=True))
    known = trials.take(np.char.startswith(trials.subject, "pre"))
    people = np.setdiff1d(trials.subject, known.subject)
    threshold = peer_threshold(known)
    found: dict[Any, dict[Any, list[Any]]] = defaultdict(lambda: defaultdict(list))

    def thresholded(first: Trials, x: np.ndarray) -> np.ndarray:
        labels, confidence = peer(first, x)
        return np.where(confidence >= threshold, labels, "")

    for untaught in (None, *(name for name in CLASSES if name != REST)):
        model = quick_model(known.take(names_of(known) != untaught))
        for number, name in enumerate(people):
            person = trials.take(trials.subject == name)
            session, y = person.nuisances["session"], names_of(person)
            first = person.take((session == "1") & (y != untaught))
            sides: dict[str, Decoder] = {
                "quick": partial(ours, model.calibrate(first.x, names_of(first))),
                "hudgins_lda": partial(thresholded, first),
            }
            for later, rows in enumerate((session == "2", session == "3")):
                alone = [("untaught", person.x[rows & (y == untaught)])]
                for condition, x in (
                    alone if untaught else faults(person.x[rows], 2 * number + later)
                ):
                    for side, decode in sides.items():
                        found[condition, side][name].append(shares(decode(x), y[rows], condition))
    rows = []
    for (condition, side), by_person in found.items():
        row = {"condition": condition, "side": side, "people": len(by_person)}
        for score in by_person[people[0]][0]:
            means = {p: np.mean([each[score] for each in by_person[p]]) for p in people}
            untuned = [means[p] for p in people if p not in SOURCE.tuning_subjects]
            row |= mean_over_people(list(means.values()), score)
            row[f"untuned_{score}"] = np.mean(untuned)
        rows.append(row | {"threshold": threshold if side == "hudgins_lda" else None})
    report("withholding", rows, f"Myo's {len(people)} evaluation people, sessions 2 and 3")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
