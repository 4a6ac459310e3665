"""The job that writes ``search.csv`` and ``search_edges.csv``. No test score enters either."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from autobayes.data.trials import Trials
from autobayes.files import read_csv, read_json, write_csv
from autobayes.learners.schedules import kept_epoch
from autobayes.learners.search.candidates import Candidate, read_candidates
from autobayes.learners.search.records import ranking

FORMAT_VERSION = 1
Row = dict[str, Any]


def write_summary(
    trials: Path,
    candidates: Path,
    folds: list[tuple[list[list[Path]], list[Path]]],
    labels: dict[str, str],
    out: Path,
) -> None:
    """``folds`` holds each fold's records, by rung, and its finalists' folders."""
    listed = read_candidates(candidates)
    scope = Trials.load(trials).provenance.scope
    made_by = {**labels, "scope": scope, "format_version": FORMAT_VERSION}
    rows = [
        {"fold": fold, **row}
        for fold, (rungs, finalists) in enumerate(folds)
        for row in _tried(listed, rungs, finalists)
    ]
    write_csv(out / "search.csv", [row | made_by for row in rows])
    write_csv(out / "search_edges.csv", [row | made_by for row in _edges(listed, rows)])


def _tried(
    listed: Sequence[Candidate], rungs: Sequence[Sequence[Path]], finalists: Sequence[Path]
) -> list[Row]:
    rows: dict[int, Row] = {}
    for rung, jobs in enumerate(rungs):
        for record, _ in ranking(jobs):
            candidate = listed[record.candidate]
            row = rows.setdefault(
                record.candidate,
                {
                    "candidate": record.candidate,
                    "model": candidate.plan.name,
                    "changes": candidate.label.partition(" ")[2],
                    "finalist": "",
                    "first_val_accuracy": record.val_accuracy,
                    "training_seconds": 0.0,
                },
            )
            row["training_seconds"] += record.training_seconds
            row |= {"rung": rung, "epochs": record.epochs}
            row |= {"val_task_loss": record.val_task_loss, "val_accuracy": record.val_accuracy}
    for (record, _), folder in zip(ranking(rungs[-1]), finalists, strict=False):
        epochs = read_csv(folder / "curve.csv")
        curve = [{key: float(cell or "nan") for key, cell in epoch.items()} for epoch in epochs]
        row, kept = rows[record.candidate], kept_epoch(curve, listed[record.candidate].recipe)
        timings = read_json(folder / "timings.json", FORMAT_VERSION)
        row["training_seconds"] += timings["training_seconds"]
        row |= {"finalist": folder.name, "rung": len(rungs), "epochs": timings["epochs"]}
        row |= {key: kept[key] for key in ("val_task_loss", "val_accuracy")}
    return sorted(rows.values(), key=lambda r: (-r["rung"], r["val_task_loss"] or float("inf")))


def _edges(listed: Sequence[Candidate], rows: Sequence[Mapping[str, Any]]) -> Iterator[Row]:
    """Compare the candidates with and without each edge after the first rung, which all ran."""
    scored = [row for row in rows if row["first_val_accuracy"] is not None]
    for edge in sorted({edge for candidate in listed for edge in candidate.plan.dag.edges}):
        row: Row = {"edge": "->".join(edge)}
        for side, wanted in (("with", True), ("without", False)):
            group = [r for r in scored if (edge in listed[r["candidate"]].plan.dag.edges) == wanted]
            row[f"runs_{side}"] = len(group)
            for name, values in (
                ("val_accuracy", [r["first_val_accuracy"] for r in group]),
                ("survived", [float(r["rung"] > 0) for r in group]),
            ):
                row[f"{name}_{side}"] = mean(values) if values else None
        yield row
