"""A library's own options, suffixes in any case, MATLAB's structs, and WFDB."""

import numpy as np
import pytest
import wfdb
from inputs import devices
from inputs.devices import CHANNELS, CODES, ONSETS, RATE, assert_trials, pulses, read
from inputs.helpers import new, save
from inputs.test_devices import annotated, brainvision, eeglab
from scipy.io import savemat

from autobayes.errors import UserError
from autobayes.reading.formats.bids import bids_rows
from autobayes.reading.options import InputOptions


def test_options_reach_mnes_reader_in_training_and_later(tmp_path):
    fitted = read(tmp_path, annotated(), ".edf", reader_options="exclude=[T8, O1]")
    assert fitted.trials.channels == ("Fp2",)
    np.testing.assert_allclose(
        fitted.trials.x[0, 0] * 1e6, devices.signal(0)[0, 125:225], atol=0.05
    )
    assert fitted.spec.reader_options == {"exclude": ["T8", "O1"]}
    eeglab("boundary")(tmp_path / "other.set", devices.signal(0))
    assert len(new(tmp_path / "other.set", fitted)) == 4
    with pytest.raises(UserError, match=r"'exclud'.*--reader-options.*It takes: .*exclude"):
        read(tmp_path, annotated(), ".edf", reader_options="exclud=[T8]")
    with pytest.raises(UserError, match="`preload` cannot be passed on"):
        InputOptions.parse({"reader_options": "preload=a.dat"})


def discontinuous(path, x):
    content = annotated()(path, x).read_bytes()
    path.write_bytes(content[:192] + b"EDF+D" + content[197:])


@pytest.mark.parametrize(
    ("write", "suffix", "kept"),
    [
        (discontinuous, ".EDF", range(4)),
        (brainvision, ".VHDR", [0, 2, 3]),
        (eeglab(-99), ".SET", [0, 2, 3]),
    ],
)
def test_a_suffix_matches_in_any_case(tmp_path, write, suffix, kept):
    prefix = "Comment/" * (suffix == ".VHDR")
    classes = {prefix + code: name for code, name in devices.CLASSES.items()}
    assert_trials(read(tmp_path, write, suffix, classes=classes).trials, kept=kept)


def cells(*items):
    array = np.empty((1, len(items)), dtype=object)
    array[0, :] = [None] * len(items)
    for n, item in enumerate(items):
        array[0, n] = item
    return array


@pytest.mark.parametrize("variable", [None, "data", "data.trial"])
def test_a_struct_gives_its_signal_names_and_rate(tmp_path, variable):
    def continuous(path, x):
        fields = {"trial": cells(x), "time": cells(np.arange(x.shape[1]) / RATE), "cue": pulses()}
        savemat(path, {"data": fields | {"label": cells(*CHANNELS), "cfg": {"kernel": np.eye(4)}}})

    trials = read(tmp_path, continuous, ".mat", variable=variable, label="cue").trials
    assert (list(trials.channels), trials.sfreq) == (CHANNELS, RATE)
    assert_trials(trials, unit=1)


def test_a_struct_of_trials_gives_their_start_and_labels(tmp_path):
    def write(path, x):
        fields = {
            "trial": cells(*(x[:, at - 25 : at + 110] for at in ONSETS)),
            "time": cells(*[np.arange(-25, 110) / RATE] * 4),
            "sampleinfo": np.c_[ONSETS - 25, ONSETS + 110],
            "trialinfo": np.c_[CODES],
        }
        savemat(path, {"data": fields | {"label": cells(*CHANNELS), "fsample": RATE}})

    assert_trials(read(tmp_path, write, ".mat").trials, unit=1)


@pytest.mark.parametrize("suffix", [".hea", ".dat"])
def test_a_wfdb_record_and_its_annotations(tmp_path, suffix):
    def write(path, x):
        place = {"write_dir": str(path.parent)}
        wfdb.wrsamp(path.stem, RATE, ["mV"] * 3, CHANNELS, x.T / 1000, fmt=["16"] * 3, **place)
        wfdb.wrann(path.stem, "atr", ONSETS, ["+"] * 4, aux_note=list(map(str, CODES)), **place)

    assert_trials(read(tmp_path, write, suffix).trials)


def test_a_meg_systems_own_files_are_no_recordings(tmp_path):
    save(tmp_path / "dataset_description.json", "{}")
    for entity in ("task-a_meg.fif", "acq-crosstalk_meg.fif", "acq-calibration_meg.dat"):
        save(tmp_path / "sub-1" / "meg" / f"sub-1_{entity}", "")
    assert [row.file.name for row in bids_rows(tmp_path, InputOptions())] == [
        "sub-1_task-a_meg.fif"
    ]
