"""Starts Snakemake on the one workflow, from a checkout or from the installed package."""

import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from autobayes.errors import UserError

_PACKAGE = Path(__file__).parents[1]
_TOTAL = re.compile(r"total\s+(\d+)")
_PROGRESS = re.compile(r"(\d+) of (\d+) steps")
_OURS = "autobayes: "


def snakemake_command(arguments: Sequence[str]) -> list[str]:
    """Return the command line that runs the workflow in the current folder."""
    bundled = _PACKAGE / "bundled" / "Snakefile"
    snakefile = bundled if bundled.is_file() else _PACKAGE.parents[1] / "Snakefile"
    return [sys.executable, "-m", "snakemake", "--snakefile", str(snakefile), *arguments]


def run(arguments: Sequence[str]) -> int:
    """Run the workflow as ``snakemake`` would, and return its exit status."""
    return subprocess.call(snakemake_command(arguments))


def run_with_progress(arguments: Sequence[str], folder: Path, log: Path) -> None:
    """Run the workflow in ``folder``. Show the jobs done and the time left, and log the rest."""
    from tqdm import tqdm

    log.parent.mkdir(parents=True, exist_ok=True)
    messages: list[str] = []
    with (
        log.open("w", encoding="utf-8") as logged,
        # A terminal's bar is redrawn in place. A file gets a line now and then.
        tqdm(unit="job", smoothing=0, mininterval=0.1 if sys.stderr.isatty() else 30) as bar,
        subprocess.Popen(
            snakemake_command(arguments),
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        try:
            for line in process.stdout or ():
                logged.write(line)
                if total := _TOTAL.match(line):
                    bar.reset(int(total[1]))
                elif progress := _PROGRESS.match(line):
                    bar.update(int(progress[1]) - bar.n)
                elif line.startswith(_OURS):
                    messages.append(line.removeprefix(_OURS).strip())
        except KeyboardInterrupt:
            # Snakemake tidies up its unfinished jobs, which needs its output to be read.
            process.terminate()
            logged.write(process.communicate()[0])
            raise
    if process.returncode:
        cause = messages[0] if messages else "The workflow failed."
        raise UserError(f"{cause} Finished jobs are kept, and {log} has the details.")
