"""One results folder with its config: what the rules ask about."""

import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

from autobayes.config.schema import Config
from autobayes.datasets.source import Part
from autobayes.errors import UserError
from autobayes.workflow.data import plan_parts
from autobayes.workflow.layout import Layout
from autobayes.workflow.study import resolve_studies


class Run:
    """A checked config, and the raw files that it finds."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.layout = Layout(config.results_dir.as_posix())
        self.studies = resolve_studies(config)
        self._parts: dict[str, dict[str, Part]] = {}

    def parts(self, dataset: str) -> dict[str, Part]:
        """Return a data set's parts by name, or raise a ``UserError`` if its files are missing."""
        if dataset not in self._parts:
            parts = plan_parts(self.config, self.studies[dataset])
            self._parts[dataset] = {part.name: part for part in parts}
        return self._parts[dataset]

    def subjects(self, dataset: str) -> tuple[str, ...]:
        """Return the subjects that a data set's files hold and its settings keep."""
        found = (subject for part in self.parts(dataset).values() for subject in part.subjects)
        return tuple(dict.fromkeys(self.studies[dataset].data.subjects or found))

    def unavailable(self) -> dict[str, str]:
        """Return the reason for each data set that cannot be run."""
        reasons = {}
        for dataset in self.studies:
            try:
                self.parts(dataset)
            except UserError as error:
                reasons[dataset] = str(error)
        return reasons

    def available(self) -> list[str]:
        """Return the data sets that can be run."""
        unavailable = self.unavailable()
        return [dataset for dataset in self.studies if dataset not in unavailable]


def with_empty_groups(merged: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Restore a user's ``search: {}`` and the like, which Snakemake merges into a default null."""
    return {key: {} if given.get(key) == {} and own is None else own for key, own in merged.items()}


class Runs:
    """The user's run and the demo. The wildcard ``root`` tells a rule which one a job is for."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        try:
            config = Config.parse(values)
            self.main = Run(config)
            demo = {"datasets": ("simulated",), "results_dir": config.results_dir / "demo"}
            self.demo = Run(config.model_copy(update=demo))
        except UserError as error:
            sys.exit(f"autobayes: {error}")
        self._by_root = {run.layout.root: run for run in (self.main, self.demo)}

    def constraints(self) -> dict[str, str]:
        """Return the patterns of the wildcards that all rules share."""
        studies = [*self.main.studies.values(), *self.demo.studies.values()]
        values: dict[str, set[str]] = {
            "root": set(self._by_root),
            "dataset": {study.dataset for study in studies},
            "protocol": {protocol for study in studies for protocol in study.protocols},
            "model": {
                model for study in studies for model in (*study.models, *study.partly_labelled)
            },
        }
        return {name: "|".join(map(re.escape, sorted(texts))) for name, texts in values.items()}

    def ask(self, function: Callable[..., Any]) -> Callable[[Any], Any]:
        """Make ``function(run, **other_wildcards)`` an input or params function."""

        def with_run(wildcards: Any) -> Any:
            named = dict(wildcards.items())
            return function(self._by_root[named.pop("root")], **named)

        return with_run
