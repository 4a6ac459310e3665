"""All that we take from Snakemake beyond its public interface.

Each function that a run calls fails softly: if Snakemake has changed, the run goes on without it.
``tests/workflow/test_internals.py`` notices when one does.
"""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_DEFAULT_RATE_LIMIT = (100, 1)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PendingJob:
    """A job that Snakemake means to run."""

    number: int
    rule: str
    wildcards: dict[str, str]
    inputs: list[str]
    outputs: list[str]
    log: str


def _softly(
    fallback: Any,
) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    def decorate(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        @wraps(function)
        def attempt(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
            try:
                return function(*args, **kwargs)
            except Exception as error:
                logger.warning("autobayes: going on without %s (%r)", function.__name__, error)
                return fallback

        return attempt

    return decorate


@_softly([])
def config_files(workflow: Any) -> list[Path]:
    """Return the files that ``--configfile`` named."""
    return list(workflow.config_settings.configfiles or ())


@_softly(True)
def is_main_process(workflow: Any) -> bool:
    """Tell the process that plans the run from a cluster job, which parses the Snakefile again."""
    return bool(workflow.is_main_process)


@_softly(False)
def runs_locally(workflow: Any) -> bool:
    """Tell whether jobs run on this machine. It is known only once the Snakefile is parsed."""
    return bool(workflow.is_main_process and workflow.local_exec)


@_softly(False)
def only_touches(workflow: Any) -> bool:
    """Tell whether ``--touch`` was given."""
    return bool(workflow.touch)


@_softly(None)
def local_cores(workflow: Any) -> int | None:
    """Return the cores of a local run, if they are given."""
    return workflow.resource_settings.cores if workflow.local_exec else None


@_softly([])
def pending_jobs(workflow: Any) -> list[PendingJob]:
    """Return the jobs that are still to finish, or all of a dry run's."""
    dag = workflow.dag
    return [
        PendingJob(
            dag.jobid(job),
            job.name,
            dict(job.wildcards.items()),
            list(map(str, job.input)),
            list(map(str, job.output)),
            str(next(iter(job.log), "")),
        )
        for job in list(dag.needrun_jobs(exclude_finished=not workflow.dryrun))
    ]


@_softly(None)
def limit_resource(workflow: Any, name: str, limit: int) -> None:
    """Limit a resource, unless the user has.

    The default profile could, but its ``resources`` would replace those of the user's profile.
    """
    if name not in workflow.global_resources:
        workflow.register_resource(name, limit)


@_softly(None)
def drop_default_rate_limit(workflow: Any) -> None:
    """Lift the limit of 100 jobs a second. One that the user sets stays.

    Under any limit, each finished job leaves a timer that plans again for ever, and after a few
    hundred jobs those take a whole core. No flag lifts it, and ``--max-jobs-per-timespan`` in the
    default profile would replace a cluster's own limit.
    """
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and (limiter.max_jobs, limiter.timespan) == _DEFAULT_RATE_LIMIT:
        workflow.scheduler.job_rate_limiter = None


def parse(snakefile: Path, config: Mapping[str, Any]) -> tuple[Any, Any]:
    """Return the parsed workflow and its ``Runs``. This and ``job_making`` serve our tools."""
    from snakemake.api import SnakemakeApi
    from snakemake.settings.enums import Quietness
    from snakemake.settings.types import ConfigSettings, OutputSettings, ResourceSettings

    with SnakemakeApi(OutputSettings(quiet={Quietness.ALL}, dryrun=True)) as api:
        settings = ResourceSettings(cores=1), ConfigSettings(config=dict(config))
        workflow = api.workflow(*settings, snakefile=snakefile)._workflow
    workflow.globals["RUN"].checks_receipts = False
    return workflow, workflow.globals["RUN"].runs


def job_making(workflow: Any, file: str) -> tuple[str, list[str], list[str], list[str]]:
    """Return the rule that makes a file, with that job's inputs, outputs and command."""
    # Rules compare by `ruleorder`.
    rule = max(rule for rule in workflow.rules if rule.is_producer(file))
    wildcards = rule.get_wildcards(file)
    inputs, outputs = rule.expand_input(wildcards)[0], rule.expand_output(wildcards)[0]
    params = rule.expand_params(wildcards, inputs, outputs, job=None)[0]
    return rule.name, list(map(str, inputs)), list(map(str, outputs)), list(params["call"])
