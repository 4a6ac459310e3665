"""The recommended ensemble's weights, fitted on every prediction that is out of fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np

from autobayes.data.logits import log_softmax
from autobayes.data.posteriors import Posteriors
from autobayes.data.selection import SMALLEST_PROBABILITY, held_out_units, out_of_fold
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.files import read_json, readable, write_json
from autobayes.learners.catalogue import BASELINES
from autobayes.model.pool import fit_pool, pooled

FORMAT_VERSION = 2
_RULE = "logarithmic pool"
# Shorter windows are decoded many times a second. A baseline shares no features with the heads,
# so it takes the time of five, and needs this much of the weight to be worth that.
_LIVE_SECONDS, _LEAST_FOR_A_BASELINE = 0.5, 0.15


@dataclass(frozen=True)
class Blend:
    """``weights`` sum to 1. With a ``sharpness`` for each member it is a logarithmic pool.

    With one for all, as in format version 1, it is their average, raised to that power.
    """

    rule: str
    weights: np.ndarray
    sharpness: np.ndarray | float

    def predict(self, members: np.ndarray) -> np.ndarray:
        """Map the (members, trials, classes) posteriors of those with any weight to their blend."""
        used = self.weights > 0
        if isinstance(self.sharpness, np.ndarray):
            return pooled(members, self.weights[used], self.sharpness[used])
        average = np.tensordot(self.weights[used], members, 1).clip(min=SMALLEST_PROBABILITY)
        return np.exp(log_softmax(self.sharpness * np.log(average)))

    def save(self, path: Path, files: Sequence[str]) -> None:
        """Write the weights by the names of the members' ``files``."""
        weights = dict(zip(files, self.weights.tolist(), strict=True))
        sharpness = np.asarray(self.sharpness).tolist()
        about = {"rule": self.rule, "weights": weights, "sharpness": sharpness}
        write_json(path, about, FORMAT_VERSION)

    @classmethod
    def load(cls, path: Path) -> tuple["Blend", list[str]]:
        """Return a stored blend, and its members' files."""
        about = read_json(path, FORMAT_VERSION)
        with readable(path):
            files = dict(about["weights"])
            weights = np.array(list(files.values()), dtype=np.float64)
            sharpness = np.array(about["sharpness"], dtype=np.float64)
            each = sharpness.reshape(weights.shape) if sharpness.ndim else float(sharpness)
            return cls(about["rule"], weights, each), list(files)


def fit_blend(
    members: Mapping[str, Posteriors], trials: Trials, split: Split, n_folds: int, seed: int
) -> tuple[Blend, Posteriors]:
    """Fit a blend, and return it with its posterior for every trial.

    On the rows that it was fitted on, that is cross-validated, so ``val_*`` scores are out of fold.
    """
    rows = reduce(np.union1d, (member.held_out(split) for member in members.values()))
    held_out = np.stack(
        [
            np.where(np.isin(rows, member.held_out(split))[:, None], member.task[rows], np.nan)
            for member in members.values()
        ]
    )
    y, units, prior = trials.y[rows], held_out_units(trials, split, rows), _prior(members)
    is_short = trials.kind == "signal" and trials.x.shape[2] < _LIVE_SECONDS * (trials.sfreq or 0)
    least = _LEAST_FOR_A_BASELINE * is_short * np.array([name in BASELINES for name in members])

    def fit(kept: np.ndarray | slice) -> Blend:
        return Blend(_RULE, *fit_pool(held_out[:, kept], y[kept], units[kept], prior, least))

    def predict(kept: np.ndarray, others: np.ndarray) -> np.ndarray:
        blend = fit(kept)
        return blend.predict(held_out[blend.weights > 0][:, others])

    blend = fit(slice(None))
    weights = dict(zip(members, blend.weights, strict=True))
    task = blend.predict(np.stack([members[name].task for name in members if weights[name]]))
    posteriors = Posteriors(task, choice=_RULE)
    return blend, posteriors.with_task(rows, out_of_fold(predict, units, n_folds, seed), split)


def _prior(members: Mapping[str, Posteriors]) -> np.ndarray:
    """Give the graph models half. Those that are shown the same count as one."""
    families = [member.inputs or name for name, member in members.items()]
    prior = np.array([1 / families.count(family) for family in families])
    graphs = np.array([bool(member.inputs) for member in members.values()])
    return prior / np.where(graphs, prior[graphs].sum(), prior[~graphs].sum())
