"""The threads, memory and time that rules ask for.

Snakemake asks again just before it starts a job, so the sizes are those of the real inputs.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from autobayes.datasets.archives import on_disk
from autobayes.workflow.context import Job
from autobayes.workflow.run import Run

_LONGEST_MINUTES = 24 * 60
_THREADS_OF_PAPER_NETWORKS = 4
_CUDA_MB = 4000
# CPU minutes for one epoch over a megabyte of trials, with room for a slow node and a refit.
_EPOCH_MINUTES = {"table": 0.02, "signal": 0.0005, "image": 0.002}
_PAPER_EPOCH_MINUTES = 0.1


@dataclass(frozen=True)
class Cost:
    """Megabytes and minutes: a fixed part, and a part for each megabyte of data."""

    memory: float
    memory_per_mb: float
    minutes: float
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
FITTING = Cost(2000, 8, 20, 0.5)
TRAINING = Cost(2000, 3, 10, 0)


def sized(cost: Cost | Callable[[Any], Cost]) -> dict[str, Any]:
    """Return resources that grow with the input files. ``cost`` may follow the wildcards."""
    of = cost if callable(cost) else lambda _: cost
    return {
        "mem_mb": lambda w, input, attempt: of(w).mem_mb(_size_mb(input), attempt),
        "runtime": lambda w, input, attempt: of(w).runtime(_size_mb(input), attempt),
    }


def n_gpus(job: Job) -> int:
    """Return one for a network under ``device=cuda``. Of the baselines, only EEGNet is one."""
    is_network = job.wildcards.get("baseline", "eegnet") == "eegnet"
    return int(is_network and job.run.config.device == "cuda")


def training_threads(job: Job) -> int:
    """Return one thread, which wastes least, unless the paper's convolutions run on a CPU."""
    convolutional = job.recipe().architecture == "paper" and job.study.source.kind != "table"
    return _THREADS_OF_PAPER_NETWORKS if convolutional and not n_gpus(job) else 1


def training_cost(job: Job) -> Cost:
    """Return the cost of training ``{model}``, or part of a search's ``{rung}``."""
    recipe, kind = job.recipe(), job.study.source.kind
    paper = recipe.architecture == "paper"
    # The paper's convolutions keep 50 planes of each trial in a batch.
    memory = TRAINING.memory * (4 if paper and kind != "table" else 1) + _CUDA_MB * n_gpus(job)
    epochs: float = recipe.epochs
    if "rung" in job.wildcards:
        rung = job.rungs[int(job.rung)]
        epochs *= (rung.reached - rung.begun) * math.ceil(rung.size / rung.n_jobs)
    minutes_per_mb = epochs * (_PAPER_EPOCH_MINUTES if paper else _EPOCH_MINUTES[kind])
    return Cost(memory, TRAINING.memory_per_mb, TRAINING.minutes, minutes_per_mb)


def hbnn_cost(job: Job) -> Cost:
    """Return the cost of an experiment on hierarchical networks."""
    return replace(FITTING, memory=FITTING.memory + _CUDA_MB * n_gpus(job))


def reading_cost(job: Job) -> Cost:
    """Return the cost of preprocessing ``{part}``, whose raw files are not inputs."""
    parts = job.run.parts(job.dataset)
    if parts[job.part].files:
        users = _parts_per_file(job.run, job.dataset)
        size = sum(_size_mb([f]) / users[f] for f in set(map(on_disk, parts[job.part].files)))
    else:
        # They were still to be downloaded when the run was planned.
        size = _size_mb((job.run.config.raw_dir / job.dataset).rglob("*")) / len(parts)
    return Cost(READING.mem_mb(size, 1), 0, READING.runtime(size, 1), 0)


@cache
def _parts_per_file(run: Run, dataset: str) -> Counter[Path]:
    """An archive's size is shared among the parts in it."""
    parts = run.parts(dataset).values()
    return Counter(file for part in parts for file in set(map(on_disk, part.files)))


def _size_mb(files: Iterable[Any]) -> float:
    """Add up the files that exist. Those that an earlier job of the same group makes do not."""
    size = 0
    for file in files:
        with suppress(OSError):
            size += Path(str(file)).stat().st_size
    return size / 1e6
