"""Calibration under each design of study, and its rehearsal. All data is simulated."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pipeline import Pipeline
from scipy.special import softmax
from support import make_trials

import autobayes
from autobayes import AutoBayesClassifier
from autobayes.cli import main
from autobayes.data.logits import centred_logs
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.files import read_csv
from autobayes.model import adapting
from autobayes.model.person import features
from autobayes.model.person.calibration import Calibration, stored_rehearsal
from autobayes.model.person.halves import earlier_and_later_bouts
from autobayes.model.person.regression import Regression
from autobayes.model.person.tracking import OffsetTracker, Tracking


def fitted(people, **options):
    """Return a quick model of `people`, who are each (x, y)."""
    groups = np.repeat(np.arange(len(people)), [len(y) for _, y in people])
    x, y = map(np.concatenate, zip(*people, strict=True))
    return AutoBayesClassifier(quick=True, random_state=0, **options).fit(x, y, groups).model_


def accuracy(model, x, y):
    return np.mean(model.predict(x).astype(int) == y)


def table_person(seed, rounds=1, wander=0.0, per_bout=25, offset=1.5):
    """Three classes in bouts of a random order, with the person's offset and a random walk."""
    rng = np.random.default_rng(seed)
    y = np.repeat(np.concatenate([rng.permutation(3) for _ in range(rounds)]), per_bout)
    walk = np.cumsum(rng.normal(0, wander, (len(y), 5)), axis=0)
    return 2.5 * np.eye(3, 5)[y] + rng.normal(0, offset, 5) + walk + rng.normal(
        0, 0.5, walk.shape
    ), y


