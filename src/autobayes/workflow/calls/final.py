"""The model that learns from every trial, and the experiment on adapting to a person."""

from pathlib import Path
from typing import Any

from autobayes.workflow import layout, targets
from autobayes.workflow.call import Call
from autobayes.workflow.calls.autobayes import on_trials, over_folds
from autobayes.workflow.context import Job


def final_model(job: Job) -> Call:
    """Put the final model together."""
    makes = job.path(layout.FINAL_MODEL)
    return Call(
        "autobayes.pipeline.final:write_model",
        # The receipt lies beside the model's folder, which holds the model's files alone.
        str(Path(makes).parent),
        {
            "unaligned": [job.path(layout.TRIALS)] * job.study.alignment,
            "gap": job.study.split.gap,
            "seed": job.seed("final"),
            "measured": measured_gains(job),
        },
        {**on_trials(job), "fold": job.final_fold().stored_fold(), "out": Path(makes).parent},
    )


def measured_gains(job: Job) -> list[str]:
    """Return the files of what calibration gave unseen people and of their verdict, if any."""
    protocols = (each for each in targets.per_protocol(job) if each.adapts())
    patterns = layout.PROTOCOL + "/adaptation.csv", layout.VERDICT
    return [each.path(pattern) for each in protocols for pattern in patterns]


def adapt_fold(job: Job) -> Call:
    """Calibrate one fold's model to each of its test subjects."""
    out = job.path(layout.ADAPTATION)
    return Call(
        "autobayes.evaluation.adaptation:write_fold",
        out,
        {
            "gap": job.study.split.gap,
            "picks": job.study.calibration,
            "seed": job.seed("adaptation"),
        },
        {**on_trials(job), "fold": job.stored_fold(), "out": out},
    )


def adaptation_curves(job: Job) -> Call:
    """Average those over the subjects."""
    function = "autobayes.evaluation.adaptation:write_curves"
    settings: dict[str, Any] = {
        "tuning_subjects": job.study.source.tuning_subjects,
        "labels": job.labels(),
    }
    settings |= {"picks": job.study.calibration}
    return over_folds(job, function, "adaptation.csv", settings, folds=adaptation_records(job))


def live(job: Job) -> Call:
    """Replay the test trials as a stream, where they are continuous windows."""
    settings, out = (
        {"adaptations": adaptation_records(job)},
        job.path(layout.PROTOCOL + "/live.csv"),
    )
    return over_folds(job, "autobayes.evaluation.live:write_live", "live.csv", settings, out=out)


def adaptation_records(job: Job) -> list[str]:
    """Return each fold's records of the experiment on adapting, if the protocol has it."""
    return job.fold_paths(layout.ADAPTATION) if job.adapts() else []
