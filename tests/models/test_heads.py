from dataclasses import replace

import numpy as np
import pytest
from support import make_trials

from autobayes import store
from autobayes.config.profile import Profile
from autobayes.config.split import SplitSettings
from autobayes.data.profile import find_profile
from autobayes.data.protocols import make_splits
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.learners.linear.heads import fit_heads
from autobayes.learners.linear.lda import Moments, fit_lda


@pytest.mark.parametrize("refit", [False, True])
def test_no_validation_score_learns_from_the_gap(refit):
    """The gap holds copies of the validation trials, which are noise but for that."""
    trials, rng = make_trials("signal", per_class=25), np.random.default_rng(0)
    x, y = rng.normal(size=(len(trials), 8, 64)).astype(np.float32), trials.y.copy()
    train, validation, gap = np.split(rng.permutation(len(trials)), 3)
    x[gap], y[gap] = x[validation], y[validation]
    trials = replace(trials, x=x, y=y, channels=())
    split = Split(np.sort(train), np.sort(validation), np.arange(0), np.sort(gap))
    for fit in fit_heads(trials, split, ("waves",), refit).values():
        assert (fit.posteriors.task.argmax(axis=1) == y)[validation].mean() < 0.5


CHANNELS = ("C3", "C4", "Cz", "P3", "P4", "Pz")
TIME = np.arange(128) / 128


def eeg(classes=("left", "right"), n_chans=6, per_class=20):
    """Noise under one strong common source, from six people whose gains differ."""
    trials = make_trials("signal", n_subjects=6, per_class=per_class, n_classes=len(classes))
    rng = np.random.default_rng(0)
    x = rng.normal(size=(len(trials), n_chans, 128)) + 3 * rng.normal(size=(len(trials), 1, 128))
    x *= rng.lognormal(size=6)[np.unique(trials.subject, return_inverse=True)[1], None, None]
    channels = CHANNELS if n_chans == 6 else ()
    return replace(trials, x=np.float32(x), classes=classes, channels=channels, sfreq=128.0)


def with_rhythm(trials):
    """Add 12 Hz of random phase to the channel that has the class's number."""
    x, rows = trials.x.copy(), np.arange(len(trials))
    phase = np.random.default_rng(1).uniform(0, 7, (len(x), 1))
    x[rows, trials.y] += 0.2 * x.std(axis=(1, 2))[:, None] * np.sin(2 * np.pi * 12 * TIME + phase)
    return replace(trials, x=x)


def with_wave(trials):
    x = trials.x.copy()
    wave = np.exp(-(((TIME - 0.4) / 0.1) ** 2))
    x[np.arange(len(x)), trials.y] += 0.6 * x.std(axis=(1, 2))[:, None] * wave
    return replace(trials, x=x)


def fitted(trials, view):
    split = make_splits(trials, "cross_subject", SplitSettings(folds=3), seed=0)[0]
    return fit_heads(trials, split, (view,), True).get(f"ridge_{view}"), split.test


def accuracy(trials, view):
    fit, test = fitted(trials, view)
    return (fit.posteriors.task.argmax(axis=1) == trials.y)[test].mean()


CASES = [("tangent", with_rhythm), ("evoked", with_wave)]


@pytest.mark.parametrize(("view", "plant"), CASES)
@pytest.mark.parametrize("classes", [("left", "right"), ("left", "right", "feet"), ("a", "b")])
def test_a_fitted_view_finds_its_signal_and_is_stored_whole(view, plant, classes, tmp_path):
    trials = plant(eeg(classes))
    fit, test = fitted(trials, view)
    assert (fit.posteriors.task.argmax(axis=1) == trials.y)[test].mean() > 0.8
    store.save(fit.predictor, tmp_path / "head")
    stored = store.load(tmp_path / "head").predict_proba(trials.take(test[:1]))
    np.testing.assert_allclose(stored, fit.posteriors.task[test[:1]], atol=1e-4)


def sided(pattern, classes=("T1", "T2")):
    """Twelve people, in whom each class adds a wave to the channels by its row of `pattern`."""
    trials = make_trials("signal", n_subjects=12, per_class=15, n_classes=len(classes))
    x = np.random.default_rng(0).normal(size=(len(trials), 6, 128))
    x += np.array(pattern)[trials.y, :, None] * np.exp(-(((TIME - 0.4) / 0.1) ** 2))
    return replace(trials, x=np.float32(x), classes=classes, channels=CHANNELS, sfreq=128.0)


LEFT, RIGHT, MIDDLE, NONE = np.eye(4, 6) * [[1], [1], [1], [0]]


