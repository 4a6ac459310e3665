"""The threads, memory and time that a job asks for."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from autobayes.files import megabytes
from autobayes.workflow import internals
from autobayes.workflow.stage import Call

# The resource that a local run's jobs share. `--resources local_mem_mb=…` changes its limit.
LOCAL_MEMORY = "local_mem_mb"
RESOURCES = ("mem_mb", "runtime", LOCAL_MEMORY, "gpu", "gpu_model", "trainings")
_SHARE_OF_MEMORY = 0.8
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_CUDA_MB = 4000


def request(call: Call, inputs: Iterable[Any], attempt: int, workflow: Any) -> dict[str, Any]:
    """Return a job's ``threads`` and ``RESOURCES``, which grow with its inputs and its attempts.

    Snakemake asks again just before it starts a job, so the sizes are those of the real inputs.
    """
    cost, size = call.cost, megabytes(inputs)
    on_gpu = cost.network and call.job.run.config.device == "cuda"
    memory = cost.mem_mb(size, attempt) + on_gpu * attempt * _CUDA_MB
    return {
        "threads": 1 if on_gpu else cost.threads,
        "mem_mb": memory,
        "runtime": cost.runtime(size, attempt),
        LOCAL_MEMORY: memory if internals.local_cores(workflow) else 0,
        "gpu": int(on_gpu),
        # Slurm's plugin would ask for a GPU for every job that has the site's model of one.
        "gpu_model": internals.default_gpu_model(workflow) if on_gpu else None,
        "trainings": int(cost.network),
    }


def memory_here() -> int:
    """Return the megabytes that a local run may fill: most of the machine's or container's."""
    import psutil

    sizes = [psutil.virtual_memory().total]
    for file in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(file).read_text()))
    return int(_SHARE_OF_MEMORY * min(sizes) / 1e6)
