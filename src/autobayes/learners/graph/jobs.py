"""A graph model as a learner, and the job that fits it to one fold."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from autobayes.config.base import Device
from autobayes.config.recipe import Recipe
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split, read_split
from autobayes.data.trials import Trials
from autobayes.features.views.catalogue import load_with_views
from autobayes.files import write_json
from autobayes.graphs.plan import Plan
from autobayes.learners.checkpoints import Checkpoint, job_checkpoints
from autobayes.learners.device import claim_device
from autobayes.learners.graph import training
from autobayes.learners.protocol import Fit

_TIMINGS_VERSION = 1

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class GraphLearner:
    """With ``refit``, the last network learns from the validation trials too.

    It is the predictor, and the earlier ones' predictions remain for choosing and stacking.
    ``checkpoint`` gives each network's, by its number. ``timings`` are those of the last ``fit``.
    """

    plan: Plan
    recipe: Recipe
    refit: bool = False
    device: Device = "cpu"
    checkpoint: Callable[[int], Checkpoint | None] = lambda _: None
    timings: dict[str, Any] = field(default_factory=dict)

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
        self.timings.update(
            training_seconds=trained - began,
            prediction_seconds=time.perf_counter() - trained,
            cpu_seconds=time.process_time(),
            threads=torch.get_num_threads(),
            device=device.type,
            epochs=len(first.curve),
        )
        return Fit(last.model, replace(posteriors, inputs=last.model.inputs.names), first.curve)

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
    views: list[Path] = [],  # noqa: B006 (it is only read)
    start: Path | None = None,
    choice: str = "",
    code: str = "",
    device: Device = "cpu",
) -> None:
    """Write a model's weights, learning curve, posteriors and timings into ``out``.

    ``start`` is a search's checkpoint, and ``code`` a digest that a checkpoint must match.
    """
    data, split = load_with_views(trials, views), read_split(splits, fold)
    settings = [plan, fold, recipe, seed, list(nuisances), code]
    with job_checkpoints(out, "", settings, trials, splits) as named:

        def checkpoint(number: int) -> Checkpoint:
            return named(f"refit{number}_") if number else replace(named(""), start=start)

        learner = GraphLearner(Plan.parse(**plan), recipe, refit, device, checkpoint)
        fit = learner.fit(data.with_nuisances(nuisances), split, seed)
        write_json(out / "timings.json", learner.timings, _TIMINGS_VERSION)
        replace(fit, posteriors=replace(fit.posteriors, choice=choice)).save(out)
