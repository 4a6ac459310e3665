"""What a search tries: each model with its own recipe, then with drawn hyperparameters."""

import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from autobayes.config.recipe import Recipe
from autobayes.config.search import SearchSettings
from autobayes.files import read_json, write_json
from autobayes.graphs.catalogue import find_plan
from autobayes.graphs.dag import is_nuisance
from autobayes.graphs.plan import Plan

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Candidate:
    """``changes`` are the drawn values, which ``recipe`` has already."""

    plan: Plan
    recipe: Recipe
    changes: Mapping[str, float]

    @property
    def label(self) -> str:
        """The model's name, with the drawn values."""
        return " ".join([self.plan.name, *(f"{k}={v:g}" for k, v in self.changes.items())])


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
    plans = [find_plan(name, graphs).with_nuisances(n_nuisances) for name in models]
    recipes = {name: overridden.get(name, recipe) for name in models}
    rows = [
        {"plan": c.plan.as_text(), "recipe": c.recipe.model_dump(), "changes": c.changes}
        for c in islice(_draw(plans, recipes, settings, random.Random(seed)), count)
    ]
    write_json(out, {"candidates": rows}, FORMAT_VERSION)


def read_candidates(path: Path) -> list[Candidate]:
    """Open what ``write_candidates`` wrote."""
    return [
        Candidate(Plan.parse(**row["plan"]), Recipe.parse(row["recipe"]), row["changes"])
        for row in read_json(path, FORMAT_VERSION)["candidates"]
    ]


def _draw(
    plans: list[Plan], recipes: Mapping[str, Recipe], settings: SearchSettings, rng: random.Random
) -> Iterator[Candidate]:
    plans = rng.sample(plans, len(plans))
    yield from (Candidate(plan, recipes[plan.name], {}) for plan in plans)
    for plan in cycle(plans):
        recipe = recipes[plan.name]
        changes: dict[str, float] = {}
        for key, (low, high) in sorted(settings.vary.items()):
            value = getattr(recipe, key) * math.exp(rng.uniform(math.log(low), math.log(high)))
            if _matters(key, plan):
                whole = key == "latent_size"
                changes[key] = max(1, round(value)) if whole else float(f"{value:.2g}")
        yield Candidate(plan, recipe.updated(changes), changes)


def _matters(key: str, plan: Plan) -> bool:
    applies = {
        "lambda_s": any(map(is_nuisance, plan.inferred)),
        "lambda_z": plan.variational,
        "lambda_a": bool(plan.censored),
        "latent_size": bool(plan.dag.latents),
    }
    return applies.get(key, True)
