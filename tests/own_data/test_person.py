"""The model of a person, through `Model`. All data is simulated."""

from dataclasses import replace

import numpy as np
import pytest
from own_data.people import CLASSES, person
from pipeline import Pipeline
from support import make_trials

import autobayes
from autobayes import store
from autobayes.config.split import SplitSettings
from autobayes.data.design import Design
from autobayes.data.protocols import make_splits
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.evaluation.adaptation import scenario_scores
from autobayes.files import read_csv
from autobayes.model.fold import Fold
from autobayes.model.person.adapter import Adapter
from autobayes.model.person.fitting import fit_adapter
from autobayes.model.person.guard import Guard
from autobayes.model.person.hierarchy import Hierarchy

NAMES = np.array(CLASSES, dtype=object)
NEW = [person(seed) for seed in range(100, 110)]


def later_accuracy(adapt):
    return np.mean([adapt(x[:60], y[:60]).predict(x[60:]) == NAMES[y[60:]] for x, y in NEW])


def test_a_recording_without_labels_halves_the_errors(quick):
    before = later_accuracy(lambda x, y: quick)
    assert 1 - later_accuracy(lambda x, y: quick.calibrate(x)) < (1 - before) / 2
    said = str(quick.calibrate(NEW[0][0]).calibration)
    assert "was not measured" in said
    assert not any(map(str.isdigit, said))


def test_unequal_shares_of_the_classes_still_gain(quick):
    skewed = later_accuracy(lambda x, y: quick.calibrate(x[(y == 0) | (np.arange(60) % 2 == 0)]))
    assert skewed > later_accuracy(lambda x, y: quick) + 0.05


def test_a_label_of_each_suggested_trial_rescues_a_person_whose_gestures_are_swapped(quick):
    x, y = NEW[0]
    labels, picks = NAMES[np.array([1, 2, 0])[y]], quick.suggest(x[:60], 6)
    assert set(y[picks[:3]]) == {0, 1, 2}
    shown = np.where(np.isin(np.arange(60), picks), labels[:60], None)
    mine = quick.calibrate(x[:60], shown)
    assert (quick.predict(x[60:]) == labels[60:]).mean() < 0.6
    assert (mine.predict(x[60:]) == labels[60:]).mean() > 0.9
    assert not set(mine.suggest(x[:60], 6)) & set(picks)


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(
    ("chosen", "cause"),
    [(lambda y: y == 1, "cover every class"), (lambda y: slice(8, 13), "too few")],
)
def test_a_recording_that_lacks_classes_or_is_short_changes_nothing(quick, chosen, cause, labelled):
    for x, y in NEW:
        held_back = quick.calibrate(x[chosen(y)], NAMES[y[chosen(y)]] if labelled else None)
        assert cause in str(held_back.calibration)
        np.testing.assert_array_equal(held_back.predict_proba(x), quick.predict_proba(x))


@pytest.mark.parametrize(
    "corrupt",
    [
        *(lambda x, y, label=label: x[y != label] for label in range(3)),
        lambda x, y: x[(y == 2) | (np.arange(len(y)) % 30 % 10 == 0)],
        lambda x, y: 10 * x,
        lambda x, y: x / 10,
    ],
    ids=["no fist", "no open", "no rest", "mostly rest", "ten times", "a tenth"],
)
def test_a_corrupted_recording_costs_nothing_on_the_mean_and_nobody_much(quick, corrupt):
    unmonitored, gains = replace(quick, monitor=None), []
    for x, y in NEW:
        later = Trials.from_arrays(x[60:].astype(np.float32))
        mine = unmonitored.calibrate(corrupt(x[:60], y[:60]))
        before, after = (np.mean(m.probabilities(later).argmax(1) == y[60:]) for m in (quick, mine))
        gains.append(after - before)
    assert np.mean(gains) >= -0.01
    assert min(gains) >= -0.1


def test_another_gain_is_named_and_labels_or_a_method_override_the_guard(quick):
    (x, y), model = NEW[0], replace(quick, monitor=None)
    assert "times that of the training people" in str(model.calibrate(10 * x).calibration)
    assert model.calibrate(10 * x, NAMES[y]).calibration.method != "none"
    forced = model.calibrate(10 * x, method="person").calibration
    assert forced.method == "person"
    assert "no gain is promised. Against it: The recording's amplitude" in str(forced)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("persons", "Did you mean 'person'"),
        ("labels", "needs a label of every class"),
        ("regression", "Choose from: none, person, recentring, labels"),
    ],
)
def test_a_method_that_cannot_run_gets_a_message(quick, method, message):
    with pytest.raises(UserError, match=message):
        quick.calibrate(NEW[0][0], method=method)


def test_a_calibrated_model_is_stored_whole_and_calibrates_afresh(quick, tmp_path):
    (x, _), (other, _) = NEW[:2]
    mine = quick.calibrate(x)
    mine.save(tmp_path)
    stored = autobayes.load(tmp_path)
    assert str(stored.calibration) == str(mine.calibration)
    np.testing.assert_array_equal(stored.predict_proba(x), mine.predict_proba(x))
    np.testing.assert_allclose(stored.predict_proba(x[3:4]), mine.predict_proba(x)[3:4], atol=1e-4)
    again, direct = stored.calibrate(other), quick.calibrate(other)
    np.testing.assert_allclose(again.predict_proba(other), direct.predict_proba(other), atol=1e-6)


