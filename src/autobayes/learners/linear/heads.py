"""The heads: a linear model on each view, and a joint one on the fixed views together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autobayes.data.design import trial_weights
from autobayes.data.logits import log_softmax
from autobayes.data.mirror import mirrored_channels
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split
from autobayes.data.target import Target
from autobayes.data.trials import Trials
from autobayes.errors import NotApplicable
from autobayes.features.views.catalogue import Features, suited_views, views_of
from autobayes.learners.catalogue import JOINT, LINEAR_INNER_FOLDS, head_name
from autobayes.learners.linear.radial import RadialBasis
from autobayes.learners.linear.ridge import LAST_FIT_ONLY, NEVER_HELD_OUT, UNUSED, fit_ridge
from autobayes.learners.protocol import Decoder, Fit


def fit_heads(trials: Trials, split: Split, views: Sequence[str], refit: bool) -> dict[str, Fit]:
    """Return each head by the name of its row. One whose view does not apply says why."""
    folds, weights = _inner_folds(trials, split, refit), np.zeros(len(trials))
    targets = Target.of(trials).encode(trials.labels).astype(np.float32)
    weights[split.known] = trial_weights(trials.y[split.known], trials.subject[split.known])
    cross_fitted = np.intersect1d(np.flatnonzero(folds >= 0), split.train)
    fits = {}

    def view(name: str) -> Features | RadialBasis:
        if name != JOINT:
            return Features.fit(name, trials, split.train, split.profile)
        if not (fixed := views_of(trials, suited_views(trials, views))):
            raise NotApplicable("has no fixed view to read")
        return RadialBasis.fit(fixed, split.known if refit else split.train)

    for name in (*views, JOINT):
        try:
            features = view(name)
        except NotApplicable as reason:
            fits[head_name(name)] = Fit.not_applicable(trials, reason)
            continue
        seen: list[np.ndarray] = [features(trials), targets, weights, folds]
        n_groups = getattr(features, "n_groups", 0)
        if n_groups and split.profile.mirror:
            # A trial's mirror image stays in its inner fold.
            mirrored = features(replace(trials, x=trials.x[:, mirrored_channels(trials.channels)]))
            twins = mirrored, targets[:, split.profile.twins(trials.classes)], weights, folds
            seen = [np.r_[own, twin] for own, twin in zip(seen, twins, strict=True)]
        fit = fit_ridge(*seen, refit=refit, n_groups=n_groups)
        task = np.exp(log_softmax(fit.logits[: len(trials)]))
        posteriors = Posteriors(task, choice=fit.choice, cross_fitted=cross_fitted)
        fits[head_name(name)] = Fit(Decoder(features, fit.linear), posteriors)
    return fits


def _inner_folds(trials: Trials, split: Split, refit: bool) -> np.ndarray:
    """Return each trial's inner fold. The validation trials are the first."""
    folds = np.full(len(trials), UNUSED)
    folds[split.train] = NEVER_HELD_OUT
    # The gap's trials are neighbours of the validation trials.
    folds[split.unassigned] = LAST_FIT_ONLY
    inner = split.inner_folds(trials, LINEAR_INNER_FOLDS) if refit else []
    for number, rows in enumerate([split.validation, *inner]):
        folds[rows] = number
    return folds
