"""Every model that Algorithm 1 can reach, for any number of nuisances and latents.

A plan's name spells out its graph and its order, so it never depends on what else was enumerated.
In ``Zy_Xsz-zs``, Z has the parent Y, X has the parents S and Z, and Z is inferred before S.
"""

import math
import random
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, compress, count, islice, permutations, product, starmap

from autobayes.errors import UserError
from autobayes.graphs.bayes_ball import independent
from autobayes.graphs.dag import Dag, X, Y, in_reading_order, is_latent, numbered
from autobayes.graphs.plan import Plan

# This many nuisances and latents give 3,200 graphs, and one more gives 278,016.
MOST_LISTED_NODES = 3
_RENUMBERINGS = 24


def all_dags(n_nuisances: int, n_latents: int) -> set[Dag]:
    """Return every pruning of every full chain from Y to X: lines 1 to 4 of Algorithm 1."""
    if n_nuisances + n_latents > MOST_LISTED_NODES:
        raise UserError(
            "Config key 'enumeration' gives over 250,000 graphs, too many to train. Use fewer "
            "nodes, or set `search`, which spends a fixed budget on a sample of them."
        )
    inner = numbered("S", n_nuisances) + numbered("Z", n_latents)
    prunings = product((False, True), repeat=math.comb(len(inner) + 2, 2))
    return set(starmap(_pruned, product(permutations(inner), prunings)))


def all_plans(n_nuisances: int, n_latents: int) -> Iterator[Plan]:
    """Yield each order of each graph that is of use, from the graphs with the fewest edges."""
    dags = set(filter(None, map(useful, all_dags(n_nuisances, n_latents))))
    for dag in sorted(dags, key=lambda dag: (len(dag.nodes), len(dag.edges), str(dag))):
        for order in permutations(dag.latents + dag.nuisances):
            yield _plan(dag, order)


def sample_plans(n_nuisances: int, n_latents: int, draws: int, seed: int) -> Iterator[Plan]:
    """Draw chains, prunings and orders, where they are too many to list."""
    rng, inner = random.Random(seed), numbered("S", n_nuisances) + numbered("Z", n_latents)
    coins = (2 * rng.random() < 1 for _ in count())
    for _ in range(draws):
        if dag := useful(_pruned(rng.sample(inner, len(inner)), coins)):
            nodes = dag.latents + dag.nuisances
            yield _plan(dag, rng.sample(nodes, len(nodes)))


def useful(dag: Dag) -> Dag | None:
    """Drop the latents that never reach X. A graph in which X is independent of Y is of no use."""
    if independent(dag, [X], [Y]):
        return None
    alive = in_reading_order(filter(is_latent, dag.ancestors(X)))
    renamed = {node: node for node in dag.nodes if not is_latent(node)}
    renamed |= zip(alive, numbered("Z", len(alive)), strict=True)
    edges = ((renamed[a], renamed[b]) for a, b in dag.edges if a in renamed and b in renamed)
    return Dag(frozenset(renamed.values()), frozenset(edges))


def signature(plan: Plan) -> Hashable:
    """Return what fixes a plan's network and loss. The latents' numbers do not."""

    def under(order: Sequence[str]) -> str:
        def named(nodes: Sequence[str]) -> list[str]:
            return sorted(f"Z{order.index(node)}" if node in order else node for node in nodes)

        factors = sorted((named(f.targets), named(f.parents)) for f in plan.factors)
        return repr([factors, named(plan.decoder_inputs), sorted(map(named, plan.censored))])

    # With many latents, a few renumberings must do.
    return min(map(under, islice(permutations(plan.dag.latents), _RENUMBERINGS))), plan.variational


def plan_named(name: str) -> Plan | None:
    """Rebuild a deterministic plan from its name, or return None."""
    *families, order = (re.findall(r"[A-Z]\d*", part) for part in re.split("[_-]", name.upper()))
    with suppress(UserError):
        edges = frozenset((parent, family[0]) for family in families for parent in family[1:])
        if (plan := _plan(Dag(frozenset([X, Y, *order]), edges), order)).name == name:
            return plan
    return None


def _pruned(middle: Sequence[str], kept: Iterable[bool]) -> Dag:
    """Keep some of the edges from each node of a chain to all later ones."""
    chain = [Y, *middle, X]
    return Dag(frozenset(chain), frozenset(compress(combinations(chain, 2), kept)))


def _plan(dag: Dag, order: Sequence[str]) -> Plan:
    """Return the plan that infers ``order``, and then Y."""
    families = (
        node + "".join(reversed(dag.parents(node))).lower()
        for node in (*dag.nuisances, *dag.latents, X)
        if dag.parents(node)
    )
    name = f"{'_'.join(families)}-{''.join(order).lower()}"
    return Plan(name, dag, tuple((node,) for node in (*order, Y)))
