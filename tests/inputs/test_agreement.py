"""Files are read as MNE, WFDB and BIDS define them, and as a stored model's were."""

import edfio
import mne
import numpy as np
import pytest
import wfdb
from inputs import devices
from inputs.devices import CHANNELS, CODES, ONSETS, RATE, assert_trials, pulses, read
from inputs.helpers import EVENTS, HANDS, SIGNAL, assert_cut, edf, new, save, told, train
from sources.publishers import labels

from autobayes.errors import UserError
from autobayes.reading.given import given_trials
from autobayes.reading.new import read_new

PREPARED = {"window": [0, 0.5], "reference": "average", "max_peak_to_peak": 150}


def session(kinds):
    """The second channel is bad, and the first four share an artefact that a projector removes."""
    rng = np.random.default_rng(0)
    x = rng.normal(0, 5e-6, (len(kinds), 3000))
    pattern = np.array([[1, 0, -1, 0.5]])
    x[:4] += pattern.T * rng.normal(0, 1e-4, 3000)
    x[[1, -2]] += rng.normal(0, 1e-3, (2, 3000))
    x[2, 1020] += 1e-3
    names = [f"site {n}" for n in range(len(kinds))]
    raw = mne.io.RawArray(x, mne.create_info(names, 100, kinds), verbose="error")
    raw.info["bads"] = names[1:2]
    data = {"col_names": names[:4], "row_names": None, "data": pattern / 1.5, "nrow": 1, "ncol": 4}
    raw.add_proj([mne.Projection(data=data, desc="eyes")], verbose="error")
    tags = ["aud/left", "vis/left", "aud/right", "vis/right"] * 5
    return raw.set_annotations(mne.Annotations(np.arange(2, 22), 0, tags))


def fit(folder, raw, **options):
    raw.save(folder / "a_raw.fif", overwrite=True, verbose="error")
    return train(save(folder / "s.csv", "file,subject\na_raw.fif,a"), **options)


@pytest.mark.parametrize("brain", ["eeg", "ecog", "seeg"])
def test_our_trials_are_mnes_with_bad_channels_a_projector_and_mixed_types(tmp_path, brain):
    raw = session([brain] * 5 + ["ecg", "misc"])
    fitted = fit(tmp_path, raw, classes="left,right", **PREPARED)
    cutting = {"tmin": 0, "tmax": 0.49, "baseline": None, "preload": True, "verbose": "error"}
    epochs = mne.Epochs(raw, **cutting).set_eeg_reference(verbose="error")
    epochs.drop_bad({brain: 150e-6}, verbose="error")
    assert len(epochs) == 19
    assert fitted.trials.channels == tuple(raw.ch_names[:6])
    wanted = epochs.get_data()[:, :6]
    np.testing.assert_allclose(fitted.trials.x, wanted, atol=1e-9)
    assert labels(fitted.trials).count("left") == len(epochs["left"])
    assert "left out (no data channels): site 6." in told(fitted)
    again = new(tmp_path / "a_raw.fif", fitted)
    np.testing.assert_allclose(again.x[again.usable], wanted, atol=1e-9)
    given = given_trials(mne.Epochs(raw, **cutting), fitted.spec, keep_bad=True)
    np.testing.assert_allclose(given[epochs.selection], wanted, atol=1e-9)


@pytest.mark.parametrize(("brain", "averaged"), [("eeg", 5), ("ecog", 6)])
def test_a_model_of_an_earlier_release_prepares_new_data_as_it_did(tmp_path, brain, averaged):
    raw = session([brain] * 5 + ["ecg", "misc"])
    stored = fit(tmp_path, raw, window=[0, 0.5], reference="average").spec
    older = stored.parse(stored.model_dump(exclude={"as_mne", "roles", "offsets", "dialect"}))
    wanted = raw.get_data()[:6, 200:250]
    wanted[:averaged] -= wanted[:averaged].mean(axis=0)
    np.testing.assert_allclose(read_new(tmp_path / "a_raw.fif", older).x[0], wanted, atol=1e-9)


def test_numbered_electrodes_are_referenced_with_the_named_ones(tmp_path):
    edf(tmp_path / "a.edf", np.vstack([SIGNAL, SIGNAL[:1]]), ["E1", "E2", "Cz", "Thorax"])
    sheet = save(tmp_path / "s.csv", "file,subject\na.edf,a")
    x = train(sheet, reference="average", **HANDS).trials.x
    np.testing.assert_allclose(x[:, :3].sum(axis=1), 0, atol=1e-10)
    np.testing.assert_allclose(x[0, 3], SIGNAL[0, 200:300] * 1e-6, atol=2e-8)


@pytest.mark.parametrize("name", ["Marker", "Trigger", "aux"])
def test_a_slower_marker_in_an_edf_file_gives_exact_codes(tmp_path, name):
    def write(path, x):
        signals = [
            edfio.EdfSignal(row, RATE, label=label, physical_dimension="uV")
            for label, row in zip(CHANNELS, x, strict=True)
        ]
        exact = {"physical_range": (-(2**15), 2**15 - 1)}
        signals += [edfio.EdfSignal(1.0 * pulses(10)[::5], RATE / 5, label=name, **exact)]
        edfio.Edf(signals).write(path)

    assert_trials(read(tmp_path, write, ".edf").trials)
    assert read(tmp_path, write, ".edf", classes=None).trials.classes == ("3", "7")


