"""Every model that Algorithm 1 can reach, for any number of nuisances and latents.

A plan's name spells out its graph and its order, so it never depends on what else was enumerated.
In ``Zy_Xsz-zs``, Z has the parent Y, X has the parents S and Z, and Z is inferred before S.
"""

import math
import random
import re
from collections.abc import Hashable, Mapping
from itertools import combinations, permutations, product

from autobayes.errors import UserError
from autobayes.graphs.bayes_ball import independent
from autobayes.graphs.dag import Dag, X, Y, in_reading_order, is_latent, numbered
from autobayes.graphs.plan import Plan

MOST_DAGS = 10_000
_MOST_LATENTS_RENUMBERED = 4
_NAME = re.compile(r"((?:[SZX]\d*(?:[ysz]\d*)+_?)+)-((?:[sz]\d*)+)")


def count_dags(n_nuisances: int, n_latents: int) -> int:
    """Count the DAGs in which Y has no parent and X no child, without building them."""
    n_inner = n_nuisances + n_latents
    # Robinson's recurrence counts the DAGs on the nuisances and latents alone.
    inner = [1]
    for n in range(1, n_inner + 1):
        terms = (math.comb(n, k) * 2 ** (k * (n - k)) * inner[n - k] for k in range(1, n + 1))
        inner.append(sum(term if k % 2 else -term for k, term in enumerate(terms, 1)))
    return inner[-1] * 2 ** (2 * n_inner + 1)


def all_dags(n_nuisances: int, n_latents: int) -> list[Dag]:
    """Return every pruning of every full chain from Y to X: lines 1 to 4 of Algorithm 1."""
    if (count := count_dags(n_nuisances, n_latents)) > MOST_DAGS:
        raise UserError(
            f"Config key 'enumeration' gives {count:,} graphs, too many to train. Use fewer nodes, "
            "or set `search`, which spends a fixed budget on a sample of them."
        )
    inner = [*numbered("S", n_nuisances), *numbered("Z", n_latents)]
    edge_sets: set[frozenset[tuple[str, str]]] = set()
    for middle in permutations(inner):
        links = list(combinations([Y, *middle, X], 2))
        for size in range(len(links) + 1):
            edge_sets.update(map(frozenset, combinations(links, size)))
    nodes = frozenset([X, Y, *inner])
    return [Dag(nodes, edges) for edges in sorted(edge_sets, key=lambda e: (len(e), sorted(e)))]


def useful_dags(n_nuisances: int, n_latents: int) -> list[Dag]:
    """Return the distinct graphs in which X depends on Y, without latents that never reach X."""
    informative = (d for d in all_dags(n_nuisances, n_latents) if not independent(d, [X], [Y]))
    return list(dict.fromkeys(map(_without_dead_latents, informative)))


def all_plans(n_nuisances: int, n_latents: int, first: Mapping[str, Plan]) -> list[Plan]:
    """Return the deterministic plans that train a network which no plan in ``first`` does.

    Of several graphs that give one network and one loss, the one with the fewest edges names it.
    """
    seen = {signature(plan) for plan in first.values()}
    plans = []
    dags = useful_dags(n_nuisances, n_latents)
    for dag in sorted(dags, key=lambda dag: (len(dag.nodes), len(dag.edges), str(dag))):
        for order in permutations(in_reading_order(dag.nodes - {X, Y})):
            plan = _plan(dag, order)
            if (key := signature(plan)) not in seen:
                seen.add(key)
                plans.append(plan)
    return plans


def sample_plans(
    n_nuisances: int, n_latents: int, first: Mapping[str, Plan], draws: int, seed: int
) -> list[Plan]:
    """Draw chains, prunings and orders where they are too many to list, and keep the new plans."""
    rng, plans = random.Random(seed), {signature(plan): plan for plan in first.values()}
    known = len(plans)
    inner = [*numbered("S", n_nuisances), *numbered("Z", n_latents)]
    for _ in range(draws):
        links = combinations([Y, *rng.sample(inner, len(inner)), X], 2)
        dag = Dag(frozenset([X, Y, *inner]), frozenset(e for e in links if rng.random() < 0.5))
        if not independent(dag, [X], [Y]):
            dag = _without_dead_latents(dag)
            nodes = in_reading_order(dag.nodes - {X, Y})
            plan = _plan(dag, tuple(rng.sample(nodes, len(nodes))))
            plans.setdefault(signature(plan), plan)
    return list(plans.values())[known:]


def signature(plan: Plan) -> Hashable:
    """Return what fixes a plan's network and loss. The latents' numbers do not."""

    def under(renamed: Mapping[str, str]) -> tuple[object, ...]:
        def named(nodes: tuple[str, ...]) -> list[str]:
            return sorted(renamed.get(node, node) for node in nodes)

        factors = sorted((named(f.targets), named(f.parents)) for f in plan.factors)
        return factors, named(plan.decoder_inputs), sorted(map(named, plan.censored))

    latents = plan.dag.latents
    orders = permutations(latents) if len(latents) <= _MOST_LATENTS_RENUMBERED else [latents]
    forms = (under(dict(zip(latents, order, strict=True))) for order in orders)
    return min(map(repr, forms)), plan.variational


def name_of(dag: Dag, order: tuple[str, ...]) -> str:
    """Name the plan that infers ``order``, and then Y."""
    families = (
        node + "".join(reversed(dag.parents(node))).lower()
        for node in (*dag.nuisances, *dag.latents, X)
        if dag.parents(node)
    )
    return f"{'_'.join(families)}-{''.join(order).lower()}"


def plan_named(name: str) -> Plan | None:
    """Rebuild a deterministic plan from what ``name_of`` gave, or return None."""
    if not (match := _NAME.fullmatch(name)):
        return None
    order = _nodes(match[2])
    families = map(_nodes, match[1].split("_"))
    edges = frozenset(pair for child, *parents in families for pair in product(parents, [child]))
    try:
        plan = _plan(Dag(frozenset([X, Y, *order]), edges), order)
    except UserError:
        return None
    return plan if plan.name == name else None


def _plan(dag: Dag, order: tuple[str, ...]) -> Plan:
    return Plan(name_of(dag, order), dag, tuple((node,) for node in (*order, Y)))


def _nodes(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[A-Z]\d*", text.upper()))


def _without_dead_latents(dag: Dag) -> Dag:
    alive = in_reading_order(filter(is_latent, dag.ancestors(X)))
    renamed = {node: node for node in dag.nodes if not is_latent(node)}
    renamed |= zip(alive, numbered("Z", len(alive)), strict=True)
    edges = ((renamed[a], renamed[b]) for a, b in dag.edges if a in renamed and b in renamed)
    return Dag(frozenset(renamed.values()), frozenset(edges))
