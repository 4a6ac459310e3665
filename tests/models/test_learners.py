"""What every member must do, whatever its kind. A user's learner is one too."""

from dataclasses import replace

import numpy as np
import pytest
from models import lab
from pipeline import Pipeline
from support import make_trials

from autobayes import AutoBayesClassifier, load, store
from autobayes.config.schema import Config
from autobayes.config.split import SplitSettings
from autobayes.data.protocols import make_splits
from autobayes.pipeline.fitting import fit_member
from autobayes.pipeline.member import Runtime
from autobayes.pipeline.registry import KINDS
from autobayes.pipeline.study import study_in_memory

CONFIG = {
    "models": ["Ez-var", "Es", "Cs"],
    "training": {"epochs": 4, "batch_size": 32, "width": 8, "latent_size": 4},
    "per_model": {
        "Es": {"inputs": ["stats", "waves"], "epochs": 10, "weight_decay": 0},
        "Cs": {"inputs": ["trunk", "waves"], "shared_trunk": False},
    },
    "baselines": ["hudgins", "xdawn", "lda", "extra_trees"],
    "learners": {"mine": "models.lab:make"},
}
MEMBERS = study_in_memory(Config.parse(CONFIG), "signal").members("cross_subject")


def fit_row(name, trials, split):
    """Fit a member, and return its last row."""
    kind, member = MEMBERS[name]
    fits = fit_member(kind.module, name, member.options, trials, split, 0, Runtime())
    assert tuple(fits) == member.row_names
    return fits[member.row_names[-1]]


@pytest.fixture(scope="module", params=MEMBERS)
def fitted(request):
    trials = make_trials("signal", n_subjects=6, per_class=6, shift=0.3)
    split = make_splits(trials, "cross_subject", SplitSettings(folds=3), seed=0)[0]
    return request.param, trials, split, fit_row(request.param, trials, split)


def test_every_kind_is_tried():
    assert {kind for kind, _ in MEMBERS.values()} == set(KINDS)


def test_it_gives_probabilities_for_the_held_out_trials_and_learns(fitted):
    _, trials, split, fit = fitted
    task = fit.posteriors.task
    assert task.shape == (len(trials), 3)
    held_out = np.r_[fit.posteriors.held_out(split), split.test]
    np.testing.assert_allclose(task[held_out].sum(axis=1), 1, rtol=1e-5)
    assert (task.argmax(axis=1) == trials.y)[split.test].mean() > 0.8


def test_its_predictor_is_the_one_that_was_scored_also_once_stored(fitted, tmp_path):
    name, trials, split, fit = fitted
    if name == "mine":
        pytest.skip("no fold stores it")
    fit.save(tmp_path)
    tested = trials.take(split.test)
    for predictor in (fit.predictor, store.load(tmp_path / "weights.npz")):
        scored = fit.posteriors.task[split.test]
        np.testing.assert_allclose(predictor.predict_proba(tested), scored, atol=1e-5)
        alone = predictor.predict_proba(tested.take(np.array([3])))
        np.testing.assert_allclose(alone[0], scored[3], atol=1e-5)


def test_the_test_side_changes_nothing_that_is_fitted(fitted):
    name, trials, split, fit = fitted
    x, y = trials.x.copy(), trials.y.copy()
    x[split.test], y[split.test] = 100 * x[split.test] + 50, 0
    again = fit_row(name, replace(trials, x=x, y=y), split)
    np.testing.assert_array_equal(
        again.posteriors.task[split.known], fit.posteriors.task[split.known]
    )
    if fit.predictor:
        np.testing.assert_array_equal(
            again.predictor.predict_proba(trials), fit.predictor.predict_proba(trials)
        )


def test_a_new_kind_needs_its_module_and_a_line_in_the_registry(tmp_path, monkeypatch, request):
    KINDS.append(lab.KIND)
    request.addfinalizer(KINDS.pop)
    # Just our own modules are digested.
    monkeypatch.setattr("autobayes.workflow.stage.code_digest", lambda *modules: "")
    trials, config = (
        make_trials("signal", shift=0.3),
        {"quick": True, "views": [], "baselines": ["lda"]},
    )
    row = Pipeline(tmp_path, trials, **config).split().fit().scores()["centroids"]
    assert (row["role"], float(row["balanced_accuracy"])) == ("centroid", 1)
    estimator = AutoBayesClassifier(**config).fit(trials.x, trials.y, groups=trials.subject)
    assert estimator.weights_["centroids"] > 0
    estimator.model_.save(tmp_path)
    np.testing.assert_allclose(
        load(tmp_path).probabilities(trials), estimator.predict_proba(trials.x), atol=1e-6
    )
