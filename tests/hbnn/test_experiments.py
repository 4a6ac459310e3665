from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import make_trials

from autobayes.config.hbnn import Adaptation, Budgets, HbnnRecipe, HbnnSettings, hbnn_defaults
from autobayes.errors import UserError
from autobayes.evaluation.hbnn import comparison, new_person, scoring
from autobayes.evaluation.hbnn.scoring import macro_f1
from autobayes.evaluation.hbnn.splits import draw_pool, random_split
from autobayes.evaluation.hbnn.summary import summarise_comparison, summarise_personalization
from autobayes.evaluation.records import read_records, write_records
from autobayes.features.vectors import feature_vectors, standardise
from autobayes.files import read_csv
from autobayes.seeds import derive_seed

RECIPE = HbnnRecipe(hidden=(16,), epochs=20, learning_rate=0.2)
BUDGETS = Budgets(pool_per_class=3, examples_per_class=(1, 2), repeats=1)


def compare(trials, folder):
    trials.save(folder)
    comparison.compare_models(folder, 0, RECIPE, 0.001, 0, folder / "out.json")
    return {record["method"]: record for record in read_records([folder / "out.json"])}


def adapt(trials, folder, budgets=BUDGETS, n_folds=4):
    trials.save(folder)
    out = folder / "out.json"
    new_person.personalize_fold(folder, 0, n_folds, RECIPE, Adaptation(), budgets, 0, out)
    return read_records([out])


def spy(monkeypatch, module, name):
    calls, original = [], getattr(module, name)

    def recording(*arguments, **options):
        calls.append(arguments)
        return original(*arguments, **options)

    monkeypatch.setattr(module, name, recording)
    return calls


def scrambled(trials, rows):
    x, y = trials.x.copy(), trials.y.copy()
    x[rows], y[rows] = 50 - 3 * x[rows], (y[rows] + 1) % 3
    return replace(trials, x=x, y=y)


@pytest.mark.parametrize("kind", ["table", "signal", "image"])
def test_every_model_learns_every_kind_of_trial_with_some_subjects_missing(tmp_path, kind):
    trials = make_trials(kind, shift=0.3)
    subject = np.where(np.arange(len(trials)) % 7 == 0, "", trials.subject)
    scores = compare(replace(trials, nuisances={"subject": subject}), tmp_path)
    assert len(scores) == 5
    assert min(record["f1"] for record in scores.values()) > 0.8


def test_the_hierarchy_wins_where_people_differ_even_if_the_subject_is_inferred(tmp_path):
    trials = make_trials(per_class=30, shift=3.0)
    person = np.unique(trials.subject, return_inverse=True)[1]
    scores = compare(replace(trials, y=(trials.y + person) % 3), tmp_path)
    for method in ("hbmr", "hbnn", "hbnn_unknown_subject"):
        assert scores[method]["f1"] > scores["logistic_regression"]["f1"] + 0.15


def test_the_unknown_subject_model_never_reads_the_subject(tmp_path):
    trials = make_trials(shift=3.0)
    trials = replace(trials, y=(trials.y + np.unique(trials.subject, return_inverse=True)[1]) % 3)
    subject, test = (
        trials.subject.copy(),
        random_split(144, derive_seed(0, "hbnn", "split", 0)).test,
    )
    subject[test] = "p0"
    told, misled = (
        compare(trials, tmp_path),
        compare(replace(trials, nuisances={"subject": subject}), tmp_path),
    )
    assert told["hbnn_unknown_subject"] == misled["hbnn_unknown_subject"]
    assert told["hbnn"]["f1"] > misled["hbnn"]["f1"]


def test_held_out_trials_never_reach_a_fit(tmp_path, monkeypatch):
    fits = spy(monkeypatch, scoring, "fit")
    trials = make_trials()
    rows = random_split(len(trials), derive_seed(0, "hbnn", "split", 0))
    compare(trials, tmp_path)
    compare(scrambled(trials, np.concatenate([rows.validation, rows.test])), tmp_path)
    assert len(fits) == 8
    for first, second in zip(fits[:4], fits[4:], strict=True):
        assert all(map(np.array_equal, first[:3], second[:3]))


def test_the_new_person_never_reaches_pretraining(tmp_path, monkeypatch):
    fits = spy(monkeypatch, scoring, "fit")
    linear = spy(monkeypatch, new_person, "logistic_regression")
    trials = make_trials()
    records = adapt(trials, tmp_path)
    adapt(scrambled(trials, trials.subject == "p0"), tmp_path)
    assert {record["subject"] for record in records} == {"p0"}
    for first, second in (fits, linear):
        assert len(first[0]) == 3 * 36
        assert all(map(np.array_equal, first[:2], second[:2]))


def test_all_methods_are_scored_on_the_same_trials_and_none_is_in_the_pool(tmp_path, monkeypatch):
    predictions = spy(monkeypatch, new_person, "predict")
    rounds = spy(monkeypatch, new_person, "label_in_rounds")
    adapt(make_trials(), tmp_path)
    (scored,) = {frozenset(map(tuple, call[2])) for call in predictions}
    (pool,) = {frozenset(map(tuple, call[1])) for call in rounds}
    assert (len(predictions), len(rounds), len(pool), len(scored)) == (5, 2, 9, 27)
    assert not pool & scored


