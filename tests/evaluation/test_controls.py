"""The controls, against a linear discriminant that stands in for the ensemble."""

from dataclasses import replace

import numpy as np
import pytest
from harness.traps import noise_between, noise_within, study, two_sites

from autobayes.config.split import SplitSettings
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import final_split, make_splits
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.balance import balanced_for
from autobayes.evaluation.controls.eyes import eye_derivations
from autobayes.evaluation.controls.learners import discriminant, head_posteriors, out_of_fold
from autobayes.evaluation.controls.stage import inner_warnings, run_controls


def decoded(trials, features=None, protocol="cross_subject"):
    cases = Cases.tested(trials, make_splits(trials, protocol, SplitSettings(), 0))
    features = trials.x if features is None else features
    return cases, out_of_fold(cases, features.reshape(len(trials), -1), discriminant)


def confounds(trials, features=None, protocol="cross_subject"):
    cases, decoder = decoded(trials, features, protocol)
    assert cases.balanced_accuracy(decoder).interval()[0] > cases.chance
    return [control.name for control in run_controls(cases, decoder)[0] if control.confound]


def interleaved(n_classes=2, n=240):
    rng = np.random.default_rng(0)
    return rng, rng.permutation(np.arange(n) % n_classes)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_balancing_keeps_what_a_stratum_does_not_explain(n_classes):
    rng, y = interleaved(n_classes, 3000)
    cases, answers = decoded(study(rng.normal(size=(3000, 2)), y, 6))[0], np.eye(n_classes)
    stratum = np.where(rng.random(3000) < 0.7, cases.y, rng.integers(n_classes, size=3000))
    own = np.where(rng.random(3000) < 0.6, cases.y, rng.integers(n_classes, size=3000))
    plain = cases.balanced_accuracy(answers[own]).value
    assert balanced_for(cases, answers[own], 0 * stratum).value == pytest.approx(plain)
    assert balanced_for(cases, answers[own], stratum).value == pytest.approx(plain, abs=0.03)
    assert balanced_for(cases, answers[stratum], stratum).value == pytest.approx(1 / n_classes)
    assert balanced_for(cases, answers[own], cases.y) is None


