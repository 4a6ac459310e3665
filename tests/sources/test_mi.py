import pytest
from sources.publishers import labels, load, missing, pack, peak, write_mi

from autobayes.datasets.mi import RUNS, SOURCE, MiSettings
from autobayes.errors import UserError


def test_a_marker_comes_out_in_its_trial_channel_sample_and_class(tmp_path):
    write_mi(tmp_path, "S001", 4, n_cues=4)
    write_mi(tmp_path, "S001", 10, n_cues=4, marker=("Af7", 14.5))
    trials = load("mi", tmp_path)
    assert trials.x.shape == (8, 64, 480)
    assert peak(trials) == (7, "AF7", 80, "both_feet")
    assert labels(trials) == ["left_fist", "right_fist"] * 2 + ["both_fists", "both_feet"] * 2
    assert trials.nuisances["repetition"].tolist() == ["1"] * 4 + ["2"] * 4
    assert (trials.recording[7], trials.start[7], trials.end[7]) == ("S001R10.edf", 14, 17)


def test_band_window_rate_and_channels_are_settings(tmp_path):
    write_mi(tmp_path, "S001", 4, n_cues=3, marker=("Fp2", 6.5))
    trials = load("mi", tmp_path, channels=["F7", "Fp2"], window=[-1, 1], sfreq=80, band=[8, 30])
    assert trials.x.shape == (3, 2, 160)
    assert peak(trials) == (1, "Fp2", 120, "right_fist")
    assert load("mi", tmp_path, band=None).x.max() == pytest.approx(900e-6, rel=1e-3)
    assert trials.x.max() < 400e-6
    with pytest.raises(UserError, match=r"S001R04\.edf.*Did you mean 'Fp1'"):
        load("mi", tmp_path, channels=["Fp11"])


def test_a_subject_at_128_hz_is_left_out_and_named(tmp_path):
    write_mi(tmp_path, "S001", 4, n_cues=2)
    write_mi(tmp_path, "S088", 4, n_cues=2, sfreq=128)
    trials = load("mi", tmp_path)
    assert set(trials.subject) == {"S001"}
    assert "without S088" in " ".join(trials.provenance.notes)


def test_a_short_run_loses_just_its_last_trials(tmp_path):
    for run in map(int, RUNS):
        short = {"n_cues": 13, "seconds": 52} if run == 8 else {}
        write_mi(tmp_path, "S104", run, **short)
    trials = load("mi", tmp_path, band=None)
    assert len(trials) == 87
    assert trials.provenance.dropped == {
        "trials that a short run lacks": 2,
        "trials that reach past their recording": 1,
    }
    assert trials.provenance.scope == "subset: 1 of 106 subjects"


def test_missing_runs_are_told_whichever_subject_lacks_them(tmp_path):
    for run in map(int, RUNS):
        write_mi(tmp_path, "S001", run, n_cues=1)
    write_mi(tmp_path, "S002", 4, n_cues=1)
    told = load("mi", tmp_path, band=None).provenance
    assert told.scope == "subset: 2 of 106 subjects; some runs missing"
    assert told.dropped["runs whose file is missing"] == 5


def test_the_publishers_archive_is_read_in_place(tmp_path):
    write_mi(tmp_path / "files", "S001", 4, n_cues=2, marker=("C3", 3))
    pack(tmp_path, "eeg-motor-movementimagery-dataset-1.0.0.zip")
    assert peak(load("mi", tmp_path)) == (0, "C3", 160, "left_fist")


def test_only_the_missing_imagery_runs_are_asked_for(tmp_path):
    everything = SOURCE.download(tmp_path, MiSettings())
    assert (len(everything.files), len(everything.parts)) == (636, 106)
    assert everything.files[0].checksum.startswith("3d161f88e1c0")
    assert all(file.checksum for file in everything.files)
    write_mi(tmp_path, "S003", 6, n_cues=1)
    runs = ("04", "08", "10", "12", "14")
    assert missing("mi", tmp_path, subjects=["S003"]) == [f"S003/S003R{run}.edf" for run in runs]


def test_a_file_that_is_no_edf_is_named_where_the_user_has_it(tmp_path):
    write_mi(tmp_path, "S001", 4, n_cues=1).write_text("<html>Sign in</html>")
    pack(tmp_path, "mine.zip")
    with pytest.raises(UserError, match=r"mine\.zip.S001.S001R04\.edf cannot be read"):
        load("mi", tmp_path)
