"""The inputs and calls of the rules in ``hbnn.smk``."""

from typing import TYPE_CHECKING

from autobayes.config.hbnn import Adaptation, Budgets, Recipe
from autobayes.workflow.calls import call
from autobayes.workflow.layout import Layout

if TYPE_CHECKING:
    from autobayes.workflow.run import Run

# Each experiment's score file and figure share a stem.
STEMS = {
    "comparison": "scores",
    "reparameterization": "log_likelihood",
    "personalization": "personalization",
}
# Some sources, such as QMNIST, know their subjects only once their files are read.
_FOLDS_OF_UNLISTED_SUBJECTS = 5


def folder(layout: Layout, dataset: str = "{dataset}") -> str:
    """Return the folder of the branch."""
    return f"{layout.dataset(dataset)}/hbnn"


def hbnn_targets(run: "Run", dataset: str) -> list[str]:
    """Return the final files of the branch: a score file and a figure per experiment."""
    stems = [STEMS[experiment] for experiment in run.studies[dataset].hbnn.experiments]
    base = folder(run.layout, dataset)
    return [f"{base}/{stem}.{suffix}" for stem in stems for suffix in ("csv", "png")]


def comparison_call(run: "Run", dataset: str, split: str) -> str:
    """Encode the job that scores the models on one split."""
    settings = run.studies[dataset].hbnn
    return call(
        "autobayes.hbnn.comparison:compare_models",
        trials=run.layout.trials(dataset),
        split=int(split),
        recipe=settings.only(Recipe),
        pooled_kl_weight=settings.pooled_kl_weight,
        seed=run.config.seed,
        out=comparison_files(run, dataset)[int(split)],
    )


def reparameterization_call(run: "Run", dataset: str, split: str) -> str:
    """Encode the job that follows the log likelihood on one split."""
    settings = run.studies[dataset].hbnn
    return call(
        "autobayes.hbnn.comparison:trace_likelihood",
        trials=run.layout.trials(dataset),
        split=int(split),
        recipe=settings.only(Recipe),
        weight_samples=settings.weight_samples,
        seed=run.config.seed,
        out=reparameterization_files(run, dataset)[int(split)],
    )


def personalization_call(run: "Run", dataset: str, fold: str) -> str:
    """Encode the job that adapts to the subjects of one fold."""
    settings = run.studies[dataset].hbnn
    files = personalization_files(run, dataset)
    return call(
        "autobayes.hbnn.new_person:personalize_fold",
        trials=run.layout.trials(dataset),
        fold=int(fold),
        n_folds=len(files),
        recipe=settings.only(Recipe),
        adaptation=settings.only(Adaptation),
        budgets=settings.only(Budgets),
        seed=run.config.seed,
        out=files[int(fold)],
    )


def comparison_files(run: "Run", dataset: str) -> list[str]:
    """Return each split's records of F1."""
    return _records(run, dataset, "comparison/split", run.studies[dataset].hbnn.splits)


def reparameterization_files(run: "Run", dataset: str) -> list[str]:
    """Return each split's records of the log likelihood."""
    return _records(run, dataset, "reparameterization/split", run.studies[dataset].hbnn.splits)


def personalization_files(run: "Run", dataset: str) -> list[str]:
    """Return each fold's records."""
    folds, n_subjects = run.studies[dataset].hbnn.folds, len(run.subjects(dataset))
    if folds == "each":
        n_folds = n_subjects or _FOLDS_OF_UNLISTED_SUBJECTS
    else:
        n_folds = min(folds, n_subjects or folds)
    return _records(run, dataset, "personalization/fold", n_folds)


def scores_call(run: "Run", dataset: str) -> str:
    """Encode the job that writes ``scores.csv``."""
    by_unit = f"{folder(run.layout, dataset)}/scores_by_split.csv"
    return _summary(run, dataset, "comparison", comparison_files(run, dataset), by_unit=by_unit)


def log_likelihood_call(run: "Run", dataset: str) -> str:
    """Encode the job that writes ``log_likelihood.csv``."""
    return _summary(run, dataset, "reparameterization", reparameterization_files(run, dataset))


def personalization_scores_call(run: "Run", dataset: str) -> str:
    """Encode the job that writes ``personalization.csv``."""
    return _summary(
        run,
        dataset,
        "personalization",
        personalization_files(run, dataset),
        tuning_subjects=run.studies[dataset].source.tuning_subjects,
        by_unit=f"{folder(run.layout, dataset)}/personalization_by_subject.csv",
    )


def figure_call(run: "Run", dataset: str, stem: str) -> str:
    """Encode the job that draws one score file."""
    base = f"{folder(run.layout, dataset)}/{stem}"
    return call(
        "autobayes.reporting.hbnn_figures:draw",
        also=["reporting/reference/hbnn_figure1.csv"],
        scores=f"{base}.csv",
        with_paper=run.studies[dataset].source_name == "msrc12",
        out=f"{base}.png",
    )


def _records(run: "Run", dataset: str, prefix: str, count: int) -> list[str]:
    return [f"{folder(run.layout, dataset)}/{prefix}{index}.json" for index in range(count)]


def _summary(run: "Run", dataset: str, experiment: str, records: list[str], **more: object) -> str:
    return call(
        f"autobayes.hbnn.summary:summarise_{experiment}",
        also=(),
        trials=run.layout.trials(dataset),
        records=records,
        dataset=dataset,
        preset=run.studies[dataset].preset,
        out=f"{folder(run.layout, dataset)}/{STEMS[experiment]}.csv",
        **more,
    )
