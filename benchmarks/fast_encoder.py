"""Time a training step of the `fast` encoder on MI beside EEGNet, and score both.

EEGNet is timed as published, and as our baseline computes it, with its first two convolutions
swapped. The scores are those of the workflow's jobs for model A on a trunk, and for that baseline.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from harness.data import load
from harness.encoders import one_batch, our_encoder
from harness.jobs import Jobs
from harness.peers import eegnet, training_step
from harness.tables import against, report
from harness.timing import command_line, cpu_seconds, in_turn

from autobayes.learners.baselines.eegnet import EEGNet


def main() -> None:
    """Run the comparison."""
    rounds = command_line(__doc__, rounds=15).parse_args().rounds
    torch.set_num_threads(1)
    trials, data = load("mi")
    x, y = one_batch(trials)
    (_, n_chans, n_times), n_classes, sfreq = x.shape, len(trials.classes), trials.sfreq or 0
    networks = {
        "fast": our_encoder("fast", x, n_classes),
        "eegnet_published": eegnet(n_chans, n_times, n_classes, sfreq),
        "eegnet_swapped": EEGNet(n_chans, n_times, n_classes, round(sfreq / 2) | 1, dropout=0.25),
    }
    steps = {side: partial(cpu_seconds, training_step(n, x, y)) for side, n in networks.items()}
    in_turn(steps, rounds=1)  # The first step builds the kernels.
    seconds = in_turn(steps, rounds)
    with TemporaryDirectory() as folder:
        jobs = Jobs("mi", trials, Path(folder))
        jobs.train("A", refit=False, training={"inputs": ["trunk"]})
        jobs.tune("eegnet", refit=False)
        scores = {"fast": jobs.scores("A"), "eegnet_swapped": jobs.scores("eegnet")}
    rows = [against(seconds, side, "fast") | scores.get(side, {}) for side in seconds]
    report("fast_encoder", rows, data)


if __name__ == "__main__":
    main()
