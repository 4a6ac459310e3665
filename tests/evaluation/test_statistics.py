import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score, log_loss

from autobayes.evaluation import metrics
from autobayes.evaluation.statistics import Estimate, Proportion, holm


def mean_over_subjects(scores):
    return Estimate.of(lambda sums: sums[0] / sums[1], np.c_[scores, np.ones(len(scores))])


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

    def study(skill, n):
        right = rng.binomial(n, skill[:, None])
        counts = np.stack(
            [right[:, 0], n[:, 0] - right[:, 0], n[:, 1] - right[:, 1], right[:, 1]], 1
        )
        return Estimate.of(metrics.balanced_accuracy, counts.reshape(-1, 2, 2))

    for _ in range(400):
        skill, n = rng.uniform(0.55, 0.85, 16), rng.integers(10, 60, (16, 2))
        one, twin, better = study(skill, n), study(skill, n), study(skill + 0.1, n)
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
    scores = metrics.task_scores(y, posterior)
    assert scores["accuracy"] == accuracy_score(y, posterior.argmax(1))
    assert scores["balanced_accuracy"] == pytest.approx(
        balanced_accuracy_score(y, posterior.argmax(1))
    )
    assert scores["f1_macro"] == pytest.approx(f1_score(y, posterior.argmax(1), average="macro"))
    assert scores["log_loss"] == pytest.approx(log_loss(y, posterior))
    wins = stats.mannwhitneyu(posterior[y == 1, 1], posterior[y == 0, 1]).statistic
    assert scores["auc"] == pytest.approx(wins / (y.sum() * (500 - y.sum())))


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    posterior = np.array([[0.95, 0.05]] * 10 + [[0.35, 0.65]] * 10)
    y = np.array([0] * 7 + [1] * 3 + [1] * 8 + [0] * 2)
    assert metrics.calibration_error(y, posterior) == pytest.approx((0.25 + 0.15) / 2)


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
