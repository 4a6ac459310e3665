from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from support import make_trials

from autobayes.config.split import SplitSettings
from autobayes.data.protocols import make_splits
from autobayes.errors import UserError


def sides(split):
    return split.train, split.validation, split.test


def distance(trials, one, other):
    """The least time between two sides' windows in one recording. Negative if they overlap."""
    apart = np.maximum(
        trials.start[one, None] - trials.end[other], trials.start[other] - trials.end[one, None]
    )
    same = trials.recording[one, None] == trials.recording[other]
    return apart[same].min(initial=np.inf)


def sliding_windows(seed, per_recording):
    """Windows that overlap at random, in recordings that each hold one class."""
    trials, rng = make_trials(n_subjects=6, per_class=60), np.random.default_rng(seed)
    number = np.arange(len(trials))
    start = (number % per_recording) * rng.choice([0.25, 0.5, 1.0])
    recording = np.char.add("r", (number // per_recording).astype(str))
    y = number // 60 % 3
    return replace(trials, y=y, recording=recording, start=start, end=start + 2)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("protocol", ["paper", "blocked", "cross_subject"])
def test_no_window_overlaps_one_on_another_side(protocol, seed):
    trials = sliding_windows(seed, per_recording=60 if seed % 2 else 10)
    for split in make_splits(trials, protocol, SplitSettings(gap=0), seed):
        for one, other in combinations(sides(split), 2):
            assert distance(trials, one, other) >= 0


def test_paper_takes_a_stratified_30_percent():
    trials = make_trials(per_class=50)
    (split,) = make_splits(trials, "paper", SplitSettings(), 0)
    assert sorted(np.concatenate(sides(split))) == list(range(600))
    assert np.bincount(trials.y[split.test]).tolist() == [60] * 3
    assert np.bincount(trials.y[split.validation]).tolist() == [21] * 3


def test_a_publishers_unseen_test_subjects_make_validation_unseen_too():
    trials = make_trials(n_subjects=10)
    trials = replace(trials, reserved=np.isin(trials.subject, ["p8", "p9"]))
    (split,) = make_splits(trials, "paper", SplitSettings(), 0)
    np.testing.assert_array_equal(split.test, np.flatnonzero(trials.reserved))
    assert not set(trials.subject[split.train]) & set(trials.subject[split.validation])


def test_blocked_tests_later_trials_after_a_gap():
    trials = sliding_windows(0, per_recording=60)
    (split,) = make_splits(trials, "blocked", SplitSettings(gap=2), 0)
    for earlier, later in combinations(sides(split), 2):
        assert distance(trials, earlier, later) >= 2
        assert trials.start[earlier].max() < trials.start[later].min()
    assert len(split.test) == 0.3 * len(trials)


@pytest.mark.parametrize(("folds", "expected"), [(3, 3), ("each", 7)])
def test_cross_subject_tests_everyone_once_and_shares_nobody(folds, expected):
    trials = make_trials(n_subjects=7)
    trials.subject[::10] = ""
    splits = make_splits(trials, "cross_subject", SplitSettings(folds=folds), 0)
    assert len(splits) == expected
    tested = np.sort(np.concatenate([split.test for split in splits]))
    np.testing.assert_array_equal(tested, np.flatnonzero(trials.subject != ""))
    for split in splits:
        for one, other in combinations(sides(split), 2):
            assert not set(trials.subject[one]) & set(trials.subject[other])
        assert "" not in trials.subject[np.concatenate(sides(split))]


def test_too_few_subjects():
    with pytest.raises(UserError, match="cannot cut 4 subjects into 5 folds"):
        make_splits(make_trials(), "cross_subject", SplitSettings(), 0)


def test_a_class_that_one_subject_has():
    trials = make_trials(n_subjects=6)
    trials = trials.take((trials.y != 2) | (trials.subject == "p3"))
    with pytest.raises(UserError, match="Only subject p3 has class 'c2'"):
        make_splits(trials, "cross_subject", SplitSettings(), 0)


def test_a_gap_that_leaves_nothing():
    with pytest.raises(UserError, match=r"lower `split\.gap`"):
        make_splits(make_trials(), "blocked", SplitSettings(gap=1e6), 0)


def test_short_recordings_validate_on_what_the_gap_leaves():
    trials = make_trials(n_subjects=1, per_class=60, n_classes=2)
    start = np.arange(120.0) // 2
    trials = replace(trials, start=start, end=start + 1)
    (split,) = make_splits(trials, "blocked", SplitSettings(), 0)
    assert all(distance(trials, *pair) >= 10 for pair in combinations(sides(split), 2))
    assert set(trials.y[split.validation]) == {0, 1}
