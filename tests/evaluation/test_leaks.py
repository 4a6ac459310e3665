"""Nothing that is fitted or chosen may depend on the test side."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from pipeline import TINY, Pipeline
from support import make_trials

from autobayes.data.splits import read_split


def with_the_same_split(original, folder, trials, **config):
    changed = Pipeline(folder, trials, original.protocol, **config)
    (changed.folder / "repeat0").mkdir(parents=True)
    shutil.copy(original.folder / "repeat0/splits.npz", changed.folder / "repeat0")
    return changed.fit()


@pytest.mark.parametrize(
    ("kind", "preset", "protocol"),
    [("table", "fast", "paper"), ("table", "paper", "paper"), ("signal", "fast", "cross_subject")],
)
def test_test_labels_and_signals_change_nothing_that_is_learned(kind, preset, protocol, tmp_path):
    trials, rng = make_trials(kind, n_subjects=6, per_class=8), np.random.default_rng(0)
    config = {"preset": preset, "split": {"folds": 2}}
    original = Pipeline(tmp_path / "original", trials, protocol, **config).split().fit()
    test = read_split(original.folder / "repeat0/splits.npz", 0).test
    rest = np.setdiff1d(np.arange(len(trials)), test)
    y, subject, x = trials.y.copy(), trials.subject.copy(), trials.x.copy()
    y[test], subject[test] = rng.permutation(y[test]), rng.permutation(subject[test])
    x[test] = 50 + 100 * rng.normal(size=x[test].shape)
    relabelled = replace(trials, y=y, nuisances={"subject": subject})
    scrambled = with_the_same_split(
        original, tmp_path / "labels", relabelled, **config
    ).posteriors()
    replaced = with_the_same_split(original, tmp_path / "signals", replace(trials, x=x), **config)

    before, after = original.posteriors(), replaced.posteriors()
    assert len(before) >= 3 + 3 + 5
    for name, expected in before.items():
        np.testing.assert_array_equal(scrambled[name].task, expected.task, err_msg=name)
        np.testing.assert_array_equal(after[name].task[rest], expected.task[rest], err_msg=name)
        assert after[name].choice == expected.choice
    assert not np.allclose(after["A"].task[test], before["A"].task[test])
    for model in original.study.models:
        file = f"repeat0/fold0/{model}/weights.npz"
        assert (replaced.folder / file).read_bytes() == (original.folder / file).read_bytes()


def test_the_same_seed_gives_the_same_scores_in_any_order_and_folder(tmp_path):
    trials = make_trials()
    forward = Pipeline(tmp_path / "a", trials).split().fit().scores()
    assert Pipeline(tmp_path / "b", trials).split().fit(order=reversed).scores() == forward
    reseeded = Pipeline(tmp_path / "c", trials, seed=1).split().fit().scores()
    assert reseeded["A"]["log_loss"] != forward["A"]["log_loss"]


@pytest.mark.slow
def test_segments_that_only_memory_can_label_fool_the_paper_split_alone(tmp_path):
    """Each segment has a signature of its own, and its label is drawn afresh for each subject."""
    trials, rng = make_trials(n_subjects=30, per_class=12), np.random.default_rng(0)
    segment = 3 * np.unique(trials.subject, return_inverse=True)[1] + trials.y
    x = rng.normal(size=(90, 6))[segment] + 0.05 * rng.normal(size=trials.x.shape)
    y = np.concatenate([rng.permutation(3) for _ in range(30)])[segment]
    trials = replace(trials, x=x.astype(np.float32), y=y)
    config = {"training": TINY | {"epochs": 12, "width": 64}, "split": {"folds": 3}}
    seen = Pipeline(tmp_path, trials, "paper", **config).split().fit().scores()
    unseen = Pipeline(tmp_path, trials, "cross_subject", **config).split().fit().scores()
    assert all(float(seen[name]["accuracy"]) > 0.85 for name in ("best", "meta_lr", "ensemble"))
    # Three standard errors of 90 independent segments.
    for name, row in unseen.items():
        assert float(row["accuracy"]) == pytest.approx(1 / 3, abs=0.15), name
        assert row["nuisance_accuracy"] == ""
