from dataclasses import replace

import numpy as np
import pytest
import torch
from pipeline import Pipeline
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from support import make_trials, random_split
from torch.nn import functional

from autobayes.config.split import SplitSettings
from autobayes.data.splits import make_splits
from autobayes.features.maps import plain_features
from autobayes.learners.baselines.candidates import Trained, Unsuited
from autobayes.learners.baselines.discriminant import ShrinkageLDA
from autobayes.learners.baselines.eegnet import eegnet
from autobayes.learners.baselines.eegnet_layers import EEGNet
from autobayes.learners.baselines.signals import lda, tangent_space
from autobayes.learners.baselines.softmax import SoftmaxRegression
from autobayes.learners.baselines.stored import FittedBaseline, from_scikit_learn
from autobayes.learners.baselines.tuning import BaselineLearner
from autobayes.learners.graph.predictor import GraphModel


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
    task = BaselineLearner(baseline).fit(trials, split, seed=0).posteriors.task
    return (task[split.test].argmax(axis=1) == trials.y[split.test]).mean()


def test_each_signal_baseline_finds_what_it_is_made_for():
    assert accuracy(lda, make_trials("signal", per_class=25)) > 0.9
    assert accuracy(lda, rhythms()) < 0.6
    assert accuracy(tangent_space, rhythms()) > 0.9
    assert accuracy(eegnet, rhythms()) > 0.9


@pytest.mark.parametrize("classes", [[0, 1, 2], [0, 2]])
@pytest.mark.parametrize(
    "model",
    [LogisticRegression(), LinearDiscriminantAnalysis(), ExtraTreesClassifier(7, random_state=0)],
    ids=["logistic", "lda", "trees"],
)
def test_plain_arrays_predict_as_scikit_learn_does(model, classes, tmp_path):
    trials = make_trials(shift=3)
    train = np.flatnonzero(np.isin(trials.y, classes))[:60]
    features = plain_features(trials, train)
    model.fit(features(trials.x[train]), trials.y[train])
    from_scikit_learn(model, features, 3).save(tmp_path / "baseline.npz")
    found = FittedBaseline.load(tmp_path / "baseline.npz").predict_proba(trials)
    np.testing.assert_allclose(
        found[:, classes], model.predict_proba(features(trials.x)), atol=1e-5
    )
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
    model = GraphModel.load(twice.folder / "repeat0/fold0/Cs/weights.safetensors")
    stored_task = twice.posteriors()["Cs"].task[test]
    np.testing.assert_array_equal(model.predict(trials, test).task, stored_task)


@pytest.mark.parametrize("shrinkage", ["auto", 0.3])
@pytest.mark.parametrize("width", [30, 200])
def test_our_lda_is_scikit_learns(shrinkage, width):
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [20, 50, 30])
    x = rng.normal(size=(100, 30)) @ rng.normal(size=(30, width)) + y[:, None]
    ours = ShrinkageLDA(shrinkage).fit(x, y, np.ones(100))
    theirs = LinearDiscriminantAnalysis("lsqr", shrinkage, np.full(3, 1 / 3)).fit(x, y)
    found = softmax(x @ ours.coef_.T + ours.intercept_, axis=1)
    np.testing.assert_allclose(found, theirs.predict_proba(x), atol=1e-3)


@pytest.mark.parametrize(("n_classes", "width"), [(2, 10), (3, 10), (2, 300)])
def test_our_logistic_regression_is_scikit_learns(n_classes, width):
    rng, y = np.random.default_rng(0), np.arange(120) % n_classes
    x, weights = rng.normal(size=(120, width)) + 0.3 * y[:, None] + 2, rng.uniform(0.5, 2, 120)
    ours = SoftmaxRegression(0.1).fit(x, y, weights)
    theirs = LogisticRegression(C=0.1, tol=1e-8, max_iter=1000).fit(x, y, weights)
    found = softmax(x @ ours.coef_.T + ours.intercept_, axis=1)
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
    posteriors = BaselineLearner.named(name, refit=True).fit(trials, split, 0).posteriors
    np.testing.assert_array_equal(posteriors.held_out(split), split.known)
    assert (posteriors.task.argmax(axis=1) == trials.y)[split.train].mean() < 0.6


@pytest.mark.parametrize(("n_helped", "expected"), [(1, "usual"), (7, "variation")])
def test_a_variation_replaces_the_usual_setting_only_if_it_helps_many_people(n_helped, expected):
    trials = make_trials(n_subjects=12)
    split = new_people(trials)
    helped = np.isin(trials.subject, np.unique(trials.subject[split.known])[:n_helped])

    def saying(labels):
        return lambda _: Trained(None, lambda rows: np.eye(3)[labels[rows]])

    family = {"usual": saying(0 * trials.y), "variation": saying(helped * trials.y)}
    learner = BaselineLearner(lambda *_: [family], refit=True)
    assert learner.fit(trials, split, 0).posteriors.choice == expected


def test_the_signal_baselines_follow_what_the_data_is():
    def settings(name, trials):
        offer = BaselineLearner.named(name, refit=True).offer
        return [next(iter(family)) for family in offer(trials, random_split(trials), 0)]

    evoked = replace(make_trials("signal"), sfreq=20.0)
    n_bins = min(evoked.x.shape[2], round(evoked.x.shape[2] / 20 / 0.04))
    assert settings("lda", evoked) == [f"{n_bins} bins, shrinkage auto"]
    assert settings("lda", rhythms()) == ["5 bins, shrinkage auto"]
    assert settings("tangent_space", rhythms()) == ["8 to 30 Hz, C=0.1", "1 to 40 Hz, C=0.1"]
    assert "upper band, C=0.1" in settings("tangent_space", replace(rhythms(), sfreq=None))
    emg = replace(rhythms(), sfreq=1000.0)
    assert settings("tangent_space", emg) == [f"whole band, C={c}" for c in (0.1, 0.003, 3)]
    traits = replace(rhythms(), nuisances={"subject": rhythms().y.astype(str)})
    assert settings("tangent_space", traits) == ["1 to 40 Hz, C=0.1"]
    with pytest.raises(Unsuited, match="same time in each trial"):
        settings("xdawn", rhythms())
