"""The job that assembles the final model, which is one more fold with no test side."""

from pathlib import Path

from autobayes.data.splits import read_split
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.model.core import Model


def write_final(trials: Path, splits: Path, folder: Path, seed: int, out: Path) -> None:
    """Describe the ensemble of the fold in ``folder``, and store its head."""
    model = Model.of_fold(folder, Trials.load(trials), read_split(splits, 0), seed)
    if model.head is None:
        raise UserError("Every graph model diverged. Lower `training.learning_rate`.")
    model.head.save(out)
    model.ensemble.describe(out)
