"""What a run does before its first job, so that the same command recovers from any crash."""

import logging
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from autobayes.files import remove_scratch

_SUMMARY_SUFFIXES = (".csv", ".md", ".tex", ".html", ".png")
_held: list[BaseFileLock] = []


def begin(jobs: Iterable[Any], touch: bool) -> None:
    """Lock what Snakemake's pending ``jobs`` will write, and clear what earlier runs left there."""
    writing = [job for job in jobs if job.output]
    scopes = {(job.wildcards.root, job.wildcards.get("dataset") or "") for job in writing}
    for root, dataset in sorted(scopes):
        _lock(Path(root), dataset)
    if touch:
        return
    for folder in {Path(str(file)).parent for job in writing for file in job.output}:
        remove_scratch(folder)
    # If this run stops early, old scores and tables must not pass for its own.
    for job in writing:
        for file in map(Path, map(str, job.output)):
            if file.suffix in _SUMMARY_SUFFIXES and job.wildcards.get("model") is None:
                file.unlink(missing_ok=True)


def mark_before_submission(dag: Any, logger: logging.Logger) -> None:
    """Mark a job's outputs as incomplete when Snakemake announces it, not once it is submitted.

    Else a run killed in between leaves a job whose outputs pass for those of the old settings.
    """
    jobs = {dag.jobid(job): job for job in dag.needrun_jobs()}

    def mark(record: logging.LogRecord) -> bool:
        if getattr(record, "event", None) == "job_info":
            jobs[vars(record)["jobid"]].register()
        return True

    logger.addFilter(mark)


def release() -> None:
    """Give up the locks before the process ends."""
    while _held:
        _held.pop().release()


def _lock(root: Path, dataset: str) -> None:
    """Take a lock that ends with the process, where Snakemake's own would outlast a kill."""
    lock = FileLock(root / "logs" / dataset / "run.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        sys.exit(
            f"autobayes: Another run is writing to {root / dataset}. Wait for it, or choose "
            "another `results_dir`."
        )
    _held.append(lock)
