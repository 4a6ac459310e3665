"""The threads, memory and time that rules ask for.

Snakemake asks again just before it starts a job, so the sizes are those of the real inputs.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from autobayes.datasets.archives import on_disk
from autobayes.pipeline.member import FITTING, Cost
from autobayes.workflow.context import Job
from autobayes.workflow.run import Run

# The resource that a local run's jobs share. `--resources local_mem_mb=…` changes its limit.
LOCAL_MEMORY = "local_mem_mb"
_SHARE_OF_MEMORY = 0.8
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_CUDA_MB = 4000

LIGHT = Cost(1000, 0, 5, 0.002)
READING = Cost(1000, 20, 5, 0.05)
COPYING = Cost(1000, 3, 5, 0.01)
COMBINING = Cost(1500, 1, 10, 0.02)


def memory_here() -> int:
    """Return the megabytes that a local run may fill: most of the machine's or container's."""
    import psutil

    sizes = [psutil.virtual_memory().total]
    for file in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(file).read_text()))
    return int(_SHARE_OF_MEMORY * min(sizes) / 1e6)


def sized(cost: Callable[[Any], Cost]) -> dict[str, Any]:
    """Return resources that grow with the input files. ``cost`` takes the wildcards."""
    return {
        "mem_mb": lambda w, input, attempt: cost(w).mem_mb(_size_mb(input), attempt),
        "runtime": lambda w, input, attempt: cost(w).runtime(_size_mb(input), attempt),
    }


def n_networks(job: Job) -> int:
    """Return one for a job that trains a network, which the ``gpu`` profile counts."""
    return int(job.member().network if "protocol" in job.wildcards else True)


def n_gpus(job: Job) -> int:
    """Return one for a network under ``device=cuda``."""
    return n_networks(job) * (job.run.config.device == "cuda")


def member_threads(job: Job) -> int:
    """Return the threads of a member's job, of which one is enough beside a GPU."""
    return 1 if n_gpus(job) else job.member().threads


def member_cost(job: Job) -> Cost:
    """Return the cost of fitting ``{model}``, or part of a search's ``{rung}``."""
    cost, n_trainings = job.member().cost, 1.0
    if "rung" in job.wildcards:
        rung = job.rungs[int(job.rung)]
        n_trainings = (rung.reached - rung.begun) * math.ceil(rung.size / rung.n_jobs)
    memory = cost.memory + _CUDA_MB * n_gpus(job)
    return replace(cost, memory=memory, minutes_per_mb=n_trainings * cost.minutes_per_mb)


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
