from itertools import count

import numpy as np
import pytest
import torch
from support import make_trials

from autobayes import HBNNClassifier
from autobayes.errors import UserError
from autobayes.learners import checkpoints
from autobayes.learners.hbnn import training
from autobayes.workflow.job import run_job
from planning import Planner

TINY = {"epochs": 4, "hidden": [8], "learning_rate": 0.2, "examples_per_class": [1]}


class Killed(BaseException):
    pass


def job(folder, file, **config):
    make_trials().save(folder / "simulated/trials")
    planner = Planner({"datasets": ["simulated"], "results_dir": folder, "hbnn": TINY} | config)
    path = folder / f"simulated/hbnn/{file}.json"
    return planner.job(path).command, path


@pytest.mark.parametrize(
    ("file", "n_epochs", "limit"),
    [
        ("comparison/split0", 16, 6),
        ("reparameterization/split0", 8, 5),
        ("personalization/fold0", 4, 2),
    ],
)
def test_a_killed_job_goes_on_and_ends_as_an_undisturbed_one(
    tmp_path, monkeypatch, file, n_epochs, limit
):
    command, whole = job(tmp_path / "whole", file)
    run_job(command)
    calls, deal = count(), training.epoch_batches

    def counted(*arguments):
        if next(calls) == limit:
            raise Killed
        return deal(*arguments)

    monkeypatch.setattr(training, "epoch_batches", counted)
    monkeypatch.setattr(checkpoints, "_SECONDS", 0)
    command, resumed = job(tmp_path / "killed", file)
    with pytest.raises(Killed):
        run_job(command)
    run_job(command)
    assert next(calls) == n_epochs + 1
    assert resumed.read_bytes() == whole.read_bytes()
    assert not list(tmp_path.rglob("*checkpoint*"))


def test_cuda_is_asked_of_the_job(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UserError, match="'device' is cuda"):
        run_job(job(tmp_path, "comparison/split0", device="cuda")[0])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_network_from_a_gpu_predicts_on_the_cpu():
    trials = make_trials()
    model = HBNNClassifier((16,), device="cuda", random_state=0)
    model.fit(trials.x, trials.y, groups=trials.subject)
    assert np.mean(model.predict(trials.x, groups=trials.subject) == trials.y) > 0.9
