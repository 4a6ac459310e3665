"""The job that trains one graph model on one fold."""

import logging
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from autobayes.config.recipe import Recipe
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import read_split
from autobayes.data.trials import Trials
from autobayes.files import read_csv, write_csv, write_json
from autobayes.graphs.plan import Plan
from autobayes.training import loop

_TIMINGS_VERSION = 1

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
) -> None:
    """Write a model's weights, learning curve, posteriors and timings into ``out``.

    With ``refit``, a second model learns from the validation trials too. It is the one stored, and
    it predicts the test side. The first one's predictions remain for choosing and stacking.
    """
    # Weights that decay to denormal numbers make a CPU many times slower.
    torch.set_flush_denormal(True)
    data, split = Trials.load(trials), read_split(splits, fold)
    graph, began = Plan.parse(**plan), time.perf_counter()
    first = final = loop.fit(graph, data, split.train, split.validation, recipe, seed)
    if refit and not first.failure:
        final = loop.refit(graph, data, split.known, first.validation_losses, recipe, seed)
    trained = time.perf_counter()
    if final.failure:
        logger.warning("The model %s, and is marked as failed", final.failure)
        blank = np.full((len(data), len(data.classes)), np.nan)
        posteriors = Posteriors(blank, failure=final.failure)
    else:
        posteriors = first.model.predict(data.x)
        if refit:
            posteriors = posteriors.with_rows(split.test, final.model.predict(data.x, split.test))
    timings = {
        "training_seconds": trained - began,
        "prediction_seconds": time.perf_counter() - trained,
        "cpu_seconds": time.process_time(),
        "threads": torch.get_num_threads(),
        "epochs": len(first.curve),
    }
    final.model.save(out / "weights.safetensors")
    write_csv(out / "curve.csv", first.curve)
    write_json(out / "timings.json", timings, _TIMINGS_VERSION)
    posteriors.save(out)


def train_final_model(
    plan: dict[str, Any], trials: Path, curve: Path, recipe: Recipe, seed: int, out: Path
) -> None:
    """Train on every trial, steered by one fold's learning ``curve``, and write the weights."""
    torch.set_flush_denormal(True)
    data = Trials.load(trials)
    losses = [float(row["val_task_loss"] or "nan") for row in read_csv(curve)]
    loop.refit(Plan.parse(**plan), data, np.arange(len(data)), losses, recipe, seed).model.save(out)
