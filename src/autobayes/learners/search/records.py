"""What a rung's job says about each of its candidates, and their ranking."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from autobayes.files import read_json, write_json

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Record:
    """A candidate's state after a rung. The scores are None if it diverged."""

    candidate: int
    epochs: int
    val_task_loss: float | None
    val_accuracy: float | None
    training_seconds: float


def write_records(path: Path, records: Iterable[Record]) -> None:
    """Store one job's records."""
    write_json(path, {"records": list(map(asdict, records))}, FORMAT_VERSION)


def ranking(jobs: Sequence[Path]) -> list[tuple[Record, Path]]:
    """Return a rung's records with their checkpoints, from the lowest validation loss."""
    records = [
        (Record(**row), checkpoint_file(path, row["candidate"]))
        for path in jobs
        for row in read_json(path, FORMAT_VERSION)["records"]
    ]
    return sorted(
        records, key=lambda p: (p[0].val_task_loss is None, p[0].val_task_loss, p[0].candidate)
    )


def checkpoint_file(job: Path, candidate: int) -> Path:
    """Return where the job whose records are ``job`` leaves a candidate's checkpoint."""
    return job.with_suffix("") / f"{candidate}.safetensors"
