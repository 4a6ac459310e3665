"""The tables from the files that ``make bench`` writes."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from itertools import product

from autobayes.reporting.results import Row, formatted
from publishing.committed import Committed
from publishing.markdown import NOT_RUN, Block, interval, percent, table

_Cell = Callable[[Row], str]
_FOLDER = "benchmarks"
_SIDES = {
    "without_mains": "The same, adjusted for mains hum",
    "without_eyes": "The same, adjusted for eye movements",
    "hudgins_lda": "Hudgins features and LDA",
    "quick": "A `--quick` model",
    "quick_calibrated": "The same, calibrated",
    "core": "The default model",
    "default": "The default model",
    "predict": "`Model.predict`",
    "calibrate": "`Model.calibrate`",
    "predict_command": "`autobayes predict`",
    "calibrate_command": "`autobayes calibrate`",
    "offline": "Offline, as in training",
    "stream": "`Model.stream`",
    "causal": "A causal Butterworth filter",
}

_NETWORKS = {
    ("stress_model", "plain"): (
        "Ez-var on Stress",
        "A plain script with the paper's recipe, to the same validation accuracy",
    ),
    ("fast_encoder", "eegnet_published"): ("A step of the `fast` trunk on MI", "Published EEGNet"),
    ("fast_encoder", "eegnet_swapped"): ("The same", "Our EEGNet, which mixes channels first"),
    ("paper_encoder", "plain"): ("A step of Table 3 on MI, in bfloat16", "Plain code"),
    ("paper_encoder_float32", "plain"): ("The same, without bfloat16", "Plain code"),
    ("hbnn_epoch", "all_groups"): ("An epoch of HBNN on MSRC-12", "All subjects in each step"),
}


def _name(row: Row) -> str:
    key = row.get("side") or row["work"]
    return str(_SIDES.get(key, key))


def _name_of(column: str) -> _Cell:
    return lambda row: str(_SIDES.get(row[column], row[column]))


def _ratio(column: str, row: Row) -> str:
    value, low, high = (formatted(row, column + end, ".1f") for end in ("", "_low", "_high"))
    return f"{value}×" if low == high else f"{value}× ({low} to {high})"


def _data(row: Row) -> str:
    """Name the data. The file also has its numbers of trials, and what a subset lacks."""
    text = re.sub(r"; \d+ trials|; some \w+ missing", "", row["data"])
    return re.sub(r"; subset: (\d+ of \d+ subjects)", r" (\1)", text)


def _cell(column: str, shape: str = ".3g") -> _Cell:
    return lambda row: formatted(row, column, shape)


def _of_context(column: str, row: Row) -> str:
    """Only a measurement has a coverage. Its error is in its unit, and an accuracy in percent."""
    return (formatted(row, column, ".2f") if row["coverage"] else percent(row, column)).replace(
        "-", "−"
    )


def _networks(results: Committed) -> str:
    """Give one ratio of each benchmark on a network. Its file has the times and the scores."""
    rows = []
    for (name, side), text in _NETWORKS.items():
        found = (row for row in results[_FOLDER].rows(f"{name}.csv") if row["side"] == side)
        ratio = next((_ratio("ratio", row) for row in found), NOT_RUN)
        rows.append([results.link(text[0], f"{_FOLDER}/{name}.csv"), text[1], ratio])
    return table(["Ours", "Beside", "Which takes"], rows)


def _ablation(results: Committed) -> str:
    """Give a row for each part and a column for each set, in points."""
    rows = results[_FOLDER].rows("ablation.csv")
    if not rows:
        return NOT_RUN
    cells: dict[str, dict[str, str]] = {}
    for row in rows:
        shape = ".1f" if row["part"] == "Ensemble" else "+z.1f"
        points = format(100 * float(row["worth"]), shape).replace("-", "−")
        cells.setdefault(row["part"], {})[row["set"]] = points
    sets = list(cells["Ensemble"])
    link = results.link("`ablation`", f"{_FOLDER}/ablation.csv")
    body = ([part, *(worth.get(name, "") for name in sets)] for part, worth in cells.items())
    note = f"{link}. {rows[0]['data']}. Commit {rows[0]['commit']}."
    return table(["Balanced accuracy, %", *sets], body, note)


def _withholding(results: Committed) -> str:
    """Give a row for each input and outcome, with our decoder beside the peer."""
    rows = results[_FOLDER].rows("withholding.csv")
    cells: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row, outcome in product(rows, ("right", "wrong", "fires")):
        if row[outcome]:
            cells[row["condition"], outcome].append(interval(row, outcome))
    header = ["Input", "Decisions, %", *dict.fromkeys(map(_name, rows))]
    body = ([*key, *scores] for key, scores in cells.items())
    return table(header, body, *_notes("withholding", rows[0], results)) if rows else NOT_RUN


def _example(results: Committed) -> str:
    """Quote the README's verdict."""
    for row in results[_FOLDER].rows("example.csv"):
        link = results.link("`fit --quick`", f"{_FOLDER}/example.csv")
        source = f"By {link}, on {row['data']}, under `cross_subject`."
        return f"```text\n{row['verdict']}\n```\n\n{source}"
    return NOT_RUN


