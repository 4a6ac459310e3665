"""The tables on people who were never in training."""

from collections.abc import Callable

from autobayes.config.base import VIEWS
from autobayes.config.schema import NEW_PEOPLE
from autobayes.learners.catalogue import head_names
from autobayes.reporting.results import Row, number
from publishing.committed import Committed, Result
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
from publishing.score_tables import AGAINST_BASELINE, CORNER, ENSEMBLE

RESULTS = [f"{dataset}/cross_subject" for dataset in NEW_PEOPLE]
_WITH_SESSIONS = ("myo", "emg_gestures", "ssvep_exo")
_CENSORING = {"B_off": "No adversary", "B": "λ = 0.1, as in `fast`", "B_strong": "λ = 1"}


def best_peer(result: Result) -> Row:
    """Return the baseline with the best test score, or MiniRocket: a choice that favours peers."""
    peers = [row for row in result.scores.values() if row["role"] == "baseline"]
    peers += [
        {"model": "MiniRocket", BALANCED: row["peer"]}
        for row in result.committed["benchmarks"].rows("quick_fit.csv")
        if row["work"] == result.dataset
    ]
    return max(peers, key=lambda row: number(row, BALANCED), default={})


def calibrated(result: Result, budget: str, scenario: str = "later_half") -> Row:
    """Return what ``calibrate`` gives with so many labels per class."""
    return result.curves(scenario).get(("calibrated", budget), {})


def _headline(results: Committed) -> str:
    shown = [results[name] for name in RESULTS]
    rows = [
        [
            result.label(),
            ", ".join(filter(None, [percent(peer, BALANCED), peer.get("model")])),
            percent(result.scores.get("ensemble", {}), BALANCED) or NOT_RUN,
            *(percent(calibrated(result, budget), BALANCED) for budget in "05"),
        ]
        for result, peer in zip(shown, map(best_peer, shown), strict=True)
    ]
    header = [CORNER, "Best simple peer", "Ours", "Adapted, no labels", "5 labels per class"]
    note = "Adapting reads the earlier half of a person's trials, and is scored on the later half."
    return table(header, rows, made_by(shown), note)


def _members(results: Committed) -> str:
    shown = [results[name] for name in RESULTS]

    def reading(inputs: str) -> list[str]:
        groups = ([row for row in r.graphs() if row.get("inputs") == inputs] for r in shown)
        return [spread(rows) if rows else "" for rows in groups]

    rows = [
        [f"`{name}`", *(percent(result.scores.get(name, {}), BALANCED) for result in shown)]
        for name in head_names(VIEWS)
    ]
    for inputs in sorted({row.get("inputs", "") for r in shown for row in r.graphs()} - {""}):
        rows.append([f"Graphs on {', '.join(inputs.split())}", *reading(inputs)])
    return table([CORNER, *(label(result, shown) for result in shown)], rows, made_by(shown))


def _censoring(results: Committed) -> str:
    shown = [results[f"censoring/{name}/cross_subject"] for name in ("myo", "emg_gestures", "hapt")]
    rows = []
    for result in shown:
        for model, text in _CENSORING.items():
            row, gain = result.scores.get(model, {}), result.lead([model], ["B_off"])
            probes = (percent(row, c) for c in ("probe_z", "kernel_probe_z", "probe_chance"))
            scores = [percent(row, BALANCED) or NOT_RUN, interval(gain, "gain", sign="+")]
            first = model == "B_off"
            rows.append(
                [label(result, shown) * first, text, scores[0], scores[1] * (not first), *probes]
            )
    header = [
        "%",
        "Censoring",
        "Balanced accuracy",
        "Gain",
        "Linear probe",
        "Kernel probe",
        "Chance",
    ]
    return table(header, rows, made_by(shown))


def _curve(scenario: str, model: str, budget: str, shape: Callable[[Row], str]) -> Cell:
    return lambda result: shape(result.curves(scenario).get((model, budget), {}))


def _plain(row: Row) -> str:
    return percent(row, BALANCED)


def _with_gain(row: Row) -> str:
    return f"{_plain(row)}: {interval(row, 'gain', sign='+')}" if row else ""


def _budgets(scenario: str, budgets: str) -> dict[str, Cell]:
    cells = {"As fitted": _curve(scenario, "as_fitted", "0", _plain)}
    for budget in budgets:
        name = f"{budget} per class" if int(budget) else "No labels"
        cells[name] = _curve(scenario, "calibrated", budget, _with_gain)
    return cells


_PAIRED = "After each colon stands the paired gain over the model as fitted."
BLOCKS: dict[str, Block] = {
    "headline": _headline,
    "new_person": grid(
        CORNER,
        RESULTS,
        ENSEMBLE
        | {"On the untuned half": lambda r: percent(r.scores["ensemble"], f"untuned_{BALANCED}")}
        | AGAINST_BASELINE,
    ),
    "members": _members,
    "adaptation": grid(CORNER, RESULTS, _budgets("later_half", "0125"), _PAIRED),
    "adaptation_limits": grid(
        CORNER,
        RESULTS,
        {
            "Worst person, as fitted": _curve(
                "later_half", "as_fitted", "0", lambda row: percent(row, "worst")
            ),
            "Worst, at 5": _curve("later_half", "calibrated", "5", lambda r: percent(r, "worst")),
            "Nearest centroid, at 5": _curve("later_half", "nearest_centroid", "5", _plain),
            "Logistic regression, at 5": _curve("later_half", "logistic_regression", "5", _plain),
            "No labels, transductive": _curve("whole_recording", "calibrated", "0", _plain),
            "Gain after one class": _curve(
                "one_class", "calibrated", "0", lambda row: interval(row, "gain", sign="+")
            ),
        },
    ),
    "new_person_tomorrow": grid(
        CORNER,
        ["sessions/myo/cross_subject", "emg_gestures/cross_subject", "ssvep_exo/cross_subject"],
        _budgets("later_session", "015"),
        _PAIRED,
    ),
    "known_person_tomorrow": grid(
        CORNER,
        [f"sessions/{name}/cross_session" for name in _WITH_SESSIONS],
        {
            "`ensemble`": ENSEMBLE["`ensemble`"],
            "Best baseline": lambda result: named(result.best_baseline()),
            "`ensemble` − that": AGAINST_BASELINE["`ensemble` − that"],
        },
    ),
    "censoring": _censoring,
}
