"""A ridge head on each view, one on the informative views together, and the job that fits them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from autobayes.data.logits import log_softmax
from autobayes.data.posteriors import Posteriors
from autobayes.data.scaling import chunks
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.features.views.catalogue import (
    suited_views,
    views_of,
)
from autobayes.files import read_arrays, readable, with_prefix, write_arrays
from autobayes.learners.catalogue import JOINT, head_name
from autobayes.learners.linear.radial import RadialBasis
from autobayes.learners.linear.ridge import LAST_FIT_ONLY, NEVER_HELD_OUT, Ridge, fit_ridge
from autobayes.learners.protocol import Fit

FORMAT_VERSION = 1
INNER_FOLDS = 4
# A view joins the joint head if it gains this share of what the best view gains over guessing.
_INFORMATIVE = 0.6


@dataclass(frozen=True, eq=False)
class ViewHead:
    """``ridge`` reads ``view``, or else ``basis``."""

    suffix: ClassVar[str] = ".ridge"

    view: str
    ridge: Ridge
    basis: RadialBasis | None = None

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Classify trials, a chunk at a time."""
        views = views_of(trials, self.basis.reduction.scalers if self.basis else [self.view])
        logits = [
            self.ridge(self.basis(views, rows) if self.basis else views[self.view][rows])
            for rows in chunks(np.arange(len(trials)), len(self.ridge.coef))
        ]
        return np.exp(log_softmax(np.concatenate(logits)))

    def save(self, path: Path) -> None:
        """Write the arrays in NumPy's ``.npz`` format."""
        arrays = self.ridge.to_arrays("ridge:") | (
            self.basis.to_arrays("basis:") if self.basis else {}
        )
        write_arrays(path, {"view": self.view, **arrays}, FORMAT_VERSION, compress=False)

    @classmethod
    def load(cls, path: Path) -> "ViewHead":
        """Open a stored head."""
        arrays = read_arrays(path, FORMAT_VERSION)
        with readable(path):
            basis = with_prefix(arrays, "basis:")
            ridge = Ridge.from_arrays(with_prefix(arrays, "ridge:"))
            return cls(
                str(arrays["view"]), ridge, RadialBasis.from_arrays(basis) if basis else None
            )


@dataclass(frozen=True)
class HeadLearner:
    """The heads on ``views``. As a ``Learner`` it gives the joint one."""

    views: tuple[str, ...]
    refit: bool = False

    def fit(self, trials: Trials, split: Split, seed: int) -> Fit:
        """Fit the joint head. Nothing is drawn, so ``seed`` has no effect."""
        return self.fit_each(trials, split)[head_name(JOINT)]

    def fit_each(self, trials: Trials, split: Split) -> dict[str, Fit]:
        """Fit every head whose view suits the trials, by the name of its row."""
        views = views_of(trials, suited_views(trials, self.views))
        if not views:
            return {}
        rows, folds = split.known, held_out_folds(trials, split, self.refit)
        targets = trials.y[rows], folds, len(trials.classes), self.refit
        fits = {name: fit_ridge(view, rows, *targets) for name, view in views.items()}
        gains = {name: fit.gain for name, fit in fits.items()}
        informative = {name: views[name] for name in informative_views(gains)}
        basis = RadialBasis.fit(informative, rows if self.refit else split.train)
        fits[JOINT] = fit_ridge(basis(views, rows), np.arange(len(rows)), *targets)
        results, held_out = {}, folds >= 0
        for name, fit in fits.items():
            head = ViewHead(name, fit.ridge, basis if name == JOINT else None)
            task = np.exp(log_softmax(fit.out_of_fold[held_out]))
            posteriors = Posteriors(head.predict_proba(trials), choice=fit.choice)
            results[head_name(name)] = Fit(head, posteriors.with_task(rows[held_out], task, split))
        return results


def held_out_folds(trials: Trials, split: Split, refit: bool) -> np.ndarray:
    """Return the inner fold of each of ``split.known``. The validation trials are the first."""
    folds = np.full(len(trials), NEVER_HELD_OUT)
    # The gap's trials are neighbours of the validation trials.
    folds[split.unassigned] = LAST_FIT_ONLY
    inner = split.inner_folds(trials, INNER_FOLDS) if refit else []
    for number, rows in enumerate([split.validation, *inner]):
        folds[rows] = number
    return folds[split.known]


def informative_views(gains: Mapping[str, float]) -> list[str]:
    """Return the views whose heads come near the best one, out of fold."""
    return [name for name, gain in gains.items() if gain >= _INFORMATIVE * max(gains.values())]
