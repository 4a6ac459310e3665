"""The rough time and disk of a run's jobs, scaled from jobs that were timed on one core."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from autobayes.data.splits import INNER_FOLDS
from autobayes.data.trials import Trials
from autobayes.datasets.archives import on_disk
from autobayes.errors import UserError
from autobayes.pipeline.registry import KINDS
from autobayes.workflow import layout
from autobayes.workflow.context import Job
from autobayes.workflow.run import Run

# Before any file is there: the whole data set's trials, the values in each, and its raw megabytes.
_PUBLISHED = {
    "stress": (24_000, 7, 4),
    "mi": (9_540, 30_720, 1_600),
    "qmnist": (70_000, 784, 21),
    "msrc12": (6_230, 600, 170),
    "faces_basic": (4_100, 12_400, 613),
    "faces_noisy": (4_410, 15_600, 938),
    "errp": (5_440, 14_000, 0),
    "myo": (19_600, 416, 20),
    "emg_gestures": (6_700, 1_600, 18),
    "hapt": (5_400, 768, 80),
    "ssvep_exo": (860, 2_048, 60),
}
_TRAININGS = ("train", "search_rung", "search_finalist")
_FITS = ("views", "adapt_fold", "final_model", *(kind.rule for kind in KINDS))
# A training step's microseconds for each trial, and for each value in it.
_COMPACT: dict[str, tuple[float, float]] = {
    "table": (9, 0),
    "signal": (250, 0.015),
    "image": (0, 0.25),
}
_ON_VIEWS = (30, 0)
_PAPER: dict[str, tuple[float, float]] = {"table": (50, 0), "signal": (0, 16), "image": (0, 11)}
_HBNN_SECONDS_PER_WEIGHT = 6e-10


@dataclass(frozen=True)
class Size:
    """A data set's trials, the values in each, and the megabytes that are still to download."""

    n_trials: float
    n_values: float
    download_mb: float = 0

    @property
    def mb(self) -> float:
        """The megabytes of the trials."""
        return 4e-6 * self.n_trials * self.n_values


def job_cost(rule: str, job: Job) -> tuple[float, float]:
    """Return a job's CPU seconds, and the megabytes that it leaves."""
    if "dataset" not in job.wildcards:
        return 2, 1
    size = _size(job.run, job.dataset)
    if rule in _TRAININGS:
        return 1 + _training_seconds(job, size), 0.3 + 150e-6 * size.n_trials
    if rule in _FITS:
        per_mb = 0.15 if rule == "baseline" and job.member().network else 0.03
        return 1 + min(per_mb * size.mb, 300), size.mb if rule == "views" else 1
    if rule in ("hbnn_comparison", "hbnn_reparameterization", "hbnn_personalization"):
        recipe = job.study.hbnn
        weights = sum(a * b for a, b in pairwise((min(size.n_values, 800), *recipe.hidden, 10)))
        return 2 + _HBNN_SECONDS_PER_WEIGHT * size.n_trials * recipe.epochs * weights, 0
    return 0.5, {"raw_files": size.download_mb, "merge": size.mb, "align": size.mb}.get(rule, 0)


def roughly(seconds: float) -> str:
    """Say a time in round figures."""
    if seconds < 5400:
        return f"{math.ceil(seconds / 60) if seconds < 600 else 5 * round(seconds / 300)} min"
    return f"{seconds / 3600:.2g} h" if seconds < 360_000 else f"{seconds / 86_400:,.0f} days"


def _training_seconds(job: Job, size: Size) -> float:
    recipe = job.member().options.get("recipe", job.study.base_recipes[job.protocol])
    kind = job.study.source.kind
    compact = _COMPACT[kind] if "trunk" in recipe.inputs else _ON_VIEWS
    each, per_value = _PAPER[kind] if recipe.architecture == "paper" else compact
    n_fits = 1 + job.refit() * (1 + INNER_FOLDS * (job.protocol == "cross_subject"))
    # Trials of EEG are seldom near copies, so an epoch shows them all.
    capped = recipe.epoch_trials and size.n_values < 10_000
    shown = min(0.7 * size.n_trials, recipe.epoch_trials or 0 if capped else math.inf)
    return 1e-6 * (each + per_value * size.n_values) * shown * recipe.epochs * n_fits


@cache
def _size(run: Run, dataset: str) -> Size:
    study = run.studies[dataset]
    files = {on_disk(file) for part in run.parts(dataset).values() for file in part.files}
    if study.source_name in _PUBLISHED:
        n_trials, n_values, raw_mb = _PUBLISHED[study.source_name]
        share = len(run.subjects(dataset)) / (study.source.n_subjects or 1) or 1
        return Size(share * n_trials, n_values, 0 if files else raw_mb)
    stored = Path(layout.TRIALS.format(root=run.root, dataset=dataset))
    try:
        x = Trials.load(getattr(study.data, "trials", stored)).x
        return Size(len(x), x[0].size)
    except UserError:
        # Trials take about as much room as the recordings that they are cut from.
        n_values = 2_000
        return Size(max(600, sum(f.stat().st_size for f in files) / (4 * n_values)), n_values)
