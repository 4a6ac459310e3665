"""The tables of the hierarchical networks on MSRC-12, beside the second paper's Figure 1."""

from importlib.resources import files
from pathlib import Path
from statistics import mean

from autobayes.files import read_csv
from autobayes.reporting.results import Row, formatted, number
from publishing.committed import Committed, Result
from publishing.markdown import NOT_RUN, Block, table

RESULT = "msrc12/hbnn"
_METHODS = {
    "logistic_regression": "Logistic regression",
    "hbmr": "HBMR",
    "hbnn_pooled": "HBNN-Pooled",
    "hbnn": "HBNN",
    "hbnn_unknown_subject": "HBNN, subject unknown",
}
# The figures of these are from the authors' longer paper, and get a star.
_STARRED = ("hbnn_unknown_subject", "none")
_BUDGETS = "personalization.csv"
_CURVES = "log_likelihood.csv"
_EPOCHS_SHOWN = ("1", "5", "10", "20")


def by_budget(rows: list[Row]) -> dict[tuple[str, str], Row]:
    """Index rows by method and labels per class."""
    return {(row["method"], row["examples_per_class"]): row for row in rows}


def reference() -> dict[tuple[str, str], Row]:
    """Return the paper's figures."""
    folder = Path(str(files("autobayes.reporting")))
    return by_budget([*read_csv(folder / "reference/hbnn_figure1.csv")])


def _theirs(method: str, budget: str = "") -> str:
    figure = reference().get((method, budget), {}).get("f1", "")
    return figure + "\\*" * (method in _STARRED)


def _spread(row: Row, column: str = "f1") -> str:
    value, low, high = (formatted(row, column + end, ".3f") for end in ("", "_low", "_high"))
    return (f"{value} ({low}, {high})" if low else value).replace("-", "−")


def _source(result: Result, file: str = "scores.csv") -> str:
    rows = result.rows(file)
    return (
        f"{result.label(file)}, {rows[0]['protocol']}, preset `{rows[0]['preset']}`."
        if rows
        else ""
    )


def _comparison(results: Committed) -> str:
    result = results[RESULT]
    found = {method: result.scores.get(method, {}) for method in _METHODS}
    rows = [
        [_METHODS[method], _spread(row) or NOT_RUN, _spread(row, "gain"), _theirs(method)]
        for method, row in found.items()
    ]
    return table(["Method", "F1", "Gain over HBNN-Pooled, paired", "Paper"], rows, _source(result))


def _personalization(results: Committed) -> str:
    result = results[RESULT]
    found = by_budget(result.rows(_BUDGETS))
    none = found.get(("none", "0"), {})
    rows = [
        [
            "0",
            _spread(none) or NOT_RUN,
            "the same",
            "",
            _spread(none, "untuned_f1"),
            _theirs("none", "0"),
        ]
    ]
    for budget in sorted({budget for _, budget in (*found, *reference())} - {"", "0"}, key=int):
        random, bald = (found.get((method, budget), {}) for method in ("random", "bald"))
        ours = [
            _spread(random) or NOT_RUN,
            _spread(bald),
            _spread(bald, "gain"),
            _spread(bald, "untuned_f1"),
        ]
        theirs = filter(None, (_theirs(method, budget) for method in ("random", "bald")))
        rows.append([budget, *ours, ", ".join(theirs), _theirs("yao_portfolio", budget)])
    header = ["Labels per class", "Random", "BALD", "Gain of BALD, paired", "BALD, untuned half"]
    header += ["Paper: random, BALD", "Paper: Yao et al."]
    linear = _spread(found.get(("logistic_regression", "0"), {}))
    note = linear and f"Logistic regression, with no labels, scores {linear}."
    return table(header, rows, _source(result, _BUDGETS), note)


def _likelihood(results: Committed) -> str:
    result = results[RESULT]
    found = {(row["method"], row["epoch"]): row for row in result.rows(_CURVES)}
    local = [row for (method, _), row in found.items() if method == "local"]
    rows = [
        [
            row["iteration"],
            *(
                _spread(own, "log_likelihood")
                for own in (row, found["weight_sampling", row["epoch"]])
            ),
            _spread(row, "gain"),
        ]
        for row in local
        if row["epoch"] in _EPOCHS_SHOWN or row is local[-1]
    ]
    header = ["Steps", "Local reparameterisation", "Weight sampling", "Gain, paired"]
    return table(header, rows or [[NOT_RUN]], _source(result, _CURVES))


def _presets(results: Committed) -> str:
    """Compare the presets on the splits that both ran."""
    paper, fast = results[f"paper_preset/{RESULT}"], results[RESULT].rows("scores_by_split.csv")
    n_splits, rows = int(paper.column("n") or 1), []
    for method in list(_METHODS)[1:]:
        own = [
            number(r, "f1") for r in fast if r["method"] == method and int(r["split"]) < n_splits
        ]
        true = formatted(paper.scores.get(method, {}), "f1", ".3f") or NOT_RUN
        rows.append(
            [_METHODS[method], true, f"{mean(own):.3f}" if len(own) == n_splits else NOT_RUN]
        )
    splits = "split" if n_splits == 1 else f"{n_splits} splits"
    return table(
        ["Method", "`paper`", "`fast`"], rows, f"F1 on the first {splits} of {paper.label()}."
    )


BLOCKS: dict[str, Block] = {
    "hbnn_comparison": _comparison,
    "hbnn_personalization": _personalization,
    "hbnn_likelihood": _likelihood,
    "hbnn_presets": _presets,
}
