"""The three experiments of Figure 1 in the paper on hierarchical networks."""

from typing import Any

from autobayes.config.hbnn import Adaptation, Budgets, HbnnRecipe
from autobayes.workflow import layout
from autobayes.workflow.call import Call
from autobayes.workflow.context import Job

_PACKAGE = "autobayes.evaluation.hbnn"


def hbnn_comparison(job: Job) -> Call:
    """Compare the models on one random split."""
    settings = {"split": int(job.split), "pooled_kl_weight": job.study.hbnn.pooled_kl_weight}
    return _experiment(job, "comparison:compare_models", layout.COMPARISON, settings)


def hbnn_reparameterization(job: Job) -> Call:
    """Trace the likelihood under both estimators, on one random split."""
    settings = {"split": int(job.split), "weight_samples": job.study.hbnn.weight_samples}
    return _experiment(job, "comparison:trace_likelihood", layout.REPARAMETERIZATION, settings)


def hbnn_personalization(job: Job) -> Call:
    """Adapt to each subject of one fold."""
    hbnn = job.study.hbnn
    settings: dict[str, Any] = {"fold": int(job.fold), "n_folds": job.n_hbnn_folds()}
    settings |= {"adaptation": hbnn.only(Adaptation), "budgets": hbnn.only(Budgets)}
    return _experiment(job, "new_person:personalize_fold", layout.PERSONALIZATION, settings)


def hbnn_scores(job: Job) -> Call:
    """Sum up the comparison."""
    records = split_records(job, layout.COMPARISON)
    return _summary(job, "comparison", records, {}, by_unit="scores_by_split")


def hbnn_log_likelihood(job: Job) -> Call:
    """Sum up the traces."""
    return _summary(job, "reparameterization", split_records(job, layout.REPARAMETERIZATION), {})


def hbnn_personalization_scores(job: Job) -> Call:
    """Sum up the personalization."""
    records, settings = fold_records(job), {"tuning_subjects": job.study.source.tuning_subjects}
    return _summary(job, "personalization", records, settings, by_unit="personalization_by_subject")


def hbnn_figure(job: Job) -> Call:
    """Draw the figure ``stem``."""
    stem = job.path(layout.HBNN + "/{stem}")
    return Call(
        "autobayes.reporting.hbnn_figures:draw",
        f"{stem}.png",
        {"with_paper": job.study.source_name == "msrc12"},
        {"scores": f"{stem}.csv", "out": f"{stem}.png"},
        ("reporting/reference/hbnn_figure1.csv",),
    )


def split_records(job: Job, pattern: str) -> list[str]:
    """Return an experiment's records, for each random split."""
    return job.paths(pattern, split=range(job.study.hbnn.splits))


def fold_records(job: Job) -> list[str]:
    """Return the records of the personalization, for each fold."""
    return job.paths(layout.PERSONALIZATION, fold=range(job.n_hbnn_folds()))


def _experiment(job: Job, function: str, pattern: str, settings: dict[str, Any]) -> Call:
    config, out = job.run.config, job.path(pattern)
    return Call(
        f"{_PACKAGE}.{function}",
        out,
        settings | {"recipe": job.study.hbnn.only(HbnnRecipe), "seed": config.seed},
        {"trials": job.path(layout.TRIALS), "device": config.device, "out": out},
        checkpoints=True,
    )


def _summary(
    job: Job, experiment: str, records: list[str], settings: dict[str, Any], **stems: str
) -> Call:
    stems["out"] = layout.HBNN_STEMS[experiment]
    files = {name: f"{job.path(layout.HBNN)}/{stem}.csv" for name, stem in stems.items()}
    return Call(
        f"{_PACKAGE}.summary:summarise_{experiment}",
        files["out"],
        settings | {"dataset": job.dataset, "preset": job.study.preset},
        {"trials": job.path(layout.TRIALS), "records": records, **files},
        stamps={"folds": str(len(records))},
    )
