from dataclasses import replace

import numpy as np
import pytest
from harness.traps import noise_between, noise_within, study

from autobayes.config.split import SplitSettings
from autobayes.data.bouts import bouts_of, progress_of
from autobayes.data.design import Design, pool_by_person, trial_weights
from autobayes.data.protocols import make_splits
from autobayes.features.drift import signs_of_drift
from autobayes.reading.options import InputOptions
from autobayes.reading.training import read_training


def labelled(*people):
    y = np.concatenate(people)
    return study(np.random.default_rng(0).normal(size=(len(y), 6)), y, len(people))


def read(trials, folder, **options):
    np.savez(folder / "d.npz", x=trials.x, y=trials.y, subject=trials.subject)
    return " ".join(read_training(folder / "d.npz", InputOptions.parse(options)).summary)


def test_a_bout_ends_with_its_class_its_recording_or_its_person():
    trials = labelled([0, 0, 1, 1], [1, 1, 1, 1])
    assert bouts_of(trials).tolist() == [0, 0, 1, 1, 2, 2, 2, 2]
    runs = {"subject": trials.subject, "Run": np.array(list("abababab"))}
    assert bouts_of(replace(trials, nuisances=runs)).tolist() == [0, 2, 1, 3, 4, 5, 4, 5]
    backwards = replace(trials, start=-trials.start)
    assert bouts_of(backwards).tolist() == [1, 1, 0, 0, 2, 2, 2, 2]
    assert (8 * progress_of(backwards, trials.subject)).tolist() == [7, 5, 3, 1] * 2


@pytest.mark.parametrize(
    ("orders", "one_bout", "order"),
    [
        ([[2, 0, 1]] * 4, True, ("c2", "c0", "c1")),
        ([[0, 1, 2], [0, 2, 1]] * 2, True, ("c0", "c1", "c2")),
        ([[0, 1, 2], [2, 1, 0]] * 2, True, ()),
        ([[0, 1, 2] * 3] * 4, False, ()),
    ],
)
def test_the_design_knows_bouts_and_their_order(orders, one_bout, order):
    design = Design.of(labelled(*np.repeat(orders, 8, axis=1)))
    assert (design.kind, design.one_bout, design.order) == ("within_people", one_bout, order)
    assert not design.interleaved


def test_the_summary_says_the_design(tmp_path):
    assert "within people. Shares of the trials: about equal. The classes are interleaved." in read(
        noise_within(0), tmp_path
    )
    assert "Design: between people." in read(noise_between(0), tmp_path)
    said = read(labelled(*[[0] * 15 + [1] * 5] * 3), tmp_path)
    assert "0 75%, 1 25%. A person has one unbroken bout of a class, in a fixed order: 0, 1" in said
    assert "sorted by class, so they look like one bout each" in said


def test_with_one_label_each_people_weigh_alike_and_give_one_answer():
    y, subject = np.array([0, 0, 0, 0, 1, 1]), np.array(list("aaabcc"))
    assert trial_weights(y, subject) == pytest.approx(np.array([1, 1, 1, 3, 3, 3]) / 12)
    assert trial_weights(y, np.array(list("aaabab"))) == pytest.approx(
        np.array([1] * 4 + [2] * 2) / 8
    )
    first = np.array([0.6, 0.6, 0.05, 0.7, 0.2, 0.8])
    names, pooled = pool_by_person(np.c_[first, 1 - first], subject)
    assert names.tolist() == list("abc")
    assert pooled[0, 0] < 0.5
    assert pooled[1:, 0] == pytest.approx([0.7, 0.5])


@pytest.mark.parametrize("seed", range(3))
def test_with_one_label_each_every_side_and_inner_fold_has_every_class(seed):
    trials = noise_between(seed, n_people=30, each=2, n_classes=3)
    for split in make_splits(trials, "cross_subject", SplitSettings(), seed):
        assert np.bincount(trials.y[split.test]).tolist() == [4] * 3
        for rows in (split.validation, *split.inner_folds(trials, 4)):
            assert set(trials.y[rows]) == {0, 1, 2}


@pytest.mark.parametrize("kind", ["none", "a walk", "a ramp"])
def test_each_kind_of_drift_has_its_sign(kind):
    rng = np.random.default_rng(0)
    trials = labelled(*[np.repeat(rng.permutation(3), 30) for _ in range(8)])
    own_ways = rng.normal(size=(24, 6))[bouts_of(trials)] / 2
    added = {
        "none": own_ways,
        "a walk": rng.normal(0, 0.5, (8, 90, 6)).cumsum(axis=1).reshape(-1, 6),
        "a ramp": own_ways + np.tile(np.linspace(0, 3, 90), 8)[:, None],
    }[kind]
    drift = signs_of_drift(replace(trials, x=(trials.x + added).astype(np.float32)))
    assert (drift.shows, drift.clock) == (kind != "none", kind == "a ramp")
    assert drift.runs_on or kind != "a walk"
