"""The experiment of appendix A.4: accuracy against the share of trials whose subject is known."""

from pathlib import Path

from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.metrics import figures
from autobayes.evaluation.records import Record, labelled, write_table
from autobayes.evaluation.scores import Difference, compare, described
from autobayes.model.fold import Fold


def write_shares(
    trials: Trials,
    folds: list[Fold],
    runs: dict[str, list[tuple[float, str]]],
    labels: dict[str, str],
    out: Path,
) -> None:
    """Score each model's ``runs``, which are (share, folder's name), against the first of them."""
    splits = [fold.split for fold in folds]
    tested, validated = Cases.of(trials, splits), Cases.of(trials, splits, "validation")
    metrics = tested.target.metrics
    columns = (*(metric.name for metric in metrics), "nuisance_accuracy")
    rows: dict[str, Record] = {}
    leads: dict[str, Difference] = {}
    for model, shares in runs.items():
        estimates = {}
        for share, name in shares:
            posteriors = [fold.posteriors(name) for fold in folds]
            row = rows[name] = {"model": model, "known_share": share}
            if (status := described(name, "graph", posteriors).status) == "ok":
                for prefix, cases in (("", tested), ("val_", validated)):
                    scores = figures(cases, posteriors)
                    row |= {prefix + column: scores[column] for column in columns}
                answers = tested.pick(each.task for each in posteriors)
                score = tested.score(answers, metrics[0])
                estimates[name] = score.merit
                row |= score.score.columns(metrics[0].name)
            row["status"] = status
        leads |= compare(estimates, shares[0][1])
    rows = dict(zip(rows, labelled([*rows.values()], trials, labels), strict=True))
    for name, lead in leads.items():
        rows[name] |= lead.score.columns("vs_all_known")
    write_table(out, [*rows.values()])
