import numpy as np
import pytest
from harness.traps import noise_within, study
from scipy import stats
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score, log_loss

from autobayes.data.splits import Split
from autobayes.data.target import Metric, Target
from autobayes.evaluation import metrics
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.curves import summarise
from autobayes.evaluation.statistics import Estimate, Proportion, holm, mean_of_groups


def mean_over_subjects(scores):
    return Estimate.mean(np.array(scores))


def all_tested(trials):
    return Cases.of(trials, [Split(np.arange(0), np.arange(0), np.arange(len(trials)))])


def test_a_mean_gets_students_interval_and_the_paired_t_test():
    a, b = np.random.default_rng(0).normal(0.7, 0.1, (2, 12))
    theirs = stats.ttest_rel(a, b)
    difference = mean_over_subjects(a) - mean_over_subjects(b)
    assert difference.p_value() == pytest.approx(theirs.pvalue)
    assert difference.interval() == pytest.approx(tuple(theirs.confidence_interval()))
    assert mean_over_subjects(a).interval() == pytest.approx(
        stats.t.interval(0.95, 11, a.mean(), stats.sem(a))
    )


def test_intervals_cover_and_tests_hold_their_level_on_simulated_subjects():
    """Subjects differ in skill and in their trial counts. The true balanced accuracy is 0.7."""
    rng = np.random.default_rng(0)
    covered, false_alarms, found = [], [], []

    def scored(skill, n):
        right = rng.binomial(n, skill[:, None])
        return Estimate.of(mean_of_groups, np.stack([right, n], axis=2))

    for _ in range(400):
        skill, n = rng.uniform(0.55, 0.85, 16), rng.integers(10, 60, (16, 2))
        one, twin, better = scored(skill, n), scored(skill, n), scored(skill + 0.1, n)
        covered.append(one.interval()[0] < 0.7 < one.interval()[1])
        false_alarms.append((one - twin).p_value() < 0.05)
        found.append((better - one).interval()[0] > 0)
    assert 0.92 < np.mean(covered) < 0.98
    assert 0.02 < np.mean(false_alarms) < 0.08
    assert np.mean(found) > 0.95


def test_one_subject_has_no_interval_and_equal_models_do_not_differ():
    assert np.isnan(mean_over_subjects([0.5]).interval()).all()
    same = mean_over_subjects([0.5, 0.7, 0.9])
    assert (same - same).p_value() == 1


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])


def test_task_scores_agree_with_scikit_learn_and_scipy():
    rng = np.random.default_rng(0)
    posterior = rng.dirichlet([3, 1], 500)
    y = (rng.random(500) < posterior[:, 1]).astype(int)
    scores, cases = metrics.class_scores(y, posterior), all_tested(study(posterior, y, 5))
    assert cases.score(posterior, Target.metrics[0]).value == accuracy_score(y, posterior.argmax(1))
    assert cases.score(posterior).value == pytest.approx(
        balanced_accuracy_score(y, posterior.argmax(1))
    )
    assert scores["f1_macro"] == pytest.approx(f1_score(y, posterior.argmax(1), average="macro"))
    assert scores["log_loss"] == pytest.approx(log_loss(y, posterior))
    wins = stats.mannwhitneyu(posterior[y == 1, 1], posterior[y == 0, 1]).statistic
    assert scores["auc"] == pytest.approx(wins / (y.sum() * (500 - y.sum())))


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    posterior = np.array([[0.95, 0.05]] * 10 + [[0.35, 0.65]] * 10)
    y = np.array([0] * 7 + [1] * 3 + [1] * 8 + [0] * 2)
    assert metrics.class_scores(y, posterior)["calibration_error"] == pytest.approx(
        (0.25 + 0.15) / 2
    )


def test_predicting_the_mean_sits_where_the_papers_collapsed_models_do():
    scores = metrics.reconstruction_scores(np.ones(5))
    assert scores["reconstruction_db"] == 0
    assert scores["reconstruction_paper_scale_db"] == pytest.approx(-30.10, abs=0.005)


@pytest.mark.parametrize("n_right", [5, 15])
def test_subjects_who_agree_get_wilsons_interval(n_right):
    same = mean_over_subjects([n_right / 15] * 3)
    wilson = stats.binomtest(n_right, 15).proportion_ci(method="wilson")
    assert Proportion(same, 15, 0.25, False).interval() == pytest.approx(tuple(wilson))


def test_folds_widen_an_interval_most_at_chance():
    for score, factor in ((0.5, (1 + 2 / np.pi) ** 0.5), (0.75, (1 + 1 / np.pi) ** 0.5)):
        estimate = mean_over_subjects(score + np.linspace(-0.1, 0.1, 9))
        widened = Proportion(estimate, 1e6, 0.5, True).interval()
        assert np.ptp(widened) == pytest.approx(factor * np.ptp(estimate.interval()))


def test_the_promise_weighs_people_equally_and_the_score_pools_trials():
    y = np.arange(240) % 2
    trials = study(np.zeros((240, 1)), y, 1)
    trials.nuisances["subject"] = np.repeat(list("abcde"), [160, 20, 20, 20, 20])
    answers = np.eye(2)[np.where(trials.subject == "a", y, 0)]
    cases = all_tested(trials)
    assert cases.score(answers).value == pytest.approx(5 / 6)
    assert cases.per_person(answers).value == pytest.approx(0.6)
    assert cases.per_person(answers).interval()[0] < 0.5


def test_a_target_decodes_what_it_encodes_and_an_error_leads_downwards():
    trials = noise_within(0, n_classes=3)
    target = Target.of(trials)
    assert target.merits(trials.y, target.encode(trials.y)).all()
    assert target.metric.lead(1, 1 / 3) == 1
    error = Metric("mae", "Mean absolute error", perfect=0)
    assert (error.lead(5, chance=20), error.lead(30, chance=20)) == (0.75, -0.5)


@pytest.mark.parametrize(("trials", "gain"), [(4, None), (40, 0.0)])
def test_a_gain_needs_enough_trials_and_no_interval_has_zero_width(trials, gain):
    records = [
        {"budget": budget, "subject": name, "balanced_accuracy": 1.0, "trials": trials}
        for budget in (0, 1)
        for name in "abc"
    ]
    row = summarise(records, ["budget"], lambda key: (0,), ())[0][1]
    assert (row["gain"], row["gain_low"], row["balanced_accuracy_low"]) == (gain, None, None)
