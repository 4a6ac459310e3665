"""What a search tries: each model with its own recipe, then with drawn hyperparameters."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autobayes import store
from autobayes.config.recipe import Recipe
from autobayes.config.search import SearchSettings
from autobayes.graphs.catalogue import find_plan
from autobayes.graphs.dag import is_nuisance
from autobayes.graphs.plan import Plan


@dataclass(frozen=True)
class Candidate:
    """``plan`` is a ``Plan`` as text. ``recipe`` has the drawn values that ``changes`` lists."""

    plan: Mapping[str, Any]
    recipe: Recipe
    changes: str

    @property
    def label(self) -> str:
        """The model's name, with the drawn values."""
        return f"{self.plan['name']} {self.changes}".strip()


def write_candidates(
    models: list[str],
    user_graphs: dict[str, dict[str, Any]],
    n_nuisances: int,
    recipe: Recipe,
    overridden: dict[str, Recipe],
    settings: SearchSettings,
    count: int,
    seed: int,
    out: Path,
) -> None:
    """Draw ``count`` candidates, which every fold then tries."""
    graphs = {name: Plan.parse(**text) for name, text in user_graphs.items()}
    rng, candidates = random.Random(seed), []
    models = rng.sample(models, len(models))
    for number in range(count):
        name = models[number % len(models)]
        plan, own = (
            find_plan(name, graphs).with_nuisances(n_nuisances),
            overridden.get(name, recipe),
        )
        changes = _draw(plan, own, settings, rng) if number >= len(models) else {}
        text = " ".join(f"{key}={value:g}" for key, value in changes.items())
        candidates.append(Candidate(plan.as_text(), own.updated(changes), text))
    store.save(candidates, out)


def _draw(
    plan: Plan, recipe: Recipe, settings: SearchSettings, rng: random.Random
) -> dict[str, float]:
    """Draw the values that bear on this model."""
    applies = {
        "lambda_s": any(map(is_nuisance, plan.inferred)),
        "lambda_z": plan.variational,
        "lambda_a": plan.censored,
        "latent_size": plan.dag.latents,
    }
    changes: dict[str, float] = {}
    for key, factors in sorted(settings.vary.items()):
        value = getattr(recipe, key) * math.exp(rng.uniform(*map(math.log, factors)))
        if applies.get(key, True):
            changes[key] = max(1, round(value)) if key == "latent_size" else float(f"{value:.2g}")
    return changes