@pytest.mark.parametrize("make", [noise_within, noise_between])
def test_noise_is_seldom_above_chance(make):
    scores = [cases.balanced_accuracy(d) for cases, d in (decoded(make(s)) for s in range(100))]
    above = [score.interval()[0] > 0.5 for score in scores]
    assert sum(above) <= 5
    assert above == [score.value > 0.5 and score.p_value() < 0.05 for score in scores]
    assert np.mean([score.value for score in scores]) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    ("n_classes", "rounds", "drift", "effect", "found"),
    [
        (2, 1, 4, 0, ["time"]),
        (4, 1, 4, 0, ["time"]),
        (2, 2, 8, 0, ["time"]),
        (2, 1, 4, 3, []),
        (2, 1, 0, 3, []),
    ],
)
def test_time_is_a_confound_where_a_drift_is_all_there_is(n_classes, rounds, drift, effect, found):
    y = np.tile(np.repeat(np.arange(n_classes), 80 // n_classes // rounds), 12 * rounds)
    x = np.random.default_rng(0).normal(size=(960, 5))
    x[:, :2] += np.tile(np.linspace(0, drift, 80), 12)[:, None]
    x[:, 2:] += effect * y[:, None] / 3**0.5
    assert confounds(study(x, y, 12)) == found


def test_a_signal_that_fades_in_every_bout_is_no_drift():
    y = np.tile(np.repeat([0, 1], 10), 4 * 6)
    x = np.random.default_rng(0).normal(size=(480, 4)) - 1.5 * y[:, None]
    assert not confounds(study(x - np.tile(np.linspace(0, 1.5, 10), 48)[:, None], y, 6))


@pytest.mark.parametrize("names", [("EEG F7-REF", "f8", "C3"), ("HEOG", "x", "C3")])
@pytest.mark.parametrize("reads", ["gaze", "rhythm"])
def test_the_eyes_condemn_only_a_decoder_that_reads_them(names, reads):
    rng, y = interleaved()
    x = rng.normal(size=(240, 3, 50))
    x[:, :, 15:] += np.outer(2 * y - 1 + rng.normal(size=240), [1, -1, 0.3])[..., None]
    x[:, 2, :15] *= 1 + 0.4 * y[:, None]
    trials = replace(study(x, y, 6), channels=names, sfreq=50.0)
    features = x[..., 15:].mean(axis=2) if reads == "gaze" else x[:, 2, :15].std(axis=1)
    assert confounds(trials, features) == ["eyes"] * (reads == "gaze")


def test_there_is_no_eye_control_without_a_channel_near_the_eyes():
    trials = study(np.zeros((4, 3, 8)), np.arange(4) % 2, 1)
    assert not len(eye_derivations(replace(trials, channels=("C3", "Fz", "Oz"))))
    assert eye_derivations(replace(trials, channels=("Fp1", "Fz", "Oz"))).tolist() == [[1, -1, 0]]


def test_a_marker_on_each_persons_own_offset_is_a_confound():
    rng, y = interleaved(n=100)
    x = rng.normal(size=(100, 3, 12))
    x[:, 1] = x[:, 1] / 2 + np.repeat(rng.normal(0, 5, 5), 20)[:, None]
    x[:, 1, 3:5] += 4 * y[:, None]
    trials = replace(study(x, y, 5), channels=("C3", "EXG1", "C4"))
    assert confounds(trials, x[..., 3] - x[..., 0]) == ["channel:EXG1"]


@pytest.mark.parametrize(("others", "found"), [(0, ["channel:1"]), (0.4, []), (6, [])])
def test_a_perfect_column_is_a_confound_only_if_the_rest_know_nothing(others, found):
    rng, y = interleaved()
    x = rng.normal(size=(240, 30)) + np.outer(y, [6, *[others] * 29])
    assert confounds(study(x, y, 6)) == found


@pytest.mark.parametrize("kind", ["many sites", "age", "a class to each site"])
def test_a_nuisance_with_many_levels_is_a_confound(kind):
    rng, person = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    level = np.arange(60) % 12
    label, shown = level % 2, 2 * rng.normal(size=(12, 20))[level]
    if kind == "many sites":
        label = np.where(rng.random(60) < 0.85, label, 1 - label)
    if kind == "age":
        level = np.round(40 + 20 * label + rng.normal(0, 9, 60), 1)
        shown = level[:, None] / 10
    x = (shown + rng.normal(0, 0.3, (60, 20)))[person] + rng.normal(size=(240, 20))
    assert confounds(study(x, label[person], 60, {"n": level[person]})) == ["nuisance:n"]


def test_a_nuisance_that_only_names_the_recording_is_no_confound_on_new_people():
    rng, y = interleaved()
    named = {"file": np.arange(240) // 40 * 2 + y}
    assert not confounds(study(rng.normal(size=(240, 4)) + y[:, None], y, 6, named))


def test_a_decoder_that_names_the_sites_class_but_ranks_within_it_is_not_confounded():
    trials = two_sites(0, told=0.99)
    cases = decoded(trials)[0]
    site = trials.nuisances["site"][cases.row].astype(int)
    for effect, confounded in ((0, True), (1, False)):
        logit = (
            6 * site - 3 + effect * (cases.y - 0.5) + np.random.default_rng(0).normal(0, 0.3, 40)
        )
        decoder = 1 / (1 + np.exp(np.outer(logit, [1, -1])))
        assert (decoder.argmax(axis=1) == site).all()
        assert run_controls(cases, decoder)[0][0].confound == confounded


@pytest.mark.parametrize(("effect", "found"), [(0, ["recording"]), (3, [])])
def test_several_recordings_of_a_class_show_whether_the_decoder_carries_over(effect, found):
    rng, recording = np.random.default_rng(0), np.repeat(np.arange(8), 40)
    x = (
        rng.normal(size=(320, 12))
        + 2 * np.eye(12)[recording]
        + effect * np.eye(12)[8 + recording % 4]
    )
    trials = replace(study(x, recording % 4, 1), recording=recording.astype(str))
    assert confounds(trials, protocol="paper") == found


@pytest.mark.parametrize(
    ("trials", "warned"),
    [
        (noise_within(0), "cannot be told from chance"),
        (two_sites(0), "confounded by the nuisance 'site'"),
        (two_sites(0, told=0.999), ""),
    ],
)
def test_an_estimator_is_warned_of_what_its_inner_folds_show(trials, warned):
    split = final_split(trials, "cross_subject", SplitSettings(), 0)
    task = head_posteriors(trials, split)["ridge_stats"]
    warnings = inner_warnings(trials, split, Posteriors(task, cross_fitted=split.train))
    assert [warned in warning for warning in warnings] == [True] * bool(warned)
