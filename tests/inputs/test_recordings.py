"""Recordings with a sample sheet, and new ones without."""

import numpy as np
import pytest
from inputs.helpers import (
    CHANNELS,
    EVENTS,
    HANDS,
    SIGNAL,
    as_raw,
    assert_cut,
    edf,
    new,
    save,
    study,
    told,
    train,
)
from sources.publishers import labels, load
from sources.test_saved_forms import CLEAN, FORMS, assert_clean

from autobayes.errors import UserError


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return train(study(tmp_path_factory.mktemp("study")), **HANDS)


def test_a_folder_is_read_by_its_sheet_as_the_workflow_reads_it(tmp_path):
    folder = study(tmp_path / "mes données")
    save(folder / "predictions.csv", "trial,file,onset,prediction\n1,a.edf,0,left\n")
    sheet = (folder / "samples.csv").rename(folder / "list.csv")
    settings = HANDS | {"band": [2, 20], "sfreq": 50}
    result, expected = train(folder, **settings), load("mine", folder, sheet=sheet, **settings)
    np.testing.assert_array_equal(result.trials.x, expected.x)
    assert labels(result.trials) == labels(expected)
    assert "Dropped 4 events 'T0', which `classes` does not list." in result.summary
    np.testing.assert_array_equal(new(folder, result).x, expected.x)


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_sheet_its_events_and_its_signal(tmp_path, form):
    for name, text in CLEAN.items():
        save(tmp_path / name, FORMS[form](text))
    result = train(tmp_path, recorded_sfreq=100, window=[0, 1])
    assert_clean(result.trials)
    again = new(tmp_path / "samples.csv", result)
    np.testing.assert_array_equal(again.x, result.trials.x)
    assert (again.label.tolist(), set(again.subject)) == (labels(result.trials), {"007"})


@pytest.mark.parametrize(
    "details",
    [
        {},
        {"channels": ["EEG", "EEG", "C4"]},
        {"signal": SIGNAL / 1000, "unit": "mV", "limit": 1},
        {"signal": SIGNAL * 1000, "unit": "nV", "limit": 10**6},
        {"events": [*EVENTS, (30, 0, "T1")]},
    ],
    ids=["clean", "one name twice", "mV", "nV", "annotations past the end"],
)
def test_an_untidy_edf_file_gives_the_clean_trials(tmp_path, details):
    result = train(study(tmp_path, **details), **HANDS)
    assert_cut(result.trials.x, 2)
    again = new(tmp_path / "séance a.edf", result)
    assert_cut(again.x)
    assert ("outside" in told(result)) == ("outside" in told(again)) == ("events" in details)


def test_a_folder_without_a_sheet_is_shown_the_sheet_to_write(tmp_path):
    edf(tmp_path / "ann" / "day 1.edf")
    with pytest.raises(UserError, match=r"samples.csv.*\n\nfile,subject\nann/day 1.edf,"):
        train(tmp_path)
    with pytest.raises(UserError, match="a recording needs a sample sheet"):
        train(tmp_path / "ann" / "day 1.edf")


def test_a_sheet_may_have_other_names_for_its_columns_and_notes(tmp_path):
    sheet = "File,Participant,State,Age\nséance a.edf,1,calm,31\nséance b.edf,2,busy,45"
    save(study(tmp_path) / "samples.csv", sheet)
    result = train(tmp_path, label="state", ignore="cz")
    assert (labels(result.trials), result.spec.channels) == (["calm", "busy"], ("C3", "C4"))
    assert new(tmp_path, result).label.tolist() == ["calm", "busy"]
    with pytest.raises(UserError, match="`ignore`: Unknown channel 'Pz'"):
        train(tmp_path, label="state", ignore="Pz")


def test_a_table_that_may_be_a_sheet_gets_a_message(tmp_path):
    rows = "file,subject,label,a,b,c,d\nséance a.edf,1,x,1,2,3,4\nséance b.edf,2,y,5,6,7,8"
    path = save(study(tmp_path) / "t.csv", rows)
    with pytest.raises(UserError, match="lists recordings, as a sample sheet does"):
        train(path)
    assert train(path, ignore="file").trials.x.tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]]


