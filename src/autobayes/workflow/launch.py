"""Starts Snakemake on the one workflow, from a checkout or from the installed package."""

import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

from autobayes.config.limits import check_config_files
from autobayes.errors import UserError, unknown
from autobayes.workflow.job import CONSOLE_VARIABLE
from autobayes.workflow.run import check_system

_PACKAGE = Path(__file__).parents[1]
_KEY = re.compile(r"^([\w-]+): *(.*)", re.MULTILINE)
_PLUGINS = {
    "slurm": "snakemake_executor_plugin_slurm",
    "cluster": "snakemake_executor_plugin_cluster_generic",
}


def run(arguments: Sequence[str]) -> int:
    """Run the workflow as ``snakemake`` would, and return its exit status."""
    check_config_files(_config_files(arguments))
    with subprocess.Popen(snakemake_command(arguments)) as process, _stopped_with_us(process):
        return process.wait()


def run_workflow(arguments: Sequence[str], cores: int | None = None) -> None:
    """Run the workflow for ``fit``, in the current folder. Its console says why any job failed."""
    # A cluster's nodes are not this machine, so its profile has the say before "all".
    command = snakemake_command([*arguments, *[f"--cores={cores}"] * bool(cores)], cores="all")
    # Snakemake's own account would bury the summary, and is in its log.
    environment = {name: value for name, value in os.environ.items() if name != CONSOLE_VARIABLE}
    with subprocess.Popen(command, env=environment) as process, _stopped_with_us(process):
        if process.wait():
            raise UserError(
                "The workflow stopped, for the reason above. Finished jobs are kept, so mend that "
                "and run it again, with --overwrite if you change a setting."
            )


class Terminated(KeyboardInterrupt):
    """SIGTERM, which unlike Ctrl-C reaches this process alone."""

    status = 128 + signal.SIGTERM


@contextmanager
def _stopped_with_us(process: subprocess.Popen) -> Iterator[None]:
    """Stop Snakemake and its jobs if this process is told to stop. It then tidies up."""

    def terminated(*_: object) -> None:
        raise Terminated

    in_main_thread = threading.current_thread() is threading.main_thread()
    before = signal.signal(signal.SIGTERM, terminated) if in_main_thread else None
    try:
        yield
    except Terminated:
        import psutil

        # On SIGTERM alone, Snakemake lets its jobs finish. On SIGINT it cancels a cluster's.
        process.terminate()
        process.send_signal(signal.SIGINT)
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.terminate()
        process.communicate()
        raise
    except KeyboardInterrupt:
        process.terminate()
        process.communicate()
        raise
    finally:
        if before is not None:
            signal.signal(signal.SIGTERM, before)


def snakemake_command(arguments: Sequence[str], **defaults: str) -> list[str]:
    """Return the command line that runs the workflow in the current folder.

    Left to itself, Snakemake would take a ``profiles/default`` of that folder in place of ours, and
    apply it on top of the user's profiles. So ours becomes flags, with any further ``defaults``,
    for the keys that none of the user's profiles sets.
    """
    check_system()
    home, words = _workflow_folder(), with_profiles(arguments)
    if "--profile" not in words and (name := os.environ.get("SNAKEMAKE_PROFILE")):
        words += with_profiles(["--profile", name])
    files = [value for flag, value in pairwise(words) if flag == "--profile" and value != "none"]
    theirs = {key for file in files for key in _settings_in(Path(file))}
    ours = _settings_in(home / "profiles/default/profile.yaml") | defaults
    flags = [f"--{key}={ours[key]}".removesuffix("=true") for key in ours if key not in theirs]
    start = [sys.executable, "-m", "snakemake", f"--snakefile={home / 'Snakefile'}"]
    return [*start, *flags, "--workflow-profile=none", *words]


def _settings_in(profile: Path) -> dict[str, str]:
    return dict(_KEY.findall(profile.read_text("utf-8")))


def _config_files(arguments: Sequence[str]) -> Iterator[str]:
    flag = ""
    for word in (part for each in arguments for part in re.split(r"(?<=^--configfile)s?=", each)):
        if word.startswith("-"):
            flag = word
        elif flag in ("--configfile", "--configfiles"):
            yield word


def _workflow_folder() -> Path:
    bundled = _PACKAGE / "bundled"
    return bundled if (bundled / "Snakefile").is_file() else _PACKAGE.parents[1]


def with_profiles(arguments: Sequence[str]) -> list[str]:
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

    if name and (located := get_profile_dir(name)):
        return Path(located[1]).absolute()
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
