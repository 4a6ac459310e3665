"""What the rules look up for one job: its settings, its seed, and the paths around it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from autobayes.config.base import Protocol
from autobayes.learners.search.rungs import Rung
from autobayes.pipeline.member import Member
from autobayes.pipeline.study import Members, Study
from autobayes.seeds import derive_seed
from autobayes.workflow import layout
from autobayes.workflow.run import Run

_SPLIT_SETTINGS = {
    "paper": {"test_fraction", "validation_fraction"},
    "blocked": {"test_fraction", "validation_fraction", "gap"},
    "cross_session": {"validation_fraction", "gap"},
    "cross_subject": {"folds", "validation_fraction"},
}
# Some sources, such as QMNIST, know their subjects only once their files are read.
_FOLDS_OF_UNLISTED_SUBJECTS = 5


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
        """Fill in a pattern of ``layout``."""
        return pattern.format_map({**self.wildcards, "root": self.run.root})

    def paths(self, pattern: str, **values: Iterable[Any]) -> list[str]:
        """Fill in a pattern for each combination of ``values``."""
        combinations = (dict(zip(values, row, strict=True)) for row in product(*values.values()))
        return [self.at(**wildcards).path(pattern) for wildcards in combinations]

    def fold_paths(self, pattern: str, **values: Iterable[Any]) -> list[str]:
        """Fill in a pattern for each fold of the protocol, and each combination of ``values``."""
        paths = (path for fold in self.folds() for path in fold.paths(pattern, **values))
        return list(dict.fromkeys(paths))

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
        protocol = self.wildcards.get("protocol", layout.FINAL_PROTOCOL)
        return self.study.protocols[-1] if protocol == layout.FINAL_PROTOCOL else protocol

    def is_final(self) -> bool:
        """Tell whether the job is in the fold of the final model, which has no test side."""
        return self.wildcards.get("protocol") == layout.FINAL_PROTOCOL

    def adapts(self) -> bool:
        """Tell whether the job's protocol has the experiment on adapting to a new person."""
        return self.study.adaptation and self.wildcards.get("protocol") == "cross_subject"

    def streams(self) -> bool:
        """Tell whether the protocol tests trials in the order of time, as the paper's does not."""
        return self.protocol != "paper"

    def refit(self) -> bool:
        """Tell whether learners are fitted again, on the validation trials too."""
        return self.is_final() or self.study.refit[self.protocol]

    def labels(self, **more: str) -> dict[str, str]:
        """Return the columns that say what made a row of scores."""
        return dict(dataset=self.dataset, protocol=self.protocol, preset=self.study.preset, **more)

    def trials_folder(self) -> str:
        """Return the folder of the trials that the members read."""
        aligned = self.study.alignment and "autobayes" in self.study.methods
        return self.path(layout.ALIGNED if aligned else layout.TRIALS)

    def trials_stamp(self) -> dict[str, str]:
        """Return what tells a result on aligned trials from one on the trials as they were read."""
        return {"trials_to_read": self.trials_folder().rpartition("/")[2]}

    def trials(self) -> list[str]:
        """Return the files of those trials."""
        return layout.trial_files(self.trials_folder())

    def members(self) -> Members:
        """Return all that the job's fold fits."""
        return self.study.members(self.protocol, self.is_final())

    def member(self) -> Member:
        """Return the member ``model``, or on a search's ``rung`` one that costs the same."""
        return self.members()[self.study.finalists[0] if "rung" in self.wildcards else self.model][
            1
        ]

    def views(self) -> list[str]:
        """Return the index of the stored views, if the job's member, or else any, reads them."""
        alone = "model" in self.wildcards and not self.study.search
        members = [self.member()] if alone else [member for _, member in self.members().values()]
        recipes = self.study.recipes.values() if self.study.search else ()
        needed = any(m.reads_views for m in members) or any(r.inputs != ("trunk",) for r in recipes)
        return [self.path(layout.VIEWS)] if needed else []

    def row_files(self, rows: Iterable[str]) -> list[str]:
        """Return the files that stand for these rows' results in the job's fold."""
        folder, members = self.path(layout.FOLD), self.members().values()
        made_last = {
            row: kind.outputs[-1].format(model=member.name)
            for kind, member in members
            for row in member.row_names
        }
        files = (made_last.get(row, f"{row}/posteriors.npz") for row in rows)
        return [f"{folder}/{file}" for file in dict.fromkeys(files)]

    def ensemble_files(self) -> list[str]:
        """Return the files of the fold's row ``ensemble``, with its members' weights."""
        folder, members = self.path(layout.FOLD), self.members().values()
        weights = [
            f"{folder}/{file.format(model=member.name)}"
            for kind, member in members
            for file in kind.outputs
            if member.blended and file.endswith(kind.suffix)
        ]
        return weights + self.row_files([*self.study.blended, "ensemble"])

    def final_fold(self) -> "Job":
        """Return this job in the fold of the final model."""
        return self.at(protocol=layout.FINAL_PROTOCOL, repeat=0, fold=0)

    def split_settings(self) -> dict[str, Any]:
        """Return just the settings that the protocol uses."""
        return self.study.split.model_dump(include=_SPLIT_SETTINGS[self.protocol])

    def n_folds(self) -> int:
        """Return the number of folds in each repeat."""
        folds = self.study.split.folds if self.protocol == "cross_subject" else 1
        return len(self.run.subjects(self.dataset)) if folds == "each" else folds

    def n_hbnn_folds(self) -> int:
        """Return the number of folds in the experiment on personalization."""
        folds, n_subjects = self.study.hbnn.folds, len(self.run.subjects(self.dataset))
        if folds == "each":
            return n_subjects or _FOLDS_OF_UNLISTED_SUBJECTS
        return min(folds, n_subjects or folds)

    def folds(self) -> list["Job"]:
        """Return this job in each fold of each repeat."""
        numbers = product(range(self.study.split.repeats), range(self.n_folds()))
        return [self.at(protocol=self.protocol, repeat=r, fold=f) for r, f in numbers]

    def stored_fold(self) -> tuple[str, int, str]:
        """Return the job's splits file, its fold's number there, and that fold's folder."""
        return self.path(layout.SPLITS), int(self.fold), self.path(layout.FOLD)

    def stored_folds(self) -> list[tuple[str, int, str]]:
        """Return the same for each fold of the protocol."""
        return [job.stored_fold() for job in self.folds()]

    @property
    def rungs(self) -> list[Rung]:
        """The rungs of the search. The last holds the finalists."""
        return self.study.rungs[self.protocol]

    def rung_records(self, rung: int) -> list[str]:
        """Return the records of a rung's jobs in this fold. Rung -1 has none."""
        n_jobs = self.rungs[rung].n_jobs if rung >= 0 else 0
        return self.paths(layout.RUNG_JOB + ".json", rung=[rung], job=range(n_jobs))
