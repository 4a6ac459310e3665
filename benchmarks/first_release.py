"""Time ``fit`` and ``predict`` beside the first release, taken from this clone's history."""

import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.data import as_npz, load
from harness.tables import ROOT, against, report
from harness.timing import command_line, in_turn, run_autobayes

RELEASE = "6739981"


def main() -> None:
    """Fit once on each side, and predict one person's trials in turn.

    The release predicts with the two models that it has fitted, which favours it: its default is 8.
    """
    rounds = command_line(__doc__, rounds=5).parse_args().rounds
    trials, data = load("emg_gestures")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run(
            ["git", "clone", "--quiet", "--no-checkout", ROOT, folder / "old"], check=True
        )
        subprocess.run(["git", "-C", folder / "old", "checkout", "--quiet", RELEASE], check=True)
        run = partial(run_autobayes, folder=folder)
        old = partial(run, PYTHONPATH=str(folder / "old/src"))
        fit = ["fit", as_npz(trials, folder / "all.npz"), "--cores", 1, "--out"]
        fits = {
            "fit_now": [run([*fit, "now", "--models", "A,Ez"])],
            "fit_release": [old([*fit, "then", "--models", "A,Ez"])],
        }
        run([*fit, "quick", "--quick"])
        person = as_npz(trials.take(trials.subject == trials.subject[0]), folder / "one.npz")
        rest = [person, "--out", "predictions.csv", "--overwrite"]
        sides = {
            "predict_quick": lambda: run(["predict", "quick", *rest]),
            "predict_release": lambda: old(["predict", "then", *rest]),
        }
        predictions = in_turn(sides, rounds)
    rows = [against(fits, side, "fit_now") for side in fits]
    rows += [against(predictions, side, "predict_quick") for side in predictions]
    report("first_release", rows, data)


if __name__ == "__main__":
    main()
