"""The peer of the quick fit, for an environment that has aeon: TRIALS.npz SPLITS.npz.

It prints the balanced accuracy or, if the labels are floats, the mean absolute error.
"""

import sys

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.metrics import balanced_accuracy_score, mean_absolute_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

_TEST = 3

if __name__ == "__main__":
    x, y = (np.load(sys.argv[1])[name] for name in "xy")
    predicted, penalties, continuous = y.copy(), np.logspace(-1, 5, 10), y.dtype.kind == "f"
    for test in np.load(sys.argv[2])["roles"] == _TEST:
        # On many trials it gets a quarter of its default kernels, which favours its time.
        peer = make_pipeline(
            MiniRocket(10_000 if len(y) < 10_000 else 2_520, random_state=0),
            StandardScaler(with_mean=False),
            RidgeCV(penalties)
            if continuous
            else RidgeClassifierCV(penalties, class_weight="balanced"),
        )
        predicted[test] = peer.fit(x[~test], y[~test]).predict(x[test])
    print((mean_absolute_error if continuous else balanced_accuracy_score)(y, predicted))
