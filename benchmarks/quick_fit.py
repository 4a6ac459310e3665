"""Time ``fit --quick`` beside aeon's MiniRocket, on the same folds, from start to exit.

The peer fits five folds. Ours also measures calibration, fits a final model and draws a report.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.data import as_npz, load
from harness.tables import ROOT, report
from harness.timing import command_line, run_autobayes, run_python

from autobayes.files import read_csv

DATASETS = ("ssvep_exo", "hapt", "emg_gestures", "myo")
_PEER = Path(__file__).with_name("harness") / "minirocket.py"


def peer_python(folder: Path) -> Path:
    """aeon and Snakemake's Slurm plugin want different NumPys, so aeon has its own environment."""
    if not (folder / "bin/python").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", "aeon==1.6.*"], check=True)
    return folder / "bin/python"


def main() -> None:
    """Run each side once on each data set."""
    parser = command_line(__doc__, rounds=1)
    parser.add_argument("--environment", type=Path, default=ROOT / "results/benchmarks/aeon")
    python = peer_python(parser.parse_args().environment.absolute())
    rows: list[dict[str, Any]] = []
    described = []
    with TemporaryDirectory() as scratch:
        for name in DATASETS:
            trials, data = load(name)
            folder, source = Path(scratch), as_npz(trials, Path(scratch, f"{name}.npz"))
            ours = run_autobayes(["fit", source, "--out", name, "--quick", "--cores", 1], folder)
            results = folder / name / "results/data/cross_subject"
            peer = [_PEER, source, results / "repeat0/splits.npz"]
            if not rows:
                run_python(peer, folder, python)  # Numba compiles once, and keeps the result.
            theirs, score = run_python(peer, folder, python, NUMBA_NUM_THREADS="1")
            (row,) = (row for row in read_csv(results / "scores.csv") if row["model"] == "ensemble")
            scores = {"balanced_accuracy": float(row["balanced_accuracy"]), "peer": float(score)}
            rows.append({"work": name, "cpu_seconds": ours, "peer_cpu_seconds": theirs, **scores})
            described.append(data)
            print(rows[-1], flush=True)
    total = {key: sum(row[key] for row in rows) for key in ("cpu_seconds", "peer_cpu_seconds")}
    rows.append({"work": "All four", **total})
    ratios = [row | {"ratio": row["peer_cpu_seconds"] / row["cpu_seconds"]} for row in rows]
    report("quick_fit", ratios, ", and ".join(described))


if __name__ == "__main__":
    main()
