"""Time an epoch of Ez-var on a GPU, with and without bfloat16, beside one CPU thread.

The trials are generated, since their values do not change the time. Without a GPU it says so.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from statistics import median

import numpy as np
import torch
from harness.tables import ratio, report
from harness.timing import command_line, in_turn

from autobayes.config.base import Kind, Preset
from autobayes.config.presets import default_recipe
from autobayes.data.trials import Trials
from autobayes.graphs.catalogue import find_plan
from autobayes.learners.graph.training import Trainer

# The shapes of Stress, MI and QMNIST, and the batches in a timed epoch.
_CASES: tuple[tuple[Preset, Kind, tuple[int, ...], int], ...] = (
    ("fast", "table", (7,), 20),
    ("paper", "table", (7,), 20),
    ("fast", "signal", (64, 480), 10),
    ("paper", "signal", (64, 480), 1),
    ("fast", "image", (28, 28), 20),
    ("paper", "image", (28, 28), 4),
)


def epoch(
    preset: Preset, kind: Kind, shape: tuple[int, ...], steps: int, device: str, mixed: bool | None
) -> Callable[[], float]:
    """Return a function that gives the wall time of a step, with its batch's preparation."""
    changes = {"min_batches": 1} | ({} if mixed is None else {"mixed_precision": mixed})
    recipe = default_recipe(preset, kind).updated(changes)
    rows = np.arange(steps * recipe.batch_size)
    x = np.random.default_rng(0).standard_normal((len(rows), *shape), dtype=np.float32)
    trials = Trials.from_arrays(x, rows % 4, tuple("abcd"), (rows % 16).astype(str))
    trials, where = replace(trials, kind=kind), torch.device(device)
    trainer = Trainer(find_plan("Ez-var"), trials, rows, recipe, 0, where)

    def timed() -> float:
        start = time.perf_counter()
        trainer.run_epoch([])  # It returns the losses, so it waits for the GPU.
        return (time.perf_counter() - start) / steps

    timed()
    return timed


def main() -> None:
    """Run the comparison."""
    rounds = command_line(__doc__, rounds=3).parse_args().rounds
    if not torch.cuda.is_available():
        print("\ngpu: skipped, since torch finds no GPU.")
        return
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    rows = []
    for case in _CASES:
        sides = {"cpu": ("cpu", None), "float32": ("cuda", False), "bfloat16": ("cuda", True)}
        seconds = in_turn({name: epoch(*case, *side) for name, side in sides.items()}, rounds)
        row = {"preset": case[0], "kind": case[1], "gpu": torch.cuda.get_device_name()}
        rows.append(
            row
            | {f"{name}_step_seconds": median(own) for name, own in seconds.items()}
            | ratio(seconds["cpu"], seconds["float32"], "float32_ratio")
            | ratio(seconds["cpu"], seconds["bfloat16"], "bfloat16_ratio")
        )
    report("gpu", rows, "generated, in the shapes of Stress, MI and QMNIST")


if __name__ == "__main__":
    main()
