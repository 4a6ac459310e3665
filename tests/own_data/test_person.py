"""The model of a person, through `Model`. All data is simulated."""

from dataclasses import replace

import numpy as np
import pytest
from own_data.people import CLASSES, person
from pipeline import Pipeline
from support import make_trials

import autobayes
from autobayes.config.split import SplitSettings
from autobayes.data.splits import make_splits, read_split
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.evaluation.adaptation import scenario_scores
from autobayes.files import read_csv
from autobayes.model import adapting
from autobayes.model.assembly import assemble
from autobayes.model.fold import Fold
from autobayes.model.person import choice
from autobayes.model.person.guard import Coverage, Guard, mostly
from autobayes.model.person.hierarchy import Hierarchy
from autobayes.model.person.order import responsibilities
from autobayes.model.person.rehearsal import Rehearsal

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
    "spoil",
    [
        *(lambda x, y, label=label: x[y != label] for label in range(3)),
        lambda x, y: x[mostly(y, 2)],
        lambda x, y: 10 * x,
        lambda x, y: x / 10,
    ],
    ids=["no fist", "no open", "no rest", "mostly rest", "ten times", "a tenth"],
)
def test_a_spoilt_recording_costs_nobody_five_points(quick, spoil):
    unmonitored = replace(quick, monitor=None)
    for x, y in NEW:
        later = Trials.from_arrays(x[60:].astype(np.float32))
        mine = unmonitored.calibrate(spoil(x[:60], y[:60]))
        before, after = (np.mean(m.probabilities(later).argmax(1) == y[60:]) for m in (quick, mine))
        assert after >= before - 0.05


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
        ("regression", "without --quick"),
    ],
)
def test_a_method_that_cannot_run_gets_a_message(quick, method, message):
    with pytest.raises(UserError, match=message):
        quick.calibrate(NEW[0][0], method=method)


@pytest.mark.parametrize(
    ("split_contrast", "recording", "allowed"),
    [
        (1, (0.12, 1, 1), "centring"),
        (1, (0.10, 1, 1), "person"),
        (1, (0.10, 1, 0.2), None),
        (1, (0.05, 1, 1), None),
        (1, (0.14, 0.5, 1), None),
        (0.2, (0.10, 1, 0.7), "person"),
        (0.2, (0.14, 1, 0.5), None),
    ],
)
def test_the_guard_lies_between_whole_and_spoilt_recordings(split_contrast, recording, allowed):
    """Shares tell them apart and spreads do not. Contrasts do in the last two cases."""
    whole = [Coverage(0.14, spread, 1, 0) for spread in (1, 2, 3, 4)]
    lacking = [Coverage(0.08, 1, split_contrast, 0)] * 2
    guard = Guard.fit(whole, lacking, [Coverage(0.02, 1, 1, 0)], [1, 2, 3, 4], [0.14])
    methods, _ = guard.safe_methods(Coverage(*recording, 0), np.full(100, -1), 7)
    assert next((method for method in methods if method != "none"), None) == allowed


def test_the_blend_keeps_its_word_on_a_class_that_an_uneven_recording_may_lack(quick, tmp_path):
    (x, y), guard = NEW[0], Guard(share=0.3)
    model = replace(quick, adapter=replace(quick.adapter, guard=guard))
    model.calibrate(x[(y != 2) | (np.arange(len(y)) % 2 == 0)]).save(tmp_path)
    mine = autobayes.load(tmp_path)
    before, after = (each.predict_proba(x, "equal") for each in (quick, mine))
    stands = np.isin(before.argmax(axis=1), mine.calibration.doubtful)
    assert 2 in mine.calibration.doubtful
    assert 0 < stands.mean() < 1
    np.testing.assert_allclose(after[stands], before[stands], atol=1e-3)
    assert np.mean(after.argmax(axis=1) == y) > np.mean(before.argmax(axis=1) == y)


