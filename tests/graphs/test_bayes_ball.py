import random
from itertools import combinations

import networkx as nx

from autobayes.graphs.bayes_ball import independent
from autobayes.graphs.dag import Dag


def test_agrees_with_networkx_on_random_dags():
    rng = random.Random(0)
    answers = []
    for _ in range(300):
        nodes = [f"Z{n}" for n in range(1, rng.randint(4, 9))]
        rng.shuffle(nodes)
        density = rng.uniform(0.1, 0.6)
        edges = [edge for edge in combinations(nodes, 2) if rng.random() < density]
        theirs = nx.DiGraph(edges)
        theirs.add_nodes_from(nodes)
        ours = Dag(frozenset(nodes), frozenset(edges))
        for _ in range(10):
            rng.shuffle(nodes)
            cut = rng.randint(1, 2)
            left, right = set(nodes[:cut]), {nodes[cut]}
            given = {node for node in nodes[cut + 1 :] if rng.random() < 0.4}
            answers.append(independent(ours, left, right, given))
            assert answers[-1] == nx.is_d_separator(theirs, left, right, given)
    assert 0.2 < sum(answers) / len(answers) < 0.8


def test_an_observed_descendant_opens_a_collider():
    dag = Dag.parse("Y->Z->X S->Z")
    assert independent(dag, ["Y"], ["S"])
    assert not independent(dag, ["Y"], ["S"], ["X"])
