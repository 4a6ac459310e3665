"""The experiment of appendix A.4: accuracy against the share of trials whose subject is known."""

from pathlib import Path
from typing import Any

from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.pooling import Pooled
from autobayes.files import write_csv
from autobayes.model.fold import Fold

FORMAT_VERSION = 1
_SCORES = ("accuracy", "balanced_accuracy", "nuisance_accuracy")


def write_shares(
    trials: Trials,
    folds: list[Fold],
    runs: dict[str, list[tuple[float, str]]],
    labels: dict[str, str],
    out: Path,
) -> None:
    """Score each model's ``runs``, which are (share, folder's name), against the first of them."""
    made_by = {**labels, "scope": trials.provenance.scope, "format_version": FORMAT_VERSION}
    rows, splits = [], [fold.split for fold in folds]
    tested = Cases.tested(trials, splits)
    validated = Cases(trials, splits, [split.validation for split in splits])
    sides = {"test": (tested, ""), "validation": (validated, "val_")}
    for model, shares in runs.items():
        full = None
        for share, name in shares:
            pooled = Pooled(trials, [(fold.split, fold.posteriors(name)) for fold in folds])
            row: dict[str, Any] = {"model": model, "known_share": share}
            if not pooled.failure:
                for side, (cases, prefix) in sides.items():
                    scores = pooled.scores(side, cases)
                    row |= {prefix + column: scores[column] for column in _SCORES}
                score = tested.accuracy(pooled.answers(tested))
                estimate, row = score.estimate, row | score.columns("accuracy")
                if (share, name) == shares[0]:
                    full = estimate
                elif full:
                    row |= (estimate - full).columns("vs_all_known")
            rows.append(row | {"status": pooled.status} | made_by)
    rows[0]["notes"] = " ".join(trials.provenance.notes)
    write_csv(out, rows)
