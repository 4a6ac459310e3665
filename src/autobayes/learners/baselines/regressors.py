"""The baselines of a measurement: its median, a ridge and boosted trees. None is blended."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.features.views.catalogue import suited_views, views_of
from autobayes.features.views.reduction import Reduction
from autobayes.learners.protocol import Fit
from autobayes.learners.user import UserLearner

_DIRECTIONS = 32
_FEATURES_PER_SPLIT = 0.25


def fit_regressor(name: str, trials: Trials, split: Split, refit: bool, seed: int) -> Fit:
    """Fit scikit-learn's estimator on a table's columns, or on each view's leading directions."""
    from sklearn.dummy import DummyRegressor
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.linear_model import RidgeCV

    makers: dict[str, Any] = {
        "median": partial(DummyRegressor, strategy="median"),
        "ridge": partial(RidgeCV, np.logspace(-1, 5, 7)),
        "boosted_trees": partial(
            HistGradientBoostingRegressor,
            "absolute_error",
            learning_rate=0.2,
            max_iter=50,
            max_depth=5,
            max_bins=_DIRECTIONS,
            max_features=_FEATURES_PER_SPLIT,
            early_stopping=False,
        ),
    }
    x = np.zeros((len(trials), 1), np.float32)
    if name != "median":
        views = views_of(trials, suited_views(trials)) or {"": trials.x.reshape(len(x), -1)}
        x = Reduction.fit(views, split.train, _DIRECTIONS, trials.y[split.train])(views)
    return UserLearner(makers[name], refit).fit(replace(trials, kind="table", x=x), split, seed)
