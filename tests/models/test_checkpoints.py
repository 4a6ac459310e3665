import numpy as np
import pytest
import torch
from pipeline import TINY, Pipeline
from support import make_trials, random_split, tiny_recipe

from autobayes.graphs.catalogue import PAPER_PLANS
from autobayes.learners import checkpoints
from autobayes.learners.checkpoints import Checkpoint
from autobayes.learners.graph import training
from autobayes.learners.graph.training import Trainer


@pytest.mark.parametrize(("preset", "kind"), [("paper", "table"), ("fast", "signal")])
def test_a_pause_changes_no_weight(preset, kind, tmp_path):
    trials = make_trials(kind)
    split, recipe = random_split(trials), tiny_recipe(preset, kind, epochs=8, learning_rate=0.1)
    task = PAPER_PLANS["Es-var"], trials, split.train, split.validation, recipe, 0
    whole = training.fit(*task)
    assert len(training.fit(*task, checkpoint=Checkpoint(f"{tmp_path}/", 0), until=5).curve) == 5
    resumed = training.fit(*task, checkpoint=Checkpoint(f"{tmp_path}/"))
    assert resumed.curve == whole.curve
    torch.testing.assert_close(
        resumed.model.network.state_dict(), whole.model.network.state_dict(), rtol=0, atol=0
    )


class Killed(BaseException):
    pass


@pytest.fixture
def epochs(monkeypatch):
    """The epochs that are run. The one after `limit` of them is killed."""

    class Epochs(list):
        limit = None

    done, run_epoch = Epochs(), Trainer.run_epoch

    def counted(trainer, curve):
        if len(done) == done.limit:
            raise Killed
        done.append(len(curve))
        return run_epoch(trainer, curve)

    monkeypatch.setattr(Trainer, "run_epoch", counted)
    monkeypatch.setattr(checkpoints, "_SECONDS", 0)
    return done


def run(folder, trials=None, **changes):
    config = {"models": ["Ez-var"], "baselines": [], "refit": True, "training": TINY | changes}
    pipeline = Pipeline(folder, trials or make_trials(), **config).split()
    pipeline.train("Ez-var")
    return pipeline.posteriors()["Ez-var"].task


@pytest.mark.parametrize(("limit", "rest"), [(2, [2, 0, 1, 2]), (4, [1, 2])])
def test_a_killed_job_goes_on_from_its_checkpoint(tmp_path, epochs, limit, rest):
    epochs.limit = limit
    with pytest.raises(Killed):
        run(tmp_path / "killed")
    epochs.limit = None
    resumed = run(tmp_path / "killed")
    assert epochs[limit:] == rest
    assert not list(tmp_path.rglob("*checkpoint*"))
    np.testing.assert_array_equal(resumed, run(tmp_path / "whole"))


@pytest.mark.parametrize("change", ["setting", "trials", "damage"])
def test_a_stale_checkpoint_is_not_used(tmp_path, epochs, change):
    epochs.limit = 2
    with pytest.raises(Killed):
        run(tmp_path)
    epochs.limit = None
    if change == "damage":
        (file,) = tmp_path.rglob("*.checkpoint.npz")
        file.write_bytes(file.read_bytes()[:-9])
    run(
        tmp_path,
        make_trials(seed=int(change == "trials")),
        lambda_a=1 if change == "setting" else 0.1,
    )
    assert epochs[2:] == [0, 1, 2, 0, 1, 2]