def rhythm_person(seed):
    """Each class weakens a source of its own, and each person's sources differ in strength."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(60) % 2)
    sources = rng.normal(size=(60, 4, 64)) * (1 - 0.25 * np.eye(2, 4)[y])[..., None]
    return (np.exp(rng.normal(0, 0.3, (4, 1))) * sources), y


@pytest.fixture(scope="module")
def rhythms():
    return fitted([rhythm_person(seed) for seed in range(8)], sfreq=64.0)


def fit_command(folder, people):
    x, y = map(np.concatenate, zip(*people, strict=True))
    subject = np.repeat(np.arange(len(people)), len(people[0][1]))
    np.savez(folder / "study.npz", x=x, y=y, subject=subject)
    words = ["fit", folder / "study.npz", "--quick", "--cores", 1, "--out", folder / "study"]
    assert main(list(map(str, words))) == 0
    (means,) = folder.glob("study/results/*/cross_subject/adaptation.csv")
    return autobayes.load(folder / "study"), [row for row in read_csv(means) if row["scenario"]]


def test_calibrate_prints_the_verdicts_gain_and_remembers_the_subject(tmp_path, capsys):
    fit_command(tmp_path, [table_person(seed, rounds=4, per_bout=8) for seed in range(8)])
    verdict = json.loads((tmp_path / "study/verdict.json").read_text())
    x, _ = table_person(50, rounds=2, per_bout=8)
    np.savez(tmp_path / "ann.npz", x=x, subject=["ann"] * len(x))
    capsys.readouterr()
    words = ["calibrate", tmp_path / "study", tmp_path / "ann.npz", "--out", tmp_path / "ann"]
    assert main(list(map(str, words))) == 0
    assert verdict["calibration_gain"] > 0.05
    assert (
        f"8 held-out people by {100 * verdict['calibration_gain']:+.1f}" in capsys.readouterr().out
    )
    assert autobayes.load(tmp_path / "ann").calibration.subject == "ann"
    assert main([*map(str, words), "--overwrite", "--method", "centring"]) == 0
    assert "held-out" not in capsys.readouterr().out
    assert autobayes.load(tmp_path / "ann").calibration.method == "centring"


def test_one_bout_with_a_drift_promises_nothing_and_holds_back(tmp_path):
    model, rows = fit_command(tmp_path, [table_person(s, wander=0.4, offset=0) for s in range(10)])
    assert rows == []
    x, y = table_person(50, wander=0.4, offset=0)
    for labels in (None, y):
        mine = model.calibrate(x, labels)
        assert "Record each class at least twice" in str(mine.calibration)
        np.testing.assert_array_equal(mine.predict_proba(x), model.predict_proba(x))
    forced = model.calibrate(x, y, method="labels")
    assert "Against it: The study has one bout" in str(forced.calibration)
    assert accuracy(forced, x, y) > accuracy(model, x, y)


def test_one_bout_with_no_drift_adapts_and_says_that_it_is_unchecked():
    model, gains = fitted([table_person(seed) for seed in range(9)]), []
    for seed in range(50, 56):
        x, y = table_person(seed, rounds=2)
        mine = model.calibrate(x[:75])
        gains.append(accuracy(mine, x[75:], y[75:]) - accuracy(model, x[75:], y[75:]))
    assert "could not be checked" in str(mine.calibration)
    assert np.mean(gains) > 0.1


def test_one_label_per_person_offers_no_calibration():
    rng = np.random.default_rng(0)
    people = [(rng.normal(size=4) + rng.normal(size=(10, 4)), [n % 2] * 10) for n in range(10)]
    model, (x, y) = fitted(people), people[0]
    for call in (lambda: model.calibrate(x, y, method="person"), lambda: model.suggest(x, 2)):
        with pytest.raises(UserError, match="nothing to calibrate"):
            call()


@pytest.mark.parametrize(
    ("labels", "files", "gap", "earlier", "later"),
    [
        ("00110011", "aaaaaaaa", 0, [0, 1, 2, 3], [4, 5, 6, 7]),
        ("00110011", "aaaaaaaa", 1.5, [0, 1, 2, 3], [5, 6, 7]),
        ("00110011", "aaaabbbb", 1.5, [0, 1, 2, 3], [4, 5, 6, 7]),
        ("01111001", "aaaaaaaa", 0, [0, 1, 2, 3, 4], [5, 6, 7]),
        ("00001111", "aabbccdd", 0, [0, 1, 4, 5], [2, 3, 6, 7]),
        ("22010101", "aaaaaaaa", 0, [0, 1, 2, 3, 4, 5], [6, 7]),
        ("00001111", "aaaaaaaa", 0, list(range(8)), []),
    ],
)
def test_no_bout_is_both_calibrated_on_and_scored(labels, files, gap, earlier, later):
    person = Trials.from_arrays(np.zeros((8, 1), np.float32), np.array(list(labels), dtype=int))
    sides = earlier_and_later_bouts(replace(person, recording=np.array(list(files))), gap)
    assert [side.tolist() for side in sides] == [earlier, later]


def test_the_directions_are_learnt_from_people_who_are_not_rehearsed(monkeypatch):
    learnt, fit = [], features.Reduction.fit
    monkeypatch.setattr(features, "_FEWEST_FOR_DIRECTIONS", 0)
    monkeypatch.setattr(
        features.Reduction, "fit", lambda *data: learnt.append(data[1]) or fit(*data)
    )
    model = fitted([rhythm_person(seed) for seed in range(6)], sfreq=64.0)
    assert len(set(learnt[-1] // 60)) == 2
    assert {each.n_people for each in model.adapter.rehearsals} == {4}


def test_recentring_undoes_a_persons_own_gains_and_is_stored(rhythms, tmp_path):
    gains = []
    for x, y in map(rhythm_person, range(50, 56)):
        mine = rhythms.calibrate(x[:30], method="recentring")
        gains.append(accuracy(mine, x[30:], y[30:]) - accuracy(rhythms, x[30:], y[30:]))
    assert np.mean(gains) > 0.1
    mine.save(tmp_path)
    stored = autobayes.load(tmp_path)
    np.testing.assert_array_equal(stored.predict_proba(x), mine.predict_proba(x))
    np.testing.assert_allclose(stored.predict_proba(x[:1]), mine.predict_proba(x)[:1], atol=1e-4)
    again = stored.calibrate(x[:30], method="recentring")
    np.testing.assert_allclose(again.predict_proba(x), mine.predict_proba(x), atol=1e-6)


def test_recentring_is_rehearsed_on_people_whom_its_classifier_has_not_seen():
    """The labels are noise, and there are more features than trials to learn them by heart."""
    rng = np.random.default_rng(0)
    people = [(rng.normal(size=(30, 16, 32)), rng.permutation(30) % 2) for _ in range(6)]
    rehearsals = fitted(people, sfreq=32.0, views=["stats"]).adapter.rehearsals_for(0)
    (rehearsal,) = (each for each in rehearsals if each.method == "recentring")
    assert rehearsal.accuracy < 0.7


def test_an_aligned_model_takes_no_reference_from_a_recording_that_the_guard_refuses(tmp_path):
    people = [table_person(seed, rounds=4, per_bout=8) for seed in range(8)]
    x, y = map(np.concatenate, zip(*people, strict=True))
    trials = Trials.from_arrays(np.float32(x), y, tuple("012"), np.repeat(list("abcdefgh"), 96))
    config = {"quick": True, "alignment": True, "adaptation": False}
    model = autobayes.load(Pipeline(tmp_path, trials, "cross_subject", **config).final())
    for x, y in (table_person(seed, rounds=4, per_bout=8) for seed in range(50, 54)):
        for spoilt in (x[y == 0], x[y != 1], x[:5]):
            with pytest.raises(UserError, match="cannot be aligned to the recording"):
                model.calibrate(spoilt)
        assert accuracy(model.calibrate(x), x, y) > 0.9
    assert model.calibrate(x[y != 1], method="none").reference is not None


@pytest.mark.parametrize("recentres", [False, True])
def test_tracking_gains_on_interleaved_classes_from_past_trials_alone(rhythms, recentres):
    tracking = replace(rhythms.adapter.tracking, recentres=recentres)
    model, gains = replace(rhythms, adapter=replace(rhythms.adapter, tracking=tracking)), []
    for x, y in map(rhythm_person, range(50, 56)):
        posterior, windows = model.predict_proba(x, "equal"), np.float32(x)[:, None]
        tracked = np.array([*map(adapting.tracker(model), posterior, windows)])
        np.testing.assert_allclose(tracked[0], posterior[0], atol=1e-3)
        gains.append(np.mean(tracked.argmax(1) == y) - np.mean(posterior.argmax(1) == y))
    assert np.mean(gains) > 0.05
    mine = model.calibrate(x[:30], method="recentring")
    tracked = [*map(adapting.tracker(mine), mine.predict_proba(x[30:], "equal"), windows[30:])]
    assert np.mean(np.argmax(tracked, axis=1) == y[30:]) >= accuracy(mine, x[30:], y[30:]) - 0.1


def test_tracking_is_refused_on_bouts_and_where_people_have_no_offset(quick):
    with pytest.raises(UserError, match="come in bouts"):
        adapting.tracker(quick)
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    scores = (4 * np.eye(2)[y] + rng.normal(0, 0.3, (100, 2)) for _ in range(6))
    people = [(features.Observed(*[logs] * 5), y) for logs in scores]
    assert "did not help the 6 people" in Tracking.rehearse(people).refusal


@pytest.mark.parametrize("windows_per_trial", [1, 4])
def test_overlapping_windows_move_the_tracker_as_one_trial_does(windows_per_trial):
    scores, tracker = np.array([1.0, -1]), OffsetTracker(np.zeros(2), 5, 1 / windows_per_trial)
    for _ in range(3 * windows_per_trial):
        tracker.corrected(scores)
    np.testing.assert_allclose(tracker.corrected(scores), scores * 5 / 8)


def test_the_regression_starts_at_the_blend_and_calibration_moves_the_person_alone():
    trials = make_trials()
    probabilities = np.random.default_rng(0).dirichlet([5, 5, 5], len(trials))
    logs = centred_logs(probabilities)
    regression = Regression.fit(trials.x, logs, trials.y, trials.subject, seed=0)
    inputs = regression.inputs(trials.x, logs)
    np.testing.assert_allclose(softmax(regression.scores(inputs), 1), probabilities, atol=1e-5)
    person = regression.calibrated(inputs[:9], trials.y[:9], seed=0)
    assert person.posterior.shared.mean.equal(regression.posterior.shared.mean)
    assert (person.scores(inputs[9:36]).argmax(axis=1) == trials.y[9:36]).mean() > 0.6


def test_labels_of_one_class_do_not_erase_the_others():
    trials = make_trials(shift=3)
    logs = centred_logs(0.2 + 0.4 * np.eye(3)[trials.y])
    regression = Regression.fit(trials.x, logs, trials.y, trials.subject, seed=0)
    inputs, y = regression.inputs(trials.x, logs)[:36], trials.y[:36]
    person = regression.calibrated(inputs, np.where(y == 0, 0, -1), seed=0)
    assert (person.scores(inputs).argmax(axis=1) == y).mean() > 0.8


def test_a_few_labels_of_noisy_trials_do_not_overrule_the_blend():
    """People do not differ here, and the features are noise, so there is nothing to gain."""
    rng, rows = np.random.default_rng(0), np.arange(1200)
    y, x = rows % 4, rng.normal(size=(1200, 40)).astype(np.float32)
    logs = centred_logs(softmax(np.eye(4)[y] + rng.normal(size=(1200, 4)), axis=1))
    regression = Regression.fit(x[:600], logs[:600], y[:600], rows[:600] // 60, seed=0)
    inputs = regression.inputs(x, logs)
    person = regression.calibrated(inputs[600:608], y[600:608], seed=0)
    before, after = (r.scores(inputs[608:]).argmax(1) == y[608:] for r in (regression, person))
    assert after.mean() > before.mean() - 0.04


@pytest.mark.parametrize(("version", "sharpness"), [(1, 1.0), (2, 3.0)])
def test_the_regressions_sharpness_applies_unless_it_was_stored_before_it_did(version, sharpness):
    stored = {"budget": 1, "trust": 1.0, "sharpness": 3.0, "accuracy": 0.8, "n_people": 6}
    named = {"way": "head", "gain": 0.1, "error": 0.0} if version == 1 else {"method": "regression"}
    calibration, logs = Calibration(stored_rehearsal(stored | named)), np.array([[0.5, -0.5]])
    posterior = calibration.probabilities(features.Observed(*[logs] * 5))
    assert calibration.method == "regression"
    np.testing.assert_allclose(posterior, softmax(sharpness * logs, axis=1))


def test_suggested_and_random_labels_repair_a_large_shift_between_people(tmp_path):
    trials = make_trials(n_subjects=6, per_class=20, shift=4)
    trials = replace(trials, x=trials.x[:, :3].copy(), channels=trials.channels[:3])
    picks = {"pool_per_class": 5, "examples_per_class": [4], "repeats": 1}
    config = {"quick": True, "split": {"folds": 2}, "calibration": picks}
    pipeline = Pipeline(tmp_path, trials, "cross_subject", **config).split().fit()
    pipeline.make(*(f"repeat0/fold{n}/adaptation.json" for n in range(2)), "calibration.csv")
    rows = read_csv(pipeline.folder / "calibration.csv")
    gains = {(row["picks"], row["examples_per_class"]): float(row["gain"]) for row in rows}
    assert min(gains["suggest", "4"], gains["random", "4"]) > 0.15