@pytest.mark.parametrize(("single", "least", "blind"), [(1, 2, False), (3, 0, True), (4, 0, True)])
def test_the_guard_lies_between_intact_recordings_and_single_classes(single, least, blind):
    guard = Guard.fit([0.1, *[3] * 20], [9, *[single] * 20], [0] * 21, [0.3] * 21)
    assert (guard.least_spread, guard.blind) == (least, blind)


def test_no_scored_label_reaches_the_adaptation(quick, monkeypatch):
    given, calibrate = [], Adapter.calibrate

    def spy(adapter, observed, y, **options):
        given.append((observed["features"], y))
        return calibrate(adapter, observed, y, **options)

    monkeypatch.setattr(Adapter, "calibrate", spy)
    (x, y), scores = NEW[0], []
    for labels in (y, np.r_[y[:60], (y[60:] + 1) % 3]):
        trials = Trials.from_arrays(x.astype(np.float32), labels, CLASSES)
        rng = np.random.default_rng(0)
        records = scenario_scores(quick.adapter, trials, quick.observe(trials), 0, rng)
        scores.append([row["balanced_accuracy"] for row in records])
    assert scores[0] != scores[1]
    assert len(given) == 2 * 6
    np.testing.assert_equal(given[:6], given[6:])


def test_test_people_change_neither_the_population_nor_the_choice_of_method(tmp_path):
    def stored_adapter(name, trials):
        config = {"quick": True, "split": {"folds": 2}}
        folder = Pipeline(tmp_path / name, trials, "cross_subject", **config).split().fit().folder
        fold = Fold.open(folder / "repeat0/splits.npz", 0, folder / "repeat0/fold0")
        adapter = fit_adapter(fold, trials, Design.of(trials), seed=0, gap=0)
        assert adapter.tunings
        store.save(adapter, folder / "adapter.npz")
        return fold.split, (folder / "adapter.npz").read_bytes()

    trials = make_trials(n_subjects=8, shift=2)
    split, before = stored_adapter("a", trials)
    x, y = trials.x.copy(), trials.y.copy()
    x[split.test], y[split.test] = 9 * x[split.test] + 5, y[split.test][::-1]
    assert stored_adapter("b", replace(trials, x=x, y=y))[1] == before


def test_the_hierarchy_recovers_its_variances():
    rng = np.random.default_rng(0)
    subject, y = np.repeat(np.arange(150), 80), np.tile(np.arange(4), 3000)
    effects = 3 * rng.normal(size=(150, 1, 2)) + 0.5 * rng.normal(size=(150, 4, 2))
    z = 5 * y[:, None] + effects[subject, y] + rng.normal(size=(len(y), 2))
    hierarchy = Hierarchy.of(z, y, subject, 4)
    np.testing.assert_allclose(hierarchy.interaction, 0.25, rtol=0.25)
    np.testing.assert_allclose(1 / np.linalg.eigvalsh(hierarchy.offset_precision), 9, rtol=0.3)


def with_sessions(trials):
    session = np.tile(np.repeat(["day10", "day2"], 18), 4)
    session[trials.subject == "p3"] = "day10"
    return replace(trials, nuisances={**trials.nuisances, "session": session})


def test_cross_session_tests_each_persons_later_sessions():
    trials = with_sessions(make_trials())
    (split,) = make_splits(trials, "cross_session", SplitSettings(gap=0), seed=0)
    later = (trials.nuisances["session"] == "day10") & (trials.subject != "p3")
    assert split.test.tolist() == np.flatnonzero(later).tolist()
    assert split.known.tolist() == np.flatnonzero(~later).tolist()
    with pytest.raises(UserError, match="nuisance `session`"):
        make_splits(make_trials(), "cross_session", SplitSettings(), seed=0)


def test_the_curves_keep_later_sessions_apart(tmp_path):
    trials = with_sessions(make_trials(shift=3))
    pipeline = Pipeline(tmp_path, trials, "cross_subject", quick=True, split={"folds": 4})
    pipeline.split().fit().make(
        *(f"repeat0/fold{n}/adaptation.json" for n in range(4)), "adaptation.csv"
    )
    rows = read_csv(pipeline.folder / "adaptation.csv")
    subjects = {row["scenario"]: row["subjects"] for row in rows}
    assert subjects == {
        "later_half": "4",
        "later_session": "3",
        "one_class": "4",
        "whole_recording": "4",
    }
    by_subject = read_csv(pipeline.folder / "adaptation_by_subject.csv")

    def scores(model):
        key = {"scenario": "later_session", "model": model, "labels_per_class": "0"}
        return [float(r["balanced_accuracy"]) for r in by_subject if key.items() <= r.items()]

    gains = np.subtract(scores("calibrated"), scores("as_fitted"))
    key = {"scenario": "later_session", "model": "calibrated", "labels_per_class": "0"}
    (row,) = (row for row in rows if key.items() <= row.items())
    assert len(gains) == 3
    assert float(row["gain"]) == pytest.approx(gains.mean(), abs=1e-5)
    assert gains.mean() > 0.05