def test_one_recording_is_cut_at_the_models_events_whatever_its_channels_order(tmp_path, fitted):
    signal = np.vstack([SIGNAL[::-1], SIGNAL[:1]])
    again = new(edf(tmp_path / "new.edf", signal, ["c4", "CZ", "C3", "Pz"]), fitted)
    assert_cut(again.x)
    assert (again.onset.tolist(), again.label.tolist()) == ([2, 5, 7], ["left", "right", "left"])
    assert (set(again.file), set(again.subject)) == ({"new.edf"}, {""})


def test_all_missing_channels_are_named(tmp_path, fitted):
    with pytest.raises(UserError, match=r"lacks 2 of the model's 3 channels: C3, C4"):
        new(edf(tmp_path / "new.edf", channels=["F3", "Cz", "F4"]), fitted)


def test_events_that_stood_for_several_classes_are_cut_at_but_give_no_label(tmp_path):
    rows = "séance a.edf,1,T1=left; T2=right\nséance b.edf,2,T1=fists; T2=feet"
    save(study(tmp_path) / "samples.csv", "file,subject,classes\n" + rows)
    result = train(tmp_path, window=[0, 1])
    alone = new(tmp_path / "séance a.edf", result)
    assert_cut(alone.x)
    assert set(alone.label) == {""}
    assert "T1, T2 stood for different classes" in told(alone)
    assert new(tmp_path, result).label.tolist() == labels(result.trials)


def test_a_recording_at_another_rate_is_resampled(tmp_path, fitted):
    def sine(sfreq):
        return np.tile(100 * np.sin(2 * np.pi * 3 * np.arange(10 * sfreq) / sfreq), (3, 1))

    again = new(edf(tmp_path / "new.edf", sine(256), sfreq=256), fitted)
    np.testing.assert_allclose(again.x[0] * 1e6, sine(100)[:, 200:300], atol=1)


@pytest.mark.parametrize(
    ("events", "step", "onsets"),
    [(EVENTS, 2.5, [0, 2.5, 5, 7.5]), ([(1, 0, "T0")], None, [*range(10)])],
    ids=["a step", "none of the events"],
)
def test_sliding_windows(tmp_path, fitted, events, step, onsets):
    again = new(edf(tmp_path / "new.edf", events=events), fitted, step)
    assert again.onset.tolist() == onsets
    expected = [SIGNAL[:, int(100 * onset) :][:, :100] for onset in onsets]
    np.testing.assert_allclose(again.x * 1e6, expected, atol=0.02)
    assert "sliding windows" in told(again)


def test_a_model_of_windows_passes_over_events(tmp_path):
    rows = "file,subject,label\nséance a.edf,1,T1\nséance b.edf,2,T2"
    result = train(save(study(tmp_path) / "samples.csv", rows), window=[0, 2], step=1)
    again = new(tmp_path / "séance a.edf", result)
    assert again.onset.tolist() == [0, 2, 4, 6, 8]
    np.testing.assert_array_equal(again.x, result.trials.x[:9:2])


def test_unusable_trials_keep_their_place(tmp_path, fitted):
    signal = SIGNAL * 1e-6
    signal[0, 250], signal[1] = np.nan, 0
    events = [*EVENTS, (5.5, 0.1, "BAD_blink"), (9.5, 0, "T2")]
    as_raw(signal, events=events, first_samp=300).save(tmp_path / "a_raw.fif", verbose="error")
    again = new(tmp_path / "a_raw.fif", fitted)
    assert again.onset.tolist() == [2, 5, 7, 9.5]
    assert again.usable.tolist() == again.x.any(axis=(1, 2)).tolist() == [False, False, True, False]
    assert told(again).count("Not usable: 1 ") == 3
    assert "Flat channels: 1, kept (Cz)." in again.summary


def test_a_heart_channel_among_the_eeg_is_named_with_the_flag_that_drops_it(tmp_path, fitted):
    folder = study(tmp_path, channels=["C3..", "Cz..", "ECG ECG"])
    assert "add --ignore 'ECG ECG'." in told(train(folder, **HANDS))
    assert "Not EEG" not in told(train(folder, ignore=["ECG ECG"], **HANDS)) + told(fitted)


