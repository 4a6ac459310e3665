"""Count the verdicts of ``fit --quick`` on simulated studies whose right answer is known.

Noise should be called ``chance``, a site or an age alone ``confounded``, and a true effect beside a
site ``above_chance``. Each study has its own seed, and is run in this process with no report.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from functools import partial
from statistics import mean
from typing import Any, get_args

from harness.tables import report
from harness.traps import ages, judged, noise_between, noise_within, two_sites

from autobayes.data.trials import Trials
from autobayes.evaluation.verdict import Status
from autobayes.pipeline.loop import one_thread

# Each kind of study with its right status, and how many are run.
STUDIES: dict[str, tuple[Callable[[int], Trials], Status, int]] = {
    "noise, within people": (noise_within, "chance", 100),
    "noise, one label per person": (noise_between, "chance", 100),
    "a site and a true effect": (partial(two_sites, told=0.9), "above_chance", 50),
    "a site alone": (two_sites, "confounded", 50),
    "an age alone": (ages, "confounded", 50),
}


def count(name: str, most: int | None) -> dict[str, Any]:
    """Return the row of one kind of study."""
    make, right, n_studies = STUDIES[name]
    with one_thread():
        verdicts = [judged(make(seed))[0] for seed in range(n_studies)[:most]]
    statuses = Counter(verdict.status for verdict in verdicts)
    print(f"{name}: {dict(statuses)}", flush=True)
    return (
        {"study": name, "right_status": right, "studies": len(verdicts)}
        | {status: statuses[status] for status in get_args(Status)}
        | {"beats_baseline": sum(verdict.beats_baseline for verdict in verdicts)}
        | {"balanced_accuracy": mean(verdict.score.value for verdict in verdicts)}
    )


def main() -> None:
    """Run every kind of study."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most", type=int, help="studies of each kind, for a shorter run")
    most = parser.parse_args().most
    report("verdicts", [count(name, most) for name in STUDIES], "simulated")


if __name__ == "__main__":
    main()
