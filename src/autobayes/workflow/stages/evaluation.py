"""From a protocol's folds to its scores, its controls and its verdict."""

from pathlib import Path
from typing import Any

from autobayes.evaluation.verdict import CONTEXT_FILE
from autobayes.files import file_hash
from autobayes.pipeline.member import COMBINING, FITTING
from autobayes.workflow.context import Job
from autobayes.workflow.layout import FOLD, PROTOCOL
from autobayes.workflow.stage import Call, Given, given, stage
from autobayes.workflow.stages.data import trials
from autobayes.workflow.stages.fitting import on_fold, over_folds
from autobayes.workflow.stages.search import search_summary

# Beside trials that `fit` has stored: what the controls may see of the user's files.
RECORDED = "recorded.npz"
_SCORES = ("scores.csv", "subjects.csv", "confusion.csv", "classes.csv")
_COMPARED = (
    *("data", "split", "alignment", "signal_profile", "nuisances"),
    *("models", "search", "views", "baselines"),
)
_CURVES = ("adaptation.csv", "adaptation_by_subject.csv")


@stage("evaluation.scores:write_scores", PROTOCOL, *_SCORES, cost=COMBINING)
def score(job: Job) -> Given:
    """Score every row."""
    study = job.study
    return over_folds(
        job,
        dict(study.rows),
        models=study.rows,
        nuisances=study.nuisances,
        tuning_subjects=study.source.tuning_subjects if job.protocol == "cross_subject" else (),
        labels=job.labels(seed=str(job.run.config.seed), data_settings=study.data_changes),
    )


@stage("evaluation.semi_supervised:write_shares", PROTOCOL + "/semi_supervised.csv", cost=COMBINING)
def semi_supervised(job: Job) -> Given:
    """Score each graph's runs by their share of known subjects, the usual one first."""
    study = job.study
    runs = {g: [(study.recipes[job.protocol, g].known_nuisances, g)] for g in study.plans}
    for name, (graph, share) in study.partly_labelled.items():
        runs[graph].append((share, name))
    return over_folds(job, [*study.plans, *study.partly_labelled], runs=runs, labels=job.labels())


@stage(
    "evaluation.importance:write_importance",
    PROTOCOL,
    "importance.csv",
    "reliability.csv",
    cost=FITTING,
)
def importance(job: Job) -> Given:
    """Find what the folds' ensembles rely on."""
    # The paper's networks take too long to predict once for every channel.
    permute = job.study.preset == "fast" or job.study.source.kind == "table"
    rows = [*job.study.blended, "ensemble"]
    return over_folds(job, rows, permute=permute, seed=job.seed("importance"))


@stage(
    "evaluation.physiology:write_physiology",
    PROTOCOL,
    "patterns.csv",
    "class_means.csv",
    cost=COMBINING,
)
def physiology(job: Job) -> Given:
    """Find each class's mean, and the patterns behind the folds' ensembles."""
    return over_folds(job)


@stage("evaluation.controls.stage:write_controls", PROTOCOL, "controls.csv", cost=FITTING)
def controls(job: Job) -> Given:
    """Score the controls, and the ensemble as adjusted for each."""
    return over_folds(job, labels=job.labels(), **_recorded(job))


@stage("evaluation.predictions:write_predictions", PROTOCOL, "predictions.csv", cost=COMBINING)
def predictions(job: Job) -> Given:
    """List what the ensemble said of each test trial, with the settings that ``compare`` names."""
    study = job.study
    settings = {
        **job.labels(),
        **{key: getattr(study, key) for key in _COMPARED},
        "seed": job.run.config.seed,
        "refit": study.refit[job.protocol],
        "training": study.base_recipes[job.protocol] if study.plans and not study.search else None,
    }
    return over_folds(job, n_repeats=study.split.repeats, settings=settings, **_recorded(job))


@stage("evaluation.adaptation:write_fold", FOLD + "/adaptation.json", cost=FITTING)
def adapt_fold(job: Job) -> Given:
    """Calibrate one fold's model to each of its test subjects."""
    study = job.study
    return on_fold(job, gap=study.split.gap, picks=study.calibration, seed=job.seed("adaptation"))


@stage("evaluation.adaptation:write_curves", PROTOCOL, *_CURVES)
def adaptation_curves(job: Job) -> Given:
    """Average those over the subjects."""
    return given(
        trials=trials(job),
        folds=_adaptations(job),
        tuning_subjects=job.study.source.tuning_subjects,
        labels=job.labels(),
        picks=job.study.calibration,
    )


@stage("evaluation.adaptation:write_curves", PROTOCOL, *_CURVES, "calibration.csv")
def adaptation_curves_with_picks(job: Job) -> Given:
    """With the key ``calibration``, also set the picks of ``suggest`` beside random ones."""
    return adaptation_curves.plan(job)


@stage("evaluation.context:write_context", f"{PROTOCOL}/{CONTEXT_FILE}", cost=FITTING)
def context(job: Job) -> Given:
    """Stack each fold's ensemble along time, and score what that gains."""
    return over_folds(job, seed=job.seed("context"))


def contexts(job: Job) -> list[Call]:
    """Return that call, if there is one. The paper's split tests trials out of their order."""
    return [context(job)] * (job.protocol != "paper")


@stage("evaluation.live:write_live", PROTOCOL + "/live.csv", cost=FITTING)
def live(job: Job) -> Given:
    """Replay the test trials as a stream, where they are continuous windows."""
    return over_folds(job, adaptations=_adaptations(job), context=context(job))


@stage("evaluation.verdict:write_verdict", PROTOCOL, "verdict.json")
def verdict(job: Job) -> Given:
    """Draw the conclusion from the scores, the controls and any gains of calibration."""
    needs = score(job), controls(job), *_curves(job), *contexts(job)
    return given(*needs, trials=trials(job), adaptation=job.adapts(), context=bool(contexts(job)))


def experiments(job: Job) -> list[Call]:
    """Return a protocol's further experiments."""
    asked = {search_summary: job.study.search, semi_supervised: job.study.semi_supervised}
    return [each(job) for each in asked if asked[each]] + _curves(job)


def evaluations(job: Job) -> list[Call]:
    """Return all that is made of a protocol's folds. A stage that is listed here is run."""
    stages = [score, predictions, importance, physiology, controls, verdict]
    # The paper's split does not test trials in the order of time.
    stages += [live] * (job.protocol != "paper")
    return [each(job) for each in stages] + contexts(job) + experiments(job)


def _recorded(job: Job) -> dict[str, Any]:
    stored = getattr(job.study.data, "trials", None)
    if not (stored and (file := Path(stored, RECORDED)).is_file()):
        return {}
    return {"recorded": file, "reruns_with": file_hash(file)}


def _adaptations(job: Job) -> list[Call]:
    return list(map(adapt_fold, job.folds())) if job.adapts() else []


def _curves(job: Job) -> list[Call]:
    curves = adaptation_curves_with_picks if job.study.calibration else adaptation_curves
    return [curves(job)] * job.adapts()
