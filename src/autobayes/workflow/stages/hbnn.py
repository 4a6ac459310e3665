"""The three experiments of Figure 1 in the paper on hierarchical networks."""

from dataclasses import replace
from typing import Any

from autobayes.config.hbnn import Adaptation, Budgets, HbnnRecipe
from autobayes.pipeline.member import FITTING
from autobayes.workflow.context import Job
from autobayes.workflow.layout import HBNN
from autobayes.workflow.stage import Call, Given, Stage, given, stage
from autobayes.workflow.stages.data import merge

_TRAINING = replace(FITTING, network=True)
# Some sources, such as QMNIST, know their subjects only once their files are read.
_FOLDS_OF_UNLISTED_SUBJECTS = 5


@stage(
    "evaluation.hbnn.comparison:compare_models",
    HBNN + "/comparison/split{split}.json",
    cost=_TRAINING,
)
def hbnn_comparison(job: Job) -> Given:
    """Compare the models on one random split."""
    return _experiment(job, split=job.split, pooled_kl_weight=job.study.hbnn.pooled_kl_weight)


@stage(
    "evaluation.hbnn.comparison:trace_likelihood",
    HBNN + "/reparameterization/split{split}.json",
    cost=_TRAINING,
)
def hbnn_reparameterization(job: Job) -> Given:
    """Trace the likelihood under both estimators, on one random split."""
    return _experiment(job, split=job.split, weight_samples=job.study.hbnn.weight_samples)


@stage(
    "evaluation.hbnn.new_person:personalize_fold",
    HBNN + "/personalization/fold{fold}.json",
    cost=_TRAINING,
)
def hbnn_personalization(job: Job) -> Given:
    """Adapt to each subject of one fold."""
    adaptation, budgets = job.study.hbnn.only(Adaptation), job.study.hbnn.only(Budgets)
    n_folds = _n_folds(job)
    return _experiment(job, fold=job.fold, n_folds=n_folds, adaptation=adaptation, budgets=budgets)


@stage("evaluation.hbnn.summary:summarise_comparison", HBNN, "scores.csv", "scores_by_split.csv")
def hbnn_scores(job: Job) -> Given:
    """Sum up the comparison."""
    return _summary(job, hbnn_scores, _splits(job, hbnn_comparison))


@stage("evaluation.hbnn.summary:summarise_reparameterization", HBNN, "log_likelihood.csv")
def hbnn_log_likelihood(job: Job) -> Given:
    """Sum up the traces."""
    return _summary(job, hbnn_log_likelihood, _splits(job, hbnn_reparameterization))


@stage(
    "evaluation.hbnn.summary:summarise_personalization",
    HBNN,
    "personalization.csv",
    "personalization_by_subject.csv",
)
def hbnn_personalization_scores(job: Job) -> Given:
    """Sum up the personalization."""
    records = [hbnn_personalization(job, fold=fold) for fold in range(_n_folds(job))]
    tuning = job.study.source.tuning_subjects
    return _summary(job, hbnn_personalization_scores, records, tuning_subjects=tuning)


# Each experiment's figure has the stem of its scores.
SUMMARIES = {
    "comparison": ("scores", hbnn_scores),
    "reparameterization": ("log_likelihood", hbnn_log_likelihood),
    "personalization": ("personalization", hbnn_personalization_scores),
}


@stage("reporting.hbnn_figures:draw", HBNN + "/{stem}.png")
def hbnn_figure(job: Job) -> Given:
    """Draw the figure ``stem``."""
    scores = dict(SUMMARIES.values())[job.stem](job)
    return given(
        scores,
        code=("reporting/reference/hbnn_figure1.csv",),
        where={"scores": scores.result},
        with_paper=job.study.source_name == "msrc12",
    )


def figures(job: Job) -> list[Call]:
    """Return the figure of each experiment that is run on a data set."""
    experiments = job.study.hbnn.experiments if "hbnn" in job.study.methods else ()
    return [hbnn_figure(job, stem=SUMMARIES[experiment][0]) for experiment in experiments]


def _n_folds(job: Job) -> int:
    folds, n_subjects = job.study.hbnn.folds, len(job.run.subjects(job.dataset))
    if folds == "each":
        return n_subjects or _FOLDS_OF_UNLISTED_SUBJECTS
    return min(folds, n_subjects or folds)


def _splits(job: Job, experiment: Stage) -> list[Call]:
    return [experiment(job, split=split) for split in range(job.study.hbnn.splits)]


def _experiment(job: Job, **settings: Any) -> Given:
    config, recipe = job.run.config, job.study.hbnn.only(HbnnRecipe)
    where = {"device": config.device}
    return given(trials=merge(job), recipe=recipe, seed=config.seed, where=where, **settings)


def _summary(job: Job, summary: Stage, records: list[Call], **settings: Any) -> Given:
    return given(
        trials=merge(job),
        records=records,
        dataset=job.dataset,
        preset=job.study.preset,
        where=dict(zip(("out", "by_unit"), summary(job).outputs, strict=False)),
        **settings,
    )
