"""Measure the time and memory of ten times the trials, for an epoch and for preprocessing.

The larger data repeat the usual ones. Each measurement has a forked process of its own, and leaves
out the time and memory of start-up, which would flatter the ratio.
"""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from harness.data import load
from harness.tables import ratio, report
from harness.timing import command_line, cpu_seconds, peak_megabytes
from threadpoolctl import threadpool_limits

from autobayes.config.presets import default_recipe
from autobayes.data.trials import Trials
from autobayes.datasets.mi import MiSettings
from autobayes.datasets.preprocess import merge_parts
from autobayes.features.alignment import write_aligned
from autobayes.graphs.catalogue import find_plan
from autobayes.learners.graph import training
from autobayes.reading.cutting import cut_trials
from autobayes.reading.recording import Events, Recording

TIMES = 10
_TRIALS_OF_A_SUBJECT = 90


def cut(folder: Path, times: int) -> None:
    """Filter and cut one continuous recording, as long as a subject's trials end to end."""
    trials, settings = Trials.load(folder / "mi_1"), MiSettings()
    rows = np.tile(np.arange(_TRIALS_OF_A_SUBJECT), times)
    signal = np.concatenate([trials.x[row] for row in rows], axis=1, dtype=np.float64)
    onsets = np.arange(len(rows)) * settings.window[1]
    recording = Recording.of_signal(Path("one"), signal, trials.channels, trials.sfreq)
    recording = recording.annotated(Events.of(np.array(trials.classes)[trials.y[rows]], onsets))
    cut_trials(recording, settings, trials.classes, subject="one").save(folder / "out")


def merge(folder: Path, times: int) -> None:
    """Join stored parts."""
    merge_parts("mi", [folder / "mi_1"] * times, {}, folder / "out")


def align(folder: Path, times: int) -> None:
    """Whiten each subject."""
    write_aligned(folder / f"mi_{times}", folder / "out")


def epoch(dataset: str, folder: Path, times: int) -> None:
    """Scale, train Ez-var for an epoch on 85% of the trials, and validate on the rest."""
    trials = Trials.load(folder / f"{dataset}_{times}")
    rows = np.random.default_rng(0).permutation(len(trials))
    train, validation = np.split(rows, [int(0.85 * len(rows))])
    recipe = default_recipe("fast", trials.kind).updated({"epochs": 1, "epoch_trials": None})
    training.fit(find_plan("Ez-var"), trials, train, validation, recipe, 0)


def store(dataset: str, folder: Path) -> str:
    """Store a data set at both sizes, and return its description."""
    trials, data = load(dataset)
    for times in (1, TIMES):
        rows = np.tile(np.arange(len(trials)), times)
        trials.take(rows).save(folder / f"{dataset}_{times}")
    return data


def measure(work: Callable[[], None]) -> tuple[float, float]:
    """Return the CPU seconds of a call, and the megabytes that it adds to the process's peak."""
    before = peak_megabytes()
    return cpu_seconds(work), peak_megabytes() - before


def forked(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a fresh copy of this process."""
    with ProcessPoolExecutor(1, get_context("fork")) as process:
        return process.submit(function, *arguments).result()


def compare(work: Callable[[Path, int], None], folder: Path, rounds: int) -> dict[str, Any]:
    """Measure both sizes in turn."""
    sizes = [1, TIMES] * rounds
    seconds, memory = zip(*(forked(measure, partial(work, folder, n)) for n in sizes), strict=True)
    return {
        "rounds": rounds,
        "cpu_seconds": median(seconds[::2]),
        **ratio(seconds[1::2], seconds[::2], "time_ratio"),
        "megabytes": median(memory[::2]),
        **ratio(memory[1::2], memory[::2], "memory_ratio"),
    }


def main() -> None:
    """Run the comparison. It needs about 4 GB of memory and 3 GB of scratch space."""
    rounds = command_line(__doc__, rounds=3).parse_args().rounds
    works: dict[str, Callable[[Path, int], None]] = {
        "cut_mi": cut,
        "merge_mi": merge,
        "align_mi": align,
        "epoch_mi": partial(epoch, "mi"),
        "epoch_stress": partial(epoch, "stress"),
    }
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        folder = Path(scratch)
        data = [forked(store, dataset, folder) for dataset in ("mi", "stress")]
        # What these import on first use belongs to start-up.
        cut(folder, 1)
        epoch("stress", folder, 1)
        rows = [{"work": name} | compare(work, folder, rounds) for name, work in works.items()]
    report("scaling", rows, " and ".join(data))


if __name__ == "__main__":
    main()
