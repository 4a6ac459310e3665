"""The workflow's own rules, opened through Snakemake: what makes a file, and with which command."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.api import SnakemakeApi
from snakemake.settings.enums import Quietness
from snakemake.settings.types import ConfigSettings, OutputSettings, ResourceSettings

from autobayes.errors import UserError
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
        with SnakemakeApi(OutputSettings(quiet={Quietness.ALL}, dryrun=True)) as api:
            settings = ResourceSettings(cores=1), ConfigSettings(config=dict(config))
            # Even when quiet, it says that the config extends the defaults.
            logging.disable(logging.INFO)
            try:
                self._workflow = api.workflow(*settings, snakefile=SNAKEFILE)._workflow
            except SystemExit as refusal:
                raise UserError(str(refusal).removeprefix("autobayes: ")) from None
            finally:
                logging.disable(logging.NOTSET)
        invocation = self._workflow.globals["RUN"]
        invocation.checks_receipts = False
        self.run: Run = invocation.runs.main

    def job(self, file: str | Path) -> PlannedJob:
        """Return the job that makes a file."""
        # Rules compare by `ruleorder`.
        rule = max(rule for rule in self._workflow.rules if rule.is_producer(str(file)))
        wildcards = rule.get_wildcards(str(file))
        inputs, outputs = rule.expand_input(wildcards)[0], rule.expand_output(wildcards)[0]
        params = rule.expand_params(wildcards, inputs, outputs, job=None)[0]
        files = [list(map(str, group)) for group in (inputs, outputs)]
        return PlannedJob(rule.name, files[0], files[1], list(params["call"])[3:])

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
