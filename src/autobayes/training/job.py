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
from autobayes.files import write_csv, write_json
from autobayes.graphs.plan import Plan
from autobayes.training.loop import fit

_TIMINGS_VERSION = 1

logger = logging.getLogger(__name__)


def train_model(
    plan: dict[str, Any],
    trials: Path,
    splits: Path,
    fold: int,
    recipe: Recipe,
    seed: int,
    out: Path,
) -> None:
    """Write a model's weights, learning curve, posteriors and timings into ``out``."""
    # Weights that decay to denormal numbers make a CPU many times slower.
    torch.set_flush_denormal(True)
    data, split = Trials.load(trials), read_split(splits, fold)
    began = time.perf_counter()
    fitted = fit(Plan.parse(**plan), data, split.train, split.validation, recipe, seed)
    trained = time.perf_counter()
    if fitted.failure:
        logger.warning("The model %s, and is marked as failed", fitted.failure)
        blank = np.full((len(data), len(data.classes)), np.nan)
        posteriors = Posteriors(blank, failure=fitted.failure)
    else:
        posteriors = fitted.model.predict(data.x)
    timings = {
        "training_seconds": trained - began,
        "prediction_seconds": time.perf_counter() - trained,
        "cpu_seconds": time.process_time(),
        "threads": torch.get_num_threads(),
        "epochs": len(fitted.curve),
    }
    fitted.model.save(out / "weights.safetensors")
    write_csv(out / "curve.csv", fitted.curve)
    write_json(out / "timings.json", timings, _TIMINGS_VERSION)
    posteriors.save(out)
