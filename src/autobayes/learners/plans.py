"""From the keys ``models``, ``graphs``, ``enumeration`` and ``nuisances`` to plans."""

import re
from collections.abc import Iterable, Mapping
from functools import partial

from autobayes.config.graphs import UserGraph
from autobayes.config.schema import StudyKeys
from autobayes.errors import UserError, naming
from autobayes.features.views.catalogue import HEAD_VIEWS
from autobayes.graphs import catalogue
from autobayes.graphs.enumeration import MOST_LISTED_NODES
from autobayes.graphs.plan import Plan
from autobayes.learners.catalogue import BASELINES, head_names
from autobayes.seeds import derive_seed

COMBINATIONS = ("best", "meta_lr", "meta_mlp", "ensemble_graphs", "ensemble")
_TAKEN = (*catalogue.PAPER_PLANS, *catalogue.MODEL_SETS, catalogue.ALL, *COMBINATIONS)
_TAKEN += (*BASELINES, *head_names(HEAD_VIEWS))
_TAKEN += (r"search\d*", "heads?", "calibration")


def user_plans(graphs: Mapping[str, UserGraph]) -> dict[str, Plan]:
    """Return the user's graphs, each with its variational twin."""
    taken, plans = [*_TAKEN], []
    for name, graph in graphs.items():
        with naming(f"Config key 'graphs.{name}'"):
            _take_name(name, taken)
            plans.append(Plan.parse(name, graph.edges, graph.order))
            plans[-1].check_trainable()
    return catalogue.with_twins(plans)


def user_learners(keys: StudyKeys, models: Iterable[str]) -> dict[str, str]:
    """Return the user's estimators, whose names no other row may have."""
    taken = [*_TAKEN, *models]
    for name, factory in keys.learners.items():
        with naming(f"Config key 'learners.{name}'"):
            _take_name(name, taken)
            if not re.fullmatch(r"\w+(\.\w+)*:\w+", factory) or ".py:" in factory:
                raise UserError(f"'{factory}' must be package.module:factory, with no .py.")
    return keys.learners


def _take_name(name: str, taken: list[str]) -> None:
    """Refuse a name that no folder can have, or else add it to those that are ``taken``."""
    if not re.fullmatch(r"[A-Za-z]\w{0,63}", name, re.ASCII):
        raise UserError("A name is a letter, then up to 63 letters, digits and _.")
    # Some file systems ignore letter case.
    if re.fullmatch("|".join(taken), name, re.IGNORECASE):
        raise UserError("That name is taken. Choose another.")
    taken.append(name)


def modelled_nuisances(keys: StudyKeys) -> tuple[str, ...]:
    """Return the names behind S1, S2 and so on. The subject is always the first."""
    return tuple(dict.fromkeys(("subject", *keys.nuisances)))


def chosen_plans(keys: StudyKeys, user: Mapping[str, Plan], seed: int) -> dict[str, Plan]:
    """Return the plans of ``models``. Where a graph has one S, each nuisance gets its edges."""
    if keys.quick:
        return {}
    sizes = keys.enumeration.nuisances, keys.enumeration.latents
    is_sampled = keys.search and sum(sizes) > MOST_LISTED_NODES
    others = partial(
        catalogue.enumerated, *sizes, derive_seed(seed, "graphs") if is_sampled else None
    )
    plans = catalogue.select_plans(keys.models, user, others)
    if not keys.search and len(plans) > keys.enumeration.most_models:
        raise UserError(
            f"Config key 'models' names {len(plans):,} models, too many to train in full. Set "
            "`search` to spend a fixed budget on them, or raise `enumeration.most_models`."
        )
    nuisances = modelled_nuisances(keys)
    for name, plan in plans.items():
        if len(plan.dag.nuisances) > len(nuisances):
            raise UserError(
                f"Model {name} has {len(plan.dag.nuisances)} nuisances, but config key "
                f"'nuisances' names {', '.join(nuisances)}. Add the others there."
            )
    return {name: plan.with_nuisances(len(nuisances)) for name, plan in plans.items()}
