"""A measurement is read from wherever users keep it, and told from classes that are numbered."""

import mne_bids
import numpy as np
import pandas as pd
import pytest
from inputs.helpers import as_raw, edf, new, save, told, train, write_epochs

from autobayes.errors import UserError

WINDOWS = {"window": [0, 0.5], "recorded_sfreq": 100}
ANGLE = 45 * np.sin(np.arange(1000) / 70).round(4)
EMG = np.random.default_rng(0).normal(size=(2, 1000)).round(3)


def numbered_study(kind):
    rng, person = np.random.default_rng(0), np.repeat(np.arange(6), 265)
    y, x = rng.permutation(np.arange(1590) % 53), rng.normal(size=(1590, 8))
    if kind == "force":
        x[:, :3] += np.sqrt(y)[:, None]
    if kind == "gestures":
        x += rng.normal(size=(53, 8))[y]
    if kind == "gestures in families":
        x += 2 * rng.normal(size=(6, 8))[y // 10] + rng.normal(size=(53, 8))[y]
    if kind == "flicker":
        y = (8 + 0.2 * y).round(1)
        phase = np.outer(y, np.arange(200) / 100) + rng.random((1590, 1))
        x = np.sin(2 * np.pi * phase)[:, None] + rng.normal(size=(1590, 2, 200))
    if kind == "age":
        person = np.arange(1590) // 30
        y = rng.integers(20, 70, 53)[person]
    others = {
        "fractions": rng.normal(size=1590).round(1),
        "a few people's fractions": 1.5 + person,
        "a few frequencies": np.array([8.57, 10, 12])[y.astype(int) % 3],
    }
    return {"x": x, "y": others.get(kind, y), "subject": person}


@pytest.mark.parametrize(
    ("kind", "continuous"),
    [
        *[(kind, True) for kind in ("force", "age", "fractions", "a few people's fractions")],
        *[(kind, False) for kind in ("gestures", "gestures in families", "flicker", "noise")],
        ("a few frequencies", False),
    ],
)
def test_numbers_are_a_measurement_or_classes_and_the_flag_settles_it(tmp_path, kind, continuous):
    np.savez(path := tmp_path / "d.npz", **(study := numbered_study(kind)))
    assert ("Target: continuous" in told(train(path))) == continuous
    assert train(path, target="classes").trials.values is None
    np.testing.assert_array_equal(train(path, target="continuous").trials.values, study["y"])


def table(path, labels):
    rows = (f"{n % 3};{label};{EMG[0, n]};{EMG[1, n]}" for n, label in enumerate(labels))
    return save(path, "\n".join(["subject;force;a;b", *rows]).replace(".", ","))


def test_a_column_with_decimal_commas_and_blanks(tmp_path):
    result = train(path := table(tmp_path / "t.csv", ["", *ANGLE[1:60]]), label="force")
    np.testing.assert_allclose(result.trials.values, ANGLE[1:60])
    assert result.trials.channels == ("a", "b")
    assert "Labelled: 59." in told(new(path, result))


def test_a_label_that_is_no_number_is_named(tmp_path):
    path = table(tmp_path / "t.csv", ["<5", *ANGLE[1:60]])
    with pytest.raises(UserError, match="add --target continuous"):
        train(path, label="force")
    with pytest.raises(UserError, match=r"t\.csv.*must be a number, and some are not: <5"):
        train(path, label="force", target="continuous")


def test_epochs_metadata(tmp_path):
    metadata = pd.DataFrame({"subject": ["a", "b", "c"], "rt": [0.31, 0.52, 0.4]})
    result = train(write_epochs(tmp_path / "all-epo.fif", metadata=metadata), label="rt")
    assert result.trials.values.tolist() == [0.31, 0.52, 0.4]


def test_an_events_table(tmp_path):
    edf(tmp_path / "a.edf")
    save(tmp_path / "a.tsv", "onset\tpain\n2\t1.5\n5\tn/a\n7\t8\n")
    save(tmp_path / "samples.csv", "file,subject,events\na.edf,a,a.tsv\n")
    result = train(tmp_path, label="pain", target="continuous", window=[0, 1])
    assert result.trials.values.tolist() == [1.5, 8]
    assert new(tmp_path, result).label.tolist() == ["1.5", "", "8"]


def test_participants_tsv(tmp_path):
    for name in "abc":
        path = mne_bids.BIDSPath(name, task="rest", datatype="eeg", root=tmp_path)
        raw = as_raw(events=None)
        mne_bids.write_raw_bids(raw, path, allow_preload=True, format="EDF", verbose="error")
    save(tmp_path / "participants.tsv", "participant_id\tage\nsub-a\t21.5\nsub-b\t60\nsub-c\t33\n")
    result = train(tmp_path, label="age", window=[0, 5])
    assert result.trials.values.tolist() == [21.5, 21.5, 60, 60, 33, 33]
    assert "Each has one value" in told(result)


def recordings(folder, form, angles=(ANGLE, ANGLE + 1)):
    for name, angle in zip("ab", angles, strict=True):
        signal, path = np.vstack([EMG, angle]), folder / f"{name}{form}"
        if form.endswith("fif"):
            as_raw(signal, ["u", "v", "angle"], ["emg", "emg", "misc"], None).save(
                path, fmt="double"
            )
        else:
            np.savetxt(
                path, signal.T, "%.6f", ",", header="u,v,angle" * (form == ".csv"), comments=""
            )
    save(folder / "samples.csv", f"file,subject\na{form},a\nb{form},b\n")
    return folder


@pytest.mark.parametrize(
    ("form", "label"), [("_raw.fif", "angle"), (".csv", "angle"), (".txt", "3")]
)
def test_a_channel_labels_each_window_and_is_never_an_input(tmp_path, form, label):
    result = train(recordings(tmp_path, form), label=label, band=[5, 40], **WINDOWS)
    np.testing.assert_allclose(result.trials.values[:20], ANGLE[49::50], atol=1e-6)
    assert result.trials.x.shape[1] == result.as_read.x.shape[1] == 2
    assert f"the last value of '{label}'" in told(result)
    again = new(tmp_path, result)
    np.testing.assert_allclose(again.x, result.trials.x, atol=1e-5)
    np.testing.assert_array_equal(again.label.astype(float), result.trials.values)


def test_the_mean_of_a_window_and_new_data_without_the_channel(tmp_path):
    options = {"label": "angle", "label_at": "mean", "channels": ["u", "v", "angle"], **WINDOWS}
    result = train(recordings(tmp_path, "_raw.fif"), **options)
    np.testing.assert_allclose(result.trials.values[:20], ANGLE.reshape(20, 50).mean(1), atol=1e-6)
    assert result.trials.channels == ("u", "v")
    as_raw(EMG, ["u", "v"], "emg", None).save(tmp_path / "new_raw.fif")
    assert new(tmp_path / "new_raw.fif", result).label.tolist() == [""] * 20


def test_a_file_at_rest_keeps_its_value_and_a_gap_gives_no_label(tmp_path):
    gappy = np.where(np.arange(1000) == 49, np.nan, ANGLE)
    result = train(
        recordings(tmp_path, "_raw.fif", (gappy, 0 * ANGLE + 3.5)), label="angle", **WINDOWS
    )
    assert result.trials.values[19:].tolist() == [3.5] * 20
    assert "Trials without a label: 1, dropped." in told(result)
