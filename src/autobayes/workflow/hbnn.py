"""The inputs and calls of the rules in ``hbnn.smk``."""

from typing import Any

from autobayes.config.hbnn import Adaptation, Budgets, Recipe
from autobayes.workflow.calls import call
from autobayes.workflow.layout import Layout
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


def hbnn_targets(run: Run, dataset: str) -> list[str]:
    """Return the final files of the branch: a score file and a figure per experiment."""
    stems = [STEMS[experiment] for experiment in run.studies[dataset].hbnn.experiments]
    base = folder(run.layout, dataset)
    return [f"{base}/{stem}.{suffix}" for stem in stems for suffix in ("csv", "png")]


def comparison_call(run: Run, dataset: str, split: str) -> str:
    """Encode the job that scores the models on one split."""
    return call(
        "autobayes.evaluation.hbnn.comparison:compare_models",
        split=int(split),
        pooled_kl_weight=run.studies[dataset].hbnn.pooled_kl_weight,
        out=comparison_files(run, dataset)[int(split)],
        **_training(run, dataset),
    )


def reparameterization_call(run: Run, dataset: str, split: str) -> str:
    """Encode the job that follows the log likelihood on one split."""
    return call(
        "autobayes.evaluation.hbnn.comparison:trace_likelihood",
        split=int(split),
        weight_samples=run.studies[dataset].hbnn.weight_samples,
        out=reparameterization_files(run, dataset)[int(split)],
        **_training(run, dataset),
    )


def personalization_call(run: Run, dataset: str, fold: str) -> str:
    """Encode the job that adapts to the subjects of one fold."""
    settings = run.studies[dataset].hbnn
    files = personalization_files(run, dataset)
    return call(
        "autobayes.evaluation.hbnn.new_person:personalize_fold",
        fold=int(fold),
        n_folds=len(files),
        adaptation=settings.only(Adaptation),
        budgets=settings.only(Budgets),
        out=files[int(fold)],
        **_training(run, dataset),
    )


def comparison_files(run: Run, dataset: str) -> list[str]:
    """Return each split's records of F1."""
    return _records(run, dataset, "comparison/split", run.studies[dataset].hbnn.splits)


def reparameterization_files(run: Run, dataset: str) -> list[str]:
    """Return each split's records of the log likelihood."""
    return _records(run, dataset, "reparameterization/split", run.studies[dataset].hbnn.splits)


def personalization_files(run: Run, dataset: str) -> list[str]:
    """Return each fold's records."""
    folds, n_subjects = run.studies[dataset].hbnn.folds, len(run.subjects(dataset))
    if folds == "each":
        n_folds = n_subjects or _FOLDS_OF_UNLISTED_SUBJECTS
    else:
        n_folds = min(folds, n_subjects or folds)
    return _records(run, dataset, "personalization/fold", n_folds)


def scores_call(run: Run, dataset: str) -> str:
    """Encode the job that writes ``scores.csv``."""
    by_unit = f"{folder(run.layout, dataset)}/scores_by_split.csv"
    return _summary(run, dataset, "comparison", comparison_files(run, dataset), by_unit=by_unit)


def log_likelihood_call(run: Run, dataset: str) -> str:
    """Encode the job that writes ``log_likelihood.csv``."""
    return _summary(run, dataset, "reparameterization", reparameterization_files(run, dataset))


def personalization_scores_call(run: Run, dataset: str) -> str:
    """Encode the job that writes ``personalization.csv``."""
    return _summary(
        run,
        dataset,
        "personalization",
        personalization_files(run, dataset),
        tuning_subjects=run.studies[dataset].source.tuning_subjects,
        by_unit=f"{folder(run.layout, dataset)}/personalization_by_subject.csv",
    )


def figure_call(run: Run, dataset: str, stem: str) -> str:
    """Encode the job that draws one score file."""
    base = f"{folder(run.layout, dataset)}/{stem}"
    return call(
        "autobayes.reporting.hbnn_figures:draw",
        also=["reporting/reference/hbnn_figure1.csv"],
        scores=f"{base}.csv",
        with_paper=run.studies[dataset].source_name == "msrc12",
        out=f"{base}.png",
    )


def _training(run: Run, dataset: str) -> dict[str, Any]:
    recipe = run.studies[dataset].hbnn.only(Recipe)
    return {"trials": run.layout.trials(dataset), "recipe": recipe, "seed": run.config.seed}


def _records(run: Run, dataset: str, prefix: str, count: int) -> list[str]:
    return [f"{folder(run.layout, dataset)}/{prefix}{index}.json" for index in range(count)]


def _summary(run: Run, dataset: str, experiment: str, records: list[str], **more: Any) -> str:
    return call(
        f"autobayes.evaluation.hbnn.summary:summarise_{experiment}",
        trials=run.layout.trials(dataset),
        records=records,
        dataset=dataset,
        preset=run.studies[dataset].preset,
        out=f"{folder(run.layout, dataset)}/{STEMS[experiment]}.csv",
        **more,
    )
