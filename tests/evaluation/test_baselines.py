import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from pipeline import Pipeline
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from support import make_trials, random_split
from torch.nn import functional

from autobayes import store
from autobayes.config.split import SplitSettings
from autobayes.data.posteriors import Posteriors
from autobayes.data.protocols import make_splits
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.scores import Scores
from autobayes.learners.baselines import classic
from autobayes.learners.baselines.eegnet_layers import EEGNet
from autobayes.learners.baselines.forest import Forest
from autobayes.learners.baselines.tuning import fit_baseline
from autobayes.learners.linear.lda import fit_lda
from autobayes.learners.linear.logistic import fit_logistic


def rhythms():
    """The class is the channel with a 12 Hz rhythm of random phase, so no mean gives it away."""
    trials, rng = make_trials("signal", per_class=25), np.random.default_rng(0)
    x = rng.normal(size=(len(trials), 3, 128))
    phase = rng.uniform(0, 2 * np.pi, (len(trials), 1))
    x[np.arange(len(trials)), trials.y] += 1.5 * np.sin(
        2 * np.pi * 12 * np.arange(128) / 128 + phase
    )
    return replace(trials, x=x.astype(np.float32), sfreq=128.0)


def accuracy(baseline, trials):
    split = random_split(trials)
    task = fit_baseline(baseline, trials, split, False, seed=0).posteriors.task
    return (task[split.test].argmax(axis=1) == trials.y[split.test]).mean()


def test_each_signal_baseline_finds_what_it_is_made_for():
    assert accuracy("lda", make_trials("signal", per_class=25)) > 0.9
    assert accuracy("lda", rhythms()) < 0.6
    assert accuracy("tangent_space", rhythms()) > 0.9
    assert accuracy("eegnet", rhythms()) > 0.9


@pytest.mark.parametrize("classes", [[0, 1, 2], [0, 2]])
def test_a_forest_of_plain_arrays_predicts_as_scikit_learn_does(classes):
    trials = make_trials(shift=3)
    train = np.flatnonzero(np.isin(trials.y, classes))[:60]
    model = ExtraTreesClassifier(7, random_state=0).fit(trials.x[train], trials.y[train])
    found = Forest.of(model, 3).probabilities(trials.x)
    np.testing.assert_allclose(found[:, classes], model.predict_proba(trials.x), atol=1e-5)
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-5)


def test_eegnets_filters_equal_the_published_order():
    network, x = EEGNet(5, 40, 2, length=9, dropout=0), torch.randn(3, 5, 40)
    in_time = functional.conv2d(x.unsqueeze(1), network.temporal.weight, padding=(0, 4))
    published = functional.conv2d(in_time, network.spatial.weight[:, None, :, None], groups=8)
    torch.testing.assert_close(network.filtered(x), published)


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_a_refit_changes_the_test_side_alone_and_is_what_is_stored(tmp_path, preset):
    trials = make_trials()
    config = {"models": ["Cs"], "baselines": ["logistic_regression"], "preset": preset}
    once, twice = (
        Pipeline(tmp_path / str(refit), trials, refit=refit, **config).split().fit()
        for refit in (False, True)
    )
    with np.load(once.folder / "repeat0/splits.npz") as stored:
        test = stored["roles"][0] == 3
    for name in ("Cs", "logistic_regression"):
        first, second = once.posteriors()[name].task, twice.posteriors()[name].task
        np.testing.assert_array_equal(first[~test], second[~test])
        assert not np.allclose(first[test], second[test], rtol=1e-6)
    model = store.load(twice.folder / "repeat0/fold0/Cs/weights.npz")
    stored_task = twice.posteriors()["Cs"].task[test]
    np.testing.assert_array_equal(model.predict(trials, test).task, stored_task)


@pytest.mark.parametrize("shrinkage", [None, 0.3])
@pytest.mark.parametrize("width", [30, 200])
def test_our_lda_is_scikit_learns_on_standardised_features(shrinkage, width):
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [20, 50, 30])
    x = rng.normal(size=(100, 30)) @ rng.normal(size=(30, width)) + y[:, None]
    residuals = x - np.array([x[y == label].mean(axis=0) for label in range(3)])[y]
    x, residuals = x / residuals.std(axis=0), residuals / residuals.std(axis=0)
    share = shrinkage or ledoit_wolf_shrinkage(residuals)
    theirs = LinearDiscriminantAnalysis("lsqr", share).fit(x, y)
    ours = fit_lda(x, np.eye(3)[y], np.ones(100), shrinkage)
    expected = softmax(theirs.decision_function(x) - np.log(theirs.priors_), axis=1)
    np.testing.assert_allclose(ours.probabilities(x), expected, atol=1e-3)


