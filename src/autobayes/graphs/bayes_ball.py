"""Conditional independence by the Bayes-Ball rules (Shachter 1998; Figure 3 of AutoBayes)."""

from collections.abc import Collection, Iterator
from itertools import combinations

from autobayes.graphs.dag import Dag, in_reading_order


def independent(
    dag: Dag, left: Collection[str], right: Collection[str], given: Collection[str] = ()
) -> bool:
    """Tell whether ``given`` d-separates ``left`` from ``right``: it stops every ball."""
    visits: set[tuple[str, bool]] = set()
    waiting = {(node, True) for node in left}
    while waiting := waiting - visits:
        node, from_child = visit = waiting.pop()
        visits.add(visit)
        observed = node in given
        # An unobserved node passes a ball from a child up. An observed one bounces a parent's back.
        if from_child != observed:
            waiting |= {(parent, True) for parent in dag.parents(node)}
        if not observed:
            if node in right:
                return False
            waiting |= {(child, False) for child in dag.children(node)}
    return True


def independencies(dag: Dag) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Yield each (node, node, given) that is independent: line 5 of Algorithm 1."""
    nodes = in_reading_order(dag.nodes)
    for left, right in combinations(nodes, 2):
        others = [node for node in nodes if node not in (left, right)]
        for size in range(len(others) + 1):
            for given in combinations(others, size):
                if independent(dag, [left], [right], given):
                    yield left, right, given
