"""Calibration under each design of study, and its inner cross-validation. All data is simulated."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pipeline import Pipeline
from support import make_trials

import autobayes
from autobayes import AutoBayesClassifier
from autobayes.cli import main
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.files import read_csv
from autobayes.model.person import fitting, observed
from autobayes.model.person.halves import earlier_and_later_bouts
from autobayes.model.person.tracking import Tracker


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
    assert main([*map(str, words), "--overwrite", "--method", "person"]) == 0
    assert "held-out" not in capsys.readouterr().out
    assert autobayes.load(tmp_path / "ann").calibration.method == "person"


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


def test_the_directions_are_learnt_from_people_who_judge_no_method(monkeypatch):
    judged, tunings = [], fitting.tunings
    monkeypatch.setattr(fitting, "tunings", lambda *data: judged.extend(data[0]) or tunings(*data))
    learnt, fit = [], observed.Reduction.fit
    monkeypatch.setattr(observed, "_FEWEST_FOR_DIRECTIONS", 0)
    monkeypatch.setattr(
        observed.Reduction, "fit", lambda *data: learnt.append(data[1]) or fit(*data)
    )
    fitted([rhythm_person(seed) for seed in range(6)], sfreq=64.0)
    assert len(set(learnt[-1] // 60)) == 2
    assert len(judged) == 4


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


def test_recentring_is_judged_on_people_whom_its_classifier_has_not_seen():
    """The labels are noise, and there are more features than trials to learn them by heart."""
    rng = np.random.default_rng(0)
    people = [(rng.normal(size=(30, 16, 32)), rng.permutation(30) % 2) for _ in range(6)]
    tunings = fitted(people, sfreq=32.0, views=["stats"]).adapter.tunings
    assert max(each.accuracy for each in tunings if each.method == "recentring") < 0.7


def test_an_aligned_model_takes_no_reference_from_a_recording_that_the_guard_refuses(tmp_path):
    people = [table_person(seed, rounds=4, per_bout=8) for seed in range(8)]
    x, y = map(np.concatenate, zip(*people, strict=True))
    trials = Trials.from_arrays(np.float32(x), y, tuple("012"), np.repeat(list("abcdefgh"), 96))
    config = {"quick": True, "alignment": True, "adaptation": False}
    model = autobayes.load(Pipeline(tmp_path, trials, "cross_subject", **config).final())
    for x, y in (table_person(seed, rounds=4, per_bout=8) for seed in range(50, 54)):
        for corrupted in (x[y == 0], x[:5]):
            with pytest.raises(UserError, match="cannot be aligned to the recording"):
                model.calibrate(corrupted)
        assert accuracy(model.calibrate(x), x, y) > 0.9
    assert model.calibrate(x[y == 0], method="none").reference is not None


def test_tracking_gains_on_interleaved_classes_from_past_trials_alone(rhythms):
    gains = []
    for x, y in map(rhythm_person, range(50, 56)):
        made = rhythms.stream(1, track=True, familiar=None).push(np.hstack(x))
        posterior, tracked = rhythms.predict_proba(x, "equal"), [d.probabilities for d in made]
        np.testing.assert_allclose(tracked[0], posterior[0], atol=1e-3)
        gains.append(np.mean(np.argmax(tracked, 1) == y) - np.mean(posterior.argmax(1) == y))
    assert np.mean(gains) > 0.05
    mine = rhythms.calibrate(x[:30], method="recentring")
    made = mine.stream(1, track=True, familiar=None).push(np.hstack(x[30:]))
    assert np.mean([int(d.label) for d in made] == y[30:]) >= accuracy(mine, x[30:], y[30:]) - 0.1


def test_tracking_is_refused_where_the_classes_come_in_bouts(quick):
    with pytest.raises(UserError, match="come in bouts"):
        quick.stream(0.4, track=True)


@pytest.mark.parametrize("windows_per_trial", [1, 4])
def test_overlapping_windows_move_the_tracker_as_one_trial_does(windows_per_trial):
    scores, tracker = np.array([1.0, -1]), Tracker(np.zeros(2), 1 / windows_per_trial)
    for _ in range(3 * windows_per_trial):
        tracker(scores)
    np.testing.assert_allclose(tracker(scores), scores * 10 / 13)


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
