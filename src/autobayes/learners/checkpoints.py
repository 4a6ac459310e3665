"""Training's state between two epochs, so that it can go on exactly as if it had not stopped."""

import hashlib
import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import torch

from autobayes.errors import UserError
from autobayes.files import file_hash
from autobayes.learners.tensors import State, read_tensors, write_tensors

FORMAT_VERSION = 1

_SECONDS = 60.0

logger = logging.getLogger(__name__)


@dataclass
class Checkpoint:
    """A file that is due every ``seconds``, and is read back only if ``identity`` is the same.

    ``start`` is an earlier job's checkpoint, which is used where this one has none.
    """

    path: Path
    identity: Callable[[], str] = str
    seconds: float = math.inf
    start: Path | None = None
    _saved: float = field(default_factory=time.monotonic)

    @property
    def due(self) -> bool:
        """Whether it is time to save."""
        return time.monotonic() - self._saved >= self.seconds

    def save(self, state: State) -> None:
        """Replace the file atomically."""
        tensors, about = state
        write_tensors(self.path, (tensors, {"identity": self.identity(), **about}), FORMAT_VERSION)
        self._saved = time.monotonic()

    def load(self) -> State | None:
        """Return the state to go on from, if there is one."""
        self._saved = time.monotonic()
        state = _read(self.path)
        if state and state[1]["identity"] == self.identity():
            return state
        if state:
            logger.info("Ignoring %s: the settings, code or inputs have changed", self.path)
        return _read(self.start) if self.start else None


def generator_states(generators: Iterable[torch.Generator]) -> dict[str, torch.Tensor]:
    """Return the state of each device's generator."""
    return {f"random.{each.device.type}": each.get_state() for each in generators}


@torch.no_grad()
def restore_tensors(
    stored: Mapping[str, torch.Tensor],
    live: Mapping[str, torch.Tensor],
    generators: Iterable[torch.Generator],
) -> None:
    """Copy into the ``live`` tensors. A generator of a device that was not used keeps its state."""
    for name, tensor in live.items():
        tensor.copy_(stored[name])
    for each in generators:
        each.set_state(stored.get(f"random.{each.device.type}", each.get_state()))


@contextmanager
def job_checkpoints(
    folder: Path, prefix: str, settings: object, trials: Path, *others: Path
) -> Iterator[Callable[[str], Checkpoint]]:
    """Yield each of a job's checkpoints by name, and delete them all if the block succeeds.

    The job's ``settings`` and input files are hashed only once a checkpoint is written or found.
    """

    @cache
    def identity() -> str:
        files = [trials / "x.npy", trials / "index.npz", trials / "trials.json", *others]
        return hashlib.sha256(repr([settings, *map(file_hash, files)]).encode()).hexdigest()

    ending = "checkpoint.safetensors"
    yield lambda name: Checkpoint(folder / f"{prefix}{name}{ending}", identity, _SECONDS)
    for path in folder.glob(f"{prefix}*{ending}"):
        path.unlink()


def _read(path: Path) -> State | None:
    if not path.exists():
        return None
    try:
        return read_tensors(path, FORMAT_VERSION)
    except UserError as error:
        logger.warning("Ignoring a checkpoint: %s", error)
        return None
