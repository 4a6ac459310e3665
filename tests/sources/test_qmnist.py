import gzip

import numpy as np
import pytest
from sources.publishers import load, missing, write_idx, write_qmnist

from autobayes.errors import UserError

TRAIN_IMAGES = "qmnist-train-images-idx3-ubyte.gz"


def test_each_image_keeps_its_pixel_digit_and_writer(tmp_path):
    write_qmnist(tmp_path, n_train=30, n_test=20)
    trials = load("qmnist", tmp_path)
    assert np.argwhere(trials.x[23]).tolist() == [[3, 20]]
    assert (trials.x[23, 3, 20], trials.classes[trials.y[23]], trials.subject[23]) == (
        1,
        "3",
        "340",
    )
    assert trials.reserved.tolist() == [False] * 30 + [True] * 20
    assert set(trials.subject[trials.reserved]) == {"2100", "2107"}
    assert "MNIST" not in trials.provenance.scope


def test_the_test_set_is_the_first_ten_thousand(tmp_path):
    write_qmnist(tmp_path, n_train=10, n_test=10_020)
    assert load("qmnist", tmp_path).reserved.sum() == 10_000


def test_mnists_images_stand_in_and_the_results_say_so(tmp_path):
    write_qmnist(tmp_path)
    (tmp_path / TRAIN_IMAGES).rename(tmp_path / "train-images-idx3-ubyte.gz")
    (tmp_path / "qmnist-test-labels-idx2-int.gz").rename(tmp_path / "away")
    assert missing("qmnist", tmp_path) == ["qmnist-test-labels-idx2-int.gz"]
    with pytest.raises(UserError, match=r"needs qmnist-test-labels-idx2-int\.gz"):
        load("qmnist", tmp_path)
    (tmp_path / "away").rename(tmp_path / "qmnist-test-labels-idx2-int.gz")
    told = load("qmnist", tmp_path).provenance
    assert "MNIST's images" in told.scope
    assert "stand in" in told.notes[0]


def test_unpacked_files_read_the_same(tmp_path):
    write_qmnist(tmp_path)
    packed = load("qmnist", tmp_path)
    for path in list(tmp_path.iterdir()):
        path.with_suffix("").write_bytes(gzip.decompress(path.read_bytes()))
        path.unlink()
    np.testing.assert_array_equal(load("qmnist", tmp_path).x, packed.x)
    assert missing("qmnist", tmp_path) == []


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-40]), "ubyte.gz cannot be read"),
        (lambda path: path.write_text("<html>Not found</html>"), "ubyte.gz cannot be read"),
        (lambda path: write_idx(path, np.zeros((5, 28, 28), "u1")), "each of the 5 images"),
    ],
)
def test_damaged_images_are_refused(tmp_path, damage, message):
    write_qmnist(tmp_path)
    damage(tmp_path / TRAIN_IMAGES)
    with pytest.raises(UserError, match=message):
        load("qmnist", tmp_path)
