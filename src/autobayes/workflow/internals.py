"""All that we take from Snakemake beyond its public interface.

Each function fails softly: if Snakemake has changed, the run goes on without it.
``tests/workflow/test_internals.py`` notices when one does.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from operator import attrgetter
from typing import Any

_DEFAULT_RATE_LIMIT = (100, 1)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class PendingJob:
    """A job that Snakemake means to run."""

    number: int
    rule: str
    wildcards: dict[str, str]
    log: str


def _softly(function: Callable[..., Any], fallback: Any = None) -> Callable[..., Any]:
    @wraps(function)
    def attempt(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            logger.warning("autobayes: going on without %s (%r)", function, error)
            return fallback

    return attempt


config_files = _softly(attrgetter("config_settings.configfiles"))
# A cluster job parses the Snakefile again, and is not the process that plans the run.
is_main_process = _softly(attrgetter("is_main_process"), True)
only_touches = _softly(attrgetter("touch"))


@_softly
def local_cores(workflow: Any) -> int | None:
    """Return the cores of a run on this machine. They are known once the Snakefile is parsed."""
    is_local = workflow.is_main_process and workflow.local_exec
    return workflow.resource_settings.cores if is_local else None


@_softly
def default_gpu_model(workflow: Any) -> str | None:
    """Return the ``gpu_model`` among the user's ``default-resources``."""
    model = workflow.resource_settings._parsed_default_resources.get("gpu_model")
    return model.evaluate({}, input=[], attempt=1, threads=1, rulename="", async_run=None).value


@_softly
def pending_jobs(workflow: Any) -> list[PendingJob] | None:
    """Return the jobs that are still to finish, or all of a dry run's, but those with no log."""
    jobs = list(workflow.dag.needrun_jobs(exclude_finished=not workflow.dryrun))
    return [
        PendingJob(workflow.dag.jobid(job), job.name, dict(job.wildcards.items()), str(job.log[0]))
        for job in jobs
        if job.log
    ]


@_softly
def limit_resource(workflow: Any, name: str, limit: int) -> None:
    """Limit a resource, unless the user has.

    The default profile could, but its ``resources`` would replace those of the user's profile.
    """
    if name not in workflow.global_resources:
        workflow.register_resource(name, limit)


@_softly
def adjust_scheduling(workflow: Any) -> None:
    """Lift the limit of 100 jobs a second, and keep the reason why a group of jobs failed.

    Under any limit, each finished job leaves a timer that plans again for ever, and after a few
    hundred jobs those take a whole core. No flag lifts it, and ``--max-jobs-per-timespan`` in the
    default profile would replace a cluster's own limit. One that the user sets stays.

    A group logs its error without the executor's message, such as why ``sbatch`` refused it.
    """
    from snakemake.jobs import GroupJob

    def log_error(group: Any, msg: str | None = None, **more: Any) -> None:
        for job in group.jobs:
            job.log_error(msg, **more)

    GroupJob.log_error = log_error
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and (limiter.max_jobs, limiter.timespan) == _DEFAULT_RATE_LIMIT:
        workflow.scheduler.job_rate_limiter = None
