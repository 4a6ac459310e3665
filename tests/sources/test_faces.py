import numpy as np
import pytest
from scipy.io import loadmat, savemat
from sources.publishers import labels, load, missing, pack, peak, write_faces, write_noisy

from autobayes.errors import UserError

# After 101 every picture is a step down, which wraps round in uint8.
PICTURES = (50, 51, 1, 100)


def test_a_marker_comes_out_in_its_trial_channel_sample_and_class(tmp_path):
    write_faces(tmp_path, "aa", PICTURES, marker=(30, 2000 + 800 + 170))
    pack(tmp_path, "faces_basic.zip")
    trials = load("faces_basic", tmp_path)
    assert trials.x.shape == (4, 31, 400)
    assert labels(trials) == ["house", "face", "house", "face"]
    assert peak(trials) == (1, "31", 170, "face")


def test_stray_blocks_are_dropped_and_counted(tmp_path):
    write_faces(tmp_path, "ha", PICTURES, stray=True)
    trials = load("faces_basic", tmp_path)
    np.testing.assert_allclose(trials.start, [2.0, 2.8, 3.6, 4.4])
    assert trials.provenance.dropped == {"stimulus blocks that are too short for a picture": 2}


def test_subjects_get_one_scale_from_samples_that_are_in_no_trial(tmp_path):
    write_faces(tmp_path, "aa", PICTURES)
    write_faces(tmp_path, "ap", PICTURES, scale=1000)
    louder = write_faces(tmp_path, "ca", PICTURES)
    content = {name: loadmat(louder)[name] for name in ("data", "stim")}
    content["data"][content["stim"].ravel() > 0] *= 3
    savemat(louder, content)
    x = load("faces_basic", tmp_path, band=None).x
    np.testing.assert_allclose(x[4:8], x[:4], atol=1e-4)
    np.testing.assert_allclose(x[8:], 3 * x[:4], atol=1e-4)


def test_noisy_trials_follow_each_other_with_no_blank_and_no_rate(tmp_path):
    write_noisy(tmp_path, "ap", [1, 1, 2, 1], marker=(38, 2000 + 2000 + 399))
    trials = load("faces_noisy", tmp_path)
    assert trials.x.shape == (4, 39, 400)
    assert labels(trials) == ["house", "house", "face", "house"]
    assert peak(trials) == (2, "39", 399, "face")


def test_the_clean_pictures_are_the_other_reading_and_the_results_say_so(tmp_path):
    write_noisy(tmp_path, "ap", [1, 2])
    write_faces(tmp_path, "ap", PICTURES, top="faces_noise")
    trials = load("faces_noisy", tmp_path, pictures="clean")
    assert trials.x.shape == (4, 39, 400)
    assert trials.provenance.scope == "subset: 1 of 7 subjects; clean pictures"


@pytest.mark.parametrize(
    ("name", "journal"),
    [("faces_basic", "PLoS Computational Biology"), ("faces_noisy", "Journal of Neurophysiology")],
)
def test_the_ethics_statement_travels_with_the_trials(tmp_path, name, journal):
    write_noisy(tmp_path, "ap", [1, 2])
    write_faces(tmp_path, "ap", PICTURES)
    statement = load(name, tmp_path).provenance.notes[0]
    assert "University of Washington (#12193)" in statement
    assert journal in statement


def test_the_archive_is_asked_for_only_while_a_subject_is_missing(tmp_path):
    write_faces(tmp_path, "aa", PICTURES)
    assert missing("faces_basic", tmp_path) == ["faces_basic.zip"]
    assert missing("faces_basic", tmp_path, subjects=["aa"]) == []
    pack(tmp_path, "faces_basic.zip")
    assert missing("faces_basic", tmp_path) == []


def test_labels_that_do_not_cover_the_trials_are_refused(tmp_path):
    path = write_noisy(tmp_path, "ap", [1, 2, 1])
    content = loadmat(path)
    savemat(path, {"data": content["data"], "stim": content["stim"], "tr_fh": [1, 2]})
    with pytest.raises(UserError, match=r"ap_fhnoisy\.mat cannot be read.*`tr_fh`"):
        load("faces_noisy", tmp_path)
