"""Time a training step of the `paper` encoder on MI beside Table 3 written plainly.

Each side has a process of its own, since a job asks for huge pages and a plain script does not.
"""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context

import numpy as np
import torch
from harness.data import load
from harness.encoders import one_batch, our_encoder
from harness.peers import table3, training_step
from harness.tables import against, report
from harness.timing import ONE_THREAD, command_line, cpu_seconds, in_turn, peak_megabytes

_HUGE_PAGES = {"paper": "1", "plain": "0"}
# The training step of a side's own process.
_step: Callable[[], None]


def build(side: str, batch: np.ndarray, labels: np.ndarray, n_classes: int) -> None:
    """Set up a side."""
    global _step
    x, y = torch.tensor(batch), torch.tensor(labels)
    if side == "paper":
        network = our_encoder("paper", x, n_classes)
    else:
        network = table3(x.shape[1], x.shape[2], n_classes)
    training_step(network, x[:2], y[:2])()
    _step = training_step(network, x, y)


def time_step() -> float:
    """Time a step of this process's side."""
    return cpu_seconds(_step)


def ask(process: ProcessPoolExecutor, question: Callable[[], float]) -> float:
    """Call a function in a side's process."""
    return process.submit(question).result()


def main() -> None:
    """Run the comparison."""
    rounds = command_line(__doc__, rounds=3).parse_args().rounds
    trials, data = load("mi")
    x, y = one_batch(trials)
    with ExitStack() as stack:
        sides = {}
        for side, huge_pages in _HUGE_PAGES.items():
            os.environ.update(ONE_THREAD, THP_MEM_ALLOC_ENABLE=huge_pages)
            sides[side] = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            sides[side].submit(build, side, x.numpy(), y.numpy(), len(trials.classes)).result()
        seconds = in_turn({side: partial(ask, sides[side], time_step) for side in sides}, rounds)
        rows = [
            against(seconds, side, "paper") | {"peak_megabytes": ask(process, peak_megabytes)}
            for side, process in sides.items()
        ]
    report("paper_encoder", rows, data)


if __name__ == "__main__":
    main()
