"""The tables of the experiments beyond the first paper's."""

from collections.abc import Callable, Sequence

from autobayes.graphs.catalogue import PAPER_PLANS
from autobayes.reporting import experiments
from autobayes.reporting.results import Row, number
from autobayes.reporting.table import Table
from publishing.committed import Committed, Result, best_on_validation
from publishing.markdown import (
    BALANCED,
    NOT_RUN,
    Block,
    Cell,
    grid,
    interval,
    label,
    made_by,
    named,
    percent,
    spread,
    table,
)

_TWO_LATENTS = {name for name, plan in PAPER_PLANS.items() if len(plan.dag.latents) > 1}
_CALIBRATED = ("core/stress/cross_subject", "core/mi/cross_subject")
_CURVES = {
    "`ensemble`, BALD": ("ensemble", "bald"),
    "`ensemble`, random": ("ensemble", "random"),
    "`logistic_regression`, random": ("logistic_regression", "random"),
}
_NUISANCE_VARIANT, _NUISANCE_DATA = "two_nuisances", ("simulated", "mi")


def _calibration(results: Committed) -> str:
    shown, rows = [results[name] for name in _CALIBRATED], []
    for result in shown:
        name, curves = label(result, shown, "calibration.csv"), result.rows("calibration.csv")
        found = {(r["model"], r["picks"], r["examples_per_class"]): r for r in curves}
        for budget in sorted({row["examples_per_class"] for row in curves}, key=int):
            own = [found.get((*curve, budget), {}) for curve in _CURVES.values()]
            gain = interval(own[0], "gain", sign="+") if int(budget) else ""
            rows.append([name, budget, *(interval(row, BALANCED) for row in own), gain])
        rows += [] if curves else [[name, NOT_RUN]]
    header = ["Balanced accuracy, %", "Labels per class", *_CURVES, "BALD − no labels"]
    return table(header, rows, made_by(shown))


def _group(title: str, papers: bool) -> dict[str, Cell]:
    def rows(result: Result) -> list[Row]:
        return [row for row in result.graphs() if (row["model"] in PAPER_PLANS) == papers]

    return {
        title: lambda result: str(len(rows(result))),
        f"{title}: best on validation": lambda r: named(best_on_validation(rows(r)), digits=2),
        f"{title}: range": lambda result: spread(rows(result), digits=2),
    }


def _search(results: Committed) -> str:
    shown = search, every = results["search/stress/paper"], results["all_graphs/stress/paper"]
    tried = search.rows("search.csv")
    graphs, timings = (
        [row for row in rows if row["model"] not in _TWO_LATENTS]
        for rows in (every.graphs(), every.rows("timings.csv"))
    )
    best = search.scores.get("best", {})
    chosen = {row["finalist"]: row["model"] for row in tried if row["fold"] == "0"}
    if best:
        best = best | {"model": chosen.get(best["choice"], best["choice"])}

    def line(result: Result, trained: Sequence[Row], winner: Row) -> list[str]:
        if not trained:
            return [label(result, shown), NOT_RUN]
        count = len({row.get("candidate", row["model"]) for row in trained})
        # On a busy machine the clock runs on while a job waits, so its CPU time caps it.
        seconds = sum(
            min(number(row, "training_seconds"), float(row.get("cpu_seconds", "inf")))
            for row in trained
        )
        devices = ", ".join(sorted({row["device"] for row in result.rows("timings.csv")}))
        return [
            label(result, shown),
            str(count),
            named(winner, digits=2),
            f"{sum(int(row['epochs']) for row in trained):,}",
            f"{seconds:,.0f}",
            devices,
        ]

    header = ["Run", "Candidates", "Best on validation: balanced accuracy, %"]
    rows = [line(search, tried, best), line(every, timings, best_on_validation(graphs))]
    note = (
        "`all_graphs` trains every graph of four nodes in full. J and K, with five, are left out. "
        "Its seconds are capped at each job's CPU time, and the search's are by the clock."
    )
    return table([*header, "Epochs", "Training seconds", "Device"], rows, made_by(shown), note)


def _nuisances(results: Committed) -> str:
    shown, rows = [], []
    for dataset in _NUISANCE_DATA:
        prefix = f"{_NUISANCE_VARIANT}/{dataset}/"
        shown += [results[name] for name in results.names() if name.startswith(prefix)]
        if not any(result.dataset == dataset for result in shown):
            rows.append([f"{results[prefix].title}, `{_NUISANCE_VARIANT}`", NOT_RUN])
    found = []
    for result in shown:
        columns = next(iter(result.scores.values()))
        stem = "nuisance_accuracy"
        suffixes = [column.removeprefix(stem) for column in columns if column.startswith(stem)]
        for row in result.graphs():
            for place, suffix in enumerate(suffixes):
                first = [label(result, shown), f"`{row['model']}`", interval(row, BALANCED)]
                scores = (percent(row, c + suffix) for c in ("probe_z", "probe_chance", stem))
                found.append([*([""] * 3 if place else first), suffix[1:] or "subject", *scores])
    header = ["%", "Model", "Balanced accuracy", "Nuisance", "Probe on Z", "Chance", "Own estimate"]
    note = "The last three columns say how often the nuisance is named rightly on test trials."
    return table(header, [*found, *rows], made_by(shown), note)


def _reused(name: str, file: str, build: Callable[[Sequence[Row]], Table]) -> Block:
    """Declare one of the report's tables."""

    def block(results: Committed) -> str:
        result = results[name]
        source = f"{result.label(file)}. {made_by([result])}"
        if not (rows := result.rows(file)):
            return f"{NOT_RUN}: {source}"
        built = build(rows)
        return table(built.header, ([*map(str, row)] for row in built.rows), source, *built.notes)

    return block


BLOCKS: dict[str, Block] = {
    "calibration": _calibration,
    "all_graphs": grid(
        "Balanced accuracy, %",
        ["all_graphs/stress/paper", "all_graphs/stress/cross_subject"],
        _group("The paper's models", True) | _group("Other graphs", False),
        "Validation scores are pooled over folds, and one fold's validation subjects are another's "
        "test subjects.",
        flip=True,
    ),
    "search": _search,
    "search_edges": _reused("search/stress/paper", "search_edges.csv", experiments.search_edges),
    "two_nuisances": _nuisances,
    "semi_supervised": _reused(
        "semi_supervised/stress/paper", "semi_supervised.csv", experiments.known_shares
    ),
}
