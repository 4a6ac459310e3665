"""Models by name: the 37 that follow from the paper's graphs A to K (appendix A.2), and more."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from types import MappingProxyType

from autobayes.errors import unknown
from autobayes.graphs.enumeration import all_plans, plan_named, sample_plans, signature
from autobayes.graphs.plan import Plan

VARIATIONAL_SUFFIX = "-var"
ALL = "all"
_DRAWS = 500

_ONE_LATENT = {"s": "S Z Y", "z": "Z S Y"}
_TWO_LATENTS = {"s": "S Z1 Z2 Y", "z": "Z1+Z2 S Y"}
_GRAPHS = {
    "A": ("Y->X", {"": "S Y"}),
    "B": ("Y->Z->X", {"": "Z S Y"}),
    "C": ("Y->X S->X", {"s": "S Y", "y": "Y S"}),
    "D": ("Y->Z->X S->Z", _ONE_LATENT),
    "E": ("Y->Z->X S->X", _ONE_LATENT),
    "F": ("S->Z->X Y->X", _ONE_LATENT),
    "G": ("Y->Z->X S->Z S->X", _ONE_LATENT),
    "H": ("Y->Z->X S->Z Y->X", _ONE_LATENT),
    "I": ("Y->Z->X S->Z Y->X S->X", _ONE_LATENT),
    "J": ("S->Z1->X Y->Z2->X", _TWO_LATENTS),
    "K": ("S->Z1->X Y->Z2->X Z1->Z2", _TWO_LATENTS),
}


def with_twins(plans: Iterable[Plan]) -> dict[str, Plan]:
    """Return plans by name, each followed by its variational twin if it has a latent."""
    named = {}
    for plan in plans:
        named[plan.name] = plan
        if plan.dag.latents:
            twin = replace(plan, name=plan.name + VARIATIONAL_SUFFIX, variational=True)
            named[twin.name] = twin
    return named


PAPER_PLANS = with_twins(
    Plan.parse(letter + suffix, edges, order)
    for letter, (edges, orders) in _GRAPHS.items()
    for suffix, order in orders.items()
)
MODEL_SETS = {
    "paper": tuple(PAPER_PLANS),
    "core": ("A", "B-var", "Cs", "Dz", "Ez-var", "Fs", "Iz", "Kz"),
}


def find_plan(name: str, user_plans: Mapping[str, Plan] = MappingProxyType({})) -> Plan:
    """Return one of the paper's models, one of ``user_plans``, or an enumerated one."""
    known = {**PAPER_PLANS, **user_plans}
    if name not in known and (spelled := plan_named(name.removesuffix(VARIATIONAL_SUFFIX))):
        spelled.check_trainable()
        known |= with_twins([spelled])
    if name not in known:
        raise unknown("model", name, [*MODEL_SETS, ALL, *known])
    return known[name]


@cache
def enumerated(
    n_nuisances: int = 1, n_latents: int = 1, seed: int | None = None
) -> dict[str, Plan]:
    """Return Algorithm 1's models, or with a ``seed`` a random sample of them.

    Of several that train one network with one loss, the first names it, and the paper's come first.
    """
    sizes = n_nuisances, n_latents
    first = {signature(plan.with_nuisances(n_nuisances)): plan for plan in PAPER_PLANS.values()}
    plans = all_plans(*sizes) if seed is None else sample_plans(*sizes, _DRAWS, seed)
    return with_twins(plan for plan in plans if first.setdefault(signature(plan), plan) is plan)


def select_plans(
    names: Sequence[str],
    user_plans: Mapping[str, Plan] = MappingProxyType({}),
    others: Callable[[], Mapping[str, Plan]] = enumerated,
) -> dict[str, Plan]:
    """Expand the names of sets, and return each model once: the paper's first, in their order.

    ``all`` is the paper's, ``user_plans`` and the ``others``.
    """
    chosen = {**PAPER_PLANS, **user_plans, **others()} if ALL in names else {}
    named = (model for name in names if name != ALL for model in MODEL_SETS.get(name, [name]))
    chosen |= {model: find_plan(model, user_plans) for model in sorted(named)}
    return {name: chosen[name] for name in PAPER_PLANS if name in chosen} | chosen
