"""Plans in words, for ``autobayes graphs``."""

from collections.abc import Iterable
from typing import Any

from autobayes.graphs.bayes_ball import independencies
from autobayes.graphs.dag import Y, is_latent, is_nuisance
from autobayes.graphs.plan import Factor, Plan


def describe(plan: Plan) -> dict[str, Any]:
    """Return all that is derived for a model, ready for JSON."""
    blocks = [_block(_role(factor), factor.parents, factor.targets) for factor in plan.factors]
    blocks.append(_block("decoder", plan.decoder_inputs, ["X"]))
    blocks.extend(_block("adversary", [latent], [nuisance]) for latent, nuisance in plan.censored)
    return {
        "name": plan.name,
        "variational": plan.variational,
        "edges": sorted(map(list, plan.dag.edges)),
        "order": list(map(list, plan.order)),
        "independencies": [
            {"nodes": [left, right], "given": list(given)}
            for left, right, given in independencies(plan.dag)
        ],
        "factors": list(map(str, plan.factors)),
        "blocks": blocks,
        "loss": _loss(plan),
    }


def explain(plan: Plan) -> str:
    """Return one model's independencies, factors, blocks and loss as text."""
    facts = describe(plan)
    latents = "variational" if plan.variational else "deterministic"
    sections = {
        "Generative graph": [str(plan.dag)],
        "Independencies, by Bayes-Ball": [
            " and ".join(fact["nodes"])
            + (" given " if fact["given"] else "")
            + ", ".join(fact["given"])
            for fact in facts["independencies"]
        ],
        "Factors": [_factors(plan)],
        "Blocks": [
            f"{block['role']:<20}{', '.join(block['inputs'])} -> {', '.join(block['outputs'])}"
            for block in facts["blocks"]
        ],
        "Loss (equation 5)": [facts["loss"]],
    }
    lines = [f"Model {plan.name}" + (f", with {latents} latents" if plan.dag.latents else "")]
    for title, entries in sections.items():
        lines.extend(["", title, *(f"  {entry}" for entry in entries)])
    return "\n".join(lines)


def overview(plans: Iterable[Plan]) -> str:
    """Return a line per model."""
    rows = [("model", "edges", "factors", "adversary on")]
    for plan in plans:
        censored = ", ".join(dict.fromkeys(latent for latent, _ in plan.censored))
        rows.append((plan.name, str(plan.dag), _factors(plan), censored))
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    return "\n".join("".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _factors(plan: Plan) -> str:
    return " ".join(f"p({factor})" for factor in plan.factors)


def _block(role: str, inputs: Iterable[str], outputs: Iterable[str]) -> dict[str, Any]:
    return {"role": role, "inputs": list(inputs), "outputs": list(outputs)}


def _role(factor: Factor) -> str:
    if factor.targets == (Y,):
        return "classifier"
    return "encoder" if is_latent(factor.targets[0]) else "nuisance estimator"


def _loss(plan: Plan) -> str:
    terms = ["L(y)"]
    terms.extend(f"+ lambda_s L({node.lower()})" for node in plan.inferred if is_nuisance(node))
    terms.append("+ lambda_x L(x)")
    if plan.variational:
        latents = ",".join(filter(is_latent, plan.inferred)).lower()
        terms.append(f"+ lambda_z KL({latents} || N(0, I))")
    terms.extend(f"- lambda_a L({s.lower()} from {z.lower()})" for z, s in plan.censored)
    return " ".join(terms)
