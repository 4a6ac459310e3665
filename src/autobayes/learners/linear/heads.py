"""A ridge head on each view, and one on the informative fixed views together."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np

from autobayes.config.views import VIEWS
from autobayes.data.design import towards_their_person, trial_weights
from autobayes.data.logits import log_softmax
from autobayes.data.mirror import mirrored_classes
from autobayes.data.posteriors import Posteriors
from autobayes.data.scaling import chunks
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.features.maps import Features
from autobayes.features.views.catalogue import (
    suited_views,
    unsuited_views,
    views_of,
)
from autobayes.features.views.fitted import FittedView, fit_view, unsuited_fitted_views
from autobayes.files import read_arrays, readable, with_prefix, write_arrays
from autobayes.learners.catalogue import JOINT, LINEAR_INNER_FOLDS, head_name
from autobayes.learners.linear.radial import RadialBasis
from autobayes.learners.linear.ridge import (
    LAST_FIT_ONLY,
    NEVER_HELD_OUT,
    Ridge,
    RidgeFit,
    fit_ridge,
)
from autobayes.learners.protocol import Fit

FORMAT_VERSION = 1
# A view joins the joint head if it gains this share of what the best view gains over guessing.
_INFORMATIVE = 0.6


@dataclass(frozen=True, eq=False)
class ViewHead:
    """``ridge`` reads a fixed ``view``, or else ``basis``, or a fitted view's ``features``."""

    suffix: ClassVar[str] = ".ridge"

    view: str
    ridge: Ridge
    basis: RadialBasis | None = None
    features: Features | None = None

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Classify trials, a chunk at a time."""
        pieces = chunks(np.arange(len(trials)), len(self.ridge.coef))
        logits = [self.ridge(self._read(trials, rows)) for rows in pieces]
        return np.exp(log_softmax(np.concatenate(logits)))

    def _read(self, trials: Trials, rows: np.ndarray) -> np.ndarray:
        if self.features:
            return self.features(trials.x, rows)
        if self.basis:
            return self.basis(views_of(trials, self.basis.reduction.scalers), rows)
        return views_of(trials, [self.view])[self.view][rows]

    def save(self, path: Path) -> None:
        """Write the arrays in NumPy's ``.npz`` format."""
        arrays = self.ridge.to_arrays("ridge:")
        arrays |= self.basis.to_arrays("basis:") if self.basis else {}
        arrays |= self.features.to_arrays() if self.features else {}
        write_arrays(path, {"view": self.view, **arrays}, FORMAT_VERSION, compress=False)

    @classmethod
    def load(cls, path: Path) -> "ViewHead":
        """Open a stored head."""
        arrays = read_arrays(path, FORMAT_VERSION)
        with readable(path):
            basis = with_prefix(arrays, "basis:")
            return cls(
                str(arrays["view"]),
                Ridge.from_arrays(with_prefix(arrays, "ridge:")),
                RadialBasis.from_arrays(basis) if basis else None,
                Features.from_arrays(arrays) if "features" in arrays else None,
            )


@dataclass(frozen=True)
class HeadLearner:
    """The heads on ``views``. As a ``Learner`` it gives the joint one, or else the last."""

    views: tuple[str, ...]
    refit: bool = False

    def fit(self, trials: Trials, split: Split, seed: int) -> Fit:
        """Fit the last head. Nothing is drawn, so ``seed`` has no effect."""
        return [*self.fit_each(trials, split).values()][-1]

    def fit_each(self, trials: Trials, split: Split) -> dict[str, Fit]:
        """Fit every head whose view suits the trials, by the name of its row."""
        rows, folds = split.known, held_out_folds(trials, split, self.refit)
        y, n_classes = trials.y[rows], len(trials.classes)
        weights = trial_weights(y, trials.subject[rows])
        targets = y, folds, n_classes, self.refit, weights
        results: dict[str, Fit] = {}

        def keep(head: ViewHead, fit: RidgeFit, read: Callable[[np.ndarray], np.ndarray]) -> None:
            logits = np.full((len(trials), n_classes), np.nan, dtype=np.float32)
            logits[rows] = fit.out_of_fold[: len(rows)]
            for at in chunks(np.flatnonzero(np.isnan(logits[:, 0])), len(fit.ridge.coef)):
                logits[at] = fit.ridge(read(at))
            cross_fitted = np.intersect1d(rows[folds >= 0], split.train)
            task = np.exp(log_softmax(logits))
            posteriors = Posteriors(task, choice=fit.choice, cross_fitted=cross_fitted)
            results[head_name(head.view)] = Fit(head, posteriors)

        views, gains = views_of(trials, suited_views(trials, self.views)), {}
        for name, view in views.items():
            fit = fit_ridge(towards_their_person(view, trials, rows), rows, *targets)
            gains[name] = fit.gain
            keep(ViewHead(name, fit.ridge), fit, view.__getitem__)
        for name in (name for name in self.views if name not in VIEWS):
            if fitted := fit_view(name, trials, split.train):
                fit = _fit_grouped(fitted, trials, rows, folds, self.refit, weights)
                head = ViewHead(name, fit.ridge, features=fitted.features)
                keep(head, fit, partial(fitted.features, trials.x))
        if views:
            informative = {name: views[name] for name in informative_views(gains)}
            basis = RadialBasis.fit(informative, rows if self.refit else split.train)
            fit = fit_ridge(basis(views, rows), np.arange(len(rows)), *targets)
            keep(ViewHead(JOINT, fit.ridge, basis), fit, partial(basis, views))
        return results


def _fit_grouped(
    view: FittedView,
    trials: Trials,
    rows: np.ndarray,
    folds: np.ndarray,
    refit: bool,
    weights: np.ndarray,
) -> RidgeFit:
    """Fit on ``rows`` and then on any mirror images, which stay in their originals' inner folds."""
    seen, y = view.features(trials.x, rows), trials.y[rows]
    if view.mirror is not None:
        seen = np.vstack([seen, seen * view.mirror])
        y = np.r_[y, mirrored_classes(trials.classes)[y]]
        folds, weights = np.tile(folds, 2), np.tile(weights, 2)
        weights /= np.bincount(y, weights)[y]
    targets = y, folds, len(trials.classes), refit, weights, view.groups
    return fit_ridge(seen, np.arange(len(y)), *targets)


def stand_down_reasons(trials: Trials) -> dict[str, str]:
    """Say, by the name of its row, why each head that ``fit_each`` may leave out stands down."""
    reasons = unsuited_views(trials.x.shape[1:], trials.sfreq) | unsuited_fitted_views(trials)
    reasons[JOINT] = "has no fixed view to read"
    return {head_name(view): reason for view, reason in reasons.items()}


def held_out_folds(trials: Trials, split: Split, refit: bool) -> np.ndarray:
    """Return the inner fold of each of ``split.known``. The validation trials are the first."""
    folds = np.full(len(trials), NEVER_HELD_OUT)
    # The gap's trials are neighbours of the validation trials.
    folds[split.unassigned] = LAST_FIT_ONLY
    inner = split.inner_folds(trials, LINEAR_INNER_FOLDS) if refit else []
    for number, rows in enumerate([split.validation, *inner]):
        folds[rows] = number
    return folds[split.known]


def informative_views(gains: Mapping[str, float]) -> list[str]:
    """Return the views whose heads come near the best one, out of fold."""
    return [name for name, gain in gains.items() if gain >= _INFORMATIVE * max(gains.values())]
