"""One call of Snakemake: what the Snakefile's rules and handlers ask of the library."""

import atexit
import base64
import inspect
import json
import logging
import os
import shutil
import sys
import uuid
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from autobayes import ownership
from autobayes.config.limits import check_config_files
from autobayes.errors import UserError, explain
from autobayes.files import remove_scratch
from autobayes.workflow import conclusion, forks, internals
from autobayes.workflow.console import CONSOLE
from autobayes.workflow.context import Job
from autobayes.workflow.earlier import adopt_earlier
from autobayes.workflow.internals import PendingJob
from autobayes.workflow.resources import LOCAL_MEMORY, RESOURCES, memory_here, request
from autobayes.workflow.run import Run, Runs, check_system
from autobayes.workflow.stage import STAGES, Call, Stage, outputs_of
from autobayes.workflow.stages.report import new_people_table, summaries
from autobayes.workflow.stages.search import search_rung

# Cluster jobs get the config through this variable, as it was when the run began.
CONFIG_VARIABLE = "AUTOBAYES_RUN_CONFIG"


@contextmanager
def _or_exit() -> Iterator[None]:
    """End the run with one message, where Snakemake would show a traceback."""
    try:
        yield
    except (UserError, OSError, MemoryError) as error:
        sys.exit(f"autobayes: {explain(error)}")


@_or_exit()
def check_config(workflow: Any) -> None:
    """Stop at a config file that is past the limits, before its aliases are expanded."""
    check_system()
    check_config_files(internals.config_files(workflow) or ())


