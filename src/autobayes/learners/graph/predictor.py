"""A trained graph model: its network's weights, with all that prediction needs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from autobayes.config.recipe import Recipe
from autobayes.data.posteriors import NuisancePosterior, Posteriors
from autobayes.data.trials import Trials
from autobayes.graphs.dag import X, Y, is_latent
from autobayes.graphs.plan import Plan
from autobayes.learners.device import CPU, seeded
from autobayes.learners.graph.inputs import Inputs
from autobayes.learners.graph.layers import DataShape
from autobayes.learners.graph.network import GraphNetwork


@dataclass(frozen=True)
class GraphModel:
    """``plan`` is a ``Plan`` as text, and ``weights`` its network's state.

    ``levels`` names the training subjects, and likewise for any other nuisance of the graph.
    """

    plan: Mapping[str, Any]
    shape: DataShape
    recipe: Recipe
    weights: Mapping[str, np.ndarray]
    inputs: Inputs
    levels: Mapping[str, tuple[str, ...]]

    @cached_property
    def network(self) -> GraphNetwork:
        """The network, which is on the CPU until it is moved."""
        # Building one draws its first weights, which must not move the caller's generator.
        with seeded(0, CPU):
            network = GraphNetwork(Plan.parse(**self.plan), self.shape, self.recipe)
        network.load_state_dict({name: torch.tensor(w) for name, w in self.weights.items()})
        return network.eval().requires_grad_(False)

    def predict_proba(self, trials: Trials, rows: np.ndarray | None = None) -> np.ndarray:
        """Return p(y|x) for all of ``trials``, or their ``rows``."""
        return _joined([values[Y] for values in self._infer(trials, rows, task_only=True)])

    def predict(self, trials: Trials, rows: np.ndarray | None = None) -> Posteriors:
        """Return the same with the latents, the nuisances' posteriors and the decoder's error."""
        names = dict(zip(self.network.plan.dag.nuisances, self.levels, strict=True))
        task, error, latents, nuisances = [], [], defaultdict(list), defaultdict(list)
        for values in self._infer(trials, rows):
            task.append(values[Y])
            error.append(self.network.reconstruction_error(values[X], values))
            for node in self.network.plan.inferred:
                if is_latent(node):
                    latents[node].append(values[node].half())
                elif node != Y and (levels := self.levels[names[node]]):
                    dense = values[node].numpy(force=True)
                    nuisances[names[node]].append(NuisancePosterior.compress(levels, dense))
        return Posteriors(
            task=_joined(task),
            nuisances={name: NuisancePosterior.join(pieces) for name, pieces in nuisances.items()},
            latents={node: _joined(pieces) for node, pieces in latents.items()},
            error=_joined(error),
            inputs=self.inputs.names,
        )

    def _infer(
        self, trials: Trials, rows: np.ndarray | None, task_only: bool = False
    ) -> Iterator[dict[str, Tensor]]:
        """Yield each batch's value of the nodes, from X alone."""
        network, n_samples = self.network, self.recipe.marginal_samples
        device = network.place.device
        rows = np.arange(len(trials)) if rows is None else rows
        # A fixed stream of samples makes marginal predictions repeatable.
        with torch.inference_mode(), seeded(0, device) if n_samples else nullcontext():
            for x in self.inputs.batches(trials, rows, device):
                marginal = {Y: network.marginal(x, n_samples)} if n_samples else {}
                yield {X: x, **network.infer(x, task_only=task_only).values, **marginal}


def _joined(pieces: list[Tensor]) -> np.ndarray:
    return np.concatenate([piece.numpy(force=True) for piece in pieces])
