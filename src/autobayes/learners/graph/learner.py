"""A graph model's fits on one split."""

import logging
import time
from dataclasses import replace
from functools import partial

import torch

from autobayes.config.base import Device
from autobayes.config.recipe import Recipe
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.graphs.plan import Plan
from autobayes.learners.checkpoints import NO_CHECKPOINT, Checkpoint
from autobayes.learners.device import claim_device
from autobayes.learners.graph import training
from autobayes.learners.protocol import Fit

logger = logging.getLogger(__name__)


def fit_graph(
    plan: Plan,
    recipe: Recipe,
    trials: Trials,
    split: Split,
    seed: int,
    refit: bool = False,
    device: Device = "cpu",
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> Fit:
    """Train, and predict every trial. A model with a network that diverges is marked as failed.

    With ``refit``, further networks cross-fit the training people, and the last learns from the
    validation trials too. That one is the predictor, and the earlier ones' predictions remain for
    choosing and stacking.
    """
    with claim_device(device, trials.kind) as where:
        began, recipe = time.perf_counter(), recipe.for_signal(split.profile)
        fit = partial(training.fit, plan, trials, recipe=recipe, seed=seed, device=where)
        first, curve, failure = fit(split.train, split.validation, checkpoint=checkpoint)
        models, refits = [first], split.refits(trials) if refit else []
        for number, (rows, _) in enumerate(refits, 1):
            if not failure:
                model, _, failure = fit(rows, curve, checkpoint=checkpoint.of(f"refit{number}"))
                models.append(model)
        trained = time.perf_counter()
        if failure:
            logger.warning("The model %s, and is marked as failed", failure)
            posteriors = replace(Posteriors.of_failure(trials, failure), inputs=first.inputs.names)
        else:
            for model in models:
                model.network.to(where)
            posteriors = first.predict(trials)
            for model, (_, rows) in zip(models[1:-1], refits, strict=False):
                posteriors = posteriors.with_task(rows, model.predict_proba(trials, rows), split)
            if refit and len(split.test):
                tested = models[-1].predict(trials, split.test)
                posteriors = posteriors.with_rows(split.test, tested)
    timings = {
        "training_seconds": trained - began,
        "prediction_seconds": time.perf_counter() - trained,
        "cpu_seconds": time.process_time(),
        "threads": torch.get_num_threads(),
        "device": where.type,
        "epochs": len(curve),
    }
    # A copy has no network yet, and builds it on the CPU.
    return Fit(replace(models[-1]), posteriors, curve, timings)
