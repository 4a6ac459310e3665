"""From trials to splits, members, combinations and scores."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from autobayes.pipeline.member import Runtime
from autobayes.workflow import layout
from autobayes.workflow.call import Call
from autobayes.workflow.context import Job
from autobayes.workflow.digest import user_digest


def split(job: Job) -> Call:
    """Cut one repeat's folds."""
    out = job.path(layout.SPLITS)
    settings = {
        "protocol": job.protocol,
        "settings": job.split_settings(),
        "n_folds": job.n_folds(),
        "final": job.is_final(),
        "seed": job.seed("split"),
        "stated": job.study.signal_profile,
    }
    places = {"trials": job.trials_folder(), "out": out}
    # All that is fitted follows the split, and so follows a change of the trials to read.
    return Call("autobayes.data.splits:write_splits", out, settings, places, (), job.trials_stamp())


def member(job: Job) -> Call:
    """Fit the member ``model``, of whatever kind."""
    (kind, member), config = job.members()[job.model], job.run.config
    settings = {"options": member.options, "seed": job.seed(member.seed_name or member.name)}
    stamps = {}
    if member.user_module:
        stamps["learner's_code"] = user_digest(member.user_module, config.learners_dir)
    call = Call(
        "autobayes.pipeline.fitting:write_member",
        job.row_files(member.row_names)[0],
        settings,
        code=(kind.module, *member.code),
        stamps=stamps,
    )
    splits, number, folder = job.stored_fold()
    files = Path(folder, member.name), Path(job.trials_folder()), Path(splits)
    runtime = Runtime(config.device, config.learners_dir, *files, call.receipt["code"])
    places = {"module": kind.module, "name": member.name, **on_trials(job), "fold": number}
    return replace(call, places=places | {"runtime": runtime, "out": folder})


def combine(job: Job) -> Call:
    """Make the row ``combination``."""
    name, study = job.combination, job.study
    out = f"{job.path(layout.FOLD)}/{name}"
    return Call(
        "autobayes.pipeline.combining:write_combination",
        f"{out}/posteriors.npz",
        {
            "suffixes": [(row, study.blended[row]) for row in combined_rows(job)],
            "stacking": study.stacking if "meta" in name else None,
            "inner_folds": study.stacking.inner_folds if "ensemble" in name else None,
            "seed": job.seed(name),
        },
        {"name": name, "trials": job.trials_folder(), "fold": job.stored_fold(), "out": out},
    )


def score(job: Job) -> Call:
    """Score every row over the protocol's folds."""
    study = job.study
    settings = {
        "models": study.rows,
        "nuisances": study.nuisances,
        "tuning_subjects": study.source.tuning_subjects if job.protocol == "cross_subject" else (),
        "labels": job.labels(seed=str(job.run.config.seed), data_settings=study.data_changes),
    }
    return over_folds(job, "autobayes.evaluation.scores:write_scores", "scores.csv", settings)


def semi_supervised(job: Job) -> Call:
    """Score each graph's runs by their share of known subjects, the usual one first."""
    study, out = job.study, job.path(layout.PROTOCOL + "/semi_supervised.csv")
    runs = {g: [(study.recipes[job.protocol, g].known_nuisances, g)] for g in study.plans}
    for name, (graph, share) in study.partly_labelled.items():
        runs[graph].append((share, name))
    function = "autobayes.evaluation.semi_supervised:write_shares"
    settings = {"runs": runs, "labels": job.labels()}
    return over_folds(job, function, "semi_supervised.csv", settings, out=out)


def importance(job: Job) -> Call:
    """Find what the folds' ensembles rely on."""
    # The paper's networks take too long to predict once for every channel.
    permute = job.study.preset == "fast" or job.study.source.kind == "table"
    settings = {"permute": permute, "seed": job.seed("importance")}
    function = "autobayes.evaluation.importance:write_importance"
    return over_folds(job, function, "importance.csv", settings)


def physiology(job: Job) -> Call:
    """Find each class's mean, and the patterns behind the folds' ensembles."""
    return over_folds(job, "autobayes.evaluation.physiology:write_physiology", "patterns.csv", {})


def controls(job: Job) -> Call:
    """Score the controls, and the ensemble on trials that are balanced for each."""
    function = "autobayes.evaluation.controls.stage:write_controls"
    return over_folds(job, function, "controls.csv", {"labels": job.labels()})


def verdict(job: Job) -> Call:
    """Draw the conclusion from the scores, the controls and any gains of calibration."""
    out = job.path(layout.PROTOCOL)
    return Call(
        "autobayes.evaluation.verdict:write_verdict",
        job.path(layout.VERDICT),
        {"adaptation": job.adapts()},
        {"trials": job.trials_folder(), "out": out},
    )


def combined_rows(job: Job) -> list[str]:
    """Return the rows that ``combination`` reads. All but ``ensemble`` read the graph models."""
    return list(job.study.blended if job.combination == "ensemble" else job.study.models)


def on_trials(job: Job) -> dict[str, Any]:
    """Return the arguments that open the trials with their views."""
    return {"trials": job.trials_folder(), "views": job.views()}


def over_folds(job: Job, function: str, file: str, settings: dict[str, Any], **places: Any) -> Call:
    """Return the call of a stage that reads every fold, and writes into the protocol's folder."""
    out, folds = job.path(layout.PROTOCOL), job.stored_folds()
    places = {"trials": job.trials_folder(), "folds": folds, "out": out} | places
    return Call(function, f"{out}/{file}", settings, places, stamps={"folds": str(len(folds))})
