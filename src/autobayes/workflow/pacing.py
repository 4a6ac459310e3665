"""Keeps Snakemake's scheduler asleep while jobs run."""

from typing import Any

_DEFAULT_LIMIT = (100, 1)


def drop_default_rate_limit(scheduler: Any) -> None:
    """Lift the limit of 100 jobs a second, which no flag can. One that the user sets stays.

    Under a limit, each finished job leaves a timer that plans again every second, for ever. After a
    few hundred jobs those take a whole core.
    """
    limiter = scheduler.job_rate_limiter
    if limiter and (limiter.max_jobs, limiter.timespan) == _DEFAULT_LIMIT:
        scheduler.job_rate_limiter = None
