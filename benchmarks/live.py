"""Time one decision beside Hudgins features with LDA, and ``calibrate`` beside ``predict``."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness.data import load
from harness.streams import hudgins
from harness.tables import against, report
from harness.timing import command_line, cpu_seconds, in_turn, run_autobayes
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_limits

from autobayes import AutoBayesClassifier


def latencies(sides: dict[str, Callable[[np.ndarray], object]], x: np.ndarray) -> list[dict]:
    """Give each side each window in turn."""
    seconds: dict[str, list[float]] = {side: [] for side in sides}
    for window in x:
        for side, decide in sides.items():
            began = time.thread_time()
            decide(window)
            seconds[side].append(time.thread_time() - began)
    peer = np.median(seconds["hudgins_lda"])
    return [
        {"side": side, "median_ms": 1e3 * np.median(each), "p99_ms": 1e3 * np.quantile(each, 0.99)}
        | {"ratio": np.median(each) / peer}
        for side, each in seconds.items()
    ]


def main() -> None:
    """Fit on all people but one, and time that person's trials."""
    rounds = command_line(__doc__, rounds=7).parse_args().rounds
    trials, data = load("myo")
    new = trials.subject == trials.subject[0]
    known, person = trials.take(~new), trials.take(np.flatnonzero(new)[:500])
    with threadpool_limits(1), TemporaryDirectory() as scratch:
        quick, default = (
            AutoBayesClassifier(quick=quick, sfreq=trials.sfreq, random_state=0)
            .fit(known.x, known.y, groups=known.subject)
            .model_
            for quick in (True, False)
        )
        peer = LinearDiscriminantAnalysis().fit(hudgins(known.x), known.y)
        step = person.x.shape[2] / (trials.sfreq or 1)
        sides: dict[str, Callable[[np.ndarray], object]] = {
            "hudgins_lda": lambda window: peer.predict(hudgins(window[None])),
            "quick": quick.stream(step).push,
            "quick_calibrated": quick.calibrate(person.x).stream(step).push,
        }
        rows = latencies(sides, person.x)
        rows += latencies(
            {"hudgins_lda": sides["hudgins_lda"], "core": default.stream(step).push}, person.x
        )[1:]
        report("decision", rows, data)

        folder = Path(scratch)
        quick.save(folder)
        np.savez(folder / "person.npz", x=person.x, sfreq=trials.sfreq or 1)
        rest = [folder, "person.npz", "--overwrite", "--out"]
        calls = {
            "predict": lambda: cpu_seconds(lambda: quick.predict(person.x)),
            "calibrate": lambda: cpu_seconds(lambda: quick.calibrate(person.x)),
            "predict_command": lambda: run_autobayes(["predict", *rest, "out.csv"], folder),
            "calibrate_command": lambda: run_autobayes(["calibrate", *rest, "out"], folder),
        }
        seconds = in_turn(calls, rounds)
    rows = [against(seconds, side, side.replace("calibrate", "predict")) for side in seconds]
    report("calibrate", rows, f"{len(person)} trials of one person of {data}")


if __name__ == "__main__":
    main()
