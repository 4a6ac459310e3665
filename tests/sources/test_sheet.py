import csv
import shutil

import mne
import numpy as np
import pytest
from scipy.io import savemat
from sources.publishers import labels, load, peak, write_edf, write_mi
from support import REPOSITORY

from autobayes.errors import UserError

EXAMPLES = REPOSITORY / "config" / "examples"
CHANNELS = ["C3", "Cz", "C4"]
EVENTS = [(2, 0, "left"), (4.5, 0, "right"), (7.25, 0, "left")]
ARRAY = {"recorded_sfreq": 100, "window": [0, 1]}


def signal():
    """Ten seconds at 100 Hz. The marker is on the third channel, 0.3 s after the second event."""
    values = np.random.default_rng(0).normal(size=(3, 1000)).round(2)
    values[2, 480] = 500
    return values


def own(folder, sheet, **settings):
    (folder / "samples.csv").write_text(sheet)
    shutil.copyfile(EXAMPLES / "events.csv", folder / "events.csv")
    return load("mine", folder, sheet=folder / "samples.csv", **settings)


def example(folder, name):
    shutil.copyfile(EXAMPLES / name, folder / "samples.csv")
    rows = list(csv.DictReader((folder / "samples.csv").read_text().splitlines()))
    for row in rows:
        (folder / row["file"]).parent.mkdir(parents=True, exist_ok=True)
    return rows


def test_the_rsvp_example_gives_the_papers_shape(tmp_path):
    for number, row in enumerate(example(tmp_path, "rsvp.csv")):
        values = np.random.default_rng(number).normal(size=(16, 2560))
        values[9, round(4.5 * 256) + 77] = 300 * (number == 2)
        write_edf(tmp_path / row["file"], values, [f"E{n}" for n in range(16)], 256)
        (tmp_path / row["events"]).write_text("onset,label\n1,a\n3,b\n4.5,c\n7,d\n")
    trials = load("rsvp", tmp_path)
    assert trials.x.shape == (12, 16, 128)
    assert peak(trials) == (10, "E9", 77, "c")
    assert trials.provenance.scope == "subset: 2 of 10 subjects"


def test_the_annotations_example_cuts_what_the_mi_loader_cuts(tmp_path):
    for row in example(tmp_path, "annotations.csv"):
        write_mi(tmp_path, row["subject"], int(row["file"][-6:-4]), n_cues=2)
    trials = load("mine", tmp_path, sheet=tmp_path / "samples.csv", window=[0, 3], band=[0.3, 40])
    expected = load("mi", tmp_path)
    np.testing.assert_array_equal(trials.x, expected.x)
    assert labels(trials) == labels(expected)
    assert trials.provenance.dropped == {"events 'T0', which `classes` does not list": 8}


@pytest.mark.parametrize("name", ["asl", "rsvp"])
def test_a_preset_without_a_sheet_says_what_to_do(tmp_path, name):
    with pytest.raises(UserError, match=rf"no known layout.*config/examples/{name}\.csv"):
        load(name, tmp_path)


@pytest.mark.parametrize(
    ("name", "write", "settings"),
    [
        ("a.npy", lambda path, x: np.save(path, x.T), {}),
        ("a.npy", np.save, {"axes": ["channel", "time"]}),
        ("a.mat", lambda path, x: savemat(path, {"eeg": x.T, "fs": 100}), {}),
        ("a.csv", lambda path, x: np.savetxt(path, x.T, delimiter=","), {}),
        ("a.txt", lambda path, x: np.savetxt(path, x.T), {}),
    ],
)
def test_an_array_is_cut_at_the_events_of_its_table(tmp_path, name, write, settings):
    write(tmp_path / name, signal())
    trials = own(tmp_path, f"file,subject,events\n{name},007,events.csv", **ARRAY, **settings)
    assert peak(trials) == (1, "3", 30, "right")
    assert (trials.x.shape, trials.subject[0]) == ((3, 3, 100), "007")


