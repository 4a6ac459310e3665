"""The one loop over epochs. It saves its state, to go on exactly as if it had not stopped."""

import hashlib
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from autobayes import store
from autobayes.errors import UserError
from autobayes.files import file_hash

# A row of measurements for each epoch so far.
Curve = list[dict[str, Any]]

_ENDING = "checkpoint.npz"
_SECONDS = 60

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingState:
    """All that the next epoch depends on. ``random`` has the generators' states by device."""

    identity: str
    tensors: Sequence[np.ndarray]
    random: dict[str, np.ndarray]
    shuffling: Any
    curve: Sequence[dict[str, Any]]


@dataclass(frozen=True)
class Checkpoint:
    """A file whose path starts with ``stem``, and which is written every ``seconds``.

    It is read back only if ``identity`` is the same. Otherwise training begins at ``start``, the
    stem of an earlier job's checkpoint, if there is one. Without a stem, nothing is kept.
    """

    stem: str = ""
    seconds: float = math.inf
    identity: Callable[[], str] = str
    start: str = ""

    def of(self, name: str) -> "Checkpoint":
        """Return the checkpoint of one more network in the same job."""
        return replace(self, stem=self.stem and f"{self.stem}{name}.", start="")

    def load(self) -> TrainingState | None:
        """Return the state to go on from, if there is one."""
        state = _read(self.stem)
        return state if state and state.identity == self.identity() else _read(self.start)


NO_CHECKPOINT = Checkpoint()


def run_epochs(
    run_epoch: Callable[[Curve], dict[str, Any]],
    is_finished: Callable[[Curve], bool],
    checkpoint: Checkpoint,
    tensors: Sequence[torch.Tensor],
    generators: Sequence[torch.Generator],
    shuffling: np.random.Generator | None = None,
) -> Curve:
    """Add rows from ``run_epoch`` to a curve until it ``is_finished``.

    Apart from the curve, an epoch may change only ``tensors`` and the random generators. A
    checkpoint from another device is restored but for the generator of that device.
    """
    random = {generator.device.type: generator for generator in generators}
    curve: Curve = []
    if state := checkpoint.load():
        for tensor, stored in zip(tensors, state.tensors, strict=True):
            tensor.detach().copy_(torch.from_numpy(stored))
        for device in random.keys() & state.random:
            random[device].set_state(torch.from_numpy(state.random[device]))
        if shuffling:
            shuffling.bit_generator.state = state.shuffling
        curve += state.curve
        logger.info("Going on after epoch %d", len(curve))
    saved = time.monotonic()
    while True:
        if time.monotonic() - saved >= checkpoint.seconds:
            state = TrainingState(
                checkpoint.identity(),
                [tensor.numpy(force=True) for tensor in tensors],
                {device: generator.get_state().numpy() for device, generator in random.items()},
                shuffling and shuffling.bit_generator.state,
                curve,
            )
            store.save(state, Path(checkpoint.stem + _ENDING))
            saved = time.monotonic()
        if curve and is_finished(curve):
            return curve
        curve.append({"epoch": len(curve) + 1, **run_epoch(curve)})
        logger.info(" ".join(f"{name} {value:.4g}" for name, value in curve[-1].items()))


@contextmanager
def job_checkpoint(out: Path, settings: object, *inputs: Path) -> Iterator[Checkpoint]:
    """Yield the checkpoint of the job that writes ``out``, and delete it if the block succeeds.

    The job's ``settings`` and ``inputs``, which are files or folders of stored trials, are hashed
    only once a checkpoint is written or found.
    """

    @cache
    def identity() -> str:
        files = (file for path in inputs for file in sorted(path.glob("[!.]*.*")) or [path])
        return hashlib.sha256(repr([settings, *map(file_hash, files)]).encode()).hexdigest()

    yield Checkpoint(f"{out}.", _SECONDS, identity)
    for path in out.parent.glob(f"{out.name}.*{_ENDING}"):
        path.unlink()


def _read(stem: str) -> Any:
    path = Path(stem + _ENDING)
    try:
        return store.load(path) if stem and path.exists() else None
    except UserError as error:
        logger.warning("Discarding a checkpoint: %s", error)
        path.unlink()
        return None
