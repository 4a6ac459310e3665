"""What a person sees of a run: its plan and cost, progress, and the cause of a failure.

The logger plugin ``snakemake_logger_plugin_autobayes`` hands Snakemake's events to ``CONSOLE``, in
a thread of its own. Snakemake's log file keeps everything.
"""

import logging
import os
import re
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from tqdm import tqdm

from autobayes.errors import some
from autobayes.workflow.forecast import cost_text, cpu_seconds
from autobayes.workflow.internals import PendingJob
from autobayes.workflow.job import CONSOLE_VARIABLE, logged_error
from autobayes.workflow.stage import Call

# These only repeat that a job failed.
_ECHO = re.compile(
    r"CalledProcessError|^(Exiting because|Job failed|Error in group)|At least one job did not"
)
_MOST_REASONS = 6
_LINES_IN_A_FILE = 10


class Console:
    """It prints nothing unless the plugin has made it ``active``.

    ``plan`` returns the jobs to run, and a local run's cores.
    """

    plan: Callable[[], tuple[Mapping[PendingJob, Call], int | None]]

    def __init__(self) -> None:
        self.active = False
        self._seconds: dict[int, float] = {}
        self._said: set[object] = set()
        self._bar: Any = None
        self._n_jobs = 0

    def begin(self, dry_run: bool) -> None:
        """Say what the run will do and cost, and why any finished jobs run again."""
        jobs, cores = self.plan()
        if not (self.active and jobs) or self._n_jobs:
            return
        self._seconds = {job.number: cpu_seconds(call) for job, call in jobs.items()}
        self._n_jobs, by_dataset = len(jobs), defaultdict(list)
        for job, call in jobs.items():
            by_dataset[job.wildcards.get("dataset")].append(call)
        lines = [f"  {n:<14}{cost_text(by_dataset[n])}" for n in sorted(filter(None, by_dataset))]
        total = f"To do: {cost_text(jobs.values(), cores or 1)}."
        _say("\n".join([total, *lines * (len(lines) > 1), *_reasons(jobs.values())]))
        if not dry_run:
            os.environ[CONSOLE_VARIABLE] = "shown"
            shape = "{percentage:3.0f}% |{bar}| {desc}, {remaining} left"
            # One second to spare, since tqdm warns if rounding takes it past its total.
            seconds = sum(self._seconds.values()) + 1
            self._bar = tqdm(
                total=seconds, bar_format=shape, smoothing=0, disable=None, leave=False
            )

    def end(self, logger: logging.Logger) -> None:
        """Wait until all that ``logger`` was told is shown, so that the verdict comes last."""
        if self._bar is not None:
            logger.info("The jobs have ended.", extra={"shown": (shown := threading.Event())})
            shown.wait(timeout=10)
            self._bar.close()

    def shows(self, record: logging.LogRecord, dry_run: bool) -> bool:
        """Take in one of Snakemake's records, and tell whether it is to be printed as it is."""
        fields = vars(record)
        match fields.get("event"):
            case "run_info" if dry_run and not self._n_jobs:
                self.begin(dry_run)
                return True
            case "job_finished" if fields["job_id"] in self._seconds:
                self._advance(self._seconds.pop(fields["job_id"]))
            case "job_error":
                self._fail(fields)
            case _ if "shown" in fields:
                fields["shown"].set()
            case _ if record.levelno >= logging.WARNING:
                return not _ECHO.search(record.getMessage())
        return record.getMessage().startswith("Nothing to be done")

    def _advance(self, seconds: float) -> None:
        n_done = self._n_jobs - len(self._seconds)
        text = f"{n_done:,} of {self._n_jobs:,} jobs done"
        self._bar.set_description_str(text, refresh=False)
        self._bar.update(seconds)
        if not sys.stderr.isatty():
            self._say_once(_LINES_IN_A_FILE * n_done // self._n_jobs, text)

    def _fail(self, fields: dict[str, Any]) -> None:
        """Say each cause once, however many jobs it stops."""
        log = str(next(iter(fields["log"]), ""))
        cause = logged_error(log) or fields["rule_msg"] or "It was stopped, or ran out of memory."
        where = f"in the job {fields['rule_name']}: see {log}"
        self._say_once(cause, f"autobayes: {cause.strip()}\n  ({where})")

    def _say_once(self, key: object, text: str) -> None:
        if key not in self._said:
            self._said.add(key)
            _say(text)


CONSOLE = Console()


def _reasons(calls: Iterable[Call]) -> Iterator[str]:
    """Name the first few changes of settings and code that make finished jobs run again."""
    rules: dict[str, Counter[str]] = defaultdict(Counter)
    for call in calls:
        if call.result.exists() and (changes := call.changes()):
            rules[some(changes, 3)][call.stage.name] += 1
    # Most jobs whose inputs changed only follow the others.
    for text in sorted(rules, key=lambda text: "inputs" in text)[:_MOST_REASONS]:
        yield f"  Again, as {text}: {some(f'{n} {rule}' for rule, n in rules[text].items())}"


def _say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)
