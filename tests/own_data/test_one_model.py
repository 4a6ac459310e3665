"""Folds, the final model and the estimators make the same `Model`."""

from dataclasses import replace

import numpy as np
import pytest
from pipeline import TINY, Pipeline
from support import make_trials

from autobayes import AutoBayesClassifier, HBNNClassifier
from autobayes.data.splits import read_split
from autobayes.model.assembly import assemble
from autobayes.model.core import Model
from autobayes.model.ensemble import Ensemble
from autobayes.model.fold import Fold
from autobayes.model.head import Head

CONFIG = {"models": ["A", "Ez"], "baselines": ["logistic_regression"], "split": {"folds": 2}}


@pytest.mark.parametrize("protocol", ["paper", "cross_subject"])
def test_the_verdict_scores_the_model_that_a_fold_saves(protocol, tmp_path):
    trials = make_trials(n_subjects=6)
    pipeline = Pipeline(tmp_path, trials, protocol, **CONFIG).split().fit()
    split = read_split(pipeline.folder / "repeat0/splits.npz", 0)
    assemble(
        Fold.open(pipeline.folder / "repeat0/splits.npz", 0, pipeline.folder / "repeat0/fold0"),
        trials,
        seed=0,
    ).save(tmp_path)
    saved = Model.load(tmp_path).probabilities(trials.take(split.test))
    np.testing.assert_allclose(saved, pipeline.posteriors()["ensemble"].task[split.test], atol=1e-5)


def test_the_final_model_is_a_fold_that_learns_from_every_trial(tmp_path):
    trials = make_trials(n_subjects=6)
    trials.subject[:5] = ""
    final = Pipeline(tmp_path, trials, "cross_subject", **CONFIG).final()
    split = read_split(final / "repeat0/splits.npz", 0)
    assert (len(split.known), len(split.test)) == (len(trials), 0)
    assert split.is_unseen(trials, split.validation)
    ensemble = Ensemble.load(final)
    assert len(ensemble.members["Ez"].levels["subject"]) == 6
    of_fold = Ensemble.of_fold(final / "repeat0/fold0")
    np.testing.assert_array_equal(ensemble.predict_proba(trials), of_fold.predict_proba(trials))


@pytest.mark.parametrize(
    "estimator",
    [AutoBayesClassifier(["A"], baselines=[], training=TINY), HBNNClassifier((4,), epochs=1)],
    ids=["graphs", "hbnn"],
)
def test_an_estimators_model_is_saved_and_opened_like_any_other(estimator, tmp_path):
    trials = make_trials(n_subjects=3)
    estimator.fit(trials.x, trials.y, groups=trials.subject).model_.save(tmp_path)
    expected = estimator.predict_proba(trials.x, groups=trials.subject)
    np.testing.assert_allclose(Model.load(tmp_path).probabilities(trials), expected, atol=1e-6)


def test_after_a_search_the_final_blend_weighs_the_finalists_that_are_saved(tmp_path):
    trials = make_trials(n_subjects=6)
    config = CONFIG | {"search": {"budget": 3, "finalists": 2, "min_epochs": 1}, "baselines": []}
    final = Pipeline(tmp_path, trials, "cross_subject", **config).final()
    assert not (final.parent / "cross_subject/repeat0").exists()
    for name in ("search1", "search2"):
        weighed = final / "repeat0/fold0" / name / "weights.safetensors"
        assert (final / f"{name}.safetensors").read_bytes() == weighed.read_bytes()


def test_the_head_learns_from_predictions_that_are_out_of_fold(tmp_path, monkeypatch):
    """The labels are noise, which trees can only learn by heart."""
    trials, seen = make_trials(n_subjects=8), []
    trials = replace(trials, y=np.random.default_rng(0).permutation(trials.y))
    fit = Head.fit
    monkeypatch.setattr(Head, "fit", lambda *data: seen.append(data) or fit(*data))
    config = CONFIG | {"models": ["A"], "baselines": ["extra_trees"]}
    Pipeline(tmp_path, trials, "cross_subject", **config).final()
    ((_, probabilities, y, subject, _),) = seen
    assert len(set(subject)) == 8
    assert (probabilities.argmax(axis=1) == y).mean() < 0.45
