"""Runs the workflow behind a progress bar, and turns its failure into one message."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from autobayes.cli.launch import snakemake_command, stopped_with_us, with_cores_of_profile
from autobayes.errors import UserError
from autobayes.workflow.job import CONSOLE_VARIABLE, logged_error

_TOTAL = re.compile(r"total\s+(\d+)")
_PROGRESS = re.compile(r"(\d+) of (\d+) steps")
_OURS = "autobayes: "
_FAILED_LOG = re.compile(r"log: (.+?\.log)\b.*\(check log file")
_FULL = re.compile("No space left on device|File too large|Disk quota exceeded")
_NO_ROOM = "Snakemake could not write in {}. Check the free space there, and run the same command."


def run_with_progress(arguments: Sequence[str], folder: Path, log: Path) -> None:
    """Run the workflow in ``folder``. Show the jobs done and the time left, and log the rest."""
    command = with_cores_of_profile(snakemake_command(arguments))
    log.parent.mkdir(parents=True, exist_ok=True)
    lines: list[str] = []
    with (
        log.open("wb", buffering=0) as logged,
        # A terminal's bar is redrawn in place. A file gets a line now and then.
        tqdm(unit="job", smoothing=0, mininterval=0.1 if sys.stderr.isatty() else 30) as bar,
        subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | {CONSOLE_VARIABLE: "snakemake"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as process,
        stopped_with_us(process),
    ):
        for line in process.stdout or ():
            lines.append(line)
            # On a full disk the job's own message matters more than this copy of it.
            with suppress(OSError):
                logged.write(line.encode())
            if total := _TOTAL.match(line):
                bar.reset(int(total[1]))
            elif progress := _PROGRESS.match(line):
                bar.update(int(progress[1]) - bar.n)
    if process.returncode:
        causes = [line.removeprefix(_OURS).strip() for line in lines if line.startswith(_OURS)]
        causes += [logged_error(folder / name) for name in _FAILED_LOG.findall("".join(lines))]
        causes += [_NO_ROOM.format(folder)] * bool(_FULL.search("".join(lines)))
        cause = next(filter(None, causes), "The workflow failed.")
        raise UserError(f"{cause} Finished jobs are kept, and {log} has the details.")
