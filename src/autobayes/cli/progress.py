"""Runs the workflow behind a progress bar, and turns its failure into one message."""

import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from autobayes.cli.launch import snakemake_command, with_cores_of_profile
from autobayes.errors import UserError

_TOTAL = re.compile(r"total\s+(\d+)")
_PROGRESS = re.compile(r"(\d+) of (\d+) steps")
_OURS = "autobayes: "
_FAILED_LOG = re.compile(r"log: (.+?\.log)\b.*\(check log file")
_ERROR = re.compile(r"^\S+ \S+ ERROR (?!The job failed)(.+)", re.MULTILINE)


def run_with_progress(arguments: Sequence[str], folder: Path, log: Path) -> None:
    """Run the workflow in ``folder``. Show the jobs done and the time left, and log the rest."""
    command = with_cores_of_profile(snakemake_command(arguments))
    log.parent.mkdir(parents=True, exist_ok=True)
    messages: list[str] = []
    with (
        log.open("w", encoding="utf-8") as logged,
        # A terminal's bar is redrawn in place. A file gets a line now and then.
        tqdm(unit="job", smoothing=0, mininterval=0.1 if sys.stderr.isatty() else 30) as bar,
        subprocess.Popen(
            command,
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
        messages = messages or _logged_errors(log.read_text("utf-8"), folder)
        cause = messages[0] if messages else "The workflow failed."
        raise UserError(f"{cause} Finished jobs are kept, and {log} has the details.")


def _logged_errors(output: str, folder: Path) -> list[str]:
    """Return the errors in the logs of failed jobs. On a cluster they reach no other place."""
    logs = (folder / name for name in dict.fromkeys(_FAILED_LOG.findall(output)))
    texts = (log.read_text("utf-8", errors="replace") for log in logs if log.is_file())
    return [error for text in texts for error in _ERROR.findall(text)]
