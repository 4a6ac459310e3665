"""Plans in words, for ``autobayes graphs``."""

from collections.abc import Iterable, Sequence
from typing import Any

from tabulate import tabulate

from autobayes.graphs.bayes_ball import independencies
from autobayes.graphs.dag import is_latent, is_nuisance
from autobayes.graphs.plan import Plan

_ROLES = {"Y": "classifier", "Z": "encoder", "S": "nuisance estimator"}


def describe(plan: Plan) -> dict[str, Any]:
    """Return all that is derived for a model, ready for JSON."""
    return {
        "name": plan.name,
        "variational": plan.variational,
        "edges": sorted(plan.dag.edges),
        "order": plan.order,
        "independencies": [
            {"nodes": nodes, "given": given} for *nodes, given in independencies(plan.dag)
        ],
        "factors": list(map(str, plan.factors)),
        "blocks": [{"role": role, "inputs": a, "outputs": b} for role, a, b in _blocks(plan)],
        "loss": _loss(plan),
    }


def explain(plan: Plan) -> str:
    """Return one model's independencies, factors, blocks and loss as text."""
    latents = "variational" if plan.variational else "deterministic"
    sections = {
        f"Model {plan.name}" + (f", with {latents} latents" if plan.dag.latents else ""): [],
        "Generative graph": [str(plan.dag)],
        "Independencies, by Bayes-Ball": [
            f"{left} and {right} given {', '.join(given)}".removesuffix(" given ")
            for left, right, given in independencies(plan.dag)
        ],
        "Factors": [_factors(plan)],
        "Blocks": [f"{role:<20}{', '.join(a)} -> {', '.join(b)}" for role, a, b in _blocks(plan)],
        "Loss (equation 5)": [_loss(plan)],
    }
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items())


def overview(plans: Iterable[Plan]) -> str:
    """Return a line per model."""
    rows = (
        (plan.name, str(plan.dag), _factors(plan), ", ".join(dict(plan.censored))) for plan in plans
    )
    return tabulate(rows, ("model", "edges", "factors", "adversary on"), "plain")


def _factors(plan: Plan) -> str:
    return " ".join(f"p({factor})" for factor in plan.factors)


def _blocks(plan: Plan) -> list[tuple[str, Sequence[str], Sequence[str]]]:
    """Return each network's role, inputs and outputs."""
    return [
        *((_ROLES[f.targets[0][0]], f.parents, f.targets) for f in plan.factors),
        ("decoder", plan.decoder_inputs, ["X"]),
        *(("adversary", [latent], [nuisance]) for latent, nuisance in plan.censored),
    ]


def _loss(plan: Plan) -> str:
    latents = ",".join(filter(is_latent, plan.inferred)).lower()
    terms = [
        "L(y)",
        *(f"+ lambda_s L({node.lower()})" for node in filter(is_nuisance, plan.inferred)),
        "+ lambda_x L(x)",
        *[f"+ lambda_z KL({latents} || N(0, I))"] * plan.variational,
        *(f"- lambda_a L({s.lower()} from {z.lower()})" for z, s in plan.censored),
    ]
    return " ".join(terms)
