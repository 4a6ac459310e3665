"""Trials in ``.npz`` and ``.npy`` files."""

import numpy as np
import pytest
from inputs.helpers import new, save, told, train
from sources.publishers import labels

from autobayes.errors import UserError

X = np.random.default_rng(0).normal(size=(6, 3, 200)).astype(np.float32)
GOOD = {"x": X, "y": [0, 1] * 3, "subject": ["007"] * 3 + ["8"] * 3}
NAMED = {"sfreq": 100, "channels": ["C3", "Cz", "C4"]}


@pytest.fixture
def npz(tmp_path):
    def write(**arrays):
        np.savez(tmp_path / "a.npz", **arrays)
        return tmp_path / "a.npz"

    return write


def waves(sfreq, *hertz):
    times = np.arange(2 * sfreq) / sfreq
    return np.tile(sum(np.sin(2 * np.pi * f * times) for f in hertz), (6, 3, 1))


@pytest.mark.parametrize("x", [X, X[:, :, 0]], ids=["signals", "features"])
def test_bare_arrays_stay_as_they_are(tmp_path, npz, x):
    fitted = train(npz(X=x, Y=[[0.0], [1.0]] * 3, subject=[b"007"] * 3 + [b"8"] * 3))
    np.testing.assert_array_equal(fitted.trials.x, x)
    assert (labels(fitted.trials), fitted.trials.subject[0]) == (["0", "1"] * 3, "007")
    assert (fitted.spec.channels, fitted.spec.sfreq) == (None, None)
    np.testing.assert_array_equal(new(npz(x=x, **NAMED), fitted).x, x)
    np.save(tmp_path / "a.npy", x)
    again = new(tmp_path / "a.npy", fitted)
    np.testing.assert_array_equal(again.x, x)
    assert set(again.label) == {""}
    with pytest.raises(UserError, match=r"has 2 c\w+, and the model takes 3"):
        new(npz(x=x[:, :2]), fitted)


def test_trials_of_another_length_are_refused(npz):
    fitted = train(npz(**GOOD | {"x": X[:, :, :50]}))
    with pytest.raises(UserError, match="3 × 200 values, and the model takes 3 channels × 50"):
        new(npz(x=X), fitted)


def test_new_arrays_are_matched_resampled_filtered_and_cropped(npz):
    gains = np.array([1, 2, 3])[:, None]
    path = npz(**GOOD | NAMED | {"x": gains * waves(100, 5, 40)})
    fitted = train(path, band=[None, 20], window=[0.5, 1.5])
    wanted = gains * waves(100, 5)[:, :, 50:150]
    np.testing.assert_allclose(fitted.trials.x, wanted, atol=0.03)
    np.testing.assert_array_equal(new(path, fitted).x, fitted.trials.x)
    faster = npz(x=gains[::-1] * waves(250, 5, 40), sfreq=250, channels=["c4", "CZ ", "C3"])
    again = new(faster, fitted)
    np.testing.assert_allclose(again.x, wanted, atol=0.06)
    assert "resampled to 100 Hz." in told(again)
    bare = new(npz(x=gains * waves(100, 5, 40)), fitted)
    np.testing.assert_array_equal(bare.x, fitted.trials.x)
    assert "taken to be at 100 Hz" in told(bare)
    assert "taken in order" in told(bare)


def test_axes_and_ignored_channels_hold_for_new_arrays(npz):
    path = npz(**GOOD | {"x": X.transpose(2, 1, 0)})
    fitted = train(path, axes=["time", "channel", "trial"], ignore="2")
    np.testing.assert_array_equal(fitted.trials.x, X[:, [0, 2]])
    np.testing.assert_array_equal(new(path, fitted).x, X[:, [0, 2]])


def test_missing_values_flat_channels_and_unlabelled_trials_are_counted(npz):
    x = X.copy()
    x[:, 1], x[0, 0, 5] = 0, np.nan
    path = npz(**GOOD | NAMED | {"x": x, "y": [0, 1, np.nan, 1, 0, 1]})
    fitted = train(path, band=[None, 20])
    assert len(fitted.trials) == 4
    assert np.isfinite(fitted.trials.x).all()
    for line in ("missing values: 1, dropped", "label: 1, dropped", "channels: 1, kept (Cz)"):
        assert line in told(fitted)
    again = new(path, fitted)
    assert again.usable.tolist() == [False] + [True] * 5
    assert not again.x[0].any()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": np.array(["a", "b"] * 3, dtype=object)}, {}, "could run code"),
        ({"y": np.eye(2)[[0, 1] * 3]}, {}, "one value per trial"),
        ({"y": [1] * 6}, {}, "Every trial has the class '1'"),
        ({"subject": None}, {}, "no array that plainly holds the subject.* It has: x, y"),
        ({"x": None}, {}, "no array `x`"),
        ({"x": X[..., None]}, {}, "trials × channels × time"),
        ({"x": X * np.nan}, {}, "6 trials with missing values"),
        ({"channels": ["a", "b"]}, {}, "one value per channel"),
        ({"channels": ["a", "b", "A"]}, {}, "repeated name"),
        ({"sfreq": 0}, {}, "one positive number"),
        ({"sfreq": 100}, {"recorded_sfreq": 200}, "Remove the one that is wrong"),
        ({}, {"band": [1, 40]}, "does not tell its sampling rate"),
    ],
)
def test_unclear_arrays_get_a_message(npz, change, options, message):
    arrays = {name: array for name, array in (GOOD | change).items() if array is not None}
    with pytest.raises(UserError, match=message):
        train(npz(**arrays), **options)


def test_arrays_may_say_when_each_trial_was_recorded(npz):
    trials = train(npz(**GOOD | NAMED, order=[30, 10, 20, 1, 3, 2])).trials
    assert trials.start.tolist() == [4, 0, 2, 0, 4, 2]
    arrays = GOOD | NAMED | {"onset": [1, 0, 7, 0, 1, 2], "recording": list("aabaaa")}
    trials = train(npz(**arrays), subjects="007").trials
    assert (trials.start.tolist(), trials.end.tolist()) == ([1, 0, 7], [3, 2, 9])
    assert trials.recording.tolist() == ["trials: 007: a", "trials: 007: a", "trials: 007: b"]
    with pytest.raises(UserError, match="`order` must give every trial a number"):
        train(npz(**GOOD, order=[1, 2, 3, 4, 5, np.nan]))


def test_a_cut_off_file_gets_a_message(npz):
    path = npz(**GOOD)
    with pytest.raises(UserError, match="cannot be read as an"):
        train(save(path, path.read_bytes()[:-100]))
