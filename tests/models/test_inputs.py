"""What a graph model is shown, in training and live."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support import make_trials, tiny_recipe

from autobayes.config.profile import Profile
from autobayes.learners.device import CPU
from autobayes.learners.graph.batches import Batches
from autobayes.learners.graph.inputs import Inputs

TRIALS = make_trials("signal", per_class=40)
ROWS = np.arange(0, len(TRIALS), 2)


@pytest.mark.parametrize("shown", ["trunk", "stats"])
@pytest.mark.parametrize(("ring", "share"), [(True, 0.15), (False, 0)])
def test_a_share_of_a_rings_trials_is_turned_either_way(shown, ring, share):
    recipe = tiny_recipe("fast", "signal", inputs=shown, mixup=0).for_signal(Profile(ring=ring))
    inputs = Inputs.fit(TRIALS, ROWS, recipe)
    batches = Batches(
        TRIALS, ROWS, inputs, {"row": (np.arange(len(TRIALS)), len(TRIALS))}, recipe, 0
    )
    pieces = [(x, targets["row"].argmax(dim=1)) for x, targets in batches.epoch(CPU)]
    x, rows = map(torch.cat, zip(*pieces, strict=True))
    shares = []
    for turn in (-1, 0, 1):
        turned = inputs(replace(TRIALS, x=np.roll(TRIALS.x, turn, axis=1)), rows.numpy())
        shares.append(torch.isclose(x, turned, atol=1e-4).flatten(1).all(dim=1).float().mean())
    assert sum(shares) == pytest.approx(1)
    assert shares == pytest.approx([share / 2, 1 - share, share / 2], abs=share / 3)


def test_models_share_a_live_window_only_if_they_read_it_alike():
    recipe, window, first = (
        tiny_recipe("fast", "signal", inputs="stats"),
        TRIALS.take([5]),
        ROWS[:1],
    )
    one, twin, other = (Inputs.fit(TRIALS, rows, recipe) for rows in (ROWS, ROWS, ROWS + 1))
    seen = [next(inputs.batches(window, first, CPU)) for inputs in (one, twin, other)]
    assert seen[0].data_ptr() == seen[1].data_ptr()
    torch.testing.assert_close(seen[0], one(TRIALS, np.array([5])))
    torch.testing.assert_close(seen[2], other(TRIALS, np.array([5])))
