"""`autobayes.load`, `Model` and its stream. All data is simulated."""

import json
import pickle
import subprocess
import sys
from dataclasses import replace

import mne
import numpy as np
import pandas as pd
import pytest
from own_data.people import CLASSES, person
from support import make_trials

import autobayes
from autobayes.cli import main
from autobayes.errors import UserError
from autobayes.files import read_csv
from autobayes.reading.live import LiveWindows

X, Y = person(100)
SIGNAL = np.concatenate(X[::4], axis=1)
CHANNELS = ("a", "b", "c", "d")


def with_spec(model, **changes):
    return replace(model, spec=model.spec.model_copy(update=changes))


@pytest.mark.parametrize("convert", [np.float16, np.float32, np.longdouble, np.ndarray.tolist])
def test_any_float_type_gives_the_same_classes(quick, convert):
    np.testing.assert_allclose(quick.predict_proba(convert(X)), quick.predict_proba(X), atol=0.1)
    assert quick.classes_.tolist() == list(CLASSES)


def test_epochs_are_matched_by_name_and_cropped(quick):
    model = with_spec(quick, channels=CHANNELS, window=(0, 0.4))
    padded = np.pad(X[:, ::-1], ((0, 0), (0, 1), (10, 5)), constant_values=9)
    info = mne.create_info(["D", "c", "b", "a", "other"], 100.0, "emg")
    epochs = mne.EpochsArray(padded, info, tmin=-0.1, verbose="error")
    np.testing.assert_array_equal(model.predict_proba(epochs), quick.predict_proba(X))
    with pytest.raises(UserError, match="lacks 1 of the model's 4 channels: b"):
        model.predict(epochs.drop_channels("b"))


def test_a_trial_over_the_limit_of_training_gets_no_prediction(quick):
    model, x = with_spec(quick, max_peak_to_peak=float(np.ptp(X, axis=2).max()) + 1), X.copy()
    x[2, 0, 5] += 2 * np.ptp(X)
    assert model.predict(x).tolist() == [*quick.predict(X)[:2], None, *quick.predict(X)[3:]]
    assert 2 not in model.suggest(x, 119)
    assert model.calibrate(x, np.array(CLASSES)[Y]).n_labels == 119
    with pytest.raises(UserError, match="120 of 120 trials are over"):
        model.calibrate(1000 * X)


def test_a_data_frame_is_matched_by_name():
    trials = make_trials()
    estimator = autobayes.AutoBayesClassifier(quick=True).fit(trials.x, trials.y, trials.subject)
    model = with_spec(estimator.model_, channels=trials.channels)
    frame = pd.DataFrame(trials.x, columns=trials.channels).iloc[:, ::-1].assign(note="x")
    np.testing.assert_array_equal(model.predict_proba(frame), model.predict_proba(trials.x))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.predict(X[0]), r"takes \(n, 4, 40\).*pass X\[None\]"),
        (lambda m: m.predict(X.mT), r"shape \(120, 40, 4\), and the model takes \(n, 4, 40\)"),
        (lambda m: m.predict(np.where(X > 9, np.nan, X)), r"X\[\d+\] holds NaN"),
        (lambda m: m.predict([["a"]]), "real numbers"),
        (lambda m: m.calibrate(X, ["fist"]), "X has 120 trials"),
        (lambda m: m.calibrate(X[:2], [None, "fits"]), "Did you mean 'fist'"),
        (lambda m: m.suggest(X, 121), "120 usable trials"),
        (lambda m: m.stream(0), "a sample or more"),
        (lambda m: m.stream(0.1, reject=2), "a probability"),
        (lambda m: m.stream(0.1, familiar=95), "share of ordinary windows"),
        (lambda m: m.stream(0.1).push(SIGNAL.T), r"takes \(4, n\)"),
    ],
)
def test_wrong_arguments_get_a_message(quick, call, message):
    with pytest.raises(UserError, match=message):
        call(quick)


def test_the_commands_agree_with_the_methods(quick, tmp_path, capsys):
    quick.save(tmp_path)
    data, out = tmp_path / "new.npz", tmp_path / "out.csv"
    np.savez(data, x=X, y=np.array(CLASSES)[Y], sfreq=100.0)

    def run(*words):
        assert main([*map(str, words), "--overwrite"]) == 0

    run("suggest", tmp_path, data, "-n", 5, "--out", out)
    assert [int(row["trial"]) - 1 for row in read_csv(out)] == quick.suggest(X, 5).tolist()
    for flags, y in ((["--no-labels"], None), ([], np.array(CLASSES)[Y])):
        run("calibrate", tmp_path, data, *flags, "--out", tmp_path / "mine")
        run("predict", tmp_path / "mine", data, "--out", out)
        model, rows = quick.calibrate(X, y), read_csv(out)
        written = [float(row["p_fist"]) for row in rows]
        np.testing.assert_allclose(written, model.predict_proba(X)[:, 0], atol=1e-5)
        printed = capsys.readouterr().out
        assert str(model.calibration) in printed
        assert "120 with a label were in training or calibration" in printed