@pytest.mark.parametrize(("n_classes", "width"), [(2, 10), (3, 10), (2, 300)])
def test_our_logistic_regression_is_scikit_learns(n_classes, width):
    rng, y = np.random.default_rng(0), np.arange(120) % n_classes
    x, weights = rng.normal(size=(120, width)) + 0.3 * y[:, None] + 2, rng.uniform(0.5, 2, 120)
    ours = fit_logistic(x, np.eye(n_classes)[y], weights, 0.1)
    theirs = LogisticRegression(C=0.1, tol=1e-8, max_iter=1000).fit(x, y, weights / weights.mean())
    found = ours.probabilities(x)
    np.testing.assert_allclose(found, theirs.predict_proba(x), atol=0.01)


def new_people(trials):
    return make_splits(trials, "cross_subject", SplitSettings(folds=4), seed=0)[0]


@pytest.mark.parametrize("name", ["lda", "tangent_space", "xdawn", "extra_trees"])
def test_every_training_person_is_predicted_by_a_fit_without_them(name):
    """Each person has a pattern of their own for each class, which only learning by heart finds."""
    trials, rng = make_trials("signal", n_subjects=12, per_class=4), np.random.default_rng(0)
    person = np.unique(trials.subject, return_inverse=True)[1]
    x = rng.normal(size=(12, 3, 4, 32))[person, trials.y] + rng.normal(size=(4, 32))
    trials = replace(trials, x=np.float32(x + 0.1 * rng.normal(size=x.shape)), channels=())
    split = new_people(trials)
    posteriors = fit_baseline(name, trials, split, True, seed=0).posteriors
    np.testing.assert_array_equal(posteriors.held_out(split), split.known)
    assert (posteriors.task.argmax(axis=1) == trials.y)[split.train].mean() < 0.6


def test_eegnet_holds_no_copy_of_the_trials(monkeypatch):
    monkeypatch.setattr("autobayes.learners.baselines.eegnet._EPOCHS", 1)
    trials = make_trials("signal", n_subjects=6, per_class=50)
    split = new_people(trials)
    trials = replace(trials, x=np.tile(trials.x, (1, 64, 8)))
    tracemalloc.start()
    fit_baseline("eegnet", trials, split, False, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < trials.x.nbytes


def test_cross_fitting_changes_no_prediction_of_the_test_side():
    split = new_people(trials := make_trials("signal", n_subjects=12, per_class=4))
    full, short = (
        fit_baseline("extra_trees", trials, split, True, cross_fit, seed=0).posteriors
        for cross_fit in (True, False)
    )
    np.testing.assert_array_equal(short.task[split.test], full.task[split.test])
    np.testing.assert_array_equal(short.held_out(split), split.validation)


def test_a_baseline_is_not_chosen_for_its_easy_validation_people():
    split = new_people(trials := make_trials(n_subjects=12))
    easy = np.isin(np.arange(len(trials)), split.validation)

    def row(name, role, when_easy, otherwise, cross_fitted=split.train):
        is_right = np.arange(len(trials)) // 3 % 12 < np.where(easy, when_easy, otherwise)
        task = np.eye(3)[np.where(is_right, trials.y, (trials.y + 1) % 3)]
        return name, role, [Posteriors(task, cross_fitted=cross_fitted)]

    rows = [
        row("ensemble", "combination", 12, 8),
        row("better", "baseline", 11, 7),
        row("worse", "baseline", 10, 6, np.arange(0)),
    ]
    assert Scores.of(Cases.of(trials, [split]), rows).best_baseline == "better"


def test_the_signal_baselines_follow_what_the_data_is():
    def settings(baseline, trials):
        return list(baseline(trials, random_split(trials)))

    evoked = replace(make_trials("signal"), sfreq=32.0)
    assert settings(classic.lda, evoked) == ["15 bins", "25 bins"]
    assert settings(classic.lda, rhythms()) == ["15 bins"]
    assert settings(classic.tangent_space, rhythms())[::2] == [
        "8 to 30 Hz, C=0.1",
        "1 to 40 Hz, C=0.1",
    ]
    emg = replace(rhythms(), sfreq=1000.0)
    assert settings(classic.tangent_space, emg) == [f"whole band, C={c}" for c in (0.1, 0.003, 3)]
    fit = fit_baseline("xdawn", rhythms(), random_split(rhythms()), True)
    assert "same time in each trial" in fit.posteriors.status
