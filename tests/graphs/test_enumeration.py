import re
from itertools import permutations, product

import networkx as nx
import pytest

from autobayes.cli import main
from autobayes.config.schema import Config
from autobayes.errors import UserError
from autobayes.graphs.catalogue import PAPER_PLANS, enumerated, find_plan, select_plans
from autobayes.graphs.enumeration import all_dags, signature, useful
from autobayes.graphs.plan import Plan
from autobayes.pipeline.study import resolve_studies

USEFUL = set(map(useful, all_dags(1, 1))) - {None}


def study(**values):
    return resolve_studies(Config.parse({"datasets": ["simulated"], **values}))["simulated"]


def brute_force():
    """Try all 4,096 directed graphs on four nodes, with networkx in place of our own code."""
    pairs = list(permutations("YSZX", 2))
    for kept in product((False, True), repeat=len(pairs)):
        graph = nx.DiGraph([pair for pair, keep in zip(pairs, kept, strict=True) if keep])
        graph.add_nodes_from("YSZX")
        ends = graph.in_degree("Y") + graph.out_degree("X")
        if not ends and nx.is_directed_acyclic_graph(graph):
            yield graph


def test_four_nodes_give_96_graphs_of_which_71_inform_and_52_differ():
    graphs = list(brute_force())
    informative = [g for g in graphs if not nx.is_d_separator(g, {"X"}, {"Y"}, set())]
    distinct = {
        frozenset(e for e in g.edges if "Z" not in e or nx.has_path(g, "Z", "X"))
        for g in informative
    }
    assert (len(graphs), len(informative), len(distinct)) == (96, 71, 52)
    assert {dag.edges for dag in all_dags(1, 1)} == {frozenset(g.edges) for g in graphs}
    assert sorted(map(sorted, distinct)) == sorted(sorted(d.edges) for d in USEFUL)


@pytest.mark.parametrize(("sizes", "count"), [((1, 0), 8), ((1, 1), 96), ((1, 2), 3200)])
def test_the_number_of_graphs_is_robinsons(sizes, count):
    assert len(all_dags(*sizes)) == count


def test_all_holds_every_network_once_and_the_paper_keeps_its_names():
    plans = select_plans(["all"])
    assert list(plans)[:37] == list(PAPER_PLANS)
    assert len({signature(plan) for plan in plans.values()}) == len(plans) == 85
    wanted = {
        signature(Plan("", dag, tuple((node,) for node in (*order, "Y")), variational))
        for dag in USEFUL
        for order in permutations(dag.nodes - {"X", "Y"})
        for variational in {False, bool(dag.latents)}
    }
    beyond = [name for name, plan in plans.items() if signature(plan) not in wanted]
    assert beyond == ["Cy", *(name for name in PAPER_PLANS if name[0] in "JK")]


def test_renumbered_latents_merge_and_another_adversary_does_not():
    def key(edges, order):
        return signature(Plan.parse("", edges, order))

    assert key("S->Z1->X Y->Z2->X", "S Z1 Z2 Y") == key("S->Z2->X Y->Z1->X", "S Z2 Z1 Y")
    assert key("Y->X S->X", "S Y") == key("Y->X S->X Y->S", "S Y")
    assert key("Y->X S->X Z->X", "Z S Y") != key("Y->X S->X Z->X S->Z", "Z S Y")


def test_names_spell_their_plans_and_never_depend_on_the_rest():
    assert find_plan("Sz_Zy_Xz-zs") == Plan.parse("Sz_Zy_Xz-zs", "Y->Z->X Z->S", "Z S Y")
    assert enumerated(1, 1).items() <= enumerated(1, 2).items()
    plans = enumerated(1, 2) | enumerated(2, 2, seed=0)
    assert len({name.lower() for name in plans}) == len(plans)
    for name, plan in plans.items():
        assert find_plan(name) == plan == Plan.parse(**plan.as_text())
        assert not re.fullmatch(r"[A-Z][a-z]?(-var)?", name)


@pytest.mark.parametrize("name", ["Xzy-zs", "Zs_Sz_Xy-zs", "Xs-s", "Xy-s-var", "Xyz-s"])
def test_a_name_that_spells_no_model_is_refused(name):
    with pytest.raises(UserError, match=re.escape(name)):
        find_plan(name)


def test_the_command_lists_and_explains_them(capsys):
    assert main(["graphs", "all"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + 85
    assert main(["graphs", "Sz_Zy_Xz-zs-var"]) == 0
    assert "p(z|x) p(s|z) p(y|z)" in capsys.readouterr().out


def test_too_many_are_refused_with_their_count_unless_searched():
    many = len(enumerated(1, 2)) + 37
    with pytest.raises(UserError, match=f"{many:,} models.*`search`"):
        study(models="all", enumeration={"latents": 2})
    with pytest.raises(UserError, match=r"250,000 graphs.*`search`"):
        study(models="all", enumeration={"latents": 3})
    searched = study(models="all", enumeration={"latents": 3}, search={})
    assert max(len(plan.dag.latents) for plan in searched.plans.values()) == 3
    assert searched.models == ("search1", "search2", "search3")


@pytest.mark.parametrize(
    "graph",
    [
        {"edges": "Y->Z->X S->X", "order": "Z S Y"},
        {"edges": ["Y -> Z", "z→x", "S->X"], "order": ["Z", "S", "Y"]},
        {"edges": [["Y", "Z"], ["Z", "X"], ["S", "X"]], "order": "z, s, y"},
    ],
)
def test_an_own_graph_is_a_model_like_any_other(graph):
    own = study(graphs={"mine": graph}, models="mine-var", per_model={"mine-var": {"epochs": 3}})
    assert signature(own.plans["mine-var"]) == signature(PAPER_PLANS["Ez-var"])
    assert own.recipes["paper", "mine-var"].epochs == 3


@pytest.mark.parametrize(
    ("name", "edges", "order", "message"),
    [
        ("mine", "Y->Z->S->Y Z->X", "Z S Y", "graphs.mine.*cycle"),
        ("mine", "Y->Q->X", "Q S Y", "graphs.mine.*Unknown node 'Q'"),
        ("mine", "Y->X->Z", "Z S Y", "X has a child"),
        ("mine", "S->X", "S Y", "independent of Y"),
        ("mine", "Y->X Y->Z", "Z S Y", "Z has no path to X"),
        ("mine", "Y->X S2->X", "S2 Y", "no number left out"),
        ("mine", "Y->X S1->X S2->X", "S1 S2 Y", "2 nuisances"),
        ("ez", "Y->X", "S Y", "taken"),
        ("search1", "Y->X", "S Y", "taken"),
        ("../up", "Y->X", "S Y", "A name is a letter"),
    ],
)
def test_a_bad_own_graph_gets_one_message(name, edges, order, message):
    with pytest.raises(UserError, match=message):
        study(graphs={name: {"edges": edges, "order": order}}, models=[name])


def test_each_nuisance_gets_an_estimator_and_an_adversary():
    plan = study(models="Ez", nuisances="session").plans["Ez"]
    assert list(map(str, plan.factors)) == ["z|x", "s1|x,z", "s2|x,z,s1", "y|z"]
    assert plan.censored == (("Z", "S1"), ("Z", "S2"))
    assert Plan.parse(**PAPER_PLANS["B"].with_nuisances(2).as_text()).censored == plan.censored
