import numpy as np
import pytest

from autobayes.data.trials import Trials
from autobayes.reading.copies import noting_copies
from autobayes.reading.options import InputOptions
from autobayes.reading.training import read_training

SUBJECTS = np.repeat(["ann", "bo", "cy"], 20)


def drawn(*shape):
    return np.random.default_rng(0).normal(size=(len(SUBJECTS), *shape)).astype(np.float32)


def notes(x):
    return " ".join(noting_copies(Trials.from_arrays(x, subject=SUBJECTS)).provenance.notes)


def test_one_signal_under_two_subjects_is_named():
    x = drawn(2, 8)
    assert not notes(x)
    x[45] = x[3]
    assert "ann and cy share 1." in notes(x)


def test_a_recording_under_three_subjects_names_them_all():
    assert "ann and bo share 20, ann and cy share 20" in notes(np.tile(drawn(2, 8)[:20], (3, 1, 1)))


def test_flat_signals_and_a_subjects_own_repeats_are_no_copies():
    x = drawn(2, 8)
    x[[0, 20, 40]] = [[0], [1]]
    x[2] = x[1]
    assert not notes(x)


@pytest.mark.parametrize(("copied", "warned"), [(10, False), (11, True)])
def test_a_table_needs_most_of_a_subjects_rows_copied(copied, warned):
    x = drawn(3)
    x[20 : 20 + copied] = x[:copied]
    assert (f"ann and bo share {copied}" in notes(x)) == warned


def test_rows_of_few_possible_values_are_no_copies():
    assert not notes(np.sign(drawn(3)))


@pytest.mark.parametrize("shape", [(3,), (2, 8)])
def test_fit_prints_the_warning(tmp_path, shape):
    x = drawn(*shape)
    x[40:] = x[20:40]
    np.savez(tmp_path / "data.npz", x=x, y=np.tile(["a", "b"], 30), subject=SUBJECTS)
    summary = read_training(tmp_path / "data.npz", InputOptions()).summary
    assert "bo and cy share 20" in " ".join(summary)
