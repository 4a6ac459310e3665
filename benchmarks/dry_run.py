"""Time a dry run of the whole reproduction beside a bare Snakefile with as many jobs.

The bare jobs have one output each, and no input, param or log.
"""

import re
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.tables import ROOT, against, report
from harness.timing import command_line, in_turn, run_python

_BARE = """
rule all:
    input: expand("out/{{n}}.txt", n=range({count}))

rule job:
    output: "out/{{n}}.txt"
    shell: "touch {{output}}"
"""


def dry_run(snakefile: Path, folder: Path) -> tuple[float, str]:
    """Return the CPU seconds and the output of a dry run in ``folder``."""
    return run_python(["-m", "snakemake", "-s", snakefile, "--dry-run", "--cores", 8], folder)


def count_jobs(output: str) -> int:
    """Read the number of jobs off a dry run."""
    return int(re.findall(r"^total +(\d+)$", output, re.MULTILINE)[-1])


def time_dry_run(snakefile: Path, folder: Path, n_jobs: int) -> float:
    """Time a dry run that must plan ``n_jobs`` jobs."""
    seconds, output = dry_run(snakefile, folder)
    if count_jobs(output) != n_jobs:
        raise SystemExit(f"{snakefile} plans {count_jobs(output)} jobs, not {n_jobs}.")
    return seconds


def main() -> None:
    """Run the comparison in an empty folder, as on a fresh clone."""
    rounds = command_line(__doc__, rounds=5).parse_args().rounds
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        snakefiles = {"ours": ROOT / "Snakefile", "bare": folder / "bare.smk"}
        n_jobs = count_jobs(dry_run(snakefiles["ours"], folder)[1])
        snakefiles["bare"].write_text(_BARE.format(count=n_jobs - 1))
        sides = {side: partial(time_dry_run, p, folder, n_jobs) for side, p in snakefiles.items()}
        seconds = in_turn(sides, rounds)
    rows = [against(seconds, side, "bare") | {"jobs": n_jobs} for side in seconds]
    report("dry_run", rows, "no data: the default config, before any download")


if __name__ == "__main__":
    main()