def test_wfdb_keeps_each_signals_rate_and_a_rhythm_over_a_comment(tmp_path):
    emg, slow = np.random.default_rng(0).normal(size=4000), np.sin(np.arange(1000) / 100)
    place = {"write_dir": str(tmp_path)}
    layout = {"fmt": ["16"] * 2, "adc_gain": [1000] * 2, "baseline": [0, 0], **place}
    signals = {"e_p_signal": [emg, slow], "samps_per_frame": [4, 1]}
    wfdb.wrsamp("a", 100, ["V"] * 2, ["emg", "angle"], **signals, **layout)
    notes = ["(N", "lead off", "(AFIB"]
    wfdb.wrann("a", "atr", np.array([0, 100, 600]), ["+", '"', "+"], aux_note=notes, **place)
    trials = train(save(tmp_path / "s.csv", "file,subject\na.hea,p"), window=[0, 1], step=1).trials
    assert (trials.sfreq, labels(trials)) == (400, ["(N"] * 6 + ["(AFIB"] * 4)
    np.testing.assert_allclose(trials.x[:, 0].ravel(), emg, atol=1e-3)
    np.testing.assert_allclose(trials.x[1, 1], np.sin(1 + np.arange(400) / 400), atol=2e-3)


def test_xdf_streams_of_one_name_are_told_apart(tmp_path):
    cues = [(900 + at / RATE, str(code)) for at, code in zip(ONSETS, CODES, strict=True)]

    def write(path, x):
        keys = {"Markerz": [(time + 0.4, name) for time, name in cues]}
        devices.write_xdf(path, x, 900 + np.arange(10 * RATE) / RATE, cues, 0, keys)
        path.write_bytes(path.read_bytes().replace(b"<name>Markerz", b"<name>Markers"))

    with pytest.raises(UserError, match="Choose from: Markers-0, Markers-1"):
        read(tmp_path, write, ".xdf", label="Markers")
    assert_trials(read(tmp_path, write, ".xdf", label="Markers-0").trials)


def bids(root, *names, **details):
    save(root / "dataset_description.json", "{}")
    return [edf(root / name.split("_")[0] / "eeg" / f"{name}_eeg.edf", **details) for name in names]


def sidecar(recording, kind, *rows):
    name = recording.name.replace("eeg.edf", f"{kind}.tsv")
    return save(recording.with_name(name), "\n".join(rows).replace(" ", "\t"))


@pytest.mark.parametrize(
    ("label", "expected"), [("group", ["ill"] * 2 + ["well"] * 2), ("task", ["a", "b"] * 2)]
)
def test_a_label_may_be_a_participants_or_an_entity(tmp_path, label, expected):
    files = bids(tmp_path, *(f"sub-{n}_task-{task}" for n in (1, 2) for task in "ab"))
    sidecar(files[0], "events", "onset duration trial_type", "0 1 start")
    save(tmp_path / "participants.tsv", "participant_id\tgroup\tage\nsub-1\till\t9\nsub-2\twell\t7")
    fitted = train(tmp_path, label=label, window=[0, 10])
    assert labels(fitted.trials) == new(tmp_path, fitted).label.tolist() == expected
    assert (label in fitted.columns, fitted.columns["age"].tolist()) == (False, [*"9977"])


def test_bids_channels_that_are_bad_or_hold_no_triggers(tmp_path):
    codes = np.zeros((2, 1000))
    codes[0, [200, 500, 700]], codes[1, 10::40] = (1, 2, 1), 3
    signal, names = np.vstack([SIGNAL, codes]), ["C3", "Cz", "C4", "port", "tone"]
    (path,) = bids(tmp_path, "sub-1_task-a", signal=signal, channels=names, events=[])
    rows = ["C3 EEG good", "Cz EEG bad", "C4 EEG good", "port TRIG good", "tone AUDIO good"]
    sidecar(path, "channels", "name type status", *rows)
    assert_cut(train(tmp_path, window=[0, 1]).trials.x)
    x = train(tmp_path, window=[0, 1], reference="average").trials.x
    np.testing.assert_allclose(x[0, 0], (SIGNAL[0] - SIGNAL[2])[200:300] / 2e6, atol=2e-8)


def test_bids_events_may_begin_before_the_recording(tmp_path):
    (path,) = bids(tmp_path, "sub-1_task-a", events=[])
    rows = ["-2 6 rest", "-1 1.5 BAD_cap", "4 6 move"]
    sidecar(path, "events", "onset duration trial_type", *rows)
    trials = train(tmp_path, window=[0, 1], step=1).trials
    assert (trials.start.tolist(), labels(trials)) == ([*range(1, 10)], ["rest"] * 3 + ["move"] * 6)


def test_bids_runs_follow_their_numbers_or_their_dates(tmp_path):
    def runs():
        return train(tmp_path, nuisances="run", **HANDS).trials.nuisances["run"][::3].tolist()

    files = bids(tmp_path, *(f"sub-1_task-a_run-{n}" for n in (1, 2, 10)), events=EVENTS)
    assert runs() == ["1", "2", "10"]
    rows = [f"eeg/{f.name}\t2024-03-0{day}T10:00:00" for f, day in zip(files, "312", strict=True)]
    save(tmp_path / "sub-1" / "sub-1_scans.tsv", "\n".join(["filename\tacq_time", *rows]))
    assert runs() == ["2", "10", "1"]


def test_a_bids_sidecar_is_inherited_only_without_further_entities(tmp_path):
    (path,) = bids(tmp_path, "sub-1_task-a", events=[])
    save(tmp_path / "task-a_events.tsv", "onset\ttrial_type\n2\tl\n5\tr\n7\tl")
    save(path.with_name("sub-1_task-a_run-2_events.tsv"), "onset\ttrial_type\n1\tx\n3\ty")
    assert_cut(train(tmp_path, window=[0, 1]).trials.x)
    sidecar(path, "events", "onset trial_type", "1 near", "3 nearer")
    assert train(tmp_path, window=[0, 1]).trials.classes == ("near", "nearer")
