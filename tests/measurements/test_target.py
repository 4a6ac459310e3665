"""A measurement's bins, its intervals, and its verdict against the training median."""

from dataclasses import replace

import numpy as np
import pytest
from harness import measured

from autobayes.config.split import SplitSettings
from autobayes.data.protocols import make_splits
from autobayes.data.target import Measurement, Target
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.records import Amount
from autobayes.evaluation.verdict import Checks, Verdict
from autobayes.learners.linear.heads import fit_heads

RNG = np.random.default_rng(0)
LABELS = {
    "skewed": RNG.lognormal(size=600),
    "an outlier": np.r_[RNG.normal(size=599), 1e6],
    "mostly zero": RNG.gamma(2, size=600) * (RNG.random(600) > 0.8),
    "clipped at both ends": RNG.normal(size=600).clip(-0.5, 0.5),
    "grades": RNG.integers(5, size=600).astype(float),
    "two values": np.r_[np.zeros(599), 1],
    "tiny beside their offset": 1e6 + 1e-3 * RNG.normal(size=600),
}


@pytest.mark.parametrize("values", LABELS.values(), ids=LABELS)
def test_every_bin_has_labels_and_a_flat_posterior_gives_their_median(values):
    target = Measurement.fit(values, (np.arange(600) % 8).astype(str))
    np.testing.assert_allclose(np.bincount(target.bins(values)) / 600, target.shares)
    assert target.shares.min() > 0
    assert len(set(target.classes)) == len(target.classes) > 1
    low, high = np.quantile(values, [0.46, 0.54])
    assert low <= target.decode(np.ones((1, len(target.classes))))[0] <= high


def test_a_value_that_many_trials_share_is_predicted_exactly():
    target = Measurement.fit(LABELS["clipped at both ends"], np.full(600, "a"))
    sure = np.eye(len(target.classes))[[0, -1]]
    assert target.interval(sure).tolist() == [[-0.5, -0.5], [0.5, 0.5]]
    assert np.isnan(target.decode(np.nan * sure)).all()


def test_a_regressors_prediction_survives_its_form_as_a_posterior():
    values = LABELS["skewed"]
    target, inner = Measurement.fit(values, np.full(600, "a")), np.quantile(values, [0.3, 0.5, 0.8])
    np.testing.assert_allclose(target.decode(target.around(inner)), inner, rtol=0.02)


@pytest.mark.parametrize("blur", [0.5, 6])
@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_hold_their_level_however_sure_the_posterior_is(blur, level):
    values, errors = np.random.default_rng(0).normal([0, 0], [1, 0.3], (4000, 2)).T
    target = Measurement.fit(values, np.full(4000, "a"))
    posterior = target.encode(values + errors, blur) + 1e-30
    low, high = target.conformal(posterior[:2000], values[:2000]).interval(posterior, level).T
    assert np.mean((low <= values)[2000:] & (values <= high)[2000:]) == pytest.approx(
        level, abs=0.04
    )


def test_no_test_label_reaches_the_folds_the_bins_or_a_prediction():
    def first_fold(trials):
        split = make_splits(trials, "cross_subject", SplitSettings(), 0)[0]
        target = Target.of(trials, split.known)
        fit = fit_heads(target.binned(trials), split, ["stats"], True)["ridge_stats"]
        return split.test, target.edges, fit.posteriors.task

    trials = measured.force(0, n_people=6)
    before = first_fold(trials)
    values = trials.values.copy()
    values[before[0]] = 1000 + np.arange(len(before[0]))
    for one, other in zip(before, first_fold(measured.study(trials.x, values, 6)), strict=True):
        np.testing.assert_array_equal(one, other)


def test_chance_is_the_error_of_each_folds_training_median():
    trials = measured.own_means(0)
    splits, y = make_splits(trials, "cross_subject", SplitSettings(), 0), trials.values
    errors = np.concatenate([abs(y[s.test] - np.median(y[s.known])) for s in splits])
    assert Cases.of(trials, splits).chance == pytest.approx(errors.mean())


def verdict_of(trials):
    return Verdict.of(trials, measured.scored(trials), Checks(), "cross_subject")


def test_a_force_with_rest_is_predicted_with_intervals_that_hold():
    found = verdict_of(measured.force(0))
    assert (found.status, found.target, found.caveats) == ("above_chance", "continuous", ())
    assert found.mae_low < found.mae < found.mae_high < found.mae_chance / 2
    assert 0.85 <= found.coverage <= 0.95
    assert found.r2 > 0.7
    assert found.balanced_accuracy is None


def test_much_rest_leaves_the_other_labels_their_intervals():
    found = measured.scored(measured.force(0, at_rest=0.9)).agreement
    assert found.coverage > 0.9 + 0.1 * 0.7


@pytest.mark.parametrize("make", [measured.noise, measured.own_means])
def test_noise_is_not_above_chance(make):
    assert not any(measured.scored(make(seed)).above_chance for seed in range(3))


def test_one_value_per_person_is_scored_by_person():
    values = np.repeat(np.random.default_rng(0).normal(size=30), 5)
    x = values[:, None] + np.random.default_rng(1).normal(size=(150, 4))
    scores = measured.scored(measured.study(x, values, 30))
    assert (scores.scored, len(scores.pairs)) == ("people", 30)
    assert scores.main().value < scores.ensemble.figures["trial_mae"]
    assert scores.agreement.within_people is None


def test_telling_people_apart_is_not_taken_for_following_them():
    rng = np.random.default_rng(0)
    means = np.repeat(rng.normal(size=30), 10)
    x = means[:, None] + rng.normal(0, 0.3, (300, 4))
    found = verdict_of(measured.study(x, means + rng.normal(0, 0.3, 300), 30))
    assert found.caveats == ("no_changes",)
    assert found.agreement.between_people.low > 0.8


def test_a_protocol_is_scored_by_the_time_alone():
    rng = np.random.default_rng(0)
    values = np.tile(np.sin(np.linspace(0, 5, 50)), 8) + rng.normal(0, 0.1, 400)
    found = verdict_of(measured.study(values[:, None] + rng.normal(size=(400, 3)), values, 8))
    assert "protocol" in found.caveats
    assert found.agreement.time_alone.value < found.mae


def test_values_are_stored_and_taken_with_their_trials(tmp_path):
    trials = measured.noise(0)
    trials.save(tmp_path)
    assert Trials.load(tmp_path).take(np.arange(3)).labels.tolist() == trials.values[:3].tolist()
    replace(trials, values=None).save(tmp_path)
    assert Trials.load(tmp_path).values is None


@pytest.mark.parametrize(
    ("score", "text"),
    [
        (Amount(16.94, 14.4, 19.5), "16.9 [14.4, 19.5]"),
        (Amount(0.00123), "0.00123"),
        (Amount(1234.5), "1234"),
    ],
)
def test_an_error_is_shown_in_its_own_unit(score, text):
    assert score.text() == text
