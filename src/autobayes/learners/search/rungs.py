"""The rungs of a search (Jamieson and Talwalkar 2016), which follow from its budget alone."""

import math
from bisect import bisect_right
from dataclasses import dataclass

from autobayes.config.search import SearchSettings
from autobayes.errors import UserError

_MOST_CANDIDATES = 100_000


@dataclass(frozen=True)
class Rung:
    """``size`` candidates train on from the share ``begun`` of their epochs to ``reached``."""

    size: int
    begun: float
    reached: float

    @property
    def cost(self) -> float:
        """The work, in full trainings."""
        return self.size * (self.reached - self.begun)

    @property
    def n_jobs(self) -> int:
        """A job does about one full training's work, so that start-up stays a small part."""
        return max(1, min(self.size, math.ceil(self.cost)))

    def ranks(self, job: int) -> list[int]:
        """Return the ranks, in the rung below, of the candidates that a job trains."""
        return list(range(job, self.size, self.n_jobs))


def plan_rungs(settings: SearchSettings, n_models: int, epochs: int) -> list[Rung]:
    """Start with as many candidates as the budget allows. The last rung holds the finalists."""
    most = _MOST_CANDIDATES if settings.vary else n_models
    finalists = min(settings.finalists, most)
    if settings.budget < finalists:
        raise UserError(
            f"Config key 'search.budget': {finalists} finalists cost {finalists} full trainings. "
            "Raise it, or lower `search.finalists`."
        )
    n_cuts = max(1, int(math.log(epochs / settings.min_epochs, settings.reduction) + 1e-9))
    shares = [0.0, *(settings.reduction ** (cut - n_cuts) for cut in range(n_cuts + 1))]
    # Training stops at whole epochs.
    shares = [max(round(share * epochs), share > 0) / epochs for share in shares]

    def rungs(size: int) -> list[Rung]:
        return [
            Rung(round(size * (finalists / size) ** (cut / n_cuts)), *shares[cut : cut + 2])
            for cut in range(n_cuts + 1)
        ]

    sizes = range(finalists, most + 1)
    affordable = bisect_right(sizes, settings.budget, key=lambda n: sum(r.cost for r in rungs(n)))
    return rungs(sizes[max(0, affordable - 1)])


def finalist_names(rungs: list[Rung]) -> tuple[str, ...]:
    """Name the finalists' rows, from the best of the last cut."""
    return tuple(f"search{place + 1}" for place in range(rungs[-1].size))
