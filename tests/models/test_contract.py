"""What every model must do, whatever its graph, preset and kind of data."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import make_trials, random_split, tiny_recipe

from autobayes import store
from autobayes.graphs.catalogue import MODEL_SETS, PAPER_PLANS, enumerated
from autobayes.graphs.dag import X
from autobayes.graphs.plan import Plan
from autobayes.learners.graph.training import fit

CASES = [
    (plan, preset, kind)
    for plan in PAPER_PLANS.values()
    for preset in ("fast", "paper")
    for kind in ("table", "signal", "image")
    if kind != "image" or plan.name in MODEL_SETS["core"]
]
FIVE_NODES = [
    *random.Random(0).sample(list(enumerated(1, 2, seed=0).values()), 10),
    *random.Random(0).sample(list(enumerated(2, 1, seed=0).values()), 10),
    PAPER_PLANS["Ks-var"].with_nuisances(2),
    # Nothing informs S1, and yet the classifier reads it.
    Plan.parse("prior", "Y->X Y->S2 S1->S2", "S1 S2 Y"),
]
CASES += [
    (plan, preset, kind)
    for plan in (*enumerated().values(), *FIVE_NODES)
    for preset, kind in (("paper", "table"), ("fast", "signal"))
]


@pytest.mark.parametrize(
    ("plan", "preset", "kind"), CASES, ids=lambda value: getattr(value, "name", value)
)
def test_trains_predicts_and_reloads(plan, preset, kind, tmp_path):
    trials = make_trials(kind, per_class=6)
    trials.subject[::5] = ""
    session = np.resize(["a", "a", "b", "", "b", "c", "c"], len(trials))
    trials = replace(trials, nuisances={**trials.nuisances, "session": session})
    split = random_split(trials)
    epochs = {"table": 10, "signal": 5, "image": 3}[kind]
    recipe = tiny_recipe(preset, kind, epochs=epochs, batch_size=16, width=16, learning_rate=0.01)
    recipe = recipe.for_signal(split.profile)
    fitted = fit(plan, trials, split.train, split.validation, recipe, seed=0)
    assert not fitted.failure
    assert fitted.curve[-1]["task_loss"] < fitted.curve[0]["task_loss"]

    posteriors = fitted.model.predict(trials)
    assert posteriors.task.shape == (len(trials), 3)
    np.testing.assert_allclose(posteriors.task.sum(axis=1), 1, rtol=1e-5)
    names = zip(plan.dag.nuisances, trials.nuisances, strict=False)
    assert set(posteriors.nuisances) == {name for node, name in names if node in plan.inferred}
    with torch.no_grad():
        marginal = fitted.model.network.marginal(torch.from_numpy(trials.x[:2]), 1)
    np.testing.assert_allclose(marginal.sum(dim=1), 1, rtol=1e-4)
    alone = fitted.model.predict(trials, np.arange(1)).task
    np.testing.assert_allclose(alone, posteriors.task[:1], atol=1e-4)

    store.save(fitted.model, tmp_path / "weights.npz")
    reloaded = store.load(tmp_path / "weights.npz")
    np.testing.assert_array_equal(reloaded.predict(trials).task, posteriors.task)
    assert_blocks_read_their_parents_alone(reloaded, trials)


@torch.no_grad()
def assert_blocks_read_their_parents_alone(model, trials):
    network = model.network.eval()
    x = torch.from_numpy(model.inputs.scaler(trials.x[:16]))
    values = {node: torch.randn(len(x), size) for node, size in network.sizes.items()} | {X: x}

    def run(factor, given):
        seen = network.trunk(given[X])
        return network.run_factor(factor, seen, given)

    for factor in network.plan.factors:
        before = run(factor, values)
        for node, value in values.items():
            after = run(factor, values | {node: value + torch.randn_like(value)})
            assert torch.equal(before, after) == (node not in factor.parents), (factor, node)
