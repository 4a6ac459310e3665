from dataclasses import replace

import numpy as np
import pytest
from pipeline import Pipeline
from support import make_trials

from autobayes import AutoBayesClassifier, load
from autobayes.config.profile import UNSTATED
from autobayes.config.split import SplitSettings
from autobayes.data.profile import find_profile
from autobayes.data.protocols import make_splits
from autobayes.data.trials import Trials
from autobayes.features.views import catalogue
from autobayes.features.views.catalogue import (
    FIXED_VIEWS,
    Features,
    View,
    load_with_views,
    suited_views,
    views_of,
    write_views,
)
from autobayes.learners.baselines.tuning import fit_baseline
from autobayes.learners.linear.heads import fit_heads

TIME = np.arange(128) / 128


def signals(n_chans=4, n_times=128, sfreq=128.0):
    trials = make_trials("signal", n_subjects=6, per_class=20)
    x = np.random.default_rng(0).normal(size=(len(trials), n_chans, n_times))
    return replace(trials, x=x.astype(np.float32), channels=(), sfreq=sfreq)


def scores(trials, baseline=None, **options):
    split = make_splits(trials, "cross_subject", SplitSettings(folds=2), seed=0)[0]
    fits = (
        {"": fit_baseline(baseline, trials, split, True, **options)}
        if baseline
        else fit_heads(trials, split, FIXED_VIEWS, True)
    )
    right = {name: fit.posteriors.task.argmax(axis=1) == trials.y for name, fit in fits.items()}
    return {
        name: (hits[split.test].mean(), hits[split.known].mean()) for name, hits in right.items()
    }


def flickering():
    trials, rng = signals(), np.random.default_rng(1)
    phase = rng.uniform(0, 7, (len(trials), 1, 1))
    frequency = np.array([13, 17, 21])[trials.y, None, None]
    wave = rng.normal(size=(len(trials), 4, 1)) * np.sin(2 * np.pi * frequency * TIME + phase)
    return replace(trials, x=(trials.x + 0.6 * wave).astype(np.float32))


def planted(view):
    trials = signals()
    x, y = trials.x.copy(), trials.y
    if view == "stats":
        x[:, 0] *= 1.5 ** y[:, None]
    elif view == "waves":
        x[:, 1] += np.exp(-(((TIME - 0.2 - 0.3 * y[:, None]) / 0.05) ** 2)) * 1.5
    elif view in ("covariance", "kernels"):
        x[:, 1] = (x[:, 1] + (y[:, None] - 1) * x[:, 0]) / np.sqrt(1 + (y[:, None] - 1) ** 2)
    else:
        return flickering()
    return replace(trials, x=x)


@pytest.mark.parametrize("view", FIXED_VIEWS)
def test_each_view_carries_its_kind_of_signal(view):
    assert scores(planted(view))[f"ridge_{view}"][0] > 0.75


def test_noise_scores_at_chance_on_new_people_and_out_of_fold():
    by_head = scores(signals())
    assert len(by_head) == 7
    # Three and a half standard errors of 180 trials.
    np.testing.assert_allclose(list(by_head.values()), 1 / 3, atol=0.125)


@pytest.mark.parametrize(
    ("shape", "sfreq", "expected"),
    [
        ((4, 128), None, FIXED_VIEWS),
        ((1, 128), 128, ("stats", "waves", "spectrum", "kernels", "peaks")),
        ((4, 128), 1000, FIXED_VIEWS[:5]),
        ((3, 5), 10, ("stats", "waves")),
        ((9,), None, ("stats",)),
        ((5000,), None, ()),
    ],
)
def test_views_follow_the_shape_and_the_rate(shape, sfreq, expected):
    x = np.random.default_rng(0).normal(size=(5, *shape)).astype(np.float32)
    trials = Trials.from_arrays(x, sfreq=sfreq)
    assert suited_views(trials) == expected
    assert all(np.isfinite(view).all() for view in views_of(trials, expected).values())