@pytest.mark.parametrize(
    ("pattern", "classes", "expected"),
    [
        ([LEFT, RIGHT], ("T1", "T2"), [("T1", "T2")]),
        ([NONE, RIGHT - LEFT, MIDDLE, LEFT - RIGHT], tuple("abcd"), [("b", "d")]),
        ([LEFT + RIGHT, NONE], ("left", "right"), []),
        ([LEFT, NONE], ("left", "right"), []),
        ([LEFT - RIGHT, NONE], ("left", "rest"), []),
        ([NONE, NONE], ("left", "right"), []),
    ],
)
def test_mirror_images_are_found_from_the_signals_and_never_from_names(pattern, classes, expected):
    trials = sided(pattern, classes)
    assert list(find_profile(trials, np.arange(len(trials))).mirror) == expected
    armband = replace(trials, channels=tuple(f"emg{n}" for n in range(1, 7)))
    assert not find_profile(armband, np.arange(len(trials))).mirror


def test_the_config_overrides_what_is_found_and_names_a_class_that_is_not_there():
    trials, rows = sided([LEFT, RIGHT]), np.arange(360)
    profile = find_profile(trials, rows, Profile(mirror=(), time_locked=False))
    assert (profile.mirror, profile.time_locked, profile.rhythms) == ((), False, True)
    with pytest.raises(UserError, match="mirror` 'T3'"):
        find_profile(trials, rows, Profile(mirror=[("T1", "T3")]))


def test_a_mirrored_trial_gets_the_other_side():
    trials = sided([LEFT, RIGHT, MIDDLE], ("T1", "T2", "T3"))
    head = fitted(trials, "evoked")[0].predictor
    mirrored = replace(trials, x=trials.x[:, [1, 0, 2, 4, 3, 5]])
    expected = head.predict_proba(trials)[:, [1, 0, 2]]
    assert np.abs(head.predict_proba(mirrored) - expected).mean() < 0.01


@pytest.mark.parametrize(("view", "plant"), CASES)
def test_units_offsets_an_average_reference_and_flat_data_do_no_harm(view, plant):
    trials = plant(eeg())
    x = trials.x - trials.x.mean(axis=1, keepdims=True)
    x += np.random.default_rng(2).normal(0, 100, (len(x), 6, 1))
    x[:, 5], x[7] = 3, 0
    assert accuracy(replace(trials, x=np.float32(1e-6 * x)), view) > 0.8


@pytest.mark.parametrize(
    ("view", "changes", "reason"),
    [
        ("evoked", {}, "same time in each trial"),
        ("evoked", {"sfreq": None}, "sampling rate"),
        ("tangent", {"sfreq": 1000.0}, "half a second"),
        ("tangent", {"sfreq": 50.0}, "above 60 Hz"),
    ],
)
def test_a_fitted_view_does_not_apply_to_other_data(view, changes, reason):
    trials = replace(with_rhythm(eeg()), **changes)
    fit = fitted(trials, view)[0]
    assert fit.predictor is None
    assert reason in fit.posteriors.status


def test_few_rows_of_many_features_are_solved_as_many_rows_are_also_with_soft_targets():
    rng = np.random.default_rng(0)
    x, targets, weights = rng.normal(size=(20, 30)), rng.dirichlet([0.3] * 3, 20), rng.random(20)
    logits = []
    for as_rows in (True, False):
        a, b = (Moments.of(x[at], targets[at], weights[at], as_rows) for at in np.s_[:8, 8:])
        (rule,) = (a + b).scatter().discriminants(np.linspace(1, 2, 30), [0.5])
        logits.append(rule(x))
    np.testing.assert_allclose(*logits, atol=1e-4)


def test_a_weight_of_two_is_a_repeated_trial_and_an_absent_class_is_never_predicted():
    x, targets = np.random.default_rng(0).normal(size=(30, 4)), np.eye(3)[np.arange(30) % 2]
    rows = np.r_[0:30, 0:9]
    weighted = fit_lda(x, targets, np.bincount(rows), shrinkage=0.1).probabilities(x)
    repeated = fit_lda(x[rows], targets[rows], np.ones(39), shrinkage=0.1).probabilities(x)
    np.testing.assert_allclose(weighted, repeated, atol=1e-5)
    assert weighted[:, 2].max() < 1e-9


def test_with_one_label_each_a_person_with_many_trials_counts_as_one():
    """One control has more trials than all of the others, and lies beyond the patients."""
    rng, sizes = np.random.default_rng(0), [600, *[10] * 29]
    person = np.repeat(np.arange(30), sizes)
    level = np.where(np.arange(30) == 0, 3.0, np.arange(30) % 2 * 2.0)
    x = np.float32(level[person, None] + 0.2 * rng.normal(size=(len(person), 2)))
    trials = Trials.from_arrays(x, person % 2, ("control", "patient"), person.astype(str))
    split = Split(*(np.flatnonzero(person // 10 == side) for side in range(3)))
    head = fit_heads(trials, split, ("stats",), True)["ridge_stats"]
    assert (head.posteriors.task.argmax(axis=1) == trials.y)[split.test].mean() > 0.9
