import json
import subprocess
import sys

import pytest

from autobayes.cli import main
from autobayes.errors import UserError
from autobayes.graphs.catalogue import MODEL_SETS, PAPER_PLANS, select_plans
from autobayes.graphs.plan import Plan
from autobayes.reporting.paper_tables import published

# Equations 10 to 16 of the paper: factors, the decoder's inputs, and the censored latent.
EXPECTED = {
    "A": ("y|x", "Y", ""),
    "B": ("z|x y|z", "Z", "Z"),
    "Cs": ("s|x y|x,s", "S Y", ""),
    "Cy": ("y|x s|x,y", "S Y", ""),
    "Dz": ("z|x s|z y|z,s", "Z", ""),
    "Ds": ("s|x z|x,s y|z,s", "Z", ""),
    "Ez": ("z|x s|x,z y|z", "Z S", "Z"),
    "Es": ("s|x z|x,s y|z", "Z S", "Z"),
    "Fz": ("z|x s|z y|x,z", "Z Y", ""),
    "Fs": ("s|x z|x,s y|x,z", "Z Y", ""),
    "Gz": ("z|x s|x,z y|z,s", "Z S", ""),
    "Gs": ("s|x z|x,s y|z,s", "Z S", ""),
    "Hz": ("z|x s|x,z y|x,z,s", "Z Y", ""),
    "Hs": ("s|x z|x,s y|x,z,s", "Z Y", ""),
    "Iz": ("z|x s|x,z y|x,z,s", "Z S Y", ""),
    "Is": ("s|x z|x,s y|x,z,s", "Z S Y", ""),
    "Jz": ("z1,z2|x s|z1 y|z2", "Z1 Z2", "Z2"),
    "Js": ("s|x z1|x,s z2|x,z1 y|z2", "Z1 Z2", "Z2"),
    "Kz": ("z1,z2|x s|z1 y|z1,z2", "Z1 Z2", "Z2"),
    "Ks": ("s|x z1|x,s z2|x,z1 y|z1,z2", "Z1 Z2", "Z2"),
}


@pytest.mark.parametrize("name", PAPER_PLANS)
def test_derived_plan_is_the_papers(name):
    plan = PAPER_PLANS[name]
    factors, decoder, censored = EXPECTED[name.removesuffix("-var")]
    assert " ".join(map(str, plan.factors)) == factors
    assert " ".join(plan.decoder_inputs) == decoder
    assert plan.censored == (((censored, "S"),) if censored else ())
    assert plan.variational == name.endswith("-var")
    assert Plan.parse(**plan.as_text()) == plan


def test_the_models_are_the_37_of_table_4():
    theirs = {model for dataset, model in published(4, "dataset", "model") if dataset == "stress"}
    assert len(theirs) == 37
    assert set(MODEL_SETS["paper"]) == theirs


def test_selection_is_in_catalogue_order_without_repeats():
    assert list(select_plans(["Kz", "A", "Kz"])) == ["A", "Kz"]
    assert set(select_plans(["core", "Js"])) == {*MODEL_SETS["core"], "Js"}


@pytest.mark.parametrize(
    ("edges", "order", "message"),
    [
        ("Y->Z->X->Y", "Z S Y", "cycle"),
        ("Y->W->X", "W S Y", "Unknown node 'W'"),
        ("Y->Z->X", "S Y", "must name S, Y, Z once each"),
        ("Y->Z->X", "Z+S Y", "only latents can share"),
    ],
)
def test_bad_graph_is_refused(edges, order, message):
    with pytest.raises(UserError, match=message):
        Plan.parse("mine", edges, order)


def test_command_lists_and_explains(capsys):
    assert main(["graphs"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + 37
    assert main(["graphs", "Kz"]) == 0
    text = capsys.readouterr().out
    for fact in ("Z2 and S given Z1", "p(y|z1,z2)", "Z2 -> S", "- lambda_a L(s from z2)"):
        assert fact in text
    assert "KL" not in text
    assert main(["graphs", "Kz-var", "--json"]) == 0
    assert "lambda_z KL(z1,z2" in json.loads(capsys.readouterr().out)["loss"]


def test_command_suggests_a_model(capsys):
    assert main(["graphs", "ez_var"]) == 1
    assert "Did you mean 'Ez-var'?" in capsys.readouterr().err


def test_graphs_and_workflow_import_nothing_heavy():
    code = (
        "import sys, autobayes.cli, autobayes.workflow.invocation\n"
        "autobayes.workflow.run.Runs({})\n"
        "print(*{'torch', 'mne', 'sklearn', 'scipy', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
