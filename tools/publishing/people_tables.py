"""The tables on people who were never in training."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

from autobayes.config.schema import NEW_PEOPLE
from autobayes.graphs.catalogue import MODEL_SETS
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
    table,
)
from publishing.score_tables import AGAINST_BASELINE, CORNER, ENSEMBLE

RESULTS = [f"{dataset}/cross_subject" for dataset in NEW_PEOPLE]
QUICK = [f"quick/{name}" for name in RESULTS]
_OTHER_GRAPHS = MODEL_SETS["core"][1:]
_SEEDS = ("quick/", "quick_seed1/", "quick_seed2/")
_CAVEATS = {"one_bout": "one bout per class", "fixed_order": "one order"}
_WITH_SESSIONS = ("myo", "emg_gestures", "ssvep_exo")
_CENSORING = {"B_off": "No adversary", "B": "λ = 0.1, as in `fast`", "B_strong": "λ = 1"}


def best_peer(runs: Sequence[Result]) -> str:
    """Name the peer with the best mean test score in some runs: a choice that favours peers."""
    scores: dict[str, list[float]] = {}
    for run in runs:
        for name, row in run.scores.items():
            if row["role"] == "baseline":
                scores.setdefault(name, []).append(number(row, BALANCED))
    for row in runs[0].committed["benchmarks"].rows("quick_fit.csv"):
        if row["work"] == runs[0].dataset:
            scores["MiniRocket"] = [number(row, "peer")]
    name = max(scores, key=lambda name: fmean(scores[name]))
    return f"{100 * fmean(scores[name]):.1f}, {name}"


def calibrated(result: Result, budget: str, scenario: str = "later_half") -> Row:
    """Return what ``calibrate`` gives with so many labels per class."""
    return result.curves(scenario).get(("calibrated", budget), {})


def _runs(results: Committed, name: str, seeds: Sequence[str] = _SEEDS) -> list[Result]:
    return [run for seed in seeds if (run := results[seed + name]).scores]


def _mean(runs: Sequence[Result], row: Callable[[Result], Row], column: str = BALANCED) -> str:
    values = [number(row(run), column) for run in runs if row(run).get(column)]
    return f"{100 * fmean(values):.1f}" if values else ""


def _ensemble(result: Result) -> Row:
    return result.scores["ensemble"]


def _control(result: Result, name: str) -> Row:
    return next((row for row in result.rows("controls.csv") if row["control"] == name), {})


def _status(runs: Sequence[Result]) -> str:
    """Give the worst status of any run, with the caveats of the design."""
    verdicts = [run.verdict for run in runs if run.verdict]
    confounds = dict.fromkeys(name for verdict in verdicts for name in verdict["confounds"])
    caveats = dict.fromkeys(name for verdict in verdicts for name in verdict["caveats"])
    statuses = {verdict["status"] for verdict in verdicts}
    status = "Chance" if "chance" in statuses else "Above chance" * bool(statuses)
    status = f"Confounded by {', '.join(confounds)}" if confounds else status
    return "; ".join([status, *(_CAVEATS.get(name, name.replace("_", " ")) for name in caveats)])


def _headline(results: Committed) -> str:
    rows = []
    for name in RESULTS:
        runs = _runs(results, name)
        if not runs:
            rows.append([results[name].label(), NOT_RUN, *[""] * 4])
            continue
        ours = _mean(runs, _ensemble)
        if left := _mean(runs, lambda run: _control(run, "eyes"), "balanced"):
            ours = f"{left} adjusted for eye movements, of {ours}"
        # The default runs have the baselines that `quick` leaves out.
        peers = [best_peer(each) for each in (runs, _runs(results, name, [""])) if each]
        adapted = [_mean(runs, partial(calibrated, budget=budget)) for budget in "05"]
        rows.append(
            [
                results.link(runs[0].title, f"{runs[0].name}/scores.csv"),
                max(peers, key=lambda peer: float(peer.split(",")[0])),
                ours,
                _status(runs),
                *(score or "Not measurable" for score in adapted),
            ]
        )
    header = [CORNER, "Strongest peer", "Ours", "Our verdict", "Calibrated, no labels"]
    note = (
        "Means over three seeds, with `--quick`. Calibrating reads a person's earlier bouts, and "
        "is scored on their later ones. The peer is the best of any committed run, and MiniRocket "
        "has one seed."
    )
    return table([*header, "5 labels per class"], rows, made_by([results[n] for n in QUICK]), note)


def _controls(results: Committed) -> str:
    shown, rows = [results[name] for name in QUICK], []
    for result in shown:
        adjusted = (row for row in result.rows("controls.csv") if row["balanced"])
        for row in sorted(adjusted, key=lambda row: number(row, "balanced"))[:1]:
            scores = (interval(row, column) for column in ("alone", "balanced"))
            named = [label(result, shown, "controls.csv"), f"`{row['control']}`"]
            found = "Yes" if row["confound"] == "1" else "Partly" if row["partial"] == "1" else "No"
            rows.append([*named, *scores, found])
    header = [CORNER, "Control", "It alone", "`ensemble`, adjusted for it", "A confound"]
    return table(header, rows, made_by(shown))


def _against_a(results: Committed) -> str:
    shown = [results[name] for name in RESULTS]
    rows, differing = [], []
    for result in shown:
        # A graph that reads another input would show the input's worth, and not its own.
        inputs = result.scores.get("A", {}).get("inputs")
        alike = [row["model"] for row in result.graphs() if row.get("inputs") == inputs]
        gains = {name: result.lead([name], ["A"]) for name in alike if name != "A"}
        cells = (interval(gains.get(name, {}), "gain", sign="+") for name in _OTHER_GRAPHS)
        rows.append([result.label(), *cells])
        differing += [
            f"{name} on {result.title}"
            for name, gain in gains.items()
            if number(gain, "gain_low") > 0 or number(gain, "gain_high") < 0
        ]
    finding = (
        f"The interval excludes zero for {', '.join(differing)}, before any correction."
        if differing
        else "No graph differs from A."
    )
    return table(["Points over A, paired", *_OTHER_GRAPHS], rows, finding, made_by(shown))


def _seeds(results: Committed) -> str:
    rows = []
    for name in RESULTS:
        runs = _runs(results, name)
        cells = (
            _mean_and_range([number(_ensemble(run), column) for run in runs])
            for column in (BALANCED, "vs_baseline")
        )
        rows.append([results[f"quick/{name}"].label(), *(cells if runs else [NOT_RUN, ""])])
    header = [CORNER, "`ensemble`", "Lead over the best baseline"]
    return table(header, rows, made_by([results[name] for name in QUICK]))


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
        QUICK,
        {
            **ENSEMBLE,
            "On the untuned half": lambda r: percent(_ensemble(r), f"untuned_{BALANCED}"),
            "Best baseline": AGAINST_BASELINE["Best baseline"],
            "`ensemble` − that": AGAINST_BASELINE["`ensemble` − that"],
            "Verdict": lambda result: _status([result]),
        },
    ),
    "controls": _controls,
    "with_graphs": grid(CORNER, RESULTS, ENSEMBLE | AGAINST_BASELINE),
    "seeds": _seeds,
    "against_a": _against_a,
    "adaptation": grid(
        CORNER,
        [name for name in QUICK if "/stress/" not in name],
        _budgets("later_half", "015")
        | {"Nearest centroid, at 5": _curve("later_half", "nearest_centroid", "5", _plain)},
        _PAIRED,
    ),
    "new_person_tomorrow": grid(
        CORNER,
        [
            f"{name}/cross_subject"
            for name in ("sessions/myo", "quick/emg_gestures", "quick/ssvep_exo")
        ],
        _budgets("later_session", "015"),
        _PAIRED,
    ),
    "known_person_tomorrow": grid(
        CORNER,
        [f"sessions/{name}/cross_session" for name in _WITH_SESSIONS],
        {
            **ENSEMBLE,
            "Best baseline": lambda result: named(result.best_baseline()),
            "`ensemble` − that": AGAINST_BASELINE["`ensemble` − that"],
        },
    ),
    "censoring": _censoring,
}
