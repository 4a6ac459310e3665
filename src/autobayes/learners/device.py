"""Where a job trains. Jobs on one machine spread over its GPUs."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import torch

from autobayes.config.base import Device, Kind
from autobayes.errors import UserError

CPU = torch.device("cpu")


@contextmanager
def claim_device(wanted: Device, kind: Kind) -> Iterator[torch.device]:
    """Yield the CPU, or the GPU that the fewest of this user's jobs hold.

    ``auto`` keeps tables on the CPU: their steps are too small to gain from a GPU.
    """
    # Weights that decay to denormal numbers make a CPU many times slower.
    torch.set_flush_denormal(True)
    if wanted == "cuda" and not torch.cuda.is_available():
        cause = "finds no GPU" if torch.version.cuda else "is a build without CUDA"
        raise UserError(
            f"Config key 'device' is cuda, but torch {torch.__version__} {cause} on this machine. "
            "Set it to auto or cpu, or run where there is a GPU."
        )
    if wanted == "cpu" or (wanted == "auto" and (kind == "table" or not torch.cuda.is_available())):
        yield CPU
        return
    # Indices differ between jobs that see different GPUs, and these ids do not.
    ids = [str(torch.cuda.get_device_properties(n).uuid) for n in range(torch.cuda.device_count())]
    # Windows has no user ids, and gives each user a temporary folder.
    folder = Path(tempfile.gettempdir()) / f"autobayes-{getattr(os, 'getuid', str)()}"
    with least_used(ids, folder) as index, torch.cuda.device(index):
        yield torch.device("cuda", index)


@contextmanager
def least_used(names: Sequence[str], folder: Path) -> Iterator[int]:
    """Hold a slot on one of ``names``, by a lock that ends with the process."""
    from filelock import FileLock, Timeout

    folder.mkdir(exist_ok=True)
    for slot in count():
        depth, index = divmod(slot, len(names))
        try:
            held = FileLock(folder / f"{names[index]}.{depth}.lock").acquire(blocking=False)
        except Timeout:
            continue
        with held:
            yield index
        return


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[list[torch.Generator]]:
    """Seed the generators that work on ``device`` draws from, and restore them afterwards."""
    gpus = [device.index or 0] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        generators = [torch.default_generator, *(torch.cuda.default_generators[n] for n in gpus)]
        yield [generator.manual_seed(seed) for generator in generators]
