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
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from autobayes.errors import UserError, explain
from autobayes.workflow import console, forks, internals, recovery, resources, salvage, targets
from autobayes.workflow.call import Call
from autobayes.workflow.conclusion import conclude
from autobayes.workflow.context import Job
from autobayes.workflow.run import Run, Runs, check_system

# Cluster jobs get the config through this variable, as it was when the run began.
CONFIG_VARIABLE = "AUTOBAYES_RUN_CONFIG"

OfWildcards = Callable[[Any], Any]


class Invocation:
    """``given`` is the user's config, before Snakemake merged it into the defaults.

    A job whose receipt is outdated gets one more input, ``marker``. The rule that makes it always
    runs, so Snakemake reruns that job and those after it, whatever their files' dates.
    """

    def __init__(
        self,
        workflow: Any,
        logger: logging.Logger,
        config: Mapping[str, Any],
        given: Mapping[str, Any],
    ) -> None:
        self._workflow, self._logger = workflow, logger
        self.checks_receipts = internals.is_main_process(workflow)
        try:
            check_system()
            self.runs = Runs(_as_it_began(_with_empty_groups(config, given), self.checks_receipts))
        except UserError as error:
            sys.exit(f"autobayes: {error}")
        self.marker = f".snakemake/autobayes/{uuid.uuid4().hex}/outdated"
        self._asked: dict[str, Run] = {}
        self._calls: dict[str, Call] = {}
        self._scopes: set[tuple[str, str]] = set()
        internals.limit_resource(workflow, resources.LOCAL_MEMORY, resources.memory_here())
        console.CONSOLE.plan = self._plan

    def job(self, wildcards: Mapping[str, str]) -> Job:
        """Return the job that has these wildcards."""
        values = dict(wildcards.items())
        return Job(self.runs.of(values) if values else self.runs.main, values)

    def per_job(self, function: Callable[[Job], Any]) -> OfWildcards:
        """Turn a function of a ``Job`` into one of Snakemake's wildcards."""
        return _with_signature(lambda wildcards: function(self.job(wildcards)))

    def target(self, name: str) -> OfWildcards:
        """Return the input of the target ``all``, ``demo``, ``new_people`` or ``publish``."""
        run = {"demo": self.runs.demo, "new_people": self.runs.new_people}.get(name, self.runs.main)

        def files(wildcards: Any) -> list[str]:
            self._asked[name] = run
            made = (targets.new_people_files if name == "new_people" else targets.final_files)(run)
            # With nothing to do Snakemake skips `onsuccess`, and a run that lacks a data set would
            # end as a success.
            return made + (self._outdated() if run.unavailable() else [])

        return files

    def changed(self, call: Callable[[Job], Call]) -> OfWildcards:
        """Return the input that reruns a job whose stored result another call made."""

        def files(job: Job) -> list[str]:
            if not self.checks_receipts:
                return []
            planned, scope = call(job), (job.run.root, job.wildcards.get("dataset", ""))
            self._calls[planned.makes] = planned
            self._scopes.add(scope)
            return self._outdated() if Path(*scope).exists() and planned.changes() else []

        return self.per_job(files)

    def command(self, call: Callable[[Job], Call]) -> Callable[[Any, Any], list[str]]:
        """Return the param that is a job's command. Snakemake tracks none that takes ``output``."""
        python = [sys.executable, "-m", "autobayes.workflow.job"]
        return _with_signature(
            lambda wildcards, output: python + call(self.job(wildcards)).command()
        )

    def sized(self, cost: resources.Cost | Callable[[Job], resources.Cost]) -> dict[str, Any]:
        """Return a rule's memory and time. Only a local run counts them against this machine."""
        asked = resources.sized(self.per_job(cost) if callable(cost) else lambda _: cost)

        def local_memory(wildcards: Any, input: Any, attempt: int) -> int:
            is_local = internals.runs_locally(self._workflow)
            return asked["mem_mb"](wildcards, input, attempt) if is_local else 0

        return asked | {resources.LOCAL_MEMORY: _with_signature(local_memory)}

    def begin(self) -> None:
        """Lock the folders, clear what must not outlast a crash, and start the fork server."""
        internals.drop_default_rate_limit(self._workflow)
        pending = internals.pending_jobs(self._workflow)
        console.CONSOLE.begin(self._plan())
        try:
            recovery.lock(self._scopes)
            if internals.only_touches(self._workflow):
                for call in filter(None, map(self._call_of, pending)):
                    call.record()
            else:
                recovery.clear(pending, filter(None, map(self._call_of, pending)))
        except (UserError, OSError) as error:
            sys.exit(f"autobayes: {explain(error)}")
        if internals.runs_locally(self._workflow):
            forks.start_server()

    def succeed(self) -> None:
        """Print the headline scores."""
        console.CONSOLE.end(self._logger)
        conclude(self._asked)

    def fail(self) -> None:
        """Make the tables and the report from the data sets that have finished."""
        console.CONSOLE.end(self._logger)
        salvage.summarise_the_rest(self._asked, internals.pending_jobs(self._workflow))

    def _plan(self) -> console.Schedule:
        jobs = []
        for pending in internals.pending_jobs(self._workflow):
            call = self._call_of(pending)
            changes = call.changes() if call and Path(call.makes).exists() else []
            jobs.append((pending, self.job(pending.wildcards), changes))
        return console.Schedule(jobs, internals.local_cores(self._workflow))

    def _call_of(self, job: internals.PendingJob) -> Call | None:
        """Find a job's call by the output that its receipt stands beside, or by that's folder."""
        files = (name for file in job.outputs for name in (file, file.rpartition("/")[0]))
        return next((self._calls[name] for name in files if name in self._calls), None)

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


def _with_empty_groups(merged: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Restore a user's ``search: {}`` and the like, which Snakemake merges into a default null."""
    return {key: {} if given.get(key) == {} and v is None else v for key, v in merged.items()}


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