def test_a_class_that_a_person_lacks_is_left_out_and_logged(tmp_path, monkeypatch, caplog):
    rounds = spy(monkeypatch, new_person, "label_in_rounds")
    trials = make_trials(shift=0.1)
    records = adapt(trials.take((trials.subject != "p0") | (trials.y != 1)), tmp_path)
    assert "Subject p0 has at most 3 trials of c1" in caplog.text
    assert rounds[0][3] == [2, 4]
    assert min(record["f1"] for record in records) > 2 / 3


def test_a_person_with_one_class_is_not_scored(tmp_path, caplog):
    trials = make_trials()
    assert adapt(trials.take((trials.subject != "p0") | (trials.y == 1)), tmp_path) == []
    assert "they are not scored" in caplog.text


def test_data_that_cannot_be_personalized_is_refused(tmp_path):
    with pytest.raises(UserError, match="two or more named subjects"):
        adapt(make_trials(n_subjects=1), tmp_path)
    with pytest.raises(UserError, match=r"nothing to score. Lower `hbnn\.pool_per_class`"):
        adapt(make_trials(per_class=3), tmp_path)


def test_a_budget_larger_than_the_pool_is_refused():
    with pytest.raises(UserError, match="asks for 8 per class, but pool_per_class is 7"):
        hbnn_defaults("fast", "msrc12").updated({"examples_per_class": ["1", "8"]}, "hbnn")


def test_only_the_paper_preset_has_the_true_elbo():
    paper = hbnn_defaults("paper", "msrc12")
    assert paper.kl_weight == paper.pooled_kl_weight == 1 > HbnnSettings().kl_weight


def test_a_split_and_a_pool_divide_their_trials():
    split = random_split(200, 0)
    assert (len(split.train), len(split.validation), len(split.test)) == (135, 15, 50)
    assert sorted([*split.train, *split.validation, *split.test]) == list(range(200))
    y = np.repeat([0, 2, 3], [8, 7, 12])
    pool, scored = draw_pool([np.flatnonzero(y == 0), np.flatnonzero(y == 3)], 7, 0)
    assert np.bincount(y[pool]).tolist() == [7, 0, 0, 7]
    assert np.bincount(y[scored]).tolist() == [1, 0, 0, 5]


def test_predicting_a_class_that_a_person_lacks_is_a_miss_and_not_a_class():
    f1 = macro_f1(np.array([0, 0, 1, 1]), np.array([0, 2, 1, 1]))
    assert f1 == pytest.approx((2 / 3 + 1) / 2)


def test_flat_channels_and_volts_give_usable_features():
    trials = make_trials("signal")
    x = trials.x * np.float32(1e-6)
    x[:, 0] = 0
    features = standardise(feature_vectors(replace(trials, x=x)), np.arange(len(x)))
    np.testing.assert_allclose(features.std(axis=0), np.tile([0, 1, 1], 11), atol=1e-3)


def test_personalization_intervals_are_over_subjects_and_paired(tmp_path):
    make_trials().save(tmp_path)
    random, gain = np.array([0.4, 0.5, 0.6, 0.7]), np.array([0.02, 0.03, 0.02, 0.05])
    points = [("none", 0, random - 0.1), ("random", 1, random), ("bald", 1, random + gain)]
    records = [
        {"subject": f"p{n}", "method": method, "examples_per_class": count, "f1": f1[n] + wobble}
        for method, count, f1 in points
        for n in range(4)
        for wobble in (-0.1, 0.1)
    ]
    write_records(tmp_path / "fold.json", records)
    out, by_subject = tmp_path / "out.csv", tmp_path / "by.csv"
    files = [tmp_path / "fold.json"]
    summarise_personalization(tmp_path, files, "toy", "fast", ["p0", "p2"], out, by_subject)
    row = read_csv(out)[-1]
    assert (row["method"], row["against"], row["n"]) == ("bald", "random", "4")
    paired = stats.ttest_rel(random + gain, random).confidence_interval()
    names = ("gain_low", "gain_high", "val_f1", "untuned_f1")
    assert [float(row[name]) for name in names] == pytest.approx([*paired, 0.52, 0.64], rel=1e-4)
    assert len(read_csv(by_subject)) == 12


@pytest.mark.parametrize(("f1", "low"), [([0.8, 0.81, 0.82], "0.774869"), ([0.8], "")])
def test_split_intervals_allow_for_overlap_and_are_blank_for_one_split(tmp_path, f1, low):
    make_trials().save(tmp_path)
    records = [
        {"split": split, "method": "hbnn_pooled", "f1": score, "val_f1": 0.5}
        for split, score in enumerate(f1)
    ]
    write_records(tmp_path / "split.json", records)
    out = tmp_path / "out.csv"
    summarise_comparison(tmp_path, [tmp_path / "split.json"], "toy", "fast", out, tmp_path / "by")
    # 0.81 − t(2) × 0.01 × √(1/3 + 25/75)
    assert read_csv(out)[0]["f1_low"] == low
