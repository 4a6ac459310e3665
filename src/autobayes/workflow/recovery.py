"""What a run does before its first job, so that the same command recovers from any crash."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from autobayes.errors import UserError
from autobayes.files import remove_scratch
from autobayes.workflow.call import Call
from autobayes.workflow.internals import PendingJob

_SUMMARIES = (".csv", ".md", ".tex", ".html", ".png", "verdict.json")
_held: list[BaseFileLock] = []


def lock(scopes: Iterable[tuple[str, str]]) -> None:
    """Lock each (results folder, data set) until the process ends.

    Snakemake's own lock would outlast a kill.
    """
    for root, dataset in sorted(scopes):
        held = FileLock(Path(root, "logs", dataset, "run.lock"), blocking=False)
        try:
            held.acquire()
        except Timeout:
            raise UserError(
                f"Another run is writing to {Path(root, dataset)}. Wait for it, or choose another "
                "`results_dir`."
            ) from None
        _held.append(held)


def clear(jobs: Sequence[PendingJob], calls: Iterable[Call]) -> None:
    """Delete what killed writers left, and the receipts, scores and tables that will be remade.

    If this run stops early, the old ones must not pass for its own.
    """
    folders = {Path(file).parent for job in jobs for file in job.outputs}
    for call in calls:
        call.forget()
        folders.add(Path(call.makes).parent)
    for folder in folders:
        remove_scratch(folder)
    for job in jobs:
        for file in job.outputs:
            if file.endswith(_SUMMARIES) and "model" not in job.wildcards:
                Path(file).unlink(missing_ok=True)
