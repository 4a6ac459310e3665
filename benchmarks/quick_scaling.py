"""Measure ``fit --quick`` on 20,000 and on 200,000 generated windows of Myo's shape.

Memory is the most that any one of its processes held, mapped files included.
"""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.data import as_npz, generated
from harness.tables import report
from harness.timing import command_line, run_autobayes

SIZES = (20_000, 200_000)


def measure(source: Path) -> tuple[float, float]:
    """Return the CPU seconds and the peak megabytes."""
    seconds = run_autobayes(
        ["fit", source, "--out", source.stem, "--quick", "--cores", 1], source.parent
    )
    return seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6


def main() -> None:
    """Measure each size from a process of its own."""
    command_line(__doc__, rounds=1).parse_args()
    measured = []
    with TemporaryDirectory() as scratch:
        for size in SIZES:
            source = as_npz(generated("myo", size), Path(scratch, f"n{size}.npz"))
            with ProcessPoolExecutor(1, get_context("fork")) as process:
                measured.append(process.submit(measure, source).result())
    rows = [
        {"work": f"{size:,} windows", "cpu_seconds": seconds, "megabytes": megabytes}
        | {"time_ratio": seconds / measured[0][0], "memory_ratio": megabytes / measured[0][1]}
        for size, (seconds, megabytes) in zip(SIZES, measured, strict=True)
    ]
    report("quick_scaling", rows, "generated, in the shape of Myo")


if __name__ == "__main__":
    main()
