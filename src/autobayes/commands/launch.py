"""Starts Snakemake on the one workflow, from a checkout or from the installed package."""

import re
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

from autobayes.errors import UserError, unknown

_PACKAGE = Path(__file__).parents[1]
_TOTAL = re.compile(r"total\s+(\d+)")
_PROGRESS = re.compile(r"(\d+) of (\d+) steps")
_OURS = "autobayes: "
_CORES = re.compile(r"^cores:", re.MULTILINE)
_FAILED_LOG = re.compile(r"log: (.+?\.log)\b.*\(check log file")
_ERROR = re.compile(r"^\S+ \S+ ERROR (?!The job failed)(.+)", re.MULTILINE)
_PLUGINS = {
    "slurm": "snakemake_executor_plugin_slurm",
    "cluster": "snakemake_executor_plugin_cluster_generic",
}


def snakemake_command(arguments: Sequence[str]) -> list[str]:
    """Return the command line that runs the workflow in the current folder."""
    snakefile = str(_workflow_folder() / "Snakefile")
    return [sys.executable, "-m", "snakemake", "--snakefile", snakefile, *_with_profiles(arguments)]


def _workflow_folder() -> Path:
    bundled = _PACKAGE / "bundled"
    return bundled if (bundled / "Snakefile").is_file() else _PACKAGE.parents[1]


def _with_profiles(arguments: Sequence[str]) -> list[str]:
    """Give each ``--profile`` as a full path. ``a,b`` stands for ``b`` on top of ``a``."""
    result: list[str] = []
    words = iter(arguments)
    for word in words:
        flag, equals, value = word.partition("=")
        if flag != "--profile":
            result.append(word)
            continue
        value = value if equals else next(words, "")
        for name in [value] if Path(value).exists() else value.split(","):
            result += [flag, name if name == "none" else str(_profile_file(name))]
    return result


def _profile_file(name: str) -> Path:
    """Find a profile where Snakemake looks, or else among ours."""
    from snakemake.cli import get_profile_dir

    if name and (found := get_profile_dir(name)):
        return Path(found[1]).absolute()
    ours = {file.parent.name: file for file in _workflow_folder().glob("profiles/*/profile.yaml")}
    if name not in ours:
        raise UserError(
            f"{unknown('profile', name, sorted(ours))} Or give a folder that holds a profile.yaml."
        )
    if name in _PLUGINS and not find_spec(_PLUGINS[name]):
        raise UserError(
            f"Profile '{name}' needs a plugin of Snakemake. Install autobayes with its `cluster` "
            "extra: pip install '.[cluster]' in a clone."
        )
    return ours[name]


def _with_cores_of_profile(command: list[str]) -> list[str]:
    """Drop ``--cores all`` if a profile sets the cores: a cluster's nodes are not this machine."""
    pairs = list(pairwise(command))
    files = [Path(value) for flag, value in pairs if flag == "--profile" and value != "none"]
    if ("--cores", "all") in pairs and any(_CORES.search(f.read_text("utf-8")) for f in files):
        at = pairs.index(("--cores", "all"))
        return command[:at] + command[at + 2 :]
    return command


def _logged_errors(output: str, folder: Path) -> list[str]:
    """Return the errors in the logs of failed jobs. On a cluster they reach no other place."""
    logs = (folder / name for name in dict.fromkeys(_FAILED_LOG.findall(output)))
    texts = (log.read_text("utf-8", errors="replace") for log in logs if log.is_file())
    return [error for text in texts for error in _ERROR.findall(text)]


def run(arguments: Sequence[str]) -> int:
    """Run the workflow as ``snakemake`` would, and return its exit status."""
    return subprocess.call(snakemake_command(arguments))


def run_with_progress(arguments: Sequence[str], folder: Path, log: Path) -> None:
    """Run the workflow in ``folder``. Show the jobs done and the time left, and log the rest."""
    from tqdm import tqdm

    command = _with_cores_of_profile(snakemake_command(arguments))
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
