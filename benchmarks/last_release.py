"""Time the default ``fit`` on four data sets beside the last release, from this clone's history."""

import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.data import as_npz, load
from harness.eeg_sets import write_arrays
from harness.tables import ROOT, against, report
from harness.timing import command_line, in_turn, run_autobayes

RELEASE = "6ffd1f5"
DATASETS = ("myo", "hapt", "ssvep_exo")


def main() -> None:
    """Fit from scratch on each side."""
    rounds = command_line(__doc__, rounds=1).parse_args().rounds
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run(
            ["git", "clone", "--quiet", "--no-checkout", ROOT, folder / "old"], check=True
        )
        subprocess.run(["git", "-C", folder / "old", "checkout", "--quiet", RELEASE], check=True)
        sources = [as_npz(load(name)[0], folder / f"{name}.npz") for name in DATASETS]
        sources.append(write_arrays("mi_motor", folder / "mi_motor.npz"))

        def fit(code: Path) -> float:
            seconds = {}
            for source in sources:
                with TemporaryDirectory() as out:
                    command = ["fit", source, "--cores", 1, "--out", Path(out) / "study"]
                    seconds[source.stem] = run_autobayes(command, folder, PYTHONPATH=f"{code}/src")
            print(code.name, seconds, flush=True)
            return sum(seconds.values())

        sides = {"fit_now": partial(fit, ROOT), "fit_release": partial(fit, folder / "old")}
        seconds = in_turn(sides, rounds)
    rows = [against(seconds, side, "fit_now") for side in seconds]
    report("last_release", rows, "Myo, HAPT, SSVEP exoskeleton and mi_motor, summed")


if __name__ == "__main__":
    main()