def test_a_quick_model_works_without_torch(quick, tmp_path):
    quick.save(tmp_path)
    code = (
        "import sys; sys.modules['torch'] = None; import autobayes, numpy;"
        "x = numpy.random.default_rng(0).normal(size=(30, 4, 40));"
        "model = autobayes.load(sys.argv[1]);"
        "print(len(model.predict(x)), 'sklearn' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert done.stdout.split() == ["30", "False"], done.stderr


@pytest.mark.parametrize(
    "edit",
    [
        lambda about: about["input"].update(shape=[4, 41]),
        lambda about: about["input"].update(classes=["a", "a", "b"]),
        lambda about: about["input"].update(channels=["a"]),
        lambda about: about["files"].pop("model.npz"),
        lambda about: about.update(files=None),
    ],
)
def test_an_edited_description_gets_a_message(quick, tmp_path, edit):
    quick.save(tmp_path)
    path = tmp_path / "model/model.json"
    about = json.loads(path.read_text())
    edit(about)
    path.write_text(json.dumps(about))
    with pytest.raises(UserError, match=r"model\.json is missing or damaged"):
        autobayes.load(tmp_path)


def test_an_estimator_without_groups_warns():
    trials = make_trials()
    with pytest.warns(UserWarning, match="all trials for one person's"):
        autobayes.AutoBayesClassifier(quick=True).fit(trials.x, trials.y)


def decisions(stream, signal, cuts=()):
    made = [d for chunk in np.split(signal, cuts, axis=1) for d in stream.push(chunk)]
    return [(decision.time, decision.label, decision.probabilities.tobytes()) for decision in made]


@pytest.mark.parametrize("seed", range(6))
def test_decisions_do_not_depend_on_the_chunks_or_on_the_future(quick, seed):
    rng, signal = np.random.default_rng(seed), SIGNAL[:, :400].copy()
    model = with_spec(quick, band=(5, 40) if seed % 2 else None)
    signal[1, 200] = np.nan if seed > 3 else 0
    options = {"step": rng.uniform(0.05, 0.7), "smooth": rng.uniform(0, 1), "reject": 0.8}
    options["sfreq"] = 125 if seed in (2, 3) else None
    whole = decisions(model.stream(**options), signal)
    assert len(whole) > 3
    assert decisions(model.stream(**options), signal, np.sort(rng.integers(0, 400, 60))) == whole
    early = decisions(model.stream(**options), signal[:, :250])
    assert early == whole[: len(early)]


def test_with_no_filter_decisions_are_those_of_predict(quick):
    made = quick.stream(0.15).push(SIGNAL)
    starts = range(0, SIGNAL.shape[1] - 39, 15)
    windows = np.array([SIGNAL[:, start : start + 40] for start in starts])
    assert [decision.time for decision in made] == [(start + 40) / 100 for start in starts]
    assert [decision.label for decision in made] == quick.predict(windows).tolist()
    expected = quick.predict_proba(windows)
    np.testing.assert_allclose([decision.probabilities for decision in made], expected, atol=1e-4)
    smoothed = quick.stream(0.15, smooth=0.45, reject=0.7).push(SIGNAL)[2:]
    means = (expected[2:] + expected[1:-1] + expected[:-2]) / 3
    np.testing.assert_allclose([decision.probabilities for decision in smoothed], means, atol=1e-4)
    rejected = [decision.label is None for decision in smoothed]
    assert rejected == (means.max(axis=1) < 0.7).tolist()
    assert 0 < sum(rejected) < len(rejected)


@pytest.mark.parametrize("rate", [100, 250])
def test_a_live_window_is_filtered_as_in_training_but_for_its_end(quick, rate):
    time = np.arange(5 * rate) / rate
    signal = np.tile(50 + np.sin(2 * np.pi * 12 * time), (4, 1)).astype(np.float32)
    windows = LiveWindows(quick.spec.model_copy(update={"band": (8, 30)}), 1, rate)
    end, window = list(windows.push(signal))[-1]
    expected = np.sin(2 * np.pi * 12 * (end - 0.4 + np.arange(40) / 100))
    np.testing.assert_allclose(window[0, 0, :20], expected[:20], atol=0.1)


def test_a_streams_memory_does_not_grow(quick):
    stream, sizes = with_spec(quick, band=(5, 40)).stream(2, smooth=4), []
    for _ in range(3):
        stream.push(SIGNAL)
        sizes.append(len(pickle.dumps(stream)))
    assert max(sizes) - min(sizes) < 16
