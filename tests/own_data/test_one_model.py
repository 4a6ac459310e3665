"""Folds, `fit`, the workflow and the estimators make the same `Model`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from own_data.people import CLASSES, person
from pipeline import TINY, Pipeline
from support import make_trials, snakemake

import autobayes
from autobayes import AutoBayesClassifier, HBNNClassifier, load, store
from autobayes.cli import main
from autobayes.data.neighbours import near
from autobayes.estimators import graphs
from autobayes.model.assembly import final_model
from autobayes.model.core import Model
from autobayes.model.fold import Fold
from autobayes.model.person.hierarchy import Hierarchy

CONFIG = {"models": ["A", "Ez"], "baselines": ["logistic_regression"], "split": {"folds": 2}}


def fold_in(folder):
    return Fold.open(folder / "repeat0/splits.npz", 0, folder / "repeat0/fold0")


@pytest.mark.parametrize("n_people", [4, 6])
def test_the_estimator_fit_and_the_workflow_give_the_same_probabilities(tmp_path, n_people):
    people = [person(seed, per_hold=4) for seed in range(n_people + 1)]
    x, y = (np.concatenate(each) for each in zip(*people[1:], strict=True))
    y, subject = np.array(CLASSES)[y], np.repeat(np.arange(n_people), len(y) // n_people)
    channels, study = ["C3", "C4", "Fz", "Pz"], tmp_path / "study"
    np.savez(tmp_path / "data.npz", x=x, y=y, subject=subject, sfreq=100, channels=channels)
    assert main(["fit", str(tmp_path / "data.npz"), "--quick", "--out", str(study)]) == 0
    folders = [study]
    if n_people == 6:
        config = json.loads((study / "results/config.json").read_text()) | {"results_dir": "jobs"}
        snakemake(study, "jobs/data/final/model/model.json", config=config)
        folders.append(study / "jobs/data/final")

    estimator = AutoBayesClassifier(quick=True, sfreq=100, channels=channels, random_state=0)
    new = people[0][0]
    expected = estimator.fit(x, y, groups=subject).predict_proba(new)
    assert np.ptp(expected) > 0.3
    for folder in folders:
        found = autobayes.load(folder).predict_proba(new, prior="equal")
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_an_estimator_with_graphs_equals_the_final_fold_of_the_rules(tmp_path):
    trials = make_trials(n_subjects=6)
    config = {"models": ["A", "Ez"], "baselines": ["logistic_regression"]}
    fold = fold_in(Pipeline(tmp_path, trials, "cross_subject", adaptation=False, **config).final())
    estimator = AutoBayesClassifier(**config, training=TINY, random_state=0)
    found = estimator.fit(trials.x, trials.y, groups=trials.subject).predict_proba(trials.x)
    assert estimator.weights_ == pytest.approx(fold.weights())
    np.testing.assert_allclose(found, fold.ensemble().predict_proba(trials), atol=1e-6)


@pytest.mark.parametrize("n_people", [1, 2])
def test_with_few_people_an_estimator_validates_on_no_neighbour(n_people, monkeypatch):
    seen, fit_fold = [], graphs.fit_fold
    monkeypatch.setattr(graphs, "fit_fold", lambda *a, **k: seen.append(a) or fit_fold(*a, **k))
    x, y = map(np.concatenate, zip(*(person(n, 20) for n in range(n_people)), strict=True))
    AutoBayesClassifier(quick=True).fit(x, y, groups=np.arange(len(y)) // 240)
    ((_, trials, split, *_),) = seen
    assert len(split.validation) >= 20 * n_people
    assert not near(trials, np.isin(np.arange(len(y)), split.validation), 5)[split.train].any()


@pytest.mark.parametrize("protocol", ["paper", "cross_subject"])
def test_the_verdict_scores_the_model_that_a_fold_saves(protocol, tmp_path):
    trials = make_trials(n_subjects=6)
    fold = fold_in(Pipeline(tmp_path, trials, protocol, **CONFIG).split().fit().folder)
    final_model(trials, fold, gap=0, seed=0).save(tmp_path)
    saved = Model.load(tmp_path).probabilities(trials.take(fold.split.test))
    np.testing.assert_allclose(saved, fold.posteriors("ensemble").task[fold.split.test], atol=1e-5)


def test_the_final_model_is_a_fold_that_learns_from_every_trial(tmp_path):
    trials = make_trials(n_subjects=6)
    trials.subject[:5] = ""
    final = Pipeline(tmp_path, trials, "cross_subject", adaptation=False, **CONFIG).final()
    split, ensemble = fold_in(final).split, Model.load(final).ensemble
    assert (len(split.known), len(split.test)) == (len(trials), 0)
    assert split.is_unseen(trials, split.validation)
    assert len(ensemble.members["Ez"].levels["subject"]) == 6
    expected = fold_in(final).ensemble().predict_proba(trials)
    np.testing.assert_array_equal(ensemble.predict_proba(trials), expected)


def test_the_final_models_job_replaces_whatever_is_left_of_an_earlier_one(tmp_path):
    """Snakemake deletes `model.json` alone before it runs the job again."""
    pipeline = Pipeline(tmp_path, make_trials(n_subjects=6), "blocked", quick=True)
    description = pipeline.final() / "model/model.json"
    expected = description.read_bytes()
    description.unlink()
    description.with_name("left_over.npz").touch()
    pipeline.make(description)
    assert description.read_bytes() == expected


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
    final = Pipeline(tmp_path, trials, "cross_subject", adaptation=False, **config).final()
    for name in ("search1", "search2"):
        weighed = store.load(final / "repeat0/fold0" / name / "weights.npz")
        np.testing.assert_equal(load(final).ensemble.members[name].weights, weighed.weights)


def test_the_model_of_a_person_learns_from_predictions_that_are_out_of_fold(tmp_path, monkeypatch):
    """The labels are noise, which trees can only learn by heart."""
    trials, seen = make_trials(n_subjects=8), []
    trials = replace(trials, y=np.random.default_rng(0).permutation(trials.y))
    fit = Hierarchy.of
    monkeypatch.setattr(Hierarchy, "of", lambda *data: seen.append(data) or fit(*data))
    config = CONFIG | {"models": ["A"], "baselines": ["extra_trees"], "views": []}
    config["adaptation"] = False
    Pipeline(tmp_path, trials, "cross_subject", **config).final()
    logs, y, subject, _ = seen[0]
    assert len(set(subject)) > 2
    assert (logs.argmax(axis=1) == y).mean() < 0.45
