"""Training's state between two epochs, so that it can go on exactly as if it had not stopped."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from autobayes.errors import UserError
from autobayes.learners.tensors import State, read_tensors, write_tensors

FORMAT_VERSION = 1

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


def _read(path: Path) -> State | None:
    if not path.exists():
        return None
    try:
        return read_tensors(path, FORMAT_VERSION)
    except UserError as error:
        logger.warning("Ignoring a checkpoint: %s", error)
        return None
