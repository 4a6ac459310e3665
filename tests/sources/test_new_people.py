"""The four sets for unseen people, on made-up files in their publishers' layouts."""

import mne
import numpy as np
import pytest
from sources.publishers import labels, load, missing, pack

from autobayes.datasets.registry import resolve_dataset
from autobayes.errors import UserError


def write_myo(folder, half, person, session, numbers):
    for number in numbers:
        path = folder / "MyoArmbandDataset-x" / half / person / session / f"classe_{number}.dat"
        path.parent.mkdir(parents=True, exist_ok=True)
        (100 * number + np.arange(8) + np.zeros((110, 1))).astype("<i2").tofile(path)


@pytest.mark.parametrize("zipped", [False, True])
def test_myo_tells_its_halves_apart_and_leaves_out_the_copies(zipped, tmp_path):
    write_myo(tmp_path, "EvaluationDataset", "Male0", "training0", [2, 10])
    write_myo(tmp_path, "EvaluationDataset", "Male0", "Test0", [0])
    for person in ("Male0", "Female7"):
        write_myo(tmp_path, "PreTrainingDataset", person, "training0", [1])
    if zipped:
        pack(tmp_path, "MyoArmbandDataset.zip")
    trials = load("myo", tmp_path)
    assert trials.subject.tolist() == ["eval_Male0"] * 4 + ["pre_Male0"] * 2
    assert labels(trials)[::2] == ["wrist_flexion", "ulnar_deviation", "radial_deviation"]
    np.testing.assert_array_equal(trials.x[2], 1000 + np.arange(8)[:, None] + np.zeros(52))
    later = load("myo", tmp_path, later_sessions=True, subjects=["eval_Male0"])
    assert later.nuisances["session"].tolist() == list("111122")


def test_a_cut_off_myo_file_is_named(tmp_path):
    write_myo(tmp_path, "EvaluationDataset", "Male0", "training0", [0])
    (file,) = tmp_path.rglob("*.dat")
    file.write_bytes(file.read_bytes()[:-3])
    with pytest.raises(UserError, match=r"classe_0\.dat cannot be read"):
        load("myo", tmp_path)


def test_emg_gestures_cuts_inside_runs_and_survives_a_last_row_without_a_class(tmp_path):
    codes = np.repeat([0, 2, 7, 6], [50, 450, 300, 200])
    lines = ["\t".join(["time", *(f"channel{n}" for n in range(1, 9)), "class"])]
    lines += ["\t".join([str(n), *[f"{n}e-05"] * 8, str(code)]) for n, code in enumerate(codes)]
    (tmp_path / "34").mkdir()
    (tmp_path / "34/1_raw_data_10-51_07.04.16.txt").write_text("\n".join([*lines, "1000\t0\t0"]))
    trials = load("emg_gestures", tmp_path)
    assert labels(trials) == ["fist", "fist", "ulnar_deviation"]
    np.testing.assert_allclose(trials.x[:, 0, 0], [50e-5, 250e-5, 800e-5], rtol=1e-6)


def test_hapt_counts_from_one_and_keeps_gravity(tmp_path):
    for sensor, offset in (("acc", 1000), ("gyro", 0)):
        np.savetxt(tmp_path / f"{sensor}_exp01_user01.txt", offset + np.indices((600, 3))[0])
    (tmp_path / "labels.txt").write_text("1 1 5 11 266\n1 1 7 267 400\n1 1 1 401 527\n")
    trials = load("hapt", tmp_path)
    assert labels(trials) == ["standing", "standing"]
    assert trials.x[:, [0, 3], 0].tolist() == [[1010, 10], [1138, 138]]


def test_ssvep_codes_do_not_rise_with_the_frequency_and_a_faulty_recording_is_left_out(tmp_path):
    time, signal = np.arange(30 * 256) / 256, np.zeros((8, 30 * 256))
    for onset, frequency in ((2, 13), (10, 21), (18, 17)):
        signal += np.sin(2 * np.pi * frequency * time) * (abs(time - onset - 3) < 2)
    (tmp_path / "subject08").mkdir()
    for stamp in ("2013.04.06-16.22.32", "2013.04.06-16.29.18"):
        stem = tmp_path / f"subject08/record-[{stamp}]"
        raw = mne.io.RawArray(signal, mne.create_info(8, 256.0, "eeg"), 700, verbose="error")
        raw.save(f"{stem}_raw.fif", verbose="error")
        events = [[700 + 256 * onset, 0, code] for onset, code in ((2, 2), (10, 3), (18, 4))]
        mne.write_events(f"{stem}-eve.fif", np.array(events))
    trials = load("ssvep_exo", tmp_path)
    strongest = np.abs(np.fft.rfft(trials.x[:, 0])).argmax(axis=1) // 2
    assert labels(trials) == [f"{frequency} Hz" for frequency in strongest]
    assert trials.x.shape == (3, 8, 256)


@pytest.mark.parametrize("name", ["myo", "emg_gestures", "hapt", "ssvep_exo"])
def test_an_empty_folder_asks_for_the_archive(name, tmp_path):
    assert len(missing(name, tmp_path)) == 1


def test_a_users_data_may_keep_a_name_that_a_published_set_took_later():
    assert resolve_dataset("myo", {"myo": {"sheet": "samples.csv"}})[0] == "sheet"
