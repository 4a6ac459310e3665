"""What a person sees of a run: its plan and cost, progress, and the cause of a failure.

It filters what Snakemake prints. Snakemake's own log file keeps everything.
"""

import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from tqdm import tqdm

from autobayes.errors import some
from autobayes.workflow.context import Job
from autobayes.workflow.forecast import job_cost, roughly
from autobayes.workflow.job import CONSOLE_VARIABLE, logged_error
from autobayes.workflow.run import Runs

_HIDDEN_EVENTS: tuple[str, ...] = (
    "job_info",
    "group_info",
    "job_started",
    "resources_info",
    "group_error",
)
_HIDDEN_EVENTS += ("workflow_started", "run_info", "progress")
# These only repeat that a job failed.
_ECHO = re.compile(r"CalledProcessError|^(Exiting because|Job failed)|At least one job did not")
_ROUTINE = re.compile(
    r"Assuming|Building DAG|Using shell|Singularity containers|Conda environments|host:"
)
_MOST_REASONS = 6
_LINES_IN_A_FILE = 10


def attach(workflow: Any, runs: Runs, logger: logging.Logger) -> None:
    """Take over the terminal, unless Snakemake's own output or its silence is asked for."""
    asked = workflow.output_settings
    if asked.printshellcmds or asked.verbose or asked.debug_dag or asked.quiet:
        return
    if workflow.is_main_process and os.environ.get(CONSOLE_VARIABLE) != "snakemake":
        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(Console(workflow, runs))


class Console(logging.Filter):
    """Lets through what a person needs, and prints its own account of the rest."""

    def __init__(self, workflow: Any, runs: Runs) -> None:
        super().__init__()
        self._workflow, self._runs = workflow, runs
        self._seconds: dict[int, float] = {}
        self._causes: set[str] = set()
        self._bar: Any = None
        self._n_jobs = self._n_lines = 0

    def filter(self, record: logging.LogRecord) -> bool:
        """Tell whether Snakemake may print a record."""
        fields, event = vars(record), getattr(record, "event", None)
        if event == "run_info" and not self._n_jobs:
            self._begin()
            return bool(self._workflow.dryrun)
        if event == "job_finished":
            self._advance(fields["job_id"])
        elif event == "job_error":
            self._fail(fields)
        elif event not in _HIDDEN_EVENTS:
            if record.levelno >= logging.WARNING:
                return not _ECHO.search(record.getMessage())
            return not self._n_jobs and not _ROUTINE.match(record.getMessage())
        return False

    def _begin(self) -> None:
        workflow, dag = self._workflow, self._workflow.dag
        jobs = list(dag.needrun_jobs())
        by_dataset: dict[str, list[tuple[float, float]]] = {}
        for job in jobs:
            wildcards = dict(job.wildcards.items())
            run = self._runs.of(wildcards) if wildcards else self._runs.main
            cost = job_cost(job.name, Job(run, wildcards))
            self._seconds[dag.jobid(job)] = cost[0]
            by_dataset.setdefault(wildcards.get("dataset", ""), []).append(cost)
        self._n_jobs, lines = len(jobs), []
        for name in sorted(filter(None, by_dataset)):
            lines.append(f"  {name:<14}{_cost_text(by_dataset[name])}")
        total = _cost_text([cost for costs in by_dataset.values() for cost in costs])
        if workflow.local_exec and workflow.resource_settings.cores:
            cores = workflow.resource_settings.cores
            wall = roughly(sum(self._seconds.values()) / cores)
            total += f": about {wall} on {cores} core{'s' * (cores > 1)}"
        lines = [f"To do: {total}. Add -p to see each job.", *lines * (len(lines) > 1)]
        _say("\n".join([*lines, *_reasons(dag, jobs)]))
        if not workflow.dryrun:
            os.environ[CONSOLE_VARIABLE] = "shown"
            shape = "{percentage:3.0f}% |{bar}| {desc}, {remaining} left"
            seconds = sum(self._seconds.values())
            self._bar = tqdm(
                total=seconds, bar_format=shape, smoothing=0, disable=None, leave=False
            )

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


def _cost_text(costs: list[tuple[float, float]]) -> str:
    seconds, mb = map(sum, zip(*costs, strict=True))
    disk = f"{mb / 1000:.1f} GB" if mb >= 950 else f"{max(1, float(f'{mb:.1g}')):.0f} MB"
    return f"{len(costs):,} jobs, roughly {roughly(seconds)} of CPU time and {disk} of disk"


def _reasons(dag: Any, jobs: Iterable[Any]) -> Iterator[str]:
    """Name the settings and the code that make finished jobs run again."""
    changes: dict[str, Counter[str]] = {}
    for job in jobs:
        if change := dag.reason(job).params_changed:
            before, now = (some(sorted(side)) for side in (change.only_old, change.only_new))
            changes.setdefault(_change_text(before, now), Counter())[job.name] += 1
    changes.pop("", None)
    for text in list(changes)[:_MOST_REASONS]:
        yield f"  Again, as {text}: {some(f'{n} {rule}' for rule, n in changes[text].items())}"
    if len(changes) > _MOST_REASONS:
        yield f"  And {len(changes) - _MOST_REASONS} more changes."


def _change_text(before: str, now: str) -> str:
    if code := re.search(r"code of ([\w.]+)", now):
        return f"the code of {code[1]} changed"
    names = re.findall(r"(?:^|, )(\w+)=", now)
    if len(names) == 1 and names != ["seed"] and len(before + now) < 120 and "raw_files" not in now:
        return f"{before} is now {now.partition('=')[2]}"
    return f"{some(names)} changed" if names else ""


def _say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)
