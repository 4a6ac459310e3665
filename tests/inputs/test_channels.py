"""Channels by their standard names, with their types and places."""

import mne
import numpy as np
import pytest
from inputs.helpers import CUT, HANDS, SIGNAL, as_raw, assert_cut, edf, new, save, told, train
from sources.publishers import load

from autobayes.data.sensors import standard_names, types_by_name
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.reading.channels import find_channels, lacking
from autobayes.reading.given import given_study, given_trials
from autobayes.reading.new import read_new


@pytest.mark.parametrize(
    ("names", "standard", "types"),
    [
        ("EEG C3-REF|C4..|cz|EEG.AF3|FP1-A2", "C3|C4|Cz|AF3|Fp1", "eeg " * 5),
        ("T3|t6|EEG Fpz-Cz|T3-T5|EEG A2-A1", "T7|P8|Fpz-Cz|T7-P7|A2-A1", "eeg " * 5),
        ("HEOG|EKG|EMG chin|Alpha_TP9", None, "eog ecg emg misc"),
        ("C3-A1|C3-A2|T3|T7", None, "eeg " * 4),
        ("t1|t2|t3|t4", None, "misc " * 4),
    ],
)
def test_standard_names_and_types(names, standard, types):
    assert "|".join(standard_names(names.split("|"))) == (standard or names)
    assert list(types_by_name(names.split("|"))) == types.split()


def test_a_channel_with_the_very_name_is_not_taken_for_another():
    assert find_channels(["T7", "T3", "c3-ref"], ["T3", "C3", "T7"]) == [2, 0, 1]
    assert lacking(["C3-A1", "C3-A2"], ["C3-A1"]) == ["C3-A2"]


@pytest.fixture
def labs(tmp_path):
    edf(
        tmp_path / "a.edf",
        np.vstack([SIGNAL, 3 * SIGNAL[:1]]),
        ["EEG T3-REF", "EEG CZ-REF", "EEG C4-REF", "O1"],
    )
    edf(tmp_path / "b.edf", np.vstack([SIGNAL[::-1], SIGNAL[:1]]), ["C4..", "vertex", "T7..", "Pz"])
    return save(tmp_path / "samples.csv", "file,subject\na.edf,a\nb.edf,b\n")


def test_two_labs_are_pooled_on_the_channels_that_they_share(labs):
    assert train(labs, **HANDS).trials.channels == ("T7", "C4")
    fitted = train(labs, **HANDS, rename="Vertex=Cz")
    assert fitted.trials.channels == ("T7", "Cz", "C4")
    assert_cut(fitted.trials.x, 2)
    assert "since some lack them: O1, Pz" in told(fitted)
    assert_cut(new(labs, fitted).x, 2)
    assert_cut(load("mine", labs.parent, sheet=labs, rename={"vertex": "Cz"}, **HANDS).x, 2)


def test_an_average_is_that_of_the_shared_channels(labs):
    options = {"rename": "vertex=Cz", "reference": "average", **HANDS}
    wanted = np.tile(CUT - CUT.mean(axis=1, keepdims=True), (2, 1, 1))
    np.testing.assert_allclose(train(labs, **options).trials.x, wanted, atol=4e-8)
    with pytest.raises(UserError, match="under `channels`: T7, Cz, C4"):
        load("mine", labs.parent, sheet=labs, **options)


@pytest.mark.parametrize(
    ("rename", "message"),
    [("vertx=Cz", "Unknown channel 'vertx'"), ("vertex=Pz", "one name"), ("vertex", "a=b")],
)
def test_a_slip_in_rename_gets_a_message(labs, rename, message):
    with pytest.raises(UserError, match=message):
        train(labs, **HANDS, rename=rename)


def test_files_with_little_in_common_are_refused(labs):
    edf(labs.parent / "b.edf", channels=["x", "y", "C4"])
    with pytest.raises(UserError, match="differ in their channels"):
        train(labs, **HANDS)


def test_a_model_that_holds_a_files_own_spelling_matches_others(labs):
    spec = train(labs, **HANDS).spec.updated({"channels": ["EEG T3-REF", "EEG C4-REF"]})
    for name in ("a.edf", "b.edf"):
        np.testing.assert_allclose(read_new(labs.parent / name, spec).x, CUT[:, [0, 2]], atol=2e-8)


def test_types_and_places_travel_with_the_trials(tmp_path):
    raw = as_raw(channels=["E1", "E2", "left eye"], kinds=["eeg", "eeg", "eog"])
    places = {"E1": [0.0625, 0, 0.0625], "E2": [-0.0625, 0, 0.0625]}
    raw.set_montage(mne.channels.make_dig_montage(places, coord_frame="head"), verbose="error")
    raw.save(tmp_path / "a_raw.fif", verbose="error")
    train(save(tmp_path / "s.csv", "file,subject\na_raw.fif,a"), **HANDS).trials.save(tmp_path)
    trials = Trials.load(tmp_path)
    assert trials.channel_types == ("eeg", "eeg", "eog")
    np.testing.assert_array_equal(trials.channel_places(), [*places.values(), [np.nan] * 3])


def test_arrays_in_memory_are_read_as_their_file_is(tmp_path):
    x = np.random.default_rng(0).normal(size=(6, 3, 50)).astype(np.float32)
    y, subject, names = np.arange(6) % 2, np.array(["a", "b", "a"] * 2), ["c3", "Trigger", "C4.."]
    np.savez(tmp_path / "a.npz", x=x, y=y, subject=subject, channels=names, sfreq=50)
    fitted = train(tmp_path / "a.npz")
    trials, spec = given_study(x, y, ("0", "1"), {"subject": subject}, names, 50)
    for field in ("x", "y", "recording", "start", "end", "channels"):
        np.testing.assert_array_equal(getattr(trials, field), getattr(fitted.trials, field))
    np.testing.assert_array_equal(given_trials(x, spec), x[:, [0, 2]])
    left, right = trials.channel_places()
    assert left[0] < 0 < right[0]
