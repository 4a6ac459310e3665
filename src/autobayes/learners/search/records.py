"""What a rung's job says about each of its candidates, and their ranking."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autobayes import store
from autobayes.config.recipe import Recipe
from autobayes.learners.schedules import kept_epoch

FINALIST_RECORD = "record.npz"


@dataclass(frozen=True)
class Record:
    """A candidate's state after a rung. The scores are None if it diverged."""

    candidate: int
    training_seconds: float
    epochs: int
    val_task_loss: float | None
    val_accuracy: float | None

    @classmethod
    def of(
        cls,
        candidate: int,
        curve: Sequence[Mapping[str, float]],
        recipe: Recipe,
        failure: str,
        seconds: float,
    ) -> "Record":
        """Take the scores of the epoch whose weights the candidate has."""
        kept = {} if failure else kept_epoch(curve, recipe)
        return cls(
            candidate, seconds, len(curve), *map(kept.get, ("val_task_loss", "val_accuracy"))
        )

    def rank(self) -> tuple[bool, float | None, int]:
        """Return a key that sorts the lowest validation loss first."""
        return self.val_task_loss is None, self.val_task_loss, self.candidate


def ranking(jobs: Sequence[Path]) -> list[tuple[int, str]]:
    """Return a rung's candidates from the best, each with the stem of its checkpoint."""
    job_of = {record: job for job in jobs for record in store.load(job)}
    ranked = sorted(job_of, key=Record.rank)
    return [(each.candidate, checkpoint_stem(job_of[each], each.candidate)) for each in ranked]


def checkpoint_stem(job: Path, candidate: int) -> str:
    """Return where the job whose records are ``job`` leaves a candidate's checkpoint."""
    return str(job.with_suffix("") / f"{candidate}.")
