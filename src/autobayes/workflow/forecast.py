"""The rough time and disk of a run's jobs, scaled from jobs that were timed on one core."""

import math
from collections.abc import Iterable
from datetime import timedelta
from functools import cache
from itertools import pairwise

from autobayes.data.splits import INNER_FOLDS
from autobayes.data.trials import Trials
from autobayes.datasets.archives import on_disk
from autobayes.errors import UserError
from autobayes.files import megabytes
from autobayes.workflow.context import Job
from autobayes.workflow.run import Run
from autobayes.workflow.stage import Call
from autobayes.workflow.stages.data import align, merge, raw_files, views

# Before any file is there: the whole data set's trials, and the values in each.
_PUBLISHED = {
    "stress": (24_000, 7),
    "mi": (9_540, 30_720),
    "qmnist": (70_000, 784),
    "msrc12": (6_230, 600),
    "faces_basic": (4_100, 12_400),
    "faces_noisy": (4_410, 15_600),
    "errp": (5_440, 14_000),
    "myo": (19_600, 416),
    "emg_gestures": (6_700, 1_600),
    "hapt": (5_400, 768),
    "ssvep_exo": (860, 2_048),
}
_USUAL_VALUES = 2_000
_MB_PER_VALUE = 4e-6
# A job takes this many seconds for each minute that it asks a cluster for by its trials' size.
_SECONDS_PER_MINUTE_ASKED = 0.06
# A training step's seconds for each trial and for each value in it, by the network's input.
_STEP = {"table": (9e-6, 0), "views": (30e-6, 0), "signal": (250e-6, 15e-9), "image": (0, 25e-8)}
_PAPER_STEP_PER_VALUE = 12e-6
_HBNN_STEP_PER_WEIGHT = 6e-10
_HOUR, _MINUTE = timedelta(hours=1), timedelta(minutes=1)


def cpu_seconds(call: Call) -> float:
    """Return the CPU time of a job."""
    job = call.job
    if "dataset" not in job.wildcards:
        return 1
    n_trials, n_values = _size(job.run, job.dataset)
    if not call.cost.network or job.wildcards.get("model") in job.study.baselines:
        size = _MB_PER_VALUE * n_trials * n_values
        return 1 + _SECONDS_PER_MINUTE_ASKED * call.cost.minutes_per_mb * size
    if "protocol" not in job.wildcards:
        n_weights = sum(map(math.prod, pairwise((n_values, *job.study.hbnn.hidden))))
        return 1 + _HBNN_STEP_PER_WEIGHT * n_weights * n_trials * job.study.hbnn.epochs
    return 1 + _training_seconds(job, n_trials, n_values)


def cost_text(calls: Iterable[Call], cores: int = 1) -> str:
    """Say how many jobs there are and what they cost, and how long they take on ``cores``."""
    seconds, disk = zip(*((cpu_seconds(call), _disk_mb(call)) for call in calls), strict=True)
    gigabytes = math.ceil(sum(disk) / 100) / 10
    text = (
        f"{len(disk):,} jobs, roughly {_time(sum(seconds))} of CPU time and {gigabytes} GB of disk"
    )
    return f"{text}: about {_time(sum(seconds) / cores)} on {cores} cores" if cores > 1 else text


def _time(seconds: float) -> str:
    hours, minutes = (timedelta(seconds=seconds) / unit for unit in (_HOUR, _MINUTE))
    return f"{math.ceil(minutes)} min" if hours < 1 else f"{hours:,.1f} h"


def _disk_mb(call: Call) -> float:
    """Raw files and views take about as much room as the trials. Other files are small."""
    job = call.job
    downloads = call.stage is raw_files and not _raw_mb(job.run, job.dataset)
    if downloads or call.stage in (merge, align, views):
        return _MB_PER_VALUE * math.prod(_size(job.run, job.dataset))
    return 2 * call.cost.network


def _training_seconds(job: Job, n_trials: float, n_values: float) -> float:
    study = job.study
    recipe = study.recipes.get((job.protocol, job.wildcards.get("model", "")))
    recipe = recipe or study.base_recipes[job.protocol]
    each, per_value = _STEP[study.source.kind if "trunk" in recipe.inputs else "views"]
    per_value = _PAPER_STEP_PER_VALUE if recipe.architecture == "paper" else per_value
    n_fits = 1 + study.refit[job.protocol] * (1 + INNER_FOLDS * (job.protocol == "cross_subject"))
    shown = min(n_trials * (1 - study.split.test_fraction), recipe.epoch_trials or math.inf)
    return (each + per_value * n_values) * shown * recipe.n_epochs * n_fits


def _raw_mb(run: Run, dataset: str) -> float:
    return megabytes({on_disk(file) for part in run.parts(dataset).values() for file in part.files})


@cache
def _size(run: Run, dataset: str) -> tuple[float, float]:
    """Return a data set's number of trials, and of values in each."""
    study = run.studies[dataset]
    if study.source_name in _PUBLISHED:
        n_trials, n_values = _PUBLISHED[study.source_name]
        return n_trials * (
            len(run.subjects(dataset)) / (study.source.n_subjects or 1) or 1
        ), n_values
    try:
        stored = merge(Job(run, {"dataset": dataset})).result.parent
        x = Trials.load(getattr(study.data, "trials", stored)).x
        return len(x), x[0].size
    except UserError:
        return max(_raw_mb(run, dataset), 1) / (_MB_PER_VALUE * _USUAL_VALUES), _USUAL_VALUES
