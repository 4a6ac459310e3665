"""The jobs that the workflow would run for a config: what makes a file, and with which command."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from autobayes.config.schema import Config
from autobayes.workflow.context import Job
from autobayes.workflow.run import Run
from autobayes.workflow.stage import Call, outputs_of, with_needs
from autobayes.workflow.stages.final import final_model
from autobayes.workflow.stages.report import summaries


@dataclass(frozen=True)
class PlannedJob:
    """A rule with its wildcards filled in. ``command`` is what ``autobayes.workflow.job`` takes."""

    rule: str
    input: list[str]
    output: list[str]
    command: list[str]
    receipt: dict[str, Any]

    @classmethod
    def of(cls, call: Call) -> "PlannedJob":
        """Describe a call."""
        needs = outputs_of(call.needs)
        return cls(call.stage.name, needs, call.outputs, call.command(), call.receipt)


class Planner:
    """Every call of the target ``all``, and of the final models. It runs nothing."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.run = Run(Config.parse(config))

    def job(self, file: str | Path) -> PlannedJob:
        """Return the job that makes a file."""
        return PlannedJob.of(self._by_file[str(file)])

    def jobs(self, files: Iterable[str]) -> list[PlannedJob]:
        """Return all the jobs behind ``files``, each after those that it reads from."""
        return list(map(PlannedJob.of, with_needs(self._by_file[file] for file in files)))

    @cached_property
    def _by_file(self) -> dict[str, Call]:
        job = Job(self.run, {})
        finals = [final_model(each) for each in job.datasets() if each.protocols()]
        calls = with_needs([*summaries(job), *finals])
        return {file: call for call in calls for file in call.outputs}
