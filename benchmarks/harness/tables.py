"""A benchmark's figures, on screen and under ``results/benchmarks/``."""

import platform
import re
import subprocess
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

from autobayes.files import write_csv
from autobayes.hardware import cpu_has_bfloat16

ROOT = Path(__file__).parents[2]


def ratio(above: Sequence[float], below: Sequence[float], name: str = "ratio") -> dict[str, float]:
    """Return the median and the range of the rounds' own ratios."""
    ratios = [first / second for first, second in zip(above, below, strict=True)]
    return {name: median(ratios), f"{name}_low": min(ratios), f"{name}_high": max(ratios)}


def against(seconds: Mapping[str, Sequence[float]], side: str, base: str) -> dict[str, Any]:
    """Return a side's row: its time, and how many times that of ``base`` it is."""
    row = {"side": side, "rounds": len(seconds[side]), "cpu_seconds": median(seconds[side])}
    return row | ratio(seconds[side], seconds[base])


def report(name: str, rows: Sequence[Mapping[str, Any]], data: str) -> None:
    """Print the rows, and write them with the data, the machine and the code that made them."""
    about = {"data": data, "processor": _processor(), "bfloat16": cpu_has_bfloat16()}
    about |= {package: version(package) for package in ("torch", "snakemake")}
    about["commit"] = _commit()
    path = ROOT / "results" / "benchmarks" / f"{name}.csv"
    write_csv(path, [{**row, **about} for row in rows])
    print(f"\n{name}, on {data}")
    for row in rows:
        cells = (f"{k} {v:.4g}" if isinstance(v, float) else f"{k} {v}" for k, v in row.items())
        print("  " + ", ".join(cells))
    print(f"  Written to {path}")


def _commit() -> str:
    command = ["git", "-C", str(ROOT), "describe", "--always", "--dirty", "--exclude", "*"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "unknown"


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    named = listing.exists() and re.search(r"model name\s*: (.+)", listing.read_text())
    return named[1] if named else platform.machine()
