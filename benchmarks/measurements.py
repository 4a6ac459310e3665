"""Predict measurements: false verdicts and coverage on simulated data, and peers on real arrays.

Each ARRAYS.npz holds ``x``, ``y`` as floats, ``subject`` and ``sfreq``. On those, ``fit --quick``
runs beside aeon's MiniRocket with a ridge, on the same folds and from start to exit.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from harness import measured
from harness.tables import ROOT, report
from harness.timing import command_line, run_autobayes, run_python
from quick_fit import peer_python

from autobayes import store
from autobayes.data.trials import Trials
from autobayes.evaluation.verdict import SCORES_FILE

_PEER = Path(__file__).with_name("harness") / "minirocket.py"
_SIMULATED: dict[str, Callable[[int], Trials]] = {
    "noise": measured.noise,
    "the columns tell the person, who has a mean of their own": measured.own_means,
    "the columns tell the person, who has one value": partial(measured.own_means, changes=0),
    "a force, of which a third is exactly 0": measured.force,
}


def simulated(name: str, n_studies: int) -> dict[str, Any]:
    """Count the studies that are above chance before any control, and average their coverage."""
    scores = [measured.scored(_SIMULATED[name](seed)) for seed in range(n_studies)]
    coverage = [each.agreement.coverage for each in scores if each.agreement]
    return {
        "study": name,
        "studies": n_studies,
        "above_chance": sum(each.above_chance for each in scores),
        "coverage": np.mean(coverage),
        "lowest_coverage": min(coverage),
        "highest_coverage": max(coverage),
    }


def beside_peers(source: Path, python: Path) -> dict[str, Any]:
    """Return each side's mean absolute error on single trials, and the CPU seconds."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        ours = run_autobayes(["fit", source, "--out", "study", "--quick", "--cores", 1], folder)
        results = folder / "study/results/data/cross_subject"
        peer = [_PEER, source, results / "repeat0/splits.npz"]
        theirs, error = run_python(peer, folder, python, NUMBA_NUM_THREADS="1")
        scores = store.load(results / SCORES_FILE)
    figures = {name: model.figures for name, model in scores.models.items()}
    return {
        "work": source.stem,
        **{
            name: figures[name].get("trial_mae", figures[name]["mae"])
            for name in ("ensemble", "median", "ridge", "boosted_trees")
        },
        "minirocket": float(error),
        "coverage": scores.agreement.coverage,
        "cpu_seconds": ours,
        "peer_cpu_seconds": theirs,
        "ratio": theirs / ours,
    }


def main() -> None:
    """Run the simulated studies, and then each file of arrays."""
    parser = command_line(__doc__, rounds=1)
    parser.add_argument("arrays", nargs="*", type=Path, metavar="ARRAYS.npz")
    parser.add_argument("--studies", type=int, default=100, help="of each simulated kind")
    parser.add_argument("--environment", type=Path, default=ROOT / "results/benchmarks/aeon")
    given = parser.parse_args()
    if given.studies:
        rows = [simulated(name, given.studies) for name in _SIMULATED]
        report("measurement_verdicts", rows, "simulated")
    if given.arrays:
        python = peer_python(given.environment.absolute())
        rows = [beside_peers(source.absolute(), python) for source in given.arrays]
        report("measurements", rows, ", ".join(source.name for source in given.arrays))


if __name__ == "__main__":
    main()
