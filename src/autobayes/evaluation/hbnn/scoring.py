"""What the three experiments share: training, groups, the linear baseline and the score."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from autobayes.config.base import Device
from autobayes.data.trials import encode, levels_of
from autobayes.errors import UserError
from autobayes.learners.checkpoints import Curve, job_checkpoint
from autobayes.learners.device import claim_device
from autobayes.learners.hbnn.posterior import Posterior
from autobayes.learners.hbnn.training import fit

_INVERSE_PENALTY = 0.1


# ``training.fit``, which first takes the network's name, and knows its device and checkpoint.
Train = Callable[..., tuple[Posterior, Curve]]


@contextmanager
def resumable(out: Path, settings: object, trials: Path, device: Device) -> Iterator[Train]:
    """Let the job that writes ``out`` go on after a kill. ``auto`` keeps it on the CPU."""
    with claim_device(device, "table") as where, job_checkpoint(out, settings, trials) as kept:
        yield lambda name, *task, **options: fit(
            *task, device=where, checkpoint=kept.of(name), **options
        )  # type: ignore[misc]


def training_groups(subjects: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Return each trial's group among the subjects of the rows ``train``, or else -1.

    Training trials with no subject form one more group, the last.
    """
    levels = levels_of(subjects[train])
    groups = encode(subjects, levels)
    groups[train] %= len(levels) + 1
    return groups


def logistic_regression(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Fit the baseline, and return its classes for the rows of ``new``."""
    if len(np.unique(y)) < 2:
        raise UserError("The training trials are all of one class. Give trials of two or more.")
    return LogisticRegression(C=_INVERSE_PENALTY, max_iter=1000).fit(x, y).predict(new)


def macro_f1(y: np.ndarray, predicted: np.ndarray) -> float:
    """Average F1 over the classes in ``y``. Predicting another class counts as a miss."""
    return float(f1_score(y, predicted, labels=np.unique(y), average="macro"))
