"""What the rules look up for one job: its settings, its seed, and the paths around it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from autobayes.config.recipe import Recipe
from autobayes.learners.search.rungs import Rung
from autobayes.seeds import derive_seed
from autobayes.workflow import layout
from autobayes.workflow.run import Run
from autobayes.workflow.study import Study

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
        """Do the same in each fold of the protocol."""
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
    def protocol(self) -> str:
        """The job's protocol. A final model follows the strictest that is run."""
        protocol = self.wildcards.get("protocol", layout.FINAL_PROTOCOL)
        return self.study.protocols[-1] if protocol == layout.FINAL_PROTOCOL else protocol

    def is_final(self) -> bool:
        """Tell whether the job is in the fold of the final model, which has no test side."""
        return self.wildcards.get("protocol") == layout.FINAL_PROTOCOL

    def refit(self) -> bool:
        """Tell whether learners are fitted again, on the validation trials too."""
        return self.is_final() or self.study.refit[self.protocol]

    def labels(self, **more: str) -> dict[str, str]:
        """Return the columns that say what made a row of scores."""
        return dict(dataset=self.dataset, protocol=self.protocol, preset=self.study.preset, **more)

    def trials(self) -> list[str]:
        """Return the files of the trials that graph models and baselines read."""
        aligned = self.study.alignment and "autobayes" in self.study.methods
        return layout.trial_files(self.path(layout.ALIGNED if aligned else layout.TRIALS))

    def views(self) -> list[str]:
        """Return the index of the stored views, if the job's learners read any."""
        if self.wildcards.get("model") in (*self.study.plans, *self.study.partly_labelled):
            recipes = [self.recipe()]
        else:
            recipes = list(self.study.recipes.values())
        by_heads = self.study.views and not {"model", "rung"} & self.wildcards.keys()
        needed = by_heads or any(recipe.inputs != ("trunk",) for recipe in recipes)
        return [self.path(layout.VIEWS)] if needed else []

    def posteriors(self, rows: Iterable[str]) -> list[str]:
        """Return the files that stand for these rows' predictions in the job's fold."""
        files = (
            self.at(model=name).path(
                layout.HEADS if name in self.study.heads else layout.POSTERIORS
            )
            for name in rows
        )
        return list(dict.fromkeys(files))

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

    def fold_table(self) -> list[tuple[str, int, str]]:
        """Return each fold's splits file, its number there, and its folder."""
        return [(job.path(layout.SPLITS), job.fold, job.path(layout.FOLD)) for job in self.folds()]

    @property
    def graph(self) -> str:
        """The graph that ``model`` trains: ``Ds`` for the semi-supervised run ``Ds.known0.2``."""
        return self.study.partly_labelled.get(self.model, (self.model,))[0]

    def recipe(self) -> Recipe:
        """Return the recipe of ``model``. A search's candidates are drawn around the usual one."""
        if "model" not in self.wildcards or self.model in self.study.finalists:
            return self.study.usual_recipes[self.protocol]
        recipe = self.study.recipes[self.protocol, self.graph]
        if self.model == self.graph:
            return recipe
        return recipe.updated({"known_nuisances": self.study.partly_labelled[self.model][1]})

    def preset_recipe(self) -> Recipe:
        """Return what that recipe is before the user's changes."""
        return self.study.preset_recipes[self.protocol, self.graph]

    def known_shares(self) -> dict[str, list[tuple[float, str]]]:
        """Return each graph's runs as (share of known subjects, name), the usual one first."""
        runs = {g: [(self.at(model=g).recipe().known_nuisances, g)] for g in self.study.plans}
        for name, (graph, share) in self.study.partly_labelled.items():
            runs[graph].append((share, name))
        return runs

    @property
    def rungs(self) -> list[Rung]:
        """The rungs of the search. The last holds the finalists."""
        return self.study.rungs[self.protocol]

    def rung_records(self, rung: int) -> list[str]:
        """Return the records of a rung's jobs in this fold. Rung -1 has none."""
        n_jobs = self.rungs[rung].n_jobs if rung >= 0 else 0
        return self.paths(layout.RUNG_JOB + ".json", rung=[rung], job=range(n_jobs))
