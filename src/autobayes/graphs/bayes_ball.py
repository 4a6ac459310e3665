"""Conditional independence by the Bayes-Ball rules (Shachter 1998; Figure 3 of AutoBayes)."""

from collections.abc import Collection, Iterator
from itertools import combinations

from autobayes.graphs.dag import Dag, in_reading_order


def reachable(dag: Dag, sources: Collection[str], given: Collection[str]) -> set[str]:
    """Return the unobserved nodes that a ball from ``sources`` reaches, with ``given`` shaded."""
    visits: set[tuple[str, bool]] = set()
    waiting = [(node, True) for node in sources]
    while waiting:
        visit = waiting.pop()
        if visit in visits:
            continue
        visits.add(visit)
        node, from_child = visit
        observed = node in given
        # An unobserved node passes a ball from a child up. An observed one bounces a parent's back.
        if from_child != observed:
            waiting.extend((parent, True) for parent in dag.parents(node))
        if not observed:
            waiting.extend((child, False) for child in dag.children(node))
    return {node for node, _ in visits if node not in given}


def independent(
    dag: Dag, left: Collection[str], right: Collection[str], given: Collection[str] = ()
) -> bool:
    """Tell whether ``given`` d-separates ``left`` from ``right``."""
    return reachable(dag, left, given).isdisjoint(right)


def independencies(dag: Dag) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Yield each (node, node, given) that is independent: line 5 of Algorithm 1."""
    nodes = in_reading_order(dag.nodes)
    for left, right in combinations(nodes, 2):
        others = [node for node in nodes if node not in (left, right)]
        for size in range(len(others) + 1):
            for given in combinations(others, size):
                if independent(dag, [left], [right], given):
                    yield left, right, given
