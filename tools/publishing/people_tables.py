"""The tables on people who were never in training."""

from collections.abc import Callable
from statistics import fmean

from autobayes.config.schema import NEW_PEOPLE
from autobayes.config.views import ALL_VIEWS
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
_SEEDS = ("", "seed1/", "seed2/")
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

    def reading(result: Result, kind: str) -> str:
        rows = [row for row in result.graphs() if _what_it_reads(row) == kind]
        return spread(rows) if rows else ""

    rows = [
        [f"`{name}`", *(percent(result.scores.get(name, {}), BALANCED) for result in shown)]
        for name in head_names(ALL_VIEWS)
    ]
    rows += [
        [f"Graphs on {kind}", *(reading(result, kind) for result in shown)]
        for kind in ("views", "a trunk", "both")
    ]
    return table([CORNER, *(result.label() for result in shown)], rows, made_by(shown))


def _what_it_reads(graph: Row) -> str:
    inputs = graph.get("inputs", "").split()
    return "a trunk" if inputs == ["trunk"] else "both" if "trunk" in inputs else "views"


def _seeds(results: Committed) -> str:
    scores: dict[str, Callable[[Result], float]] = {
        "`ensemble`": lambda result: number(result.scores["ensemble"], BALANCED),
        "Lead over the best baseline": lambda r: number(r.scores["ensemble"], "vs_baseline"),
        "No labels": lambda result: number(calibrated(result, "0"), BALANCED),
        "5 per class": lambda result: number(calibrated(result, "5"), BALANCED),
    }
    rows = []
    for name in RESULTS:
        runs = [run for seed in _SEEDS if (run := results[seed + name]).scores]
        graphs = ", ".join(str(len(run.graphs())) for run in runs)
        cells = (_mean_and_range([score(run) for run in runs]) for score in scores.values())
        rows.append([results[name].label(), *([graphs, *cells] if runs else [NOT_RUN])])
    header = [CORNER, "Graph models, by seed", *scores]
    return table(header, rows, made_by([results[name] for name in RESULTS]))


def _mean_and_range(values: list[float]) -> str:
    mean, low, high = (f"{100 * f(values):.1f}".replace("-", "−") for f in (fmean, min, max))
    return f"{mean} ({low} to {high})" if len(values) > 1 else mean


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
    "seeds": _seeds,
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