def test_a_view_depends_on_its_own_trial_alone_and_is_stored_as_it_is_computed(
    tmp_path, monkeypatch
):
    trials = signals().take(np.arange(20))
    whole = views_of(trials, FIXED_VIEWS)
    trials.save(tmp_path)
    monkeypatch.setattr(catalogue, "_CHUNK_VALUES", 1)
    write_views(tmp_path, tmp_path / "views/views.json")
    for name, view in load_with_views(tmp_path, [tmp_path / "views/views.json"]).views.items():
        np.testing.assert_allclose(view, whole[name], rtol=1e-3, atol=1e-4)
    assert trials.take(np.arange(3)).views.keys() == set(FIXED_VIEWS)
    assert replace(trials, x=2 * trials.x).views == {}


@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_the_unit_and_a_flat_channel_change_no_score(unit):
    trials = planted("stats")
    trials.x[:, 3] = 7
    plain, scaled = scores(trials), scores(replace(trials, x=unit * trials.x))
    assert plain["ridge_stats"][0] > 0.75
    assert scaled["ridge_stats"] == pytest.approx(plain["ridge_stats"], abs=0.02)


def test_cca_finds_the_frequencies_that_it_is_told_and_needs_a_rate():
    assert scores(flickering(), "cca", frequencies=(13, 17, 21))[""][0] > 0.9
    trials = replace(flickering(), sfreq=None)
    split = make_splits(trials, "paper", SplitSettings(), seed=0)[0]
    fit = fit_baseline("cca", trials, split, True, frequencies=(13,))
    assert fit.posteriors.status.startswith("not applicable: needs a sampling")


def test_the_baselines_width_is_bounded():
    trials, rows = signals(n_chans=160, n_times=64), np.arange(40)
    bins = Features.fit("bins", trials, rows, UNSTATED, n_bins=16)
    tangent = Features.fit("oas_tangent", trials, rows, UNSTATED, band=None)
    assert bins(trials, rows).shape == (40, 2048)
    assert tangent(trials, rows).shape == (40, 64 * 65 // 2)


def test_a_new_view_is_one_function_and_one_line(tmp_path, monkeypatch):
    def ends(x, sfreq):
        return x[..., 0] * x[..., -1]

    monkeypatch.setitem(catalogue.VIEWS, "ends", View(ends))

    trials = signals()
    trials.x[:, :3, -1] = np.sign(trials.x[:, :3, 0]) * (2 * np.eye(3)[trials.y] - 1)
    config = {"quick": True, "baselines": ["majority"]}
    rows = Pipeline(tmp_path / "run", trials, **config).split().fit().scores()
    assert rows["ridge_ends"]["role"] == "head"
    assert float(rows["ensemble"]["balanced_accuracy"]) > 0.95
    estimator = AutoBayesClassifier(**config).fit(trials.x, trials.y, groups=trials.subject)
    assert estimator.weights_["ridge_ends"] == max(estimator.weights_.values())
    estimator.model_.save(tmp_path / "model")
    stored = load(tmp_path / "model").predict_proba(trials.x)
    np.testing.assert_allclose(stored, estimator.predict_proba(trials.x), atol=1e-6)


def armband():
    trials, rng = signals(n_chans=8, n_times=32), np.random.default_rng(0)
    angle = 2 * np.pi * (np.arange(8) / 8 - rng.random((len(trials), 1)))
    return replace(trials, x=(trials.x * np.exp(np.cos(angle))[..., None]).astype(np.float32))


def test_only_a_ring_of_electrodes_is_taken_for_one():
    ring, rows = armband(), np.arange(300)
    for trials in (signals(n_chans=8), replace(ring, x=ring.x[:, [0, 4, 1, 5, 2, 6, 3, 7]])):
        assert not find_profile(trials, rows).ring
    assert find_profile(ring, rows).ring
