from dataclasses import replace

import numpy as np
from pipeline import TINY, Pipeline
from scipy.special import softmax
from support import make_trials

from autobayes.config.calibration import CalibrationSettings
from autobayes.evaluation.calibration import pool_and_scored
from autobayes.files import read_csv
from autobayes.model.head import Head


def test_the_head_starts_at_the_ensemble_and_calibration_moves_the_person_alone():
    trials = make_trials()
    probabilities = np.random.default_rng(0).dirichlet([5, 5, 5], len(trials))
    head = Head.fit(trials.x, probabilities, trials.y, trials.subject, seed=0)
    inputs = head.inputs(trials.x, probabilities)
    np.testing.assert_allclose(head.probabilities(inputs), probabilities, atol=1e-5)
    person = head.calibrated(inputs[:9], trials.y[:9], seed=0)
    assert person.posterior.shared.mean.equal(head.posterior.shared.mean)
    assert (person.probabilities(inputs[9:36]).argmax(axis=1) == trials.y[9:36]).mean() > 0.6


def test_labels_of_one_class_do_not_erase_the_others():
    trials = make_trials(shift=3)
    probabilities = 0.2 + 0.4 * np.eye(3)[trials.y]
    head = Head.fit(trials.x, probabilities, trials.y, trials.subject, seed=0)
    inputs, y = head.inputs(trials.x, probabilities)[:36], trials.y[:36]
    person = head.calibrated(inputs, np.where(y == 0, 0, -1), seed=0)
    assert (person.probabilities(inputs).argmax(axis=1) == y).mean() > 0.8


def test_a_few_labels_of_noisy_trials_do_not_overrule_the_ensemble():
    """People do not differ here, and the features are noise, so there is nothing to gain."""
    rng, rows = np.random.default_rng(0), np.arange(1200)
    y, features = rows % 4, rng.normal(size=(1200, 40)).astype(np.float32)
    probabilities = softmax(np.eye(4)[y] + rng.normal(size=(1200, 4)), axis=1)
    head = Head.fit(features[:600], probabilities[:600], y[:600], rows[:600] // 60, seed=0)
    inputs = head.inputs(features, probabilities)
    person = head.calibrated(inputs[600:608], y[600:608], seed=0)
    before, after = (
        h.probabilities(inputs[608:]).argmax(axis=1) == y[608:] for h in (head, person)
    )
    assert after.mean() > before.mean() - 0.04


def test_the_pool_is_early_and_a_gap_parts_it_from_the_scored_trials():
    trials = make_trials()
    settings = CalibrationSettings(pool_per_class=2, examples_per_class=(1,), gap=30)
    pool, scored = pool_and_scored(trials, "p1", settings)
    assert pool.tolist() == list(range(36, 42))
    assert scored.tolist() == list(range(43, 72))


def test_labels_repair_a_large_shift_between_people(tmp_path):
    trials = make_trials(n_subjects=6, per_class=20, shift=4)
    trials = replace(trials, x=trials.x[:, :3].copy(), channels=trials.channels[:3])
    calibration = {"pool_per_class": 5, "examples_per_class": [4], "repeats": 1}
    config = {"models": ["A"], "baselines": [], "training": TINY, "split": {"folds": 2}}
    pipeline = Pipeline(tmp_path, trials, "cross_subject", calibration=calibration, **config)
    pipeline.split().fit()
    for fold in "01":
        pipeline.make(f"repeat0/fold{fold}/calibration.csv")
    pipeline.make("calibration.csv")
    rows = read_csv(pipeline.folder / "calibration.csv")
    assert len(rows) == 2 * 2 * 2
    for row in rows:
        if row["examples_per_class"] == "0":
            assert float(row["gain"]) == 0
        elif row["model"] == "ensemble":
            assert float(row["gain"]) > 0.15
