"""The workflow's own rules, opened through Snakemake: what makes a file, and with which command."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autobayes.errors import UserError
from autobayes.workflow import internals
from autobayes.workflow.run import Run

SNAKEFILE = Path(__file__).parents[1] / "Snakefile"


@dataclass(frozen=True)
class PlannedJob:
    """A rule with its wildcards filled in. ``command`` is what ``autobayes.workflow.job`` takes."""

    rule: str
    input: list[str]
    output: list[str]
    command: list[str]

    @property
    def receipt(self) -> dict[str, Any]:
        """What the job will record of its code and its settings."""
        flags = dict(zip(self.command[1::2], self.command[2::2], strict=True))
        receipt = json.loads(flags["--receipt"])[1]
        words = {name: flags[f"--{name.replace('_', '-')}"] for name in receipt["settings"]}
        return receipt | {"settings": words}


class Planner:
    """The Snakefile, parsed with ``config`` on top of its defaults. It runs nothing."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        # Even when quiet, Snakemake says that the config extends the defaults.
        logging.disable(logging.INFO)
        try:
            self._workflow, runs = internals.parse(SNAKEFILE, config)
        except SystemExit as refusal:
            raise UserError(str(refusal).removeprefix("autobayes: ")) from None
        finally:
            logging.disable(logging.NOTSET)
        self.run: Run = runs.main

    def job(self, file: str | Path) -> PlannedJob:
        """Return the job that makes a file."""
        rule, inputs, outputs, command = internals.job_making(self._workflow, str(file))
        return PlannedJob(rule, inputs, outputs, command[command.index("-m") + 2 :])

    def jobs(self, files: Iterable[str]) -> Iterator[PlannedJob]:
        """Yield all the jobs behind ``files``, each after those that it reads from."""
        made: set[str] = set()

        def visit(file: str) -> Iterator[PlannedJob]:
            if file not in made:
                job = self.job(file)
                made.update(job.output)
                for source in job.input:
                    yield from visit(source)
                yield job

        for file in files:
            yield from visit(file)
