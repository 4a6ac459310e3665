"""Time the default ``fit`` beside ``--quick``, and beside the last release from git."""

import subprocess
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from harness.data import as_npz, load
from harness.eeg_sets import write_arrays
from harness.tables import ROOT, ratio, report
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

        def fit(source: Path, code: Path, *flags: str) -> float:
            with TemporaryDirectory() as out:
                command = ["fit", source, *flags, "--cores", 1, "--out", Path(out) / "study"]
                return run_autobayes(command, folder, PYTHONPATH=f"{code}/src")

        found = {}
        for source in sources:
            sides = {
                "now": partial(fit, source, ROOT),
                "quick": partial(fit, source, ROOT, "--quick"),
                "release": partial(fit, source, folder / "old"),
            }
            found[source.stem] = in_turn(sides, rounds)
            print(source.stem, found[source.stem], flush=True)
    found["All four"] = {s: np.sum([f[s] for f in found.values()], axis=0).tolist() for s in sides}
    rows = [
        {"work": name, "rounds": rounds}
        | {f"{side}_cpu_seconds": median(each) for side, each in seconds.items()}
        | ratio(seconds["now"], seconds["quick"], "to_quick")
        | ratio(seconds["release"], seconds["now"])
        for name, seconds in found.items()
    ]
    report("last_release", rows, "five folds of unseen people; mi_motor is a subset")


if __name__ == "__main__":
    main()
