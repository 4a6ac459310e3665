"""A trained graph model: its network with all that prediction needs, and its stored form."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from autobayes.config.recipe import Recipe
from autobayes.data.posteriors import NuisancePosterior, Posteriors
from autobayes.data.scaling import chunks
from autobayes.data.trials import Trials
from autobayes.files import readable
from autobayes.graphs.dag import Y
from autobayes.graphs.plan import Plan
from autobayes.learners.device import CPU, seeded
from autobayes.learners.graph.inputs import Inputs
from autobayes.learners.graph.layers import DataShape
from autobayes.learners.graph.network import GraphNetwork
from autobayes.learners.tensors import read_tensors, write_tensors

FORMAT_VERSION = 2
# Small batches stay in the cache, and Table 3 holds 50 activations for each input value.
_BATCH_VALUES = 2**18


@dataclass(frozen=True)
class GraphModel:
    """``levels`` names the training subjects, and likewise for any other nuisance of the graph.

    A model that learned from mirrored trials has each channel's twin, and predicts both ways round.
    """

    suffix: ClassVar[str] = ".safetensors"

    network: GraphNetwork
    inputs: Inputs
    classes: tuple[str, ...]
    levels: Mapping[str, tuple[str, ...]]
    twin_channels: tuple[int, ...] = ()
    twin_classes: tuple[int, ...] = ()

    def batches(self, trials: Trials, rows: np.ndarray, mirrored: bool = False) -> Iterator[Tensor]:
        """Yield what the network is shown of ``rows``, in order."""
        device, inputs = next(self.network.parameters()).device, self.inputs
        channels: Any = list(self.twin_channels) if mirrored else slice(None)
        for chunk in chunks(
            rows, max(trials.x[0].size, 64) if inputs.scaler else 256, _BATCH_VALUES
        ):
            raw = np.asarray(trials.x[chunk])[:, channels] if inputs.scaler else None
            yield torch.from_numpy(inputs.pack(raw, inputs.reduced(trials, chunk))).to(device)

    def predict(self, trials: Trials, rows: np.ndarray | None = None) -> Posteriors:
        """Predict all of ``trials``, or their ``rows``, from X alone."""
        network = self.network.eval()
        plan, n_samples = network.plan, network.recipe.marginal_samples
        names = dict(zip(plan.dag.nuisances, self.levels, strict=True))
        estimated = [node for node in names if node in plan.inferred and self.levels[names[node]]]
        rows = np.arange(len(trials)) if rows is None else rows
        task, twins, error = [], [], []
        latents: dict[str, list[Tensor]] = {node: [] for node in plan.dag.latents}
        nuisances: dict[str, list[NuisancePosterior]] = {names[node]: [] for node in estimated}
        # A fixed stream of samples makes marginal predictions repeatable.
        with torch.no_grad(), seeded(0, next(network.parameters()).device):
            for batch in self.batches(trials, rows):
                values = network.infer(batch).values
                task.append(network.marginal(batch, n_samples) if n_samples else values[Y])
                error.append(network.reconstruction_error(batch, values))
                for node, pieces in latents.items():
                    pieces.append(values[node].half())
                for node in estimated:
                    name, dense = names[node], values[node].cpu().numpy()
                    nuisances[name].append(NuisancePosterior.compress(self.levels[name], dense))
            for batch in self.batches(trials, rows, mirrored=True) if self.twin_channels else ():
                twins.append(
                    network.marginal(batch, n_samples)
                    if n_samples
                    else network.infer(batch).values[Y]
                )
        posterior = _joined(task)
        if twins:
            posterior = (posterior + _joined(twins)[:, list(self.twin_classes)]) / 2
        return Posteriors(
            task=posterior,
            nuisances={name: NuisancePosterior.join(pieces) for name, pieces in nuisances.items()},
            latents={node: _joined(pieces) for node, pieces in latents.items()},
            error=_joined(error),
        )

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Return the task posterior alone."""
        return self.predict(trials).task

    @torch.no_grad()
    def representation(self, trials: Trials) -> np.ndarray:
        """Return the features that the network's first block sees."""
        network = self.network.eval()
        batches = self.batches(trials, np.arange(len(trials)))
        return _joined([network.features(batch) for batch in batches])

    def save(self, path: Path) -> None:
        """Write one safetensors file, whose metadata describes the network."""
        tensors = dict(self.network.state_dict())
        tensors |= {name: torch.tensor(array) for name, array in self.inputs.to_arrays().items()}
        description = {
            "plan": self.network.plan.as_text(),
            "shape": asdict(self.network.shape),
            "recipe": self.network.recipe.model_dump(),
            "classes": self.classes,
            "levels": self.levels,
            "twin_channels": self.twin_channels,
            "twin_classes": self.twin_classes,
        }
        write_tensors(path, (tensors, description), FORMAT_VERSION)

    @classmethod
    def load(cls, path: Path) -> "GraphModel":
        """Open a stored model. No stored code is run."""
        tensors, about = read_tensors(path, FORMAT_VERSION)
        with readable(path):
            sizes = about["shape"]
            shape = DataShape(**sizes | {key: tuple(sizes[key]) for key in ("x", "n_levels")})
            before = [name for name in tensors if name.startswith(("scaler.", "reduction."))]
            inputs = Inputs.from_arrays({name: tensors.pop(name).numpy() for name in before})
            plan, recipe = Plan.parse(**about["plan"]), Recipe.parse(about["recipe"])
            levels = {name: tuple(values) for name, values in about["levels"].items()}
        # Building a network draws its first weights, which must not move the caller's generator.
        with seeded(0, CPU):
            network = GraphNetwork(plan, shape, recipe)
        network.load_state_dict(tensors)
        twins = tuple(about.get("twin_channels", ()))
        # Up to format 3, the names of the classes paired them.
        names, other = (
            [name.lower() for name in about["classes"]],
            {"left": "right", "right": "left"},
        )
        swapped = [re.sub("left|right", lambda side: other[side[0]], name) for name in names]
        named = [names.index(twin) if twin in names else n for n, twin in enumerate(swapped)]
        swap = tuple(about.get("twin_classes", named))
        return cls(network, inputs, tuple(about["classes"]), levels, twins, swap)


def _joined(pieces: list[Tensor]) -> np.ndarray:
    return torch.cat(pieces).cpu().numpy()