@pytest.mark.parametrize("by_trigger", [False, True])
def test_a_cropped_fif_file_is_cut_at_its_own_events_and_loses_its_trigger(tmp_path, by_trigger):
    trigger = np.zeros((1, 1000))
    trigger[0, [200, 450, 725]] = 1000, 2000, 1000
    info = mne.create_info([*CHANNELS, "STI"], 100, ["eeg"] * 3 + ["stim"])
    raw = mne.io.RawArray(np.vstack([signal(), trigger]), info, verbose="error")
    if not by_trigger:
        raw.set_annotations(mne.Annotations(*zip(*EVENTS, strict=True)))
    raw.crop(1).save(tmp_path / "a_raw.fif", verbose="error")
    classes = {1000: "left", 2000: "right"} if by_trigger else None
    trials = own(tmp_path, "file,subject\na_raw.fif,s1", window=[0, 1], classes=classes)
    assert peak(trials) == (1, "C4", 30, "right")
    assert trials.channels == tuple(CHANNELS)


def test_trials_that_are_cut_already_are_taken_from_arrays_and_epochs_files(tmp_path):
    x = signal()[:, :900].reshape(3, 3, 300).transpose(1, 0, 2)
    np.save(tmp_path / "a.npy", x)
    trials = own(tmp_path, "file,subject,events\na.npy,s1,events.csv")
    assert (peak(trials), trials.sfreq) == ((1, "3", 180, "right"), None)
    events = np.array([[0, 0, 5], [400, 0, 9], [800, 0, 5]])
    info, names = mne.create_info(CHANNELS, 100, "eeg"), {"left": 5, "right": 9}
    epochs = mne.EpochsArray(x, info, events, tmin=-1, event_id=names, verbose="error")
    epochs.save(tmp_path / "a-epo.fif", verbose="error")
    trials = own(tmp_path, "file,subject\na-epo.fif,s1", window=[0, 1], sfreq=50, band=[None, 20])
    assert (peak(trials), trials.x.shape) == ((1, "C4", 40, "right"), (3, 3, 50))


def test_labelled_stretches_are_cut_into_windows(tmp_path):
    np.save(tmp_path / "a.npy", signal().T)
    sheet = "file,subject,label,start,end\na.npy,s1,rest,,2.2\na.npy,s1,task,4,6"
    trials = own(tmp_path, sheet, step=0.5, **ARRAY)
    assert trials.start.tolist() == [0, 0.5, 1, 4, 4.5, 5]
    assert peak(trials) == (3, "3", 80, "task")


def test_without_a_rate_a_labelled_file_is_one_trial_as_it_was_saved(tmp_path):
    np.save(tmp_path / "a.npy", signal().T)
    np.save(tmp_path / "b.npy", -signal().T)
    trials = own(tmp_path, "file,subject,label\nb.npy,s1,down\na.npy,s2,up")
    np.testing.assert_allclose(trials.x, [-signal(), signal()], rtol=1e-6)
    assert (labels(trials), trials.sfreq) == (["down", "up"], None)


def test_channels_are_matched_by_name_across_files_and_subjects(tmp_path):
    write_edf(tmp_path / "a.edf", signal(), CHANNELS, 100, EVENTS)
    for name in ("b.edf", "c.edf"):
        write_edf(tmp_path / name, signal()[::-1], ["c4..", "CZ", "C3"], 100, EVENTS)
    trials = own(tmp_path, "file,subject\na.edf,s1\nb.edf,s1\nc.edf,s2", window=[0, 1])
    np.testing.assert_array_equal(trials.x, np.tile(trials.x[:3], (3, 1, 1)))


