import numpy as np
import pytest
from own_data.people import CLASSES, person

from autobayes import AutoBayesClassifier


@pytest.fixture(scope="session")
def quick():
    """A model with no network, of nine simulated people."""
    x, y = map(np.concatenate, zip(*map(person, range(9)), strict=True))
    groups = np.repeat(np.arange(9), len(y) // 9)
    estimator = AutoBayesClassifier(quick=True, sfreq=100.0, random_state=0)
    return estimator.fit(x, np.array(CLASSES)[y], groups=groups).model_
