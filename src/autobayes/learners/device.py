"""Where a job trains. Jobs on one machine spread over its GPUs."""

import logging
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

logger = logging.getLogger(__name__)


@contextmanager
def claim_device(wanted: Device, kind: Kind) -> Iterator[torch.device]:
    """Yield the CPU, or the working GPU that the fewest of this user's jobs hold.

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
    # Windows has no user ids, and gives each user a temporary folder.
    folder = Path(tempfile.gettempdir()) / f"autobayes-{getattr(os, 'getuid', str)()}"
    gpus, faults = {}, []
    try:
        # Indices differ between jobs that see different GPUs, and these ids do not.
        for index in range(torch.cuda.device_count()):
            gpus[str(torch.cuda.get_device_properties(index).uuid)] = index
    except RuntimeError as error:
        faults.append(error)
    while names := list(gpus):
        with least_used(names, folder) as slot:
            gpu = torch.device("cuda", gpus.pop(names[slot]))
            try:
                _try_on(gpu)
            except RuntimeError as error:
                faults.append(error)
                continue
            with torch.cuda.device(gpu):
                yield gpu
            return
    why = str(faults[-1]).partition("\n")[0]
    cause = f"torch {torch.__version__} cannot compute on this machine's GPU ({why})"
    if wanted == "cuda":
        raise UserError(
            f"Config key 'device' is cuda, but {cause}. Install a build of torch that supports "
            "it, or set the key to auto or cpu."
        )
    logger.warning("Training on the CPU, since %s.", cause)
    yield CPU


def _try_on(gpu: torch.device) -> None:
    """Run one small convolution. torch also lists GPUs that its kernels or cuDNN do not support."""
    ones = torch.ones(1, 1, 4, device=gpu)
    # A kernel's failure shows only when its result is read.
    torch.nn.functional.conv1d(ones, ones).item()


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
