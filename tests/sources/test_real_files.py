"""The loaders on published files. Set AUTOBAYES_RAW_DIR to a folder laid out as `raw_dir` is."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from inputs.helpers import train
from sources.publishers import load, peak, write_errp

from autobayes.reading.leaks import leak_warnings


def real(dataset, pattern):
    folder = Path(os.environ.get("AUTOBAYES_RAW_DIR", "")) / dataset
    if "AUTOBAYES_RAW_DIR" not in os.environ or not any(folder.rglob(pattern)):
        pytest.skip(f"AUTOBAYES_RAW_DIR has no {dataset}/{pattern}")
    return folder


def test_stress():
    trials = load("stress", real("stress", "non-eeg*"))
    assert trials.x.shape == (23_996, 7)
    means = [0.47, -0.68, -0.24, 31.52, 1.46, 95.94, 80.37]
    np.testing.assert_allclose(trials.x.mean(axis=0, dtype=float), means, atol=0.006)
    assert not leak_warnings(trials)


def test_mi_has_fifteen_trials_in_each_run():
    folder = real("mi", "S001R04.edf")
    runs = [p for p in folder.rglob("S0[0-4]?R*.edf") if int(p.stem[-2:]) in range(4, 15, 2)]
    trials = load("mi", folder, subjects=sorted({path.name[:4] for path in runs}))
    assert trials.x.shape == (15 * len(runs), 64, 480)
    assert {"Fp1", "AF7", "C3", "FCz"} <= set(trials.channels)
    assert 1e-6 < trials.x.std() < 1e-3
    assert not leak_warnings(trials)


def test_qmnist_is_tested_on_unseen_writers():
    trials = load("qmnist", real("qmnist", "qmnist-test-labels*"))
    assert trials.x.shape == (70_000, 28, 28)
    training, test = set(trials.subject[~trials.reserved]), set(trials.subject[trials.reserved])
    assert (len(training), len(test), training & test) == (539, 297, set())
    assert trials.y[:5].tolist() == [5, 0, 4, 1, 9]
    assert np.argmin([trials.x[trials.y == digit].mean() for digit in range(10)]) == 1


@pytest.mark.slow
def test_errp_with_its_real_labels_and_generated_signals(tmp_path):
    folder = real("errp", "true_labels.csv")
    for name in ("TrainLabels.csv", "SampleSubmission.csv", "true_labels.csv"):
        shutil.copyfile(folder / name, tmp_path / name)
    rows = {
        name: list(csv.reader((tmp_path / name).read_text().splitlines()))
        for name in ("TrainLabels.csv", "SampleSubmission.csv", "true_labels.csv")
    }
    write_errp(tmp_path, "short", 60, spacing=2)
    write_errp(tmp_path, "long", 100, spacing=2)
    for name in ("TrainLabels.csv", "SampleSubmission.csv"):
        for session in {row[0][:10] for row in rows[name][1:]}:
            template = "Data_long.csv" if session.endswith("5") else "Data_short.csv"
            shutil.copyfile(tmp_path / template, tmp_path / f"Data_{session}.csv")
    write_errp(tmp_path, "S06_Sess02", 60, marker=("O1", 400 + 300 * 9 + 70))

    trials = load("errp", tmp_path, band=None, channels=["O1"])
    assert (len(trials), len(set(trials.subject)), trials.provenance.scope) == (5440, 16, "")
    assert trials.y.tolist() == [int(row[1]) for row in rows["TrainLabels.csv"][1:]]
    assert trials.y.mean() == pytest.approx(0.708, abs=5e-4)
    trial, _, sample, _ = peak(trials)
    assert (rows["TrainLabels.csv"][1 + trial][0], sample) == ("S06_Sess02_FB010", 70)

    everyone = load("errp", tmp_path, band=None, channels=["O1"], test_subjects=True)
    late = everyone.y[~np.isin(everyone.subject, trials.subject)]
    assert late.tolist() == [int(row[0]) for row in rows["true_labels.csv"][-3400:]]


@pytest.mark.parametrize(
    ("name", "pattern", "shape", "n_subjects", "n_classes"),
    [
        ("myo", "classe_0.dat", (19_584, 8, 52), 37, 7),
        ("emg_gestures", "1_raw_data*", (6_136, 8, 200), 33, 6),
        ("hapt", "labels.txt", (5_409, 6, 128), 30, 6),
        ("ssvep_exo", "*-eve.fif", (864, 8, 256), 12, 4),
    ],
)
def test_the_sets_for_new_people(name, pattern, shape, n_subjects, n_classes):
    trials = load(name, real(name, pattern))
    assert (trials.x.shape, len(set(trials.subject))) == (shape, n_subjects)
    assert len(set(trials.y)) == n_classes
    assert not leak_warnings(trials)


def test_a_sheet_and_flags_read_emg_gestures_as_its_own_loader_does(tmp_path):
    folder = real("emg_gestures", "1_raw_data*")
    files = sorted(folder.absolute().rglob("[12]_raw_data*.txt"), key=lambda path: path.parts[-2:])
    rows = "".join(f"{path},{path.parent.name}\n" for path in files)
    (tmp_path / "samples.csv").write_text(f"file,subject\n{rows}")
    ours = load("emg_gestures", folder)
    classes = {str(code): name for code, name in enumerate(ours.classes, start=1)}
    # The loader counts rows, as the published work does, where the clock would fill its gaps.
    flags = {"recorded_sfreq": 1000, "classes": classes, "ignore": ["time"]}
    theirs = train(tmp_path, window=[0, 0.2], **flags).trials
    np.testing.assert_array_equal(theirs.x, ours.x)
    np.testing.assert_array_equal(theirs.subject, ours.subject)
    np.testing.assert_array_equal(
        np.array(theirs.classes)[theirs.y], np.array(ours.classes)[ours.y]
    )
