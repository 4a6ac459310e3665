"""Our covariances and their geometry against SciPy, scikit-learn and pyRiemann."""

import numpy as np
import pytest
from pyriemann.estimation import XdawnCovariances
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import tangent_space
from pyriemann.tangentspace import TangentSpace
from scipy import signal
from sklearn.covariance import oas

from autobayes.config.profile import Profile
from autobayes.data import covariance
from autobayes.data.trials import Trials
from autobayes.features.views.catalogue import Features


def mixed(n_trials=40, n_times=256):
    rng = np.random.default_rng(0)
    sources = rng.normal(size=(n_trials, 6, n_times)) * rng.lognormal(size=(n_trials, 6, 1))
    return (rng.normal(size=(6, 6)) @ sources).astype(np.float32)


def test_the_mean_and_the_tangent_space_are_pyriemanns():
    matrices = covariance.covariances(mixed())
    mean = covariance.riemannian_mean(matrices)
    assert distance_riemann(mean, mean_riemann(matrices)) < 0.03
    ours = covariance.tangent_vectors(matrices, covariance.inverse_root(mean))
    np.testing.assert_allclose(ours, tangent_space(matrices, mean), atol=1e-4)


def test_the_shrinkage_is_scikit_learns():
    x = mixed(3, 20)
    expected = [oas(trial.T.astype(np.float64))[0] for trial in x]
    np.testing.assert_allclose(covariance.oas(covariance.covariances(x), 20), expected, rtol=1e-3)


def test_a_bands_covariance_is_that_of_filtered_trials_whatever_their_drift():
    x = mixed(5, 2048)
    sections = signal.butter(4, (8, 30), "bandpass", fs=128, output="sos")
    expected = covariance.covariances(signal.sosfiltfilt(sections, x))
    drifting = x + np.linspace(1000, 3000, 2048, dtype=np.float32)
    found = covariance.band_covariances(drifting, covariance.band_gains(2048, 128, [(8, 30)]))[:, 0]
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_xdawn_lays_the_trials_out_as_pyriemanns_does(n_classes):
    y = np.arange(60) % n_classes
    x = mixed(60, 64) + 2 * np.random.default_rng(1).normal(size=(n_classes, 6, 64))[y]
    trials = Trials.from_arrays(x.astype(np.float32), y, tuple("abc"[:n_classes]))
    ours = Features.fit("xdawn", trials, np.arange(60), Profile(time_locked=True))(trials)
    matrices = XdawnCovariances(min(3, 8 // n_classes), estimator="oas").fit_transform(x, y)
    theirs = TangentSpace().fit_transform(matrices)
    # A filter's sign and place are arbitrary, and the trials' inner products do not show them.
    assert np.linalg.norm(ours @ ours.T - theirs @ theirs.T) < 0.02 * np.linalg.norm(ours @ ours.T)