def test_a_method_is_not_judged_on_the_labels_that_it_was_fitted_to(quick):
    """The labels are noise. The nearest of one label a class names its own three trials."""
    x, y = NEW[0]
    observed = adapting.observe(quick, Trials.from_arrays(x.astype(np.float32)))
    shown, rehearsal = np.full(len(y), -1), Rehearsal("labels", trust=1.0, accuracy=1.0)
    shown[[0, 10, 20]] = 1, 2, 0
    inferred = quick.adapter.population.infer(observed.features, shown)
    fitted = quick.adapter.fit_person(rehearsal, observed, shown, inferred)
    assert fitted.probabilities(observed)[[0, 10, 20]].argmax(axis=1).tolist() == [1, 2, 0]
    assert choice._refuted(quick.adapter, rehearsal, observed, shown, inferred)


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


def test_no_scored_label_reaches_the_adaptation(quick, monkeypatch):
    given, adapted = [], adapting.adapted
    monkeypatch.setattr(
        adapting, "adapted", lambda m, o, y: given.append((o.features, y)) or adapted(m, o, y)
    )
    x, y = NEW[0]
    scores = []
    for labels in (y, np.r_[y[:60], (y[60:] + 1) % 3]):
        trials = Trials.from_arrays(x.astype(np.float32), labels, CLASSES)
        observed, rng = adapting.observe(quick, trials), np.random.default_rng(0)
        records = scenario_scores(quick, trials, observed, 0, rng)
        scores.append([row["balanced_accuracy"] for row in records])
    assert scores[0] != scores[1]
    assert len(given) == 2 * 6
    for first, second in zip(given[:6], given[6:], strict=True):
        np.testing.assert_equal(first, second)


def test_test_people_change_neither_the_population_nor_the_choice_of_method(tmp_path):
    def final_files(name, trials):
        pipeline = Pipeline(
            tmp_path / name, trials, "cross_subject", quick=True, split={"folds": 2}
        )
        split = read_split(pipeline.split().fit().folder / "repeat0/splits.npz", 0)
        assemble(
            Fold.open(pipeline.folder / "repeat0/splits.npz", 0, pipeline.folder / "repeat0/fold0"),
            trials,
            seed=0,
        ).save(tmp_path / name)
        return split, {f.name: f.read_bytes() for f in (tmp_path / name / "model").glob("model.*")}

    trials = make_trials(n_subjects=8, shift=2)
    split, before = final_files("a", trials)
    x, y = trials.x.copy(), trials.y.copy()
    x[split.test], y[split.test] = 9 * x[split.test] + 5, y[split.test][::-1]
    after = final_files("b", replace(trials, x=x, y=y))[1]
    assert b"centred_person" in before["model.npz"]
    assert after == before


def test_the_hierarchy_recovers_its_variances():
    rng = np.random.default_rng(0)
    subject, y = np.repeat(np.arange(150), 80), np.tile(np.arange(4), 3000)
    effects = 3 * rng.normal(size=(150, 1, 2)) + 0.5 * rng.normal(size=(150, 4, 2))
    z = 5 * y[:, None] + effects[subject, y] + rng.normal(size=(len(y), 2))
    hierarchy = Hierarchy.fit(z, y, subject, 4)
    np.testing.assert_allclose(hierarchy.interaction, 0.25, rtol=0.25)
    np.testing.assert_allclose(1 / np.linalg.eigvalsh(hierarchy.offset_precision), 9, rtol=0.3)


def test_order_helps_in_holds_and_is_ignored_in_shuffled_trials():
    rng, y = np.random.default_rng(0), np.repeat(np.tile([0, 1], 10), 20)
    likelihood = np.exp(1.5 * (1.5 * np.eye(2)[y] + rng.normal(size=(400, 2))))
    alone, order, shares = likelihood.argmax(axis=1), rng.permutation(400), np.full(2, 0.5)
    assert (responsibilities(likelihood, shares, 1).argmax(1) == y).mean() > (
        alone == y
    ).mean() + 0.08
    assert (responsibilities(likelihood[order], shares, 1).argmax(1) == alone[order]).all()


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
