"""The tables of ``docs/performance.md``, from the files that ``make bench`` writes."""

from collections.abc import Callable, Mapping
from functools import partial

from autobayes.reporting.results import Row, formatted
from publishing.committed import Committed
from publishing.markdown import NOT_RUN, Block, percent, table

_Cell = Callable[[Row], str]
_FOLDER = "benchmarks"
_SIDES = {
    "plain": "Written plainly",
    "matched": "Ours, to the same validation accuracy",
    "default": "Ours, as it comes",
    "fast": "The `fast` encoder",
    "eegnet_published": "EEGNet, as published",
    "eegnet_swapped": "EEGNet, as our baseline computes it",
    "paper": "The `paper` encoder",
    "ours": "Our Snakefile",
    "bare": "A bare Snakefile",
    "one_group": "One group a step",
    "all_groups": "All groups a step",
    "cut_mi": "Filter and cut an MI recording",
    "merge_mi": "Merge MI's parts",
    "align_mi": "Align MI",
    "epoch_mi": "An epoch on MI",
    "epoch_stress": "An epoch on Stress",
    "fit_now": "`fit --models A,Ez`",
    "fit_release": "The same, in the first release",
    "predict_quick": "`predict`, with a `--quick` model",
    "predict_release": "`predict`, in the first release",
    "hudgins_lda": "Hudgins features and LDA",
    "quick": "A `--quick` model",
    "quick_calibrated": "The same, calibrated",
    "core": "The default model",
    "predict": "`Model.predict`",
    "calibrate": "`Model.calibrate`",
    "predict_command": "`autobayes predict`",
    "calibrate_command": "`autobayes calibrate`",
    "offline": "Offline, as in training",
    "stream": "`Model.stream`",
    "causal": "A causal Butterworth filter",
}


def _name(row: Row) -> str:
    key = row.get("side") or row["work"]
    return _SIDES.get(key, key)


def _ratio(column: str, row: Row) -> str:
    value, low, high = (formatted(row, column + end, ".1f") for end in ("", "_low", "_high"))
    return f"{value}×" if low == high else f"{value}× ({low} to {high})"


def _cell(column: str, shape: str = ".3g") -> _Cell:
    return lambda row: formatted(row, column, shape)


def _block(name: str, cells: Mapping[str, _Cell], results: Committed) -> str:
    rows = results[_FOLDER].rows(f"{name}.csv")
    if not rows:
        return NOT_RUN
    about = rows[0]
    processor = f"{about['processor']} {'with' if about['bfloat16'] == 'True' else 'without'}"
    notes = [
        results.link(f"`{name}`", f"{_FOLDER}/{name}.csv") + f", on {about['data']}.",
        ", ".join(filter(None, [about.get("gpu"), f"{processor} bfloat16"])) + ",",
        f"torch {about['torch']}.",
        f"Rounds: {about['rounds']}." if about.get("rounds") else "",
    ]
    return table(list(cells), ([cell(row) for cell in cells.values()] for row in rows), *notes)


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
    "first_release": _TIME,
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
    "stress_model": _TIME
    | {
        "Epochs": _cell("epochs"),
        "Validation accuracy, %": partial(percent, column="val_accuracy"),
        "Test accuracy, %": partial(percent, column="accuracy"),
    },
    "fast_encoder": _TIME
    | {
        "Validation balanced accuracy, %": partial(percent, column="val_balanced_accuracy"),
        "Test balanced accuracy, %": partial(percent, column="balanced_accuracy"),
    },
    "paper_encoder": _TIME | {"Peak MB": _cell("peak_megabytes", ".0f")},
    "dry_run": _TIME | {"Jobs": _cell("jobs", ".0f")},
    "scaling": {
        "Work": _name,
        "CPU seconds at the usual size": _cell("cpu_seconds", ".2f"),
        "Time at ten times": partial(_ratio, "time_ratio"),
        "MB at the usual size": _cell("megabytes", ".0f"),
        "Memory at ten times": partial(_ratio, "memory_ratio"),
    },
    "hbnn_epoch": _TIME | {"Epochs": _cell("epochs"), "Test macro F1": _cell("f1", ".3f")},
    "gpu": {
        "Preset and data": lambda row: f"`{row['preset']}`, {row['kind']}",
        "Seconds a step on one CPU thread": _cell("cpu_step_seconds"),
        "GPU speed-up, float32": partial(_ratio, "float32_ratio"),
        "GPU speed-up, bfloat16": partial(_ratio, "bfloat16_ratio"),
    },
}
BLOCKS: dict[str, Block] = {
    f"bench_{name}": partial(_block, name, cells) for name, cells in _COLUMNS.items()
}
