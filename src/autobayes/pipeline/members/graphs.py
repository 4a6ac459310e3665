"""The graph models, as members."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from autobayes.config.base import Kind, Protocol
from autobayes.config.recipe import Recipe
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.errors import unknown
from autobayes.features.views.catalogue import FIXED_VIEWS
from autobayes.graphs.plan import Plan
from autobayes.learners.protocol import Fit
from autobayes.pipeline.member import Cost, Member, Runtime

if TYPE_CHECKING:
    from autobayes.pipeline.study import Study


_INPUTS = ("auto", "trunk", "views", *FIXED_VIEWS)
_THREADS_OF_PAPER_NETWORKS = 4
# CPU minutes for one epoch over a megabyte of trials, with room for a slow node and a refit.
_EPOCH_MINUTES = {"table": 0.02, "signal": 0.0005, "image": 0.002}
_PAPER_EPOCH_MINUTES = 0.1


def members(study: "Study", protocol: Protocol, refit: bool) -> list[Member]:
    """Return the graph models, and after them their semi-supervised runs."""

    def trained(name: str, recipe: Recipe) -> Member:
        options = {"plan": study.plans[name].as_text(), "recipe": recipe, "refit": refit}
        return replace(
            _network(name, recipe, study.source.kind),
            options=options | {"nuisances": study.nuisances},
        )

    for recipe in study.recipes.values():
        for name in set(recipe.inputs).difference(_INPUTS):
            raise unknown("input under `training.inputs`", name, _INPUTS)
    if study.search:
        # The search has their graphs, and rules of its own that train them.
        recipe = study.base_recipes[protocol]
        return [_network(name, recipe, study.source.kind) for name in study.finalists]
    listed = [trained(name, study.recipes[protocol, name]) for name in study.plans]
    for name, (graph, share) in study.partly_labelled.items():
        member = trained(graph, study.recipes[protocol, graph].updated({"known_nuisances": share}))
        listed.append(replace(member, name=name, seed_name=graph, blended=False, scored=False))
    return listed


def _network(name: str, recipe: Recipe, kind: Kind) -> Member:
    """Return a member with what a training by ``recipe`` needs, and no options yet."""
    paper = recipe.architecture == "paper"
    # The paper's convolutions keep 50 planes of each trial in a batch. Elsewhere one thread
    # wastes least.
    convolutional = paper and kind != "table"
    minutes_per_mb = recipe.n_epochs * (_PAPER_EPOCH_MINUTES if paper else _EPOCH_MINUTES[kind])
    return Member(
        name,
        reads_views=recipe.inputs != ("trunk",),
        network=True,
        threads=_THREADS_OF_PAPER_NETWORKS if convolutional else 1,
        cost=Cost(8000 if convolutional else 1500, 1.5, 10, minutes_per_mb),
    )


def fit(
    name: str,
    trials: Trials,
    split: Split,
    seed: int,
    runtime: Runtime,
    *,
    plan: dict[str, Any],
    recipe: Recipe | dict[str, Any],
    nuisances: Sequence[str],
    refit: bool,
) -> dict[str, Fit]:
    """Train one graph model. With a folder, it goes on from the checkpoints there."""
    from autobayes.learners.checkpoints import job_checkpoint
    from autobayes.learners.graph.learner import fit_graph

    recipe, trials = Recipe.model_validate(recipe), trials.with_nuisances(nuisances)
    train = partial(
        fit_graph, Plan.parse(**plan), recipe, trials, split, seed, refit, runtime.device
    )
    if runtime.folder is None:
        return {name: train()}
    settings = [plan, recipe, seed, list(nuisances), runtime.code]
    with job_checkpoint(
        runtime.folder / "training", settings, runtime.trials, runtime.splits
    ) as kept:
        return {name: train(kept)}
