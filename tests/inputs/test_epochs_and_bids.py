"""MNE epochs files and BIDS data sets give the trials that their recordings hold."""

import shutil

import mne_bids
import numpy as np
import pandas as pd
import pytest
from inputs.helpers import (
    CHANNELS,
    HANDS,
    SIGNAL,
    as_raw,
    assert_cut,
    edf,
    new,
    save,
    told,
    train,
    write_epochs,
)
from sources.publishers import labels, load

from autobayes.config.data import SheetSettings
from autobayes.datasets.sheet import locate
from autobayes.errors import UserError


@pytest.mark.parametrize("name", ["{}-epo.fif", "sub-{}/eeg/run_1-epo.fif"])
def test_a_folder_of_epochs_names_its_subjects(tmp_path, name):
    for subject in ("007", "Zoë"):
        write_epochs(tmp_path / name.format(subject))
    result = train(tmp_path)
    assert_cut(result.trials.x, 2)
    assert labels(result.trials) == ["T1", "T2", "T1"] * 2
    assert result.trials.subject.tolist() == ["007"] * 3 + ["Zoë"] * 3
    assert_cut(new(tmp_path, result).x, 2)


@pytest.mark.parametrize("name", ["ann_day1", "run1", "S1R2", "ann/rest"])
def test_a_name_that_may_not_be_a_persons_needs_a_sheet(tmp_path, name):
    write_epochs(tmp_path / f"{name}-epo.fif")
    with pytest.raises(UserError, match=f"file,subject\n{name}-epo.fif"):
        train(tmp_path)


def test_metadata_holds_subjects_and_labels(tmp_path):
    metadata = pd.DataFrame({"Subject": ["007", "007", "b"], "hand": ["l", "r", "r"]})
    path = write_epochs(tmp_path / "all_of_them-epo.fif", metadata=metadata)
    result = train(path, label="Hand")
    again = new(path, result)
    assert labels(result.trials) == again.label.tolist() == ["l", "r", "r"]
    assert result.trials.subject.tolist() == again.subject.tolist() == ["007", "007", "b"]


def test_new_data_is_cut_to_the_span_of_the_training_epochs(tmp_path):
    result = train(write_epochs(tmp_path / "a-epo.fif", tmin=-0.2))
    for path in (edf(tmp_path / "a.edf"), write_epochs(tmp_path / "b-epo.fif", -0.5, 2)):
        np.testing.assert_allclose(new(path, result).x, result.trials.x, atol=2e-8)
    with pytest.raises(UserError, match=r"span 0 to 1, and the model needs -0\.2 to 0\.8"):
        new(write_epochs(tmp_path / "c-epo.fif"), result)
    (tmp_path / "b-epo.fif").unlink()
    with pytest.raises(UserError, match=r"start at -0\.2 s, and those in .* at 0 s"):
        train(tmp_path)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    root = tmp_path_factory.mktemp("bids")
    signal = np.vstack([SIGNAL * 1e-6, np.zeros(1000)])
    raw = as_raw(signal, [*CHANNELS, "Photo"], ["eeg"] * 3 + ["misc"])
    for subject in ("007", "b"):
        path = mne_bids.BIDSPath(subject, task="grasp", datatype="eeg", root=root)
        mne_bids.write_raw_bids(raw, path, format="EDF", allow_preload=True, verbose="error")
    return root


@pytest.fixture
def root(written, tmp_path):
    return shutil.copytree(written, tmp_path / "mes données")


def test_a_bids_folder_without_its_derivatives_and_triggers(root):
    shutil.copytree(root / "sub-b", root / "derivatives" / "clean" / "sub-b")
    edf(root / "sub-b/eeg/sub-b_task-rest_eeg.edf", events=[])
    result = train(root, **HANDS)
    assert_cut(result.trials.x, 2)
    assert result.trials.subject.tolist() == ["007"] * 3 + ["b"] * 3
    assert "Channels left out (no data channels): Photo." in result.summary
    assert "Dropped 1 recordings without events." in result.summary
    assert set(train(root, subjects="sub-b", **HANDS).trials.subject) == {"b"}


def test_the_events_table_decides(root):
    rows = ["onset\tduration\ttrial_type\thand", "2\t0\tcue\tl", "5\tn/a\tcue\tr", "7\t0\tcue\tl"]
    others = ["3\t0\tkey\tn/a", "8.5\t0\tcue\tr", "8.6\t0.2\tBAD_move\tn/a", "99\t0\tcue\tr"]
    for path in root.rglob("*_events.tsv"):
        save(path, "\r\n".join(rows + others))
    result = train(root, window=[0, 1], label="hand")
    assert_cut(result.trials.x, 2)
    assert labels(result.trials) == ["l", "r", "l"] * 2
    for line in ("label: 2, dropped", "2 events outside", "2 trials in a stretch"):
        assert line in told(result)
    alone = new(root / "sub-b/eeg/sub-b_task-grasp_eeg.edf", result)
    assert_cut(alone.x[alone.usable])
    assert alone.label.tolist() == ["l", "r", "l", "r"]
    assert new(root, result).subject.tolist() == ["007"] * 4 + ["b"] * 4
    with pytest.raises(UserError, match="Unknown column 'foot'"):
        train(root, window=[0, 1], label="foot")


def test_the_workflow_reads_a_sheet_of_bids_files_as_fit_does(root):
    for path in root.rglob("*_events.tsv"):
        save(path, "onset\tduration\ttrial_type\n2\t0\tl\n5\t0\tr\n7\t0\tl\n")
    rows = (f"sub-{name}/eeg/sub-{name}_task-grasp_eeg.edf,{name}\n" for name in ("007", "b"))
    sheet = save(root / "samples.csv", "file,subject\n" + "".join(rows))
    for trials in (train(sheet, window=[0, 1]).trials, load("s", root, sheet=sheet, window=[0, 1])):
        assert_cut(trials.x, 2)
        assert (labels(trials), list(trials.channels)) == (["l", "r", "l"] * 2, ["C3", "Cz", "C4"])
    watched = {file.name for file in locate(root, SheetSettings(sheet=sheet))[1].files}
    assert {"sub-b_task-grasp_events.tsv", "sub-b_task-grasp_channels.tsv"} <= watched
