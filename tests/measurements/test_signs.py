"""A sensor that was put on the other way round gives its recording's labels the other sign."""

from dataclasses import replace

import numpy as np
import pytest

from autobayes.config.data import ReadingSettings
from autobayes.data.trials import Trials
from autobayes.reading.review import review_classes

SWING = np.sin(np.linspace(0, 20, 100))
SIGNS = np.array([1, 1, -1, 1, 1, -1])[:, None]


@pytest.mark.parametrize(
    ("values", "warned"),
    [
        (SIGNS * (40 + 45 * SWING), True),
        (np.abs(SIGNS) * (40 + 45 * SWING), False),
        (SIGNS * (5 + 45 * SWING), False),
        (SIGNS * (40 + 5 * SWING), False),
    ],
    ids=["reversed", "one sign", "swinging both ways", "levels of their own"],
)
def test_recordings_with_the_other_sign_are_named(values, warned):
    classes, y = np.unique(np.char.mod("%.4f", values).ravel(), return_inverse=True)
    files = np.repeat([f"p{n}.txt" for n in range(6)], 100)
    x = np.random.default_rng(0).normal(size=(600, 2, 8)).astype(np.float32)
    trials = replace(Trials.from_arrays(x, y, tuple(classes.tolist()), files), recording=files)
    notes = " ".join(review_classes(trials, ReadingSettings(target="continuous")).provenance.notes)
    assert ("reversed in p2.txt, p5.txt," in notes) == ("reversed" in notes) == warned
