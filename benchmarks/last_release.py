"""Time the default ``fit`` on motor imagery beside the last release, from this clone's history."""

import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.eeg_sets import write_arrays
from harness.tables import ROOT, against, report
from harness.timing import command_line, in_turn, run_autobayes

RELEASE = "9674fa7"


def main() -> None:
    """Fit from scratch on each side."""
    rounds = command_line(__doc__, rounds=1).parse_args().rounds
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run(
            ["git", "clone", "--quiet", "--no-checkout", ROOT, folder / "old"], check=True
        )
        subprocess.run(["git", "-C", folder / "old", "checkout", "--quiet", RELEASE], check=True)
        source = write_arrays("mi_motor", folder / "mi_motor.npz")

        def fit(code: Path) -> float:
            with TemporaryDirectory() as out:
                command = ["fit", source, "--cores", 1, "--out", Path(out) / "study"]
                return run_autobayes(command, folder, PYTHONPATH=str(code / "src"))

        sides = {"fit_now": partial(fit, ROOT), "fit_release": partial(fit, folder / "old")}
        seconds = in_turn(sides, rounds)
    rows = [against(seconds, side, "fit_now") for side in seconds]
    report("last_release", rows, "mi_motor, the motor channels of 16 of MI's 106 subjects")


if __name__ == "__main__":
    main()
