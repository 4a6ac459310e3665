"""CPU time on one thread, with the sides of a comparison taken in turn."""

import argparse
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def command_line(about: str | None, rounds: int) -> argparse.ArgumentParser:
    """Return a parser with the flag that every benchmark has."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("--rounds", type=int, default=rounds, help="timings of each side")
    return parser


def cpu_seconds(work: Callable[[], object]) -> float:
    """Return the user and system time of a call in this process."""
    start = time.process_time()
    work()
    return time.process_time() - start


def run_python(
    arguments: Sequence[object], folder: Path, python: object = sys.executable, **variables: str
) -> tuple[float, str]:
    """Return the user and system time of a Python process, from start to exit, and its output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = list(map(str, (python, *arguments)))
    done = subprocess.run(
        command, cwd=folder, env=os.environ | ONE_THREAD | variables, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def run_autobayes(arguments: Sequence[object], folder: Path, **variables: str) -> float:
    """Return the CPU seconds of a command, with those of its jobs."""
    main = "import sys; from autobayes.cli import main; sys.exit(main())"
    return run_python(["-c", main, *arguments], folder, sys.executable, **variables)[0]


def in_turn(sides: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """Measure each side once a round, so that a change in the machine's load reaches them all."""
    found: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, measure in sides.items():
            found[name].append(measure())
    return found


def peak_megabytes() -> float:
    """Return the most memory that this process has held, mapped files included."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
