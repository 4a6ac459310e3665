import numpy as np
import pytest

from autobayes.config.data import DataSettings
from autobayes.data.trials import concatenate
from autobayes.datasets.msrc12 import SOURCE
from autobayes.errors import UserError

CLOCK = 2780.0
FRAME_RATE = 30


def write_sequence(folder, name="P2_1_2A_p12", gesture=2, points=(3.0, 6.0), untracked=()):
    """Joint j is at (time, j, 3): the hip centre moves along x at 1 m/s."""
    folder = folder / "MicrosoftGestureDataset-RC" / "data"
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for frame in range(8 * FRAME_RATE):
        time = frame / FRAME_RATE
        joints = " ".join(f"{time:.6f} {joint} 3 1" for joint in range(20))
        blank = frame < 20 or frame in untracked
        lines.append(f"{round((CLOCK + time) * 1e6)} {' '.join('0' * 80) if blank else joints}")
    csv, tagstream = folder / f"{name}.csv", folder / f"{name}.tagstream"
    csv.write_bytes(("\r\n".join(lines) + "\r\n").encode())
    tags = [f"{round((CLOCK + point) * 1e6 * 49.875)};G{gesture}  Name" for point in points]
    tagstream.write_bytes("\r\n".join(["XQPCTick;Tag", *tags]).encode())
    return csv, tagstream


def load(folder, **settings):
    settings = DataSettings(**settings)
    return concatenate([SOURCE.read(part, settings) for part in SOURCE.locate(folder, settings)])


def expected_gesture():
    poses = np.zeros((10, 20, 3))
    poses[:, :, 0] = np.linspace(-1.35, 1.35, 10)[:, None]
    poses[:, :, 1] = np.arange(20)
    return poses.ravel()


def test_a_gesture_is_ten_frames_around_its_action_point_less_the_hip_centre(tmp_path):
    write_sequence(tmp_path)
    trials = load(tmp_path)
    np.testing.assert_allclose(trials.x, [expected_gesture()] * 2, atol=1e-4)
    np.testing.assert_allclose(trials.start, [1.5, 4.5], atol=1e-4)
    np.testing.assert_allclose(trials.end, [4.2, 7.2], atol=1e-4)
    assert [trials.classes[label] for label in trials.y] == ["duck", "duck"]
    assert trials.channels[61] == "frame1_joint0_y"


def test_the_subject_is_the_end_of_the_name(tmp_path):
    write_sequence(tmp_path, "P2_1_2A_p12")
    write_sequence(tmp_path, "P2_2_11_p03", gesture=11, points=(3.0,))
    trials = load(tmp_path)
    assert trials.subject.tolist() == ["p03", "p12", "p12"]
    assert trials.y.tolist() == [10, 1, 1]
    assert load(tmp_path, subjects=("p03",)).subject.tolist() == ["p03"]
    with pytest.raises(UserError, match="Did you mean 'p12'"):
        load(tmp_path, subjects=("12",))


def test_untracked_frames_inside_a_gesture_are_bridged(tmp_path):
    write_sequence(tmp_path, untracked=range(95, 115))
    np.testing.assert_allclose(load(tmp_path).x[0], expected_gesture(), atol=1e-4)


def test_tags_with_no_skeleton_are_dropped_and_counted(tmp_path):
    write_sequence(tmp_path, points=(0.5, 3.0, 6.0), untracked=range(150, 210))
    write_sequence(tmp_path, "P1_1_12A_p12", gesture=12, untracked=range(240))
    trials = load(tmp_path)
    assert len(trials) == 1
    assert trials.provenance.dropped == {"gestures with no skeleton at the action point": 4}


def test_files_pair_up_whatever_their_letter_case(tmp_path):
    _, tagstream = write_sequence(tmp_path)
    tagstream.rename(tagstream.with_name("p2_1_2A_p12.tagstream"))
    assert len(load(tmp_path)) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_again_by_an_editor_read_the_same(tmp_path, encoding):
    for path in write_sequence(tmp_path):
        path.write_text(path.read_text() + "\n\n", encoding=encoding)
    np.testing.assert_allclose(load(tmp_path).x, [expected_gesture()] * 2, atol=1e-4)


@pytest.mark.parametrize(
    ("lost", "note", "dropped"),
    [
        (0, "P1_2_5_p12.tagstream has no csv", {"gestures in a tagstream with no csv": 2}),
        (1, "P1_2_5_p12.csv has no tagstream", {}),
    ],
)
def test_half_a_sequence_is_named_and_left_out(tmp_path, caplog, lost, note, dropped):
    write_sequence(tmp_path)
    write_sequence(tmp_path, "P1_2_5_p12", gesture=5)[lost].unlink()
    trials = load(tmp_path)
    assert trials.y.tolist() == [1, 1]
    assert trials.provenance.dropped == dropped
    assert note in trials.provenance.notes[0]
    assert note in caplog.text


def test_a_subject_with_tagstreams_alone_is_refused(tmp_path):
    write_sequence(tmp_path)[0].unlink()
    with pytest.raises(UserError, match=r"no usable gesture of subject p12.*needs a \.csv"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("which", "damage", "message"),
    [
        (0, lambda text: text[:-100], "csv cannot.*at row 240"),
        (0, lambda text: "\n".join(text.splitlines()[:150]), "csv cannot.*end before"),
        (0, lambda text: "", "csv cannot"),
        (0, lambda text: text.replace("2.000000", "nan"), "csv cannot.*NaN"),
        (0, lambda text: text.replace("2.000000", "2,000000"), "csv cannot.*2,000000"),
        (0, lambda text: text + text, "csv cannot.*its times run backwards"),
        (1, lambda text: text[:-12], "tagstream cannot.*must mark"),
        (1, lambda text: text.replace("G2", "G13"), "tagstream cannot.*must mark"),
        (1, lambda text: "XQPCTick;Tag", "tagstream cannot.*must mark"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, which, damage, message):
    path = write_sequence(tmp_path)[which]
    path.write_text(damage(path.read_text()))
    with pytest.raises(UserError, match=f"P2_1_2A_p12.{message}.*fetch it again"):
        load(tmp_path)


def test_a_second_copy_is_refused_since_it_would_leak_into_the_test_data(tmp_path):
    write_sequence(tmp_path)
    write_sequence(tmp_path / "copy")
    with pytest.raises(UserError, match="Keep one copy"):
        load(tmp_path)


def test_an_empty_folder_says_what_to_put_there(tmp_path):
    with pytest.raises(UserError, match=r"Unpack MicrosoftGestureDataset\.zip"):
        load(tmp_path)
