"""The jobs that train one graph model, on one fold or on every trial."""

import hashlib
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from autobayes.config.base import Device
from autobayes.config.recipe import Recipe
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import read_split
from autobayes.data.trials import Trials
from autobayes.files import file_hash, read_csv, write_csv, write_json
from autobayes.graphs.plan import Plan
from autobayes.learners.checkpoints import Checkpoint
from autobayes.learners.device import claim_device
from autobayes.learners.graph import loop
from autobayes.learners.graph.predictor import GraphModel

_TIMINGS_VERSION = 1
_CHECKPOINT_SECONDS = 60.0

logger = logging.getLogger(__name__)


def train_model(
    plan: dict[str, Any],
    trials: Path,
    splits: Path,
    fold: int,
    recipe: Recipe,
    refit: bool,
    seed: int,
    out: Path,
    *,
    nuisances: Sequence[str] = ("subject",),
    start: Path | None = None,
    choice: str = "",
    code: str = "",
    device: Device = "cpu",
) -> None:
    """Write a model's weights, learning curve, posteriors and timings into ``out``.

    With ``refit``, a second model learns from the validation trials too. It is the one stored, and
    it predicts the test side. The first one's predictions remain for choosing and stacking.
    ``start`` is a search's checkpoint, and ``code`` a digest that a checkpoint must match.
    """
    data, split = Trials.load(trials).with_nuisances(nuisances), read_split(splits, fold)
    graph, began = Plan.parse(**plan), time.perf_counter()
    identity = _identity([plan, fold, recipe, seed, list(nuisances), code], trials, splits)
    checkpoints = [
        Checkpoint(out / "checkpoint.safetensors", identity, _CHECKPOINT_SECONDS, start),
        Checkpoint(out / "refit_checkpoint.safetensors", identity, _CHECKPOINT_SECONDS),
    ]
    with claim_device(device, data.kind) as where:
        fit, fit_again = (
            partial(function, graph, data, device=where) for function in (loop.fit, loop.refit)
        )
        first = final = fit(split.train, split.validation, recipe, seed, checkpoint=checkpoints[0])
        if refit and not first.failure:
            losses = first.validation_losses
            final = fit_again(split.known, losses, recipe, seed, checkpoint=checkpoints[1])
        trained = time.perf_counter()
        if final.failure:
            logger.warning("The model %s, and is marked as failed", final.failure)
            blank = np.full((len(data), len(data.classes)), np.nan)
            posteriors = Posteriors(blank, failure=final.failure)
        else:
            posteriors = first.model.predict(data.x)
            if refit:
                tested = final.model.predict(data.x, split.test)
                posteriors = posteriors.with_rows(split.test, tested)
    timings = {
        "training_seconds": trained - began,
        "prediction_seconds": time.perf_counter() - trained,
        "cpu_seconds": time.process_time(),
        "threads": torch.get_num_threads(),
        "device": where.type,
        "epochs": len(first.curve),
    }
    final.model.save(out / "weights.safetensors")
    write_csv(out / "curve.csv", first.curve)
    write_json(out / "timings.json", timings, _TIMINGS_VERSION)
    replace(posteriors, choice=choice).save(out)
    for checkpoint in checkpoints:
        checkpoint.path.unlink(missing_ok=True)


def train_final_model(
    model: Path,
    curve: Path,
    trials: Path,
    seed: int,
    out: Path,
    code: str = "",
    device: Device = "cpu",
) -> None:
    """Train one fold's ``model`` afresh on every trial, steered by its learning ``curve``."""
    earlier = GraphModel.load(model)
    data = Trials.load(trials).with_nuisances(list(earlier.levels))
    losses = [float(row["val_task_loss"] or "nan") for row in read_csv(curve)]
    identity = _identity([seed, code], trials, model, curve)
    checkpoint = Checkpoint(out.with_suffix(".checkpoint"), identity, _CHECKPOINT_SECONDS)
    plan, recipe, rows = earlier.network.plan, earlier.network.recipe, np.arange(len(data))
    with claim_device(device, data.kind) as where:
        fitted = loop.refit(
            plan, data, rows, losses, recipe, seed, device=where, checkpoint=checkpoint
        )
    fitted.model.save(out)
    checkpoint.path.unlink(missing_ok=True)


def _identity(settings: list[Any], trials: Path, *others: Path) -> Callable[[], str]:
    """Hash a job's settings and inputs, but only once a checkpoint is written or found."""

    @cache
    def identity() -> str:
        files = [trials / "x.npy", trials / "index.npz", trials / "trials.json", *others]
        return hashlib.sha256(repr([settings, *map(file_hash, files)]).encode()).hexdigest()

    return identity
