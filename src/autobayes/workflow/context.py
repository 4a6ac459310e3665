"""What a stage looks up for one job: its settings, its seed, and the jobs around it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from autobayes.config.base import Protocol
from autobayes.pipeline.study import Members, Study
from autobayes.seeds import derive_seed
from autobayes.workflow.layout import FINAL_PROTOCOL
from autobayes.workflow.run import Run


@dataclass(frozen=True)
class Job:
    """A run, and a job's wildcards, which read as attributes: ``job.dataset``."""

    run: Run
    wildcards: Mapping[str, Any]

    def __getattr__(self, wildcard: str) -> Any:
        if wildcard not in self.wildcards:
            raise AttributeError(wildcard)
        return self.wildcards[wildcard]

    def at(self, **wildcards: Any) -> "Job":
        """Return this job with other wildcards."""
        return Job(self.run, {**self.wildcards, **wildcards})

    def path(self, pattern: str) -> str:
        """Fill in a pattern of wildcards."""
        return pattern.format_map({**self.wildcards, "root": self.run.root})

    def seed(self, *identity: str) -> int:
        """Return the seed of what ``identity`` names, in the job's repeat and fold, if any."""
        fold = (self.wildcards[name] for name in ("repeat", "fold") if name in self.wildcards)
        return derive_seed(self.run.config.seed, *identity, *fold)

    @property
    def study(self) -> Study:
        """The settings of the job's data set."""
        return self.run.studies[self.dataset]

    @property
    def protocol(self) -> Protocol:
        """The job's protocol. A final model follows the strictest that is run."""
        return self.study.protocols[-1] if self.is_final() else self.wildcards["protocol"]

    def is_final(self) -> bool:
        """Tell whether the job is in the fold of the final model, which has no test side."""
        return self.wildcards["protocol"] == FINAL_PROTOCOL

    def adapts(self) -> bool:
        """Tell whether the job's protocol has the experiment on adapting to a new person."""
        return self.study.adaptation and self.protocol == "cross_subject"

    def labels(self, **more: str) -> dict[str, str]:
        """Return the columns that say what made a row of scores."""
        return dict(dataset=self.dataset, protocol=self.protocol, preset=self.study.preset, **more)

    def members(self) -> Members:
        """Return all that the job's fold fits."""
        return self.study.members(self.protocol, self.is_final())

    def n_folds(self) -> int:
        """Return the number of folds in each repeat."""
        folds = self.study.split.folds if self.protocol == "cross_subject" else 1
        return len(self.run.subjects(self.dataset)) if folds == "each" else folds

    def datasets(self) -> list["Job"]:
        """Return this job in each data set that can be run."""
        return [self.at(dataset=dataset) for dataset in self.run.available()]

    def protocols(self) -> list["Job"]:
        """Return this job in each protocol that is run on its data set."""
        protocols = self.study.protocols if "autobayes" in self.study.methods else ()
        return [self.at(protocol=protocol) for protocol in protocols]

    def folds(self) -> list["Job"]:
        """Return this job in each fold of each repeat."""
        numbers = product(range(self.study.split.repeats), range(self.n_folds()))
        return [self.at(repeat=repeat, fold=fold) for repeat, fold in numbers]
