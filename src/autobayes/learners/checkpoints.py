"""Training's state between two epochs, so that it can go on exactly as if it had not stopped."""

import json
import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from autobayes.files import atomic

FORMAT_VERSION = 1
State = tuple[Mapping[str, Tensor], Mapping[str, Any]]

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
        tensors = {name: value.cpu().contiguous() for name, value in state[0].items()}
        about = {"format_version": FORMAT_VERSION, "identity": self.identity(), **state[1]}
        with atomic(self.path) as scratch:
            scratch.write_bytes(save(tensors, {"autobayes": json.dumps(about)}))
        self._saved = time.monotonic()

    def load(self) -> State | None:
        """Return the state to go on from, if there is one."""
        self._saved = time.monotonic()
        own = _read(self.path)
        if own and own[1]["identity"] == self.identity():
            return own
        if own:
            logger.info("Ignoring %s: the settings, code or inputs have changed", self.path)
        return _read(self.start) if self.start else None


def _read(path: Path) -> State | None:
    if not path.exists():
        return None
    try:
        with safe_open(path, framework="pt") as stored:
            about = json.loads((stored.metadata() or {})["autobayes"])
            tensors = {name: stored.get_tensor(name).clone() for name in list(stored.keys())}
    except (SafetensorError, KeyError, ValueError) as error:
        logger.warning("Ignoring %s, which is damaged (%s)", path, error)
        return None
    return (tensors, about) if about["format_version"] == FORMAT_VERSION else None
