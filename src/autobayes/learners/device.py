"""Where a job trains. Jobs on one machine spread over its GPUs."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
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
    with ExitStack() as held:
        # Weights that decay to denormal numbers make a CPU many times slower. Rounding those to
        # zero also applies to the caller's NumPy, so it ends with the block.
        held.callback(torch.set_flush_denormal, sys.float_info.min / 2 == 0)
        torch.set_flush_denormal(True)
        device = CPU
        if wanted == "cuda" or (wanted == "auto" and kind != "table" and torch.cuda.is_available()):
            try:
                device = _claim_gpu(held)
            except RuntimeError as error:
                why = str(error).partition("\n")[0]
                cause = f"torch {torch.__version__} cannot compute on a GPU here ({why})"
                if wanted == "cuda":
                    raise UserError(
                        f"Config key 'device' is cuda, but {cause}. Install a build of torch that "
                        "supports this machine's GPU, or set the key to auto or cpu."
                    ) from None
                logger.warning("Training on the CPU, since %s.", cause)
        yield device


def _claim_gpu(held: ExitStack) -> torch.device:
    """Try the GPUs from the least used. torch also lists those that its kernels do not support."""
    fault = RuntimeError("it finds none" if torch.version.cuda else "it is a build without CUDA")
    # Windows has no user ids, and gives each user a temporary folder.
    folder = Path(tempfile.gettempdir(), f"autobayes-{getattr(os, 'getuid', str)()}")
    # Indices differ between jobs that see different GPUs, and these ids do not.
    gpus = {
        str(torch.cuda.get_device_properties(index).uuid): torch.device("cuda", index)
        for index in range(torch.cuda.device_count())
    }
    while gpus:
        gpu = gpus.pop(held.enter_context(least_used(list(gpus), folder)))
        try:
            ones = torch.ones(1, 1, 2, device=gpu)
            # A kernel's failure shows only when its result is read.
            torch.conv1d(ones, ones).item()
        except RuntimeError as error:
            fault = error
        else:
            held.enter_context(torch.cuda.device(gpu))
            return gpu
    raise fault


@contextmanager
def least_used(names: Sequence[str], folder: Path) -> Iterator[str]:
    """Hold a place on one of ``names``, by a lock that ends with the process."""
    from filelock import FileLock, Timeout

    for depth in count():
        for name in names:
            with suppress(Timeout), FileLock(folder / f"{name}.{depth}.lock", blocking=False):
                yield name
                return


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[list[torch.Generator]]:
    """Seed the generators that work on ``device`` draws from, and restore them afterwards."""
    gpus = [device.index or 0] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        generators = [torch.default_generator, *(torch.cuda.default_generators[n] for n in gpus)]
        yield [generator.manual_seed(seed) for generator in generators]
