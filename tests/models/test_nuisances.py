from dataclasses import replace

import numpy as np
import pytest
import torch
from pipeline import TINY, Pipeline
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from support import make_trials

from autobayes import AutoBayesClassifier, HBNNClassifier
from autobayes.errors import UserError
from autobayes.files import read_csv
from autobayes.learners.graph.objective import linear_leak

SUBJECT_ALONE = {"subject_alone": {"edges": "Y->Z->X", "order": "Z S1 Y"}}


def with_sessions(trials):
    rng = np.random.default_rng(1)
    session = rng.integers(3, size=len(trials))
    x = trials.x + 2 * rng.normal(size=(3, trials.x.shape[1])).astype(np.float32)[session]
    names = np.where(rng.random(len(trials)) < 0.2, "", session.astype(str))
    return replace(trials, x=x, nuisances={**trials.nuisances, "session": names})


def test_censoring_both_leaves_less_of_the_session(tmp_path):
    pipeline = Pipeline(
        tmp_path,
        with_sessions(make_trials(per_class=60)),
        models=["B", "Cs", "subject_alone"],
        graphs=SUBJECT_ALONE,
        nuisances=["subject", "session"],
        baselines=[],
        training=TINY | {"epochs": 15, "width": 32, "latent_size": 8},
    )
    scores = pipeline.split().fit().scores()
    both, alone = (float(scores[name]["probe_z_session"]) for name in ("B", "subject_alone"))
    assert both < alone - 0.1
    assert float(scores["B"]["probe_chance_session"]) == pytest.approx(1 / 3, abs=1e-5)
    assert float(scores["Cs"]["nuisance_accuracy_session"]) > 0.7


def test_the_linear_leak_is_r_squared_at_any_scale_on_the_known_trials():
    rng = np.random.default_rng(0)
    target = np.eye(4, 3)[rng.integers(4, size=200)]
    latent, known = rng.normal(size=(200, 5)) + target @ rng.normal(size=(3, 5)), target.any(axis=1)
    fitted = LinearRegression().fit(latent[known], target[known]).predict(latent[known])
    expected = r2_score(target[known], fitted, multioutput="variance_weighted")
    for scale in (0.01, 100):
        found = linear_leak(torch.tensor(scale * latent).float(), torch.tensor(target).float())
        assert found.item() == pytest.approx(expected, abs=0.005)
    assert linear_leak(torch.ones(4, 2), torch.zeros(4, 3)) == 0


def test_a_nuisance_that_the_data_lacks_is_named(tmp_path):
    pipeline = Pipeline(tmp_path, with_sessions(make_trials()), nuisances="sesion").split()
    with pytest.raises(UserError, match="Did you mean 'session'"):
        pipeline.train("A")


def test_fewer_known_subjects_cost_nuisance_accuracy(tmp_path):
    settings = {"models": ["Ds"], "baselines": [], "semi_supervised": [0, 0.2]}
    training = TINY | {"epochs": 10, "width": 32, "lambda_s": 1}
    trials = make_trials(per_class=60, shift=2)
    pipeline = Pipeline(tmp_path, trials, training=training, **settings).split().fit()
    pipeline.make("semi_supervised.csv")
    rows = read_csv(pipeline.folder / "semi_supervised.csv")
    assert [row["known_share"] for row in rows] == ["1", "0.2", "0"]
    every, some, none = (float(row["nuisance_accuracy"]) for row in rows)
    assert min(every, some) > 0.8 > 0.55 > none
    gap = float(rows[2]["accuracy"]) - float(rows[0]["accuracy"])
    assert float(rows[2]["vs_all_known"]) == pytest.approx(gap, abs=1e-5)
    assert list(pipeline.scores())[:2] == ["Ds", "best"]


def test_the_graph_estimator_takes_further_nuisances():
    trials = with_sessions(make_trials())
    session = [name or None for name in trials.nuisances["session"]]
    model = AutoBayesClassifier(["Ez"], baselines=[], training=TINY, random_state=0)
    model.fit(trials.x, trials.y, groups=trials.subject, nuisances={"session": session})
    member = model.model_.ensemble.members["Ez"]
    assert list(member.levels.values()) == [("p0", "p1", "p2", "p3"), ("0", "1", "2")]
    assert len(member.network.adversaries) == 2


def test_the_hierarchical_estimator_gives_each_session_its_weights():
    """The two sessions lie apart and use opposite labels, which no one linear model can follow."""
    x, session = np.random.default_rng(0).normal(size=(300, 2)), np.arange(300) % 2
    y = (x[:, 0] > 0) ^ session
    x[:, 1] += 8 * session
    model, person = HBNNClassifier((), learning_rate=0.1, random_state=0), np.zeros(300)
    assert (model.fit(x, y, person).predict(x, person) == y).mean() < 0.75
    assert (model.fit(x, y, person, session).predict(x, person) == y).mean() > 0.9
