import numpy as np
import pytest
from sources.publishers import STRESS_SEGMENTS, labels, load, missing, pack, write_stress

from autobayes.datasets.stress import ARCHIVE
from autobayes.errors import UserError


@pytest.mark.parametrize("packed", [False, True])
def test_both_streams_of_a_row_are_the_same_second_of_the_right_segment(tmp_path, packed):
    write_stress(tmp_path, "Subject10", seconds=302)
    if packed:
        pack(tmp_path, ARCHIVE.name)
    trials = load("stress", tmp_path)
    seconds = (1000 * np.array([0, 1, 4, 6])[:, None] + np.arange(300)).reshape(-1, 1)
    np.testing.assert_allclose(trials.x, seconds + 0.1 * np.arange(7), atol=0.01)
    assert labels(trials)[::300] == ["relax", "physical", "cognitive", "emotional"]
    assert trials.provenance.scope == "subset: 1 of 20 subjects"


def test_the_seconds_that_short_segments_lack_are_counted(tmp_path):
    write_stress(tmp_path, "Subject1", seconds=298)
    trials = load("stress", tmp_path)
    assert trials.provenance.dropped == {"seconds that a short segment lacks": 8}


def test_another_order_of_segments_is_refused(tmp_path):
    write_stress(tmp_path, "Subject1", segments=STRESS_SEGMENTS[::-1])
    with pytest.raises(UserError, match="not the experiment's eight segments"):
        load("stress", tmp_path)


def test_a_missing_file_is_named_or_fetched(tmp_path):
    folder = write_stress(tmp_path, "Subject1")
    assert missing("stress", tmp_path, subjects=["Subject1"]) == []
    (folder / "Subject1_SpO2HR.dat").unlink()
    assert missing("stress", tmp_path, subjects=["Subject1"]) == [ARCHIVE.name]
    with pytest.raises(UserError, match=r"Subject1_SpO2HR\.dat"):
        load("stress", tmp_path)


def test_a_cut_off_file_is_refused(tmp_path):
    path = write_stress(tmp_path, "Subject1") / "Subject1_AccTempEDA.dat"
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(UserError, match="Subject1's record cannot be read"):
        load("stress", tmp_path)
