"""Time reading a large CSV file into trials, beside ``pandas.read_csv`` on the same file.

Ours does all that ``fit`` does before it trains: it finds the columns, cuts, checks and summarises.
Each side runs in a process of its own, and imports are not timed. They do count in its memory.
"""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from harness.tables import against, report
from harness.timing import command_line, cpu_seconds, peak_megabytes, run_python

from autobayes.reading.options import InputOptions
from autobayes.reading.training import read_training

_N_SUBJECTS, _RATE = 20, 250
# Each kind's number of columns, and the options that it is read with.
_KINDS: dict[str, tuple[int, dict[str, Any]]] = {
    "a row per trial": (64, {}),
    "a row per sample": (16, {"window": (0, 1)}),
}


def write_table(path: Path, kind: str, megabytes: float) -> None:
    """Write noise with a subject and a label on each row, and a clock if the rows are samples."""
    n_columns, options = _KINDS[kind]
    rng, size = np.random.default_rng(0), megabytes * 1e6 / _N_SUBJECTS
    # Formatting numbers is slow, so each row is four pieces that are drawn from a store.
    values = rng.normal(0, 30, (20_000, n_columns // 4))
    pieces = np.array([",".join(f"{value:.4f}" for value in row) for row in values], dtype=object)
    with path.open("w") as stream:
        names = ",".join(f"ch{n}" for n in range(n_columns))
        stream.write(f"subject,label,{'time (s),' * bool(options)}{names}\n")
        for subject in range(_N_SUBJECTS):
            written = 0
            for n, row in enumerate(rng.choice(pieces, (int(size / n_columns / 6), 4)).tolist()):
                clock = f"{n / _RATE:.3f}," * bool(options)
                line = f"S{subject},{('rest', 'move')[n // 1000 % 2]},{clock}{','.join(row)}\n"
                if (written := written + len(line)) > size - 100:
                    break
                stream.write(line)


def measure(side: str, kind: str, path: Path) -> None:
    """Print the CPU seconds and the peak memory of one side."""
    options = InputOptions.parse(_KINDS[kind][1])
    work = (lambda: pd.read_csv(path)) if side == "pandas" else lambda: read_training(path, options)
    seconds, status = cpu_seconds(work), Path("/proc/self/status")
    # On Linux, the usual figure starts at the peak of the process that launched this one.
    own = status.exists() and re.search(r"VmHWM:\s*(\d+)", status.read_text())
    print(seconds, int(own[1]) * 1024 / 1e6 if own else peak_megabytes())


def main() -> None:
    """Read each kind of table by each side in turn."""
    parser = command_line(__doc__, rounds=3)
    parser.add_argument("--megabytes", type=float, default=250)
    arguments, rows = parser.parse_args(), []
    with TemporaryDirectory() as scratch:
        for kind in _KINDS:
            write_table(path := Path(scratch, "table.csv"), kind, arguments.megabytes)
            seconds: dict[str, list[float]] = {"pandas": [], "autobayes": []}
            memory = {}
            for side in [*seconds] * arguments.rounds:
                told = run_python(
                    [Path(__file__).absolute(), "--side", side, kind, path], path.parent
                )
                spent, memory[side] = map(float, told[1].split())
                seconds[side].append(spent)
            rows += [
                {"work": kind, **against(seconds, side, "pandas"), "peak_megabytes": memory[side]}
                for side in seconds
            ]
    report("large_table", rows, f"generated, {arguments.megabytes:g} MB of CSV")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        measure(sys.argv[2], sys.argv[3], Path(sys.argv[4]))
    else:
        main()