class Invocation:
    """``given`` is the user's config, before Snakemake merged it into the defaults.

    A job whose receipt is outdated gets one more input, ``marker``. The rule that makes it always
    runs, so Snakemake reruns that job and those after it, whatever their files' dates.
    """

    @_or_exit()
    def __init__(
        self,
        workflow: Any,
        logger: logging.Logger,
        config: Mapping[str, Any],
        given: Mapping[str, Any],
    ) -> None:
        self._workflow, self._logger = workflow, logger
        self._is_main = internals.is_main_process(workflow)
        # Snakemake merges a user's `search: {}` and the like into the default, which is null.
        config = {key: {} if given.get(key) == {} and v is None else v for key, v in config.items()}
        self.runs = Runs(_as_it_began(config, self._is_main))
        self.marker = f".snakemake/autobayes/{uuid.uuid4().hex}/outdated"
        self._asked: dict[str, Run] = {}
        self._locks = ExitStack()
        internals.limit_resource(workflow, LOCAL_MEMORY, memory_here())
        CONSOLE.plan = lambda: (self._pending(), internals.local_cores(workflow))

    def target(self, name: str) -> Callable[[Any], list[str]]:
        """Return the input of the target ``all``, ``demo``, ``new_people`` or ``publish``."""
        run = {"demo": self.runs.demo, "new_people": self.runs.new_people}.get(name, self.runs.main)

        def files(wildcards: Any) -> list[str]:
            for reason in () if name in self._asked else run.unavailable().values():
                print(f"autobayes: {reason}", file=sys.stderr)
            if not run.available():
                sys.exit(1)
            self._asked[name], job = run, Job(run, {})
            calls = [new_people_table(job)] if name == "new_people" else summaries(job)
            # With nothing to do Snakemake skips `onsuccess`, and a run that lacks a data set would
            # end as a success.
            return outputs_of(calls) + (self._outdated() if run.unavailable() else [])

        return files

    def inputs(self, stage: Stage) -> Callable[..., list[str]]:
        """Return a rule's input: the files that it reads, and the marker if it is outdated."""

        def files(wildcards: Any) -> list[str]:
            call = self._call(stage, wildcards)
            outdated = self._is_main and Path(call.job.run.root).exists() and call.changes()
            return outputs_of(call.needs) + (self._outdated() if outdated else [])

        return _with_signature(files)

    def command(self, stage: Stage) -> Callable[..., list[str]]:
        """Return the param that is a job's command. Snakemake tracks none that takes ``output``."""
        python = [sys.executable, "-m", "autobayes.workflow.job"]
        return _with_signature(lambda w, output: python + self._call(stage, w).command())

    def asking(self, stage: Stage, name: str) -> Callable[..., Any]:
        """Return a rule's ``threads``, or one of its resources."""

        def amount(wildcards: Any, input: Any, attempt: int) -> Any:
            return request(self._call(stage, wildcards), input, attempt, self._workflow)[name]

        return _with_signature(amount)

    def resources(self, stage: Stage) -> dict[str, Any]:
        """Return a rule's resources."""
        return {name: self.asking(stage, name) for name in RESOURCES}

    @_or_exit()
    def begin(self) -> None:
        """Lock the results, delete those that will be remade, and start the fork server.

        If this run stops early, the old results must not pass for its own.
        """
        internals.adjust_scheduling(self._workflow)
        pending = self._pending()
        for root in {Path(call.job.run.root) for call in pending.values()}:
            # Snakemake's own lock would outlast a kill.
            self._locks.enter_context(ownership.locked(root))
        CONSOLE.begin(dry_run=False)
        if internals.only_touches(self._workflow):
            for call in pending.values():
                present = filter(Path.exists, map(Path, call.outputs))
                ownership.adopt(call.result, present, call.receipt)
            return
        jobs = [call.job for call in pending.values() if "dataset" in call.job.wildcards]
        for results, dataset in {(job.run.root, job.dataset) for job in jobs}:
            adopt_earlier(Path(results), dataset)
        # Snakemake deletes a job's outputs and its log, whoever made them.
        doomed = [Path(file) for job, call in pending.items() for file in (*call.outputs, job.log)]
        ownership.refuse_foreign(doomed)
        for call in pending.values():
            # An unfinished job keeps its checkpoints, but a rung's cannot tell if they are stale.
            if call.stage is search_rung or ownership.receipt_of(call.result).get("whole"):
                ownership.remove(call.result)
        for file in doomed:
            file.unlink(missing_ok=True)
        for folder in {file.parent for file in doomed}:
            remove_scratch(folder)
        if internals.local_cores(self._workflow):
            forks.start_server()

    def succeed(self) -> None:
        """Print the headline scores."""
        CONSOLE.end(self._logger)
        for target, run in self._asked.items():
            conclusion.conclude(target, run)

    def fail(self) -> None:
        """Make the tables and the report from the data sets that have finished."""
        CONSOLE.end(self._logger)
        for target, run in self._asked.items():
            conclusion.salvage(target, run, [(job.wildcards, job.log) for job in self._pending()])

    def _call(self, stage: Stage, wildcards: Mapping[str, str]) -> Call:
        values = dict(wildcards.items())
        run = self.runs.new_people if stage is new_people_table else self.runs.of(values)
        return stage(Job(run, values))

    def _pending(self) -> dict[PendingJob, Call]:
        jobs = (job for job in internals.pending_jobs(self._workflow) or () if job.rule in STAGES)
        return {job: self._call(STAGES[job.rule], job.wildcards) for job in jobs}

    def _outdated(self) -> list[str]:
        marker = Path(self.marker)
        if not marker.parent.exists():
            marker.parent.mkdir(parents=True)
            atexit.register(shutil.rmtree, marker.parent.absolute(), ignore_errors=True)
            marker.with_suffix(".since").touch()
            marker.touch()
            os.utime(marker, (1, 1))
        return [self.marker]


def _with_signature(function: Any) -> Any:
    """Snakemake reads a signature three times in each call, which would slow a dry run."""
    function.__signature__ = inspect.signature(function)
    return function


def _as_it_began(config: Mapping[str, Any], is_main_process: bool) -> Mapping[str, Any]:
    """Return the config as it was when the run began.

    Left to Snakemake, a cluster job reads the config files again, though they may have been edited
    since, and gets ``--config`` through a shell that expands ``$``.
    """
    if not is_main_process and (packed := os.environ.get(CONFIG_VARIABLE)):
        return json.loads(zlib.decompress(base64.b64decode(packed)))
    # A mirror's address may hold a password, and nodes download nothing.
    text = json.dumps({k: v for k, v in config.items() if k != "downloads"}, default=str)
    os.environ[CONFIG_VARIABLE] = base64.b64encode(zlib.compress(text.encode())).decode()
    return config
