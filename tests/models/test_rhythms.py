from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import butter, sosfiltfilt
from support import random_split, tiny_recipe

from autobayes.config.presets import default_recipe
from autobayes.data.trials import Trials
from autobayes.graphs.catalogue import PAPER_PLANS
from autobayes.learners.graph.training import fit


def rhythms(band):
    """Four channels share one strong source. The class scales a weak one on C3 or on C4."""
    rng = np.random.default_rng(0)
    y, x = np.arange(240) % 2, rng.normal(size=(240, 4, 160))
    x[np.arange(240), y] *= 1.6
    x = sosfiltfilt(butter(4, band, "bandpass", fs=80, output="sos"), x + 15 * x[:, 3:])
    trials = Trials.from_arrays(np.float32(x), y, ("right", "left"))
    return replace(trials, channels=("C3", "C4", "Cz", "Pz"))


def trained(trials, **changes):
    split = random_split(trials)
    recipe = tiny_recipe("fast", "signal", inputs="trunk", **changes).for_signal(split.profile)
    return fit(PAPER_PLANS["A"], trials, split.train, split.validation, recipe, 0).model, split.test


@pytest.mark.parametrize(("band", "expected"), [((8, 30), True), ((0.3, 30), False)])
def test_the_trunk_follows_the_band(band, expected):
    assert trained(rhythms(band), epochs=1)[0].recipe.power_only is expected


def test_whitening_finds_a_weak_rhythm():
    trials = rhythms((8, 30))
    model, test = trained(trials, epochs=8)
    assert (model.predict_proba(trials, test).argmax(axis=1) == trials.y[test]).mean() > 0.9


def test_whitening_finds_it_under_slow_waves_too():
    trials = rhythms((8, 30))
    drift = np.random.default_rng(1).normal(size=(240, 4, 1)) * np.linspace(-30, 30, 160)
    trials, scores = replace(trials, x=np.float32(trials.x + drift)), {}
    for whitened in (False, True):
        model, test = trained(trials, epochs=8, whitened=whitened)
        assert not model.recipe.power_only
        scores[whitened] = (model.predict_proba(trials, test).argmax(1) == trials.y[test]).mean()
    assert scores[True] > 0.85 > scores[False]


@pytest.mark.parametrize(("protocol", "whitened"), [("blocked", True), ("cross_subject", False)])
def test_rhythms_are_whitened_for_known_people_alone(protocol, whitened):
    assert default_recipe("fast", "signal", protocol).whitened is whitened
