import sys
import tempfile
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from support import make_trials, random_split, tiny_recipe

from autobayes.errors import UserError
from autobayes.graphs.catalogue import PAPER_PLANS
from autobayes.learners.checkpoints import Checkpoint
from autobayes.learners.device import CPU, claim_device, least_used
from autobayes.learners.graph import training

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_asking_for_a_gpu_where_there_is_none_is_an_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with claim_device("auto", "image") as device:
        assert device == CPU
    with pytest.raises(UserError, match="'device' is cuda"), claim_device("cuda", "image"):
        pass


def test_tiny_numbers_are_rounded_to_zero_only_while_training():
    with claim_device("cpu", "table"):
        pass
    assert sys.float_info.min / 2 > 0


@pytest.fixture
def working_gpus(monkeypatch, tmp_path):
    """Two made-up GPUs that torch lists. Those whose index is put in this set can compute."""
    working, ones = set(), torch.ones

    def ones_on(*shape, device):
        if device.index not in working:
            raise RuntimeError("CUDA error: no kernel image is available\nFor debugging, pass ...")
        return ones(*shape)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(torch, "ones", ones_on)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda n: SimpleNamespace(uuid=n))
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    return working


def test_a_listed_gpu_that_cannot_compute_gives_way_to_the_cpu(working_gpus, caplog):
    with claim_device("auto", "signal") as device:
        assert device == CPU
    assert "Training on the CPU" in caplog.text
    message = r"'device' is cuda.*\(CUDA error: no kernel image is available\)\. Install"
    with pytest.raises(UserError, match=message), claim_device("cuda", "signal"):
        pass


def test_a_driver_that_cannot_start_gives_way_to_the_cpu(working_gpus, monkeypatch):
    failing = Mock(side_effect=RuntimeError("The NVIDIA driver on your system is too old"))
    monkeypatch.setattr(torch.cuda, "get_device_properties", failing)
    with claim_device("auto", "signal") as device:
        assert device == CPU


def test_the_gpu_that_works_is_taken_and_a_jobs_own_error_is_not_hidden(working_gpus):
    working_gpus.add(1)
    with claim_device("auto", "signal") as first, claim_device("auto", "signal") as second:
        assert first == second == torch.device("cuda", 1)
    with pytest.raises(RuntimeError, match="the job's own"), claim_device("auto", "signal"):
        raise RuntimeError("the job's own")


def test_jobs_spread_evenly_and_a_free_place_is_taken_first(tmp_path):
    with ExitStack() as held:
        with least_used("abc", tmp_path) as first:
            others = [held.enter_context(least_used("abc", tmp_path)) for _ in range(5)]
        assert [first, *others] == list("abcabc")
        held.enter_context(least_used("b", tmp_path))
        assert held.enter_context(least_used("cab", tmp_path)) == "a"


@needs_gpu
@pytest.mark.parametrize("kind", ["table", "signal", "image"])
@pytest.mark.parametrize("preset", ["fast", "paper"])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {
            "power_only": True,
            "marginal_samples": 2,
            "lambda_inputs": 0.01,
            "lambda_linear": 0.1,
        },
    ],
)
def test_a_model_from_a_gpu_predicts_the_same_on_a_cpu(preset, kind, changes):
    trials = make_trials(kind)
    trials.subject[::5] = ""
    split = random_split(trials)
    recipe = tiny_recipe(
        preset, kind, epochs=5, mixed_precision=True, learning_rate=0.01, **changes
    )
    plan = PAPER_PLANS["Ks" if changes else "Ks-var"]
    with claim_device("cuda", kind) as gpu:
        fitted = training.fit(plan, trials, split.train, split.validation, recipe, 0, device=gpu)
    assert fitted.curve[-1]["task_loss"] < fitted.curve[0]["task_loss"]
    on_cpu = fitted.model.predict_proba(trials)
    fitted.model.network.to(gpu)
    np.testing.assert_allclose(on_cpu, fitted.model.predict_proba(trials), atol=0.01)


@needs_gpu
@pytest.mark.parametrize("devices", [("cpu", "cuda"), ("cuda", "cpu"), ("cuda", "cuda")])
def test_training_goes_on_from_another_device(devices, tmp_path):
    trials = make_trials()
    split = random_split(trials)
    task = (
        PAPER_PLANS["Ez-var"],
        trials,
        split.train,
        split.validation,
        tiny_recipe("paper", epochs=12, learning_rate=0.03),
        0,
    )
    curves = []
    for wanted, until in zip(devices, (3, None), strict=True):
        with claim_device(wanted, "table") as device:
            fitted = training.fit(
                *task, device=device, checkpoint=Checkpoint(f"{tmp_path}/", 0), until=until
            )
        curves.append(fitted.curve)
    assert curves[1][:3] == curves[0]
    assert curves[1][-1]["task_loss"] < curves[0][0]["task_loss"]
