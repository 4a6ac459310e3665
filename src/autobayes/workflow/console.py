"""What a person sees of a run: its plan and cost, progress, and the cause of a failure.

The logger plugin ``snakemake_logger_plugin_autobayes`` hands Snakemake's events to ``CONSOLE``, in
a thread of its own. Snakemake's log file keeps everything.
"""

import logging
import os
import re
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from tqdm import tqdm

from autobayes.errors import some
from autobayes.workflow.context import Job
from autobayes.workflow.forecast import job_cost, roughly
from autobayes.workflow.internals import PendingJob
from autobayes.workflow.job import CONSOLE_VARIABLE, logged_error

_HIDDEN_EVENTS = (
    *("job_info", "group_info", "job_started", "resources_info", "group_error"),
    *("workflow_started", "run_info", "progress", "shellcmd"),
)
# These only repeat that a job failed.
_ECHO = re.compile(r"CalledProcessError|^(Exiting because|Job failed)|At least one job did not")
_NOTHING_TO_DO = "Nothing to be done"
_MOST_REASONS = 6
_LINES_IN_A_FILE = 10


@dataclass(frozen=True)
class Schedule:
    """The jobs to run, each with the changes that make it run again, and a local run's cores."""

    jobs: list[tuple[PendingJob, Job, list[str]]] = field(default_factory=list)
    cores: int | None = None


class Console:
    """It prints nothing unless the plugin has made it ``active``. ``plan`` lists the jobs."""

    def __init__(self) -> None:
        self.active = False
        self.plan: Callable[[], Schedule] = Schedule
        self._seconds: dict[int, float] = {}
        self._causes: set[str] = set()
        self._bar: Any = None
        self._n_jobs = self._n_lines = 0

    def begin(self, schedule: Schedule, dry_run: bool = False) -> None:
        """Say what the run will do and cost, and why any finished jobs run again."""
        if not (self.active and schedule.jobs):
            return
        by_dataset: dict[str, list[tuple[float, float]]] = {}
        for pending, job, _ in schedule.jobs:
            cost = job_cost(pending.rule, job)
            self._seconds[pending.number] = cost[0]
            by_dataset.setdefault(job.wildcards.get("dataset", ""), []).append(cost)
        self._n_jobs, seconds = len(schedule.jobs), sum(self._seconds.values())
        names = sorted(filter(None, by_dataset))
        lines = [f"  {name:<14}{_cost_text(by_dataset[name])}" for name in names]
        total = _cost_text([cost for costs in by_dataset.values() for cost in costs])
        if cores := schedule.cores:
            total += f": about {roughly(seconds / cores)} on {cores} core{'s' * (cores > 1)}"
        _say("\n".join([f"To do: {total}.", *lines * (len(lines) > 1), *_reasons(schedule)]))
        if not dry_run:
            os.environ[CONSOLE_VARIABLE] = "shown"
            shape = "{percentage:3.0f}% |{bar}| {desc}, {remaining} left"
            self._bar = tqdm(
                total=seconds, bar_format=shape, smoothing=0, disable=None, leave=False
            )

    def end(self, logger: logging.Logger) -> None:
        """Wait until all that ``logger`` was told is shown, so that the verdict comes last."""
        if self.active:
            logger.info("The jobs have ended.", extra={"shown": (shown := threading.Event())})
            shown.wait(timeout=10)

    def shows(self, record: logging.LogRecord, dry_run: bool) -> bool:
        """Take in one of Snakemake's records, and tell whether it is to be printed as it is."""
        fields, event = vars(record), getattr(record, "event", None)
        if "shown" in fields:
            fields["shown"].set()
        elif event == "run_info" and dry_run and not self._n_jobs:
            self.begin(self.plan(), dry_run)
            return True
        elif event == "job_finished":
            self._advance(fields["job_id"])
        elif event == "job_error":
            self._fail(fields)
        elif event not in _HIDDEN_EVENTS:
            if record.levelno >= logging.WARNING:
                return not _ECHO.search(record.getMessage())
            return record.getMessage().startswith(_NOTHING_TO_DO)
        return False

    def _advance(self, job_id: int) -> None:
        if self._bar is None or job_id not in self._seconds:
            return
        seconds, n_done = self._seconds.pop(job_id), self._n_jobs - len(self._seconds)
        text = f"{n_done:,} of {self._n_jobs:,} jobs done"
        self._bar.set_description_str(text, refresh=False)
        self._bar.update(min(seconds, self._bar.total - self._bar.n))
        if not sys.stderr.isatty() and _LINES_IN_A_FILE * n_done // self._n_jobs > self._n_lines:
            self._n_lines = _LINES_IN_A_FILE * n_done // self._n_jobs
            _say(text)
        if not self._seconds:
            self._bar.close()

    def _fail(self, fields: dict[str, Any]) -> None:
        """Say each cause once, however many jobs it stops."""
        log = str(next(iter(fields["log"]), ""))
        cause = logged_error(log) or fields["rule_msg"] or "It was stopped, or ran out of memory."
        if cause not in self._causes:
            self._causes.add(cause)
            _say(f"autobayes: {cause.strip()}\n  (in the job {fields['rule_name']}: see {log})")


CONSOLE = Console()


def _cost_text(costs: list[tuple[float, float]]) -> str:
    seconds, mb = map(sum, zip(*costs, strict=True))
    disk = f"{mb / 1000:.1f} GB" if mb >= 950 else f"{max(1, float(f'{mb:.1g}')):.0f} MB"
    return f"{len(costs):,} jobs, roughly {roughly(seconds)} of CPU time and {disk} of disk"


def _reasons(schedule: Schedule) -> Iterator[str]:
    """Name the settings and the code that make finished jobs run again."""
    rules: dict[str, Counter[str]] = {}
    for pending, _, changes in schedule.jobs:
        if changes:
            rules.setdefault(some(changes, 3), Counter())[pending.rule] += 1
    for text in list(rules)[:_MOST_REASONS]:
        yield f"  Again, as {text}: {some(f'{n} {rule}' for rule, n in rules[text].items())}"
    if len(rules) > _MOST_REASONS:
        yield f"  And {len(rules) - _MOST_REASONS} more changes."


def _say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)
