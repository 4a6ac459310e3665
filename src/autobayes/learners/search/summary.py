"""The job that writes ``search.csv`` and ``search_edges.csv``. No test score enters either."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any

from autobayes import store
from autobayes.data.trials import Trials
from autobayes.files import write_csv
from autobayes.learners.search.candidates import Candidate
from autobayes.learners.search.records import FINALIST_RECORD

Row = dict[str, Any]


def write_summary(
    trials: Path,
    candidates: Path,
    folds: list[tuple[list[list[Path]], list[Path]]],
    labels: dict[str, str],
    out: Path,
) -> None:
    """``folds`` holds each fold's records, by rung, and its finalists' folders."""
    listed = store.load(candidates)
    made_by = {**labels, "scope": Trials.load(trials).provenance.scope, "format_version": 1}
    tried = [{"fold": n, **row} for n, fold in enumerate(folds) for row in _tried(listed, *fold)]
    for name, rows in (("search", tried), ("search_edges", _edges(listed, tried))):
        table = [row | made_by for row in rows]
        store.save(table, out / f"{name}.npz")
        write_csv(out / f"{name}.csv", table)


def _tried(
    listed: Sequence[Candidate], rungs: Sequence[Sequence[Path]], finalists: Sequence[Path]
) -> Iterator[Row]:
    """Yield a row for each candidate, from those that went furthest."""
    histories, names = defaultdict(list), {}
    for job in chain(*rungs, (folder / FINALIST_RECORD for folder in finalists)):
        for record in store.load(job):
            histories[record.candidate].append(record)
            names[record.candidate] = job.parent.name if job.parent in finalists else ""
    for history in sorted(histories.values(), key=lambda own: (-len(own), own[-1].rank())):
        number = history[0].candidate
        yield {
            "candidate": number,
            "model": listed[number].plan["name"],
            "changes": listed[number].changes,
            "finalist": names[number],
            "first_val_accuracy": history[0].val_accuracy,
            "training_seconds": sum(record.training_seconds for record in history),
            "rung": len(history) - 1,
            **{
                key: getattr(history[-1], key)
                for key in ("epochs", "val_task_loss", "val_accuracy")
            },
        }


def _edges(listed: Sequence[Candidate], rows: Sequence[Row]) -> Iterator[Row]:
    """Compare the candidates with and without each edge after the first rung, which all ran."""
    edges = [candidate.plan["edges"].split() for candidate in listed]
    scored = [row for row in rows if row["first_val_accuracy"] is not None]
    for edge in sorted(set().union(*edges)):
        found: Row = {"edge": edge}
        for side, wanted in (("with", True), ("without", False)):
            group = [row for row in scored if (edge in edges[row["candidate"]]) == wanted]
            found[f"runs_{side}"] = len(group)
            found[f"val_accuracy_{side}"] = _mean([row["first_val_accuracy"] for row in group])
            found[f"survived_{side}"] = _mean([row["rung"] > 0 for row in group])
        yield found


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
