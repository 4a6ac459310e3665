"""The experiment of appendix A.4: accuracy against the share of trials whose subject is known."""

from pathlib import Path
from typing import Any

from autobayes.data.trials import Trials
from autobayes.evaluation.metrics import accuracy
from autobayes.evaluation.pooling import Pooled
from autobayes.evaluation.statistics import Estimate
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
    rows = []
    for model, shares in runs.items():
        full = None
        for share, name in shares:
            pooled = Pooled(trials, [(fold.split, fold.posteriors(name)) for fold in folds])
            row: dict[str, Any] = {"model": model, "known_share": share}
            if not pooled.failure:
                for side, prefix in (("test", ""), ("validation", "val_")):
                    scores = pooled.scores(side)
                    row |= {prefix + score: scores[score] for score in _SCORES}
                estimate = Estimate.of(accuracy, pooled.confusion[1])
                row |= estimate.columns("accuracy", (0, 1))
                if (share, name) == shares[0]:
                    full = estimate
                elif full:
                    row |= (estimate - full).columns("vs_all_known")
            rows.append(row | {"status": pooled.status} | made_by)
    rows[0]["notes"] = " ".join(trials.provenance.notes)
    write_csv(out, rows)
