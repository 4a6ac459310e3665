import pytest
from sources.publishers import labels, load, pack, peak, write_errp, write_errp_labels

from autobayes.errors import UserError

TRAINING = {"S02_Sess01": [1, 0, 1], "S02_Sess02": [1, 1, 0]}


def write_training(folder, sessions=TRAINING):
    write_errp(folder, "S02_Sess01", 3)
    write_errp(folder, "S02_Sess02", 3, marker=("P08", 400 + 600 + 60))
    write_errp_labels(folder / "TrainLabels.csv", sessions)


def test_a_marker_comes_out_in_its_trial_channel_sample_and_class(tmp_path):
    write_training(tmp_path)
    trials = load("errp", tmp_path)
    assert trials.x.shape == (6, 56, 250)
    assert peak(trials) == (5, "PO8", 60, "error")
    assert labels(trials) == ["correct", "error", "correct", "correct", "correct", "error"]
    assert trials.nuisances["session"].tolist() == ["1"] * 3 + ["2"] * 3
    assert abs(trials.x[:3]).max() < 1e-9, "the offsets are filtered out"


@pytest.mark.parametrize("nested", [False, True])
def test_kaggles_archives_are_read_in_place(tmp_path, nested):
    write_training(tmp_path)
    (tmp_path / "TrainLabels.csv").unlink()
    pack(tmp_path, "train.zip")
    write_errp_labels(tmp_path / "TrainLabels.csv", TRAINING)
    if nested:
        pack(tmp_path, "inria-bci-challenge.zip")
    assert peak(load("errp", tmp_path)) == (5, "PO8", 60, "error")


@pytest.mark.parametrize("header", ["", "Prediction\n"])
def test_the_late_labels_come_with_and_without_a_header(tmp_path, header):
    write_training(tmp_path)
    write_errp(tmp_path, "S01_Sess01", 3)
    write_errp_labels(tmp_path / "SampleSubmission.csv", {"S01_Sess01": [0, 0, 0]})
    (tmp_path / "true_labels.csv").write_text(f"{header}0\n1\n1\n")
    assert set(load("errp", tmp_path).subject) == {"S02"}
    trials = load("errp", tmp_path, test_subjects=True)
    assert labels(trials.take(trials.subject == "S01")) == ["error", "correct", "correct"]
    assert trials.provenance.scope == "with the test subjects: 2 of 26 subjects"


def test_labels_are_matched_by_their_id_in_a_sorted_file_without_a_header(tmp_path):
    write_training(tmp_path)
    expected = labels(load("errp", tmp_path))
    path = tmp_path / "TrainLabels.csv"
    path.write_text("\n".join(reversed(path.read_text().splitlines()[1:])))
    assert labels(load("errp", tmp_path)) == expected


def test_a_missing_session_is_counted(tmp_path):
    write_training(tmp_path, TRAINING | {"S02_Sess03": [1]})
    told = load("errp", tmp_path).provenance
    assert told.scope == "subset: 1 of 16 subjects; some sessions missing"
    assert told.dropped == {"sessions whose file is missing": 1}


@pytest.mark.parametrize(
    ("session", "message"),
    [
        ([1, 0], "marks 3 feedbacks, but 2 are labelled"),
        ([1, 0, 2], "a label, 0 or 1, for each id"),
    ],
)
def test_labels_that_do_not_fit_are_refused(tmp_path, session, message):
    write_training(tmp_path, TRAINING | {"S02_Sess01": session})
    with pytest.raises(UserError, match=message):
        load("errp", tmp_path)


def test_without_signals_the_message_is_about_the_login(tmp_path):
    with pytest.raises(UserError, match="Kaggle login"):
        load("errp", tmp_path)
    write_errp_labels(tmp_path / "TrainLabels.csv", TRAINING)
    with pytest.raises(UserError, match=r"Data_S02_Sess01\.csv.*Kaggle login"):
        load("errp", tmp_path)
