"""Turns functions of a ``Job`` into the inputs and params of rules.

Snakemake reruns a job when the ``repr`` of a param changes, and gives just that as the reason. So
each param carries its name there, and the reason reads ``before: refit=false now: refit=true``.
"""

import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from autobayes.workflow.context import Job
from autobayes.workflow.digest import code_digest
from autobayes.workflow.run import Runs

JobFunction = Callable[[Job], Any]


class Param(str):
    """A word of a command, which Snakemake records as ``name=word``, or by its code's digest."""

    name = ""
    digest = ""

    def __repr__(self) -> str:
        return f"code of {self}={self.digest}" if self.digest else f"{self.name}={self}"


def per_job(runs: Runs, function: JobFunction) -> Callable[[Any], Any]:
    """Return a function of Snakemake's wildcards, for inputs, paths and resources."""

    def of_wildcards(wildcards: Any) -> Any:
        values = dict(wildcards.items())
        return function(Job(runs.of(values), values))

    # Snakemake reads the signature three times in each call, which would slow a dry run.
    vars(of_wildcards)["__signature__"] = inspect.signature(of_wildcards)
    return of_wildcards


def tracked(runs: Runs, **functions: JobFunction) -> dict[str, Callable[[Any], Param]]:
    """Return params that rerun a job when they change."""

    def param(name: str, function: JobFunction) -> Callable[[Any], Param]:
        def labelled(job: Job) -> Param:
            word = _as_param(function(job))
            word.name = name
            return word

        return per_job(runs, labelled)

    return {name: param(name, function) for name, function in functions.items()}


def untracked(runs: Runs, **functions: JobFunction) -> dict[str, Callable[[Any, Any], str]]:
    """Return params that rerun nothing: Snakemake ignores those that take ``output``."""
    return {
        name: lambda wildcards, output, param=param: param(wildcards)  # type: ignore[misc]
        for name, param in tracked(runs, **functions).items()
    }


def entry_point(entry: str, *also: str | JobFunction) -> JobFunction:
    """Name a job's ``module:function``, and track its code with the modules and files ``also``."""

    def param(job: Job) -> Param:
        modules = (name if isinstance(name, str) else name(job) for name in also)
        word = Param(entry)
        word.digest = code_digest(entry.split(":")[0], *modules)
        return word

    return param


def _as_param(value: Any) -> Param:
    """Write a value as ``autobayes.workflow.job`` reads it."""
    if isinstance(value, str | Path):
        return value if isinstance(value, Param) else Param(value)
    return Param(json.dumps(value, default=_plain, sort_keys=True, ensure_ascii=False))


def _plain(value: Any) -> Any:
    # In pydantic 2.11, just `model_dump` builds a serialiser that was deferred.
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True)
    return to_jsonable_python(value)
