"""The threads, memory and time that rules ask for. ``docs/clusters.md`` has the table.

Snakemake asks again just before it starts a job, so the sizes are those of the real inputs.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from autobayes.config.recipe import Recipe
from autobayes.datasets.archives import on_disk
from autobayes.workflow.run import Run

_LONGEST_MINUTES = 24 * 60
_THREADS_OF_PAPER_NETWORKS = 4
_CUDA_MB = 4000
# CPU minutes for one epoch over a megabyte of trials, with room for a slow node and a refit.
_EPOCH_MINUTES = {"table": 0.02, "signal": 0.0005, "image": 0.002}
_PAPER_EPOCH_MINUTES = 0.1

Ask = Callable[[Callable[..., Any]], Callable[[Any], Any]]


@dataclass(frozen=True)
class Cost:
    """Megabytes and minutes: a fixed part, and a part for each megabyte of data."""

    memory: int
    memory_per_mb: float
    minutes: int
    minutes_per_mb: float

    def mem_mb(self, size_mb: float, attempt: int) -> int:
        """Return the memory to ask for. Attempt n gets n times the first one's."""
        return attempt * math.ceil(self.memory + self.memory_per_mb * size_mb)

    def runtime(self, size_mb: float, attempt: int) -> int:
        """Return the minutes to ask for, up to a day, since queues refuse what is too long."""
        minutes = math.ceil(self.minutes + self.minutes_per_mb * size_mb)
        return min(attempt * minutes, _LONGEST_MINUTES)


LIGHT = Cost(1000, 0, 5, 0.002)
READING = Cost(1000, 20, 5, 0.05)
COPYING = Cost(1000, 3, 5, 0.01)
COMBINING = Cost(1500, 2, 10, 0.02)
BASELINE = Cost(2000, 8, 20, 0.5)
HBNN = Cost(2000, 8, 20, 0.5)
TRAINING = Cost(2000, 3, 10, 0)


def sized(cost: Cost) -> dict[str, Any]:
    """Return the resources of a rule whose work grows with its input files."""
    return _by_inputs(lambda _: cost)


def reading(ask: Ask) -> dict[str, Any]:
    """Return the resources of preprocessing, whose raw files are not inputs."""
    size = ask(_raw_mb)
    return {
        "mem_mb": lambda wildcards, attempt: READING.mem_mb(size(wildcards), attempt),
        "runtime": lambda wildcards, attempt: READING.runtime(size(wildcards), attempt),
    }


def training(ask: Ask) -> dict[str, Any]:
    """Return the resources of a rule that trains ``{model}``, or part of a search's ``{rung}``."""
    return _by_inputs(ask(_training_cost)) | {
        "gpu": ask(lambda run, **_: int(run.config.device == "cuda")),
        # What the `gpu` profile counts.
        "trainings": 1,
    }


def baseline(ask: Ask) -> dict[str, Any]:
    """Return the resources of a rule that fits ``{baseline}``. Only EEGNet trains on a GPU."""

    def n_gpus(run: Run, baseline: str, **_: str) -> int:
        return int(baseline == "eegnet" and run.config.device == "cuda")

    return sized(BASELINE) | {"gpu": ask(n_gpus)}


def training_threads(run: Run, dataset: str, **job: str) -> int:
    """Return one thread, which wastes least, unless the paper's convolutions run on a CPU."""
    paper = _recipe(run, dataset, **job).architecture == "paper"
    heavy = paper and run.studies[dataset].source.kind != "table" and run.config.device != "cuda"
    return _THREADS_OF_PAPER_NETWORKS if heavy else 1


def _by_inputs(cost: Callable[[Any], Cost]) -> dict[str, Any]:
    """``cost`` takes a job's wildcards. Snakemake passes the other arguments by their names."""
    return {
        "mem_mb": lambda w, input, attempt: cost(w).mem_mb(_size_mb(input), attempt),
        "runtime": lambda w, input, attempt: cost(w).runtime(_size_mb(input), attempt),
    }


def _training_cost(run: Run, dataset: str, **job: str) -> Cost:
    recipe = _recipe(run, dataset, **job)
    paper, kind = recipe.architecture == "paper", run.studies[dataset].source.kind
    # The paper's convolutions keep 50 planes of each trial in a batch.
    memory = TRAINING.memory * (4 if paper and kind != "table" else 1)
    epochs: float = recipe.epochs
    if "rung" in job:
        rung = run.studies[dataset].rungs[job["protocol"]][int(job["rung"])]
        epochs *= (rung.reached - rung.begun) * math.ceil(rung.size / rung.n_jobs)
    return Cost(
        memory + (_CUDA_MB if run.config.device == "cuda" else 0),
        TRAINING.memory_per_mb,
        TRAINING.minutes,
        epochs * (_PAPER_EPOCH_MINUTES if paper else _EPOCH_MINUTES[kind]),
    )


def _recipe(run: Run, dataset: str, model: str = "", protocol: str = "", **_: str) -> Recipe:
    study = run.studies[dataset]
    protocol = protocol or study.protocols[-1]
    name, _share = study.partly_labelled.get(model, (model, None))
    # A search's candidates are not known before it runs.
    return study.recipes.get((protocol, name), study.usual_recipes[protocol])


def _raw_mb(run: Run, dataset: str, part: str) -> float:
    """Return the size of a part's raw files. An archive is shared among the parts in it."""
    if not run.parts(dataset)[part].files:
        # They were still to be downloaded when the run was planned.
        files = (run.config.raw_dir / dataset).rglob("*")
        return _size_mb(files) / len(run.parts(dataset))
    stored = _stored_files(run, dataset)
    users = Counter(file for files in stored.values() for file in files)
    return sum(_size_mb([file]) / users[file] for file in stored[part])


@cache
def _stored_files(run: Run, dataset: str) -> dict[str, set[Path]]:
    return {name: set(map(on_disk, part.files)) for name, part in run.parts(dataset).items()}


def _size_mb(files: Iterable[Any]) -> float:
    """Add up the files that exist. Those that an earlier job of the same group makes do not."""
    size = 0
    for file in files:
        with suppress(OSError):
            size += Path(str(file)).stat().st_size
    return size / 1e6
