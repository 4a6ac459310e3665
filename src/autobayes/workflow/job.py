"""The process behind every rule: ``python -m autobayes.workflow.job MODULE:FUNCTION --FLAG ...``.

Each parameter of the function is a flag with one value, which ``autobayes.workflow.arguments``
reads. ``--log FILE``, ``--threads N`` and ``--receipt`` belong to the process.
"""

import gc
import logging
import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from autobayes.errors import explain
from autobayes.workflow import forks

# `snakemake` keeps Snakemake's own output. `shown` tells jobs that the console says why they fail.
CONSOLE_VARIABLE = "AUTOBAYES_CONSOLE"

_ERROR = re.compile(r"^\S+ \S+ ERROR (.+)", re.MULTILINE)
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")

logger = logging.getLogger("autobayes")


def run_job(command: Sequence[str], opener: Any = None) -> None:
    """Call the function that ``command`` names with its flags, in this process.

    Jobs that share an ``opener`` with a cache open their trials once.
    """
    # A process that only waits for the fork server should not pay for this import.
    from autobayes.workflow.arguments import call

    call(resolve_name(command[0]), _flags(command), opener)


def main(command: Sequence[str]) -> int:
    """Run a job with its threads, by the fork server if it can, and return the exit status."""
    # Snakemake sets this to the rule's threads. Numerical libraries read it as they are imported.
    threads = _flags(command).get("threads", os.environ.get("OMP_NUM_THREADS", "1"))
    serving = command[0] == "--serve"
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1" if serving else threads))
    # Without huge pages, torch spends up to half of its time on page faults for large tensors.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if serving:
        forks.serve(int(command[1]), _run_logged)
    status = forks.delegate(command) if threads == "1" else None
    return _run_logged(command) if status is None else status


def logged_error(log: str | Path) -> str:
    """Return the cause that a failed job left in its log. On a cluster it is nowhere else."""
    try:
        return "".join(_ERROR.findall(Path(log).read_text("utf-8", errors="replace"))[-1:])
    except OSError:
        return ""


def _run_logged(command: Sequence[str]) -> int:
    log = _flags(command).get("log", os.devnull)
    Path(log).parent.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(
        filename=log, filemode="w", encoding="utf-8", format="%(asctime)s %(levelname)s %(message)s"
    )
    # A full disk is reported by the job, and needs no traceback from each line of its log.
    logging.raiseExceptions = False
    logging.captureWarnings(True)
    logger.setLevel(logging.INFO)
    logger.info("%s", shlex.join(command))
    try:
        # Collecting garbage while torch is imported, and again at exit, takes most of a second.
        gc.disable()
        resolve_name(command[0])
        gc.freeze()
        gc.enable()
        run_job(command)
    except Exception as error:
        expected = explain(error)
        cause = expected or f"Unexpected {error!r}. {log} has the details."
        logger.error("%s", cause, exc_info=not expected)
        if os.environ.get(CONSOLE_VARIABLE) != "shown":
            print(f"\nautobayes: {cause}\n", file=sys.stderr)
        return 1
    logger.info("Done")
    return 0


def _flags(command: Sequence[str]) -> dict[str, str]:
    pairs = zip(command[1::2], command[2::2], strict=False)
    return {flag.removeprefix("--").replace("-", "_"): word for flag, word in pairs}


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