def test_what_cannot_be_used_is_counted_and_a_flat_channel_is_noted(tmp_path):
    values = signal()
    values[0, 830], values[1] = np.nan, 0
    raw = mne.io.RawArray(values, mne.create_info(CHANNELS, 100, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations(6.5, 0.1, "BAD_blink"))
    raw.save(tmp_path / "a_raw.fif", verbose="error")
    events = "onset\ttrial_type\n1\ta\n3\tn/a\n4.5\tb\n6\ta\n8\ta\n9.5\tb\n"
    (tmp_path / "a_events.tsv").write_text(events)
    sheet = "file,subject,events\na_raw.fif,s1,a_events.tsv"
    trials = own(tmp_path, sheet, window=[0, 1], band=[1, 30])
    assert peak(trials) == (1, "C4", 30, "b")
    assert trials.provenance.dropped == {
        "events without a label": 1,
        "trials in a stretch that is annotated as bad": 1,
        "trials with missing values": 1,
        "trials that reach past their recording": 1,
    }
    assert trials.provenance.notes == (
        "Channel Cz is flat in at least one recording, and was kept.",
    )


@pytest.mark.parametrize(
    ("sheet", "settings", "message"),
    [
        ("path,subject\na.npy,s1", ARRAY, "needs a header with the columns file"),
        ("file,who\na.npy,s1", ARRAY, "no column that plainly holds the subject"),
        ("file,subject", ARRAY, "lists no recording"),
        ("file,subject,lable\na.npy,s1,x", ARRAY, "Did you mean 'label'"),
        ("file,subject,label\na.npy,,x", ARRAY, "line 2 has no subject"),
        ("file,subject,label\nA.NPY.,s1,x", ARRAY, r"line 2: .*does not exist"),
        ("file,subject,label\na.npy,s1,x,y", ARRAY, "line 2 has more cells"),
        ("file,subject,label\na.npy,7,x\nb.npy,007,y", ARRAY, "'7' and '007'"),
        ("file,subject,label\na.npy,s1,Left\nb.npy,s2,left", ARRAY, "'Left' and 'left'"),
        ("file,subject,label\na.npy,s1,x\n./a.npy,s2,y", ARRAY, r"line 3 lists \./a\.npy again"),
        ("file,subject,label\na.npy,s1,x\nb.npy,s2,x", ARRAY, "Every trial has the class 'x'"),
        ("file,subject,label,end\na.npy,s1,x,11", ARRAY, "ends at 10 s"),
        ("file,subject,label,events\na.npy,s1,x,events.csv", ARRAY, "Keep one"),
        ("file,subject,classes\na.npy,s1,T1=a T2=b", ARRAY, "Name each event once"),
        ("file,subject\na.npy,s1", ARRAY, "Give it a label or events"),
        ("file,subject,label\nwide.npy,s1,x", ARRAY, "under `axes`"),
        ("file,subject,label\npickled.npy,s1,x", ARRAY, "cannot be read as a NumPy array"),
        ("file,subject,label\ntwo.mat,s1,x", ARRAY, "has: a, b. Name the signal"),
        ("file,subject,label\na.npy,s1,x", {"window": [0, 1]}, "Set `recorded_sfreq`"),
        ("file,subject,label\na.npy,s1,x", {"band": [1, 9]}, "Set `recorded_sfreq`"),
        ("file,subject,label\na.npy,s1,x", ARRAY | {"band": [1, 60]}, "nothing above 50 Hz"),
        ("file,subject,label\na.npy,s1,x", ARRAY | {"nuisances": "day"}, "Unknown column 'day'"),
        ("file,subject,events\na.npy,s1,events.csv", {"recorded_sfreq": 9}, "set `window`"),
        ("file,subject,events\na.npy,s1,events.csv", ARRAY | {"classes": "up"}, "2 events 'left'"),
    ],
)
def test_what_is_wrong_or_ambiguous_gets_a_message(tmp_path, sheet, settings, message):
    for name in ("a.npy", "b.npy"):
        np.save(tmp_path / name, signal().T)
    np.save(tmp_path / "wide.npy", signal())
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    savemat(tmp_path / "two.mat", {"a": signal(), "b": signal()})
    with pytest.raises(UserError, match=message):
        own(tmp_path, sheet, **settings)
