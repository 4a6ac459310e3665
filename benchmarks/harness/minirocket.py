"""The peer of ``quick_fit.py``, for an environment that has aeon: TRIALS.npz SPLITS.npz."""

import sys

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

_TEST = 3

if __name__ == "__main__":
    x, y = (np.load(sys.argv[1])[name] for name in "xy")
    predicted = y.copy()
    for test in np.load(sys.argv[2])["roles"] == _TEST:
        # On many trials it gets a quarter of its default kernels, which favours its time.
        peer = make_pipeline(
            MiniRocket(10_000 if len(y) < 10_000 else 2_520, random_state=0),
            StandardScaler(with_mean=False),
            RidgeClassifierCV(np.logspace(-1, 5, 10), class_weight="balanced"),
        )
        predicted[test] = peer.fit(x[~test], y[~test]).predict(x[test])
    print(balanced_accuracy_score(y, predicted))