def test_a_folder_and_a_sheet_of_unlabelled_onsets(tmp_path, fitted):
    for name in ("b/2.edf", "a/1.edf"):
        edf(tmp_path / name)
    save(tmp_path / "cues.csv", "onset\n7\n2\n5")
    assert new(tmp_path, fitted).file.tolist() == ["a/1.edf"] * 3 + ["b/2.edf"] * 3
    again = new(save(tmp_path / "s.csv", "file,events\nb/2.edf,cues.csv"), fitted)
    assert_cut(again.x)
    assert set(again.label) == {""}


def test_recordings_without_a_rate_count_samples(tmp_path):
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", SIGNAL.T)
    sheet = save(tmp_path / "s.csv", "file,subject,label\na.npy,1,x\nb.npy,2,y")
    again = new(tmp_path / "a.npy", train(sheet, window=[0, 400]), step=300)
    assert again.onset.tolist() == [0, 300, 600]
    np.testing.assert_array_equal(again.x[1], SIGNAL[:, 300:700].astype(np.float32))


def test_unsuitable_new_data_gets_a_message(tmp_path, fitted):
    with pytest.raises(UserError, match="does not exist"):
        new(tmp_path / "absent.edf", fitted)
    with pytest.raises(UserError, match="holds no recordings"):
        new(tmp_path, fitted)
    with pytest.raises(UserError, match="does not tell its sampling rate"):
        new(save(tmp_path / "a.csv", ",".join(CHANNELS) + "\n1,2,3" * 200), fitted)
    with pytest.raises(UserError, match="no usable trial, only 1 trials that reach past"):
        new(edf(tmp_path / "a.edf", events=[(9.5, 0, "T1")]), fitted)
    for step, message in ((0, "cannot be 0"), (1e-9, "under one sample")):
        with pytest.raises(UserError, match=message):
            new(tmp_path / "a.edf", fitted, step)


def test_a_sheet_as_r_writes_it_with_names_as_macos_stores_them(tmp_path):
    edf(tmp_path / "se\u0301ance" / "at\u202f9 é.edf")
    rows = "file,subject,label,events,classes,start,end\nséance/at 9 é.edf,a,NA,NA,NA,NA,NA"
    assert_cut(train(save(tmp_path / "s.csv", rows), **HANDS).trials.x)


def test_a_sheet_with_another_name_for_its_files_gets_a_message(tmp_path):
    edf(tmp_path / "a.edf")
    path = save(tmp_path / "s.csv", "Path,subject,label,age\na.edf,a,x,31\nb.edf,b,y,45")
    with pytest.raises(UserError, match=r"column 'path'\. Rename that to `file`"):
        train(path)
    assert train(path, ignore="path").spec.channels == ("age",)


@pytest.mark.parametrize(
    ("header", "cells", "settings", "expected"),
    [
        ("Participant,Condition", "", {}, ["calm", "busy"]),
        (
            "subject,condition",
            "",
            {"nuisances": "condition", **HANDS},
            ["left", "right", "left"] * 2,
        ),
        ("subject,condition,classes", ",T1=a;T2=b", {"window": [0, 1]}, ["a", "b", "a"] * 2),
    ],
)
def test_the_workflow_finds_a_sheets_columns_as_fit_does(
    tmp_path, header, cells, settings, expected
):
    rows = f"file,{header}\nséance a.edf,1,calm{cells}\nséance b.edf,2,busy{cells}"
    sheet = save(study(tmp_path) / "samples.csv", rows)
    assert labels(train(sheet, **settings).trials) == expected
    assert labels(load("mine", tmp_path, sheet=sheet, **settings)) == expected


def test_a_subjects_initials_may_be_na(tmp_path):
    edf(tmp_path / "a.edf")
    fitted = train(save(tmp_path / "s.csv", "file,subject,site\na.edf,NA,NA"), **HANDS)
    assert (set(fitted.trials.subject), set(fitted.columns["site"])) == ({"NA"}, {""})
