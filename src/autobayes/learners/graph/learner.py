"""A graph model as a learner."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from autobayes.config.base import Device
from autobayes.config.recipe import Recipe
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.graphs.plan import Plan
from autobayes.learners.checkpoints import Checkpoint
from autobayes.learners.device import claim_device
from autobayes.learners.graph import training
from autobayes.learners.protocol import Fit

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class GraphLearner:
    """With ``refit``, the last network learns from the validation trials too.

    It is the predictor, and the earlier ones' predictions remain for choosing and stacking.
    ``checkpoint`` gives each network's, by its number.
    """

    plan: Plan
    recipe: Recipe
    refit: bool = False
    device: Device = "cpu"
    checkpoint: Callable[[int], Checkpoint | None] = lambda _: None

    def resumable(
        self, named: Callable[[str], Checkpoint], start: Path | None = None
    ) -> "GraphLearner":
        """Return the learner with checkpoints by name. The first network may begin at ``start``."""

        def checkpoint(number: int) -> Checkpoint:
            return named(f"refit{number}_") if number else replace(named(""), start=start)

        return replace(self, checkpoint=checkpoint)

    def fit(self, trials: Trials, split: Split, seed: int) -> Fit:
        """Train, and predict every trial. A network that diverges is marked as failed."""
        with claim_device(self.device, trials.kind) as device:
            began = time.perf_counter()
            networks = list(self._networks(trials, split, seed, device))
            trained = time.perf_counter()
            (first, _), (last, _) = networks[0], networks[-1]
            if last.failure:
                logger.warning("The model %s, and is marked as failed", last.failure)
                posteriors = Posteriors.of_failure(trials, last.failure)
            else:
                posteriors = first.model.predict(trials)
                for fitted, rows in networks[1:-1]:
                    task = fitted.model.predict(trials, rows).task
                    posteriors = posteriors.with_task(rows, task, split)
                if self.refit and len(split.test):
                    tested = last.model.predict(trials, split.test)
                    posteriors = posteriors.with_rows(split.test, tested)
        last.model.network.cpu()
        timings = {
            "training_seconds": trained - began,
            "prediction_seconds": time.perf_counter() - trained,
            "cpu_seconds": time.process_time(),
            "threads": torch.get_num_threads(),
            "device": device.type,
            "epochs": len(first.curve),
        }
        posteriors = replace(posteriors, inputs=last.model.inputs.names)
        return Fit(last.model, posteriors, first.curve, timings)

    def _networks(
        self, trials: Trials, split: Split, seed: int, device: torch.device
    ) -> Iterator[tuple[training.Fitted, np.ndarray]]:
        """Yield each network with the rows that it predicts, and stop at one that diverges."""
        shared: dict[str, Any] = {"recipe": self.recipe, "seed": seed, "device": device}
        fit, refit = (
            partial(f, self.plan, trials, **shared) for f in (training.fit, training.refit)
        )
        first = last = fit(split.train, split.validation, checkpoint=self.checkpoint(0))
        yield first, split.validation
        refits = split.refits(trials) if self.refit else []
        for number, (learned, predicted) in enumerate(refits, 1):
            if not last.failure:
                last = refit(learned, first.validation_losses, checkpoint=self.checkpoint(number))
                yield last, predicted
