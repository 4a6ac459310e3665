from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.signal import butter, sosfiltfilt
from support import random_split, tiny_recipe

from autobayes.data.trials import Trials
from autobayes.graphs.catalogue import PAPER_PLANS
from autobayes.learners.graph.predictor import GraphModel
from autobayes.learners.graph.rhythms import WhitenedPower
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
    split, recipe = random_split(trials), tiny_recipe("fast", "signal", **changes)
    return fit(PAPER_PLANS["A"], trials, split.train, split.validation, recipe, 0).model, split.test


@pytest.mark.parametrize(("band", "expected"), [((8, 30), True), ((0.3, 30), False)])
def test_the_trunk_follows_the_band(band, expected):
    assert trained(rhythms(band), epochs=1)[0].network.recipe.power_only is expected


def test_whitening_finds_a_weak_rhythm_and_mirroring_is_exact(tmp_path):
    trials = rhythms((8, 30))
    model, test = trained(trials, epochs=8, mirror=True)
    model.save(tmp_path / "weights")
    model = GraphModel.load(tmp_path / "weights")
    found = model.predict(trials, test).task
    assert (found.argmax(axis=1) == trials.y[test]).mean() > 0.9
    mirrored = model.predict(replace(trials, x=trials.x[:, [1, 0, 2, 3]]), test).task
    np.testing.assert_allclose(mirrored, found[:, ::-1], atol=1e-5)


@pytest.mark.parametrize(("sfreq", "share"), [(80.0, 0.25), (320.0, 1), (None, 1)])
def test_only_filtered_eeg_takes_fewer_steps(sfreq, share):
    """At 320 Hz the same samples lie between 32 and 120 Hz, as EMG does."""
    trials = replace(rhythms((8, 30)), sfreq=sfreq)
    assert trained(trials, epochs=1)[0].network.recipe.rhythm_steps == share


def test_the_power_in_training_is_that_in_prediction_but_for_the_ends():
    torch.manual_seed(0)
    layer, x = WhitenedPower(4, 160, width=4), torch.from_numpy(rhythms((8, 30)).x[:20])
    layer.norm = torch.nn.Identity()
    assert (layer.train()(x) - layer.eval()(x)).abs().mean() < 0.03