def _block(name: str, cells: Mapping[str, _Cell], results: Committed) -> str:
    rows = results[_FOLDER].rows(f"{name}.csv")
    body = ([cell(row) for cell in cells.values()] for row in rows)
    return table(list(cells), body, *_notes(name, rows[0], results)) if rows else NOT_RUN


def _notes(name: str, about: Row, results: Committed) -> list[str]:
    return [
        results.link(f"`{name}`", f"{_FOLDER}/{name}.csv") + f", on {_data(about)}.",
        f"{about['processor']}.",
        f"Commit {about['commit']}." if about.get("commit") else "",
        f"Rounds: {about['rounds']}." if about.get("rounds") else "",
    ]


_TIME: dict[str, _Cell] = {
    "Side": _name,
    "CPU seconds": lambda row: f"{float(formatted(row, 'cpu_seconds', '.3g')):g}",
    "Relative time": partial(_ratio, "ratio"),
}
_COLUMNS: dict[str, Mapping[str, _Cell]] = {
    "quick_fit": {
        "Data": _name,
        "Our CPU seconds": _cell("cpu_seconds", ".0f"),
        "MiniRocket's": _cell("peer_cpu_seconds", ".0f"),
        "Its relative time": partial(_ratio, "ratio"),
        "Our balanced accuracy, %": partial(percent, column="balanced_accuracy"),
        "MiniRocket's, %": partial(percent, column="peer"),
    },
    "quick_scaling": {
        "Work": _name,
        "CPU seconds": _cell("cpu_seconds", ".0f"),
        "Relative time": partial(_ratio, "time_ratio"),
        "Peak MB": _cell("megabytes", ".0f"),
        "Relative memory": partial(_ratio, "memory_ratio"),
    },
    "last_release": {
        "Data": _name,
        "CPU seconds": _cell("now_cpu_seconds", ".0f"),
        "Relative to `--quick`": partial(_ratio, "to_quick"),
        "The last release's seconds": _cell("release_cpu_seconds", ".0f"),
        "Its relative time": partial(_ratio, "ratio"),
    },
    "calibrate": _TIME,
    "decision": {
        "Side": _name,
        "Median, ms": _cell("median_ms", ".2f"),
        "99th percentile, ms": _cell("p99_ms", ".2f"),
        "Relative time": partial(_ratio, "ratio"),
    },
    "stream_filter": {
        "Filter": _name,
        "Balanced accuracy, %": partial(percent, column="balanced_accuracy"),
        "Decisions as offline, %": partial(percent, column="same_as_offline"),
    },
    "large_table": {
        "Table": _name_of("work"),
        "Reader": _name_of("side"),
        "Relative time": partial(_ratio, "ratio"),
        "Peak MB": _cell("peak_megabytes", ".0f"),
    },
    "verdicts": {
        "Simulated study": _name_of("study"),
        "Right status": lambda row: f"`{row['right_status']}`",
        "Studies": _cell("studies", ".0f"),
        **{f"`{n}`": _cell(n, ".0f") for n in ("chance", "confounded", "above_chance")},
        "Beats the baselines": _cell("beats_baseline", ".0f"),
    },
    "eeg_peers": {
        "Data": _name_of("work"),
        "Pipeline": _name_of("side"),
        "Balanced accuracy, %": partial(interval, column="balanced_accuracy"),
        "As a mean over people": partial(percent, column="mean_of_people"),
        "Our lead": partial(interval, column="lead", sign="+"),
        "Our namesake's lead": partial(interval, column="ours", sign="+"),
        "CPU seconds": _cell("cpu_seconds", ".0f"),
    },
    "measurements": {
        "Mean absolute error": _name,
        **{
            title: _cell(column, ".3g")
            for column, title in {
                "ensemble": "Ours",
                "median": "Training median",
                "ridge": "Ridge",
                "boosted_trees": "Boosted trees",
                "minirocket": "MiniRocket",
            }.items()
        },
        "Inside the 90% interval, %": partial(percent, column="coverage"),
        "MiniRocket's relative time": partial(_ratio, "ratio"),
    },
    "context": {
        "Data": lambda row: row["set"] + ", scripted" * (row["scripted"] == "True"),
        "Score": lambda row: "Mean absolute error" if row["coverage"] else "Balanced accuracy, %",
        "Each window alone": partial(_of_context, "single"),
        "Context": lambda row: f"`{row['form']}`",
        "With it": partial(_of_context, "score"),
        "Gain": lambda row: "{} [{}, {}]".format(
            *(_of_context(f"gain{end}", row) for end in ("", "_low", "_high"))
        ),
    },
    "memory": {"Job": _name, "Peak MB": _cell("peak_mb", ".0f")},
}
BLOCKS: dict[str, Block] = {
    f"bench_{name}": partial(_block, name, cells) for name, cells in _COLUMNS.items()
} | {
    "bench_networks": _networks,
    "bench_ablation": _ablation,
    "bench_withholding": _withholding,
    "example_verdict": _example,
}
