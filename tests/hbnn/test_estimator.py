import numpy as np
import pytest
from support import make_trials

from autobayes import HBNNClassifier
from autobayes.learners.hbnn import network


@pytest.mark.parametrize("kind", ["table", "signal"])
def test_a_trials_probabilities_do_not_depend_on_its_batch(kind, monkeypatch):
    trials = make_trials(kind)
    model = HBNNClassifier((8,), random_state=0).fit(trials.x, trials.y, groups=trials.subject)
    alone = np.vstack([model.predict_proba(x[None]) for x in trials.x[:3]])
    # As for a large batch on a processor with bfloat16.
    monkeypatch.setattr(network, "cpu_has_bfloat16", lambda: True)
    monkeypatch.setattr(network, "_LARGE_PRODUCT", 0)
    backwards = model.predict_proba(trials.x[::-1])[::-1]
    np.testing.assert_allclose(backwards[:3], alone, rtol=0, atol=1e-12)
