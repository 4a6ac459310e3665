"""What a study knows of a member before it is fitted, and where it is then fitted."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from autobayes.config.base import Device

_LONGEST_MINUTES = 1440


@dataclass(frozen=True)
class Cost:
    """Megabytes and minutes: a fixed part, and a part for each megabyte of data.

    A job that trains a ``network`` may take a GPU.
    """

    memory: float
    memory_per_mb: float
    minutes: float
    minutes_per_mb: float
    threads: int = 1
    network: bool = False

    def mem_mb(self, size_mb: float, attempt: int) -> int:
        """Return the memory to ask for. Attempt n gets n times the first one's."""
        return attempt * math.ceil(self.memory + self.memory_per_mb * size_mb)

    def runtime(self, size_mb: float, attempt: int) -> int:
        """Return the minutes to ask for, up to a day, since queues refuse what is too long."""
        minutes = math.ceil(self.minutes + self.minutes_per_mb * size_mb)
        return min(attempt * minutes, _LONGEST_MINUTES)


LIGHT = Cost(1000, 0, 5, 0.002)
READING = replace(LIGHT, memory_per_mb=20, minutes_per_mb=0.05)
COMBINING = Cost(1500, 3, 10, 0.02)
FITTING = replace(COMBINING, minutes=20, minutes_per_mb=0.5)


@dataclass(frozen=True)
class Member:
    """One learner with its settings, which one job fits on one fold.

    ``options`` go to the ``fit`` of its kind's module, and must be fit for JSON. It gives the
    ``rows`` of the scores, or else the one row ``name``. ``ensemble`` may use it if it is
    ``blended``, and it has a row at all if it is ``scored``. It draws the seed of ``seed_name``, or
    else its own. ``code`` names the modules of ours that it imports by name, and ``user_module``
    one of the user's. A ``network`` needs torch, and may take a GPU.
    """

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)
    rows: tuple[str, ...] = ()
    blended: bool = True
    scored: bool = True
    seed_name: str = ""
    code: tuple[str, ...] = ()
    user_module: str = ""
    reads_views: bool = False
    network: bool = False
    threads: int = 1
    cost: Cost = FITTING

    @property
    def row_names(self) -> tuple[str, ...]:
        """The rows that it gives."""
        return self.rows or (self.name,)

    @property
    def demands(self) -> Cost:
        """All that its job asks for."""
        return replace(self.cost, threads=self.threads, network=self.network)


@dataclass(frozen=True)
class Runtime:
    """Where a member is fitted, which changes no result.

    With a ``folder``, a long fit may keep checkpoints there. They hold for the digest ``code``, the
    stored ``trials`` and the file ``splits``. ``learners_dir`` has the user's own modules.
    """

    device: Device = "cpu"
    learners_dir: Path = Path()
    folder: Path | None = None
    trials: Path = Path()
    splits: Path = Path()
    code: str = ""
