"""The paper's graphs A to K (appendix A.2), and the 37 models that follow from them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from autobayes.errors import unknown
from autobayes.graphs.plan import Plan

VARIATIONAL_SUFFIX = "-var"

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


def _paper_plans() -> Iterator[Plan]:
    for letter, (edges, orders) in _GRAPHS.items():
        for suffix, order in orders.items():
            plan = Plan.parse(letter + suffix, edges, order)
            yield plan
            if plan.dag.latents:
                yield replace(plan, name=plan.name + VARIATIONAL_SUFFIX, variational=True)


PAPER_PLANS = {plan.name: plan for plan in _paper_plans()}
MODEL_SETS = {
    "paper": tuple(PAPER_PLANS),
    "core": ("A", "B-var", "Cs", "Dz", "Ez-var", "Fs", "Iz", "Kz"),
}


def find_plan(name: str) -> Plan:
    """Return the model of that name."""
    if name not in PAPER_PLANS:
        raise unknown("model", name, PAPER_PLANS)
    return PAPER_PLANS[name]


def select_models(names: Sequence[str]) -> tuple[str, ...]:
    """Expand the names of sets, and return each model once, in the catalogue's order."""
    chosen: set[str] = set()
    for name in names:
        if name not in MODEL_SETS and name not in PAPER_PLANS:
            raise unknown("model", name, [*MODEL_SETS, *PAPER_PLANS])
        chosen.update(MODEL_SETS.get(name, [name]))
    return tuple(name for name in PAPER_PLANS if name in chosen)
