import numpy as np
import pytest

from autobayes import AutoBayesClassifier
from autobayes.data.trials import Trials
from autobayes.reading.leaks import leak_warnings
from autobayes.reading.options import InputOptions
from autobayes.reading.training import read_training

SUBJECTS = np.repeat(["ann", "bo", "cy"], 20)


def drawn(*shape):
    return np.random.default_rng(0).normal(size=(len(SUBJECTS), *shape)).astype(np.float32)


def notes(x):
    return " ".join(leak_warnings(Trials.from_arrays(x, subject=SUBJECTS)))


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


@pytest.mark.parametrize("copied", [1, 10])
def test_copied_rows_of_a_table_are_named(copied):
    x = drawn(5)
    x[20 : 20 + copied] = x[:copied]
    assert f"ann and bo share {copied}." in notes(x)


def test_rows_of_few_possible_values_are_no_copies():
    assert not notes(np.sign(drawn(3)))


@pytest.mark.parametrize("shape", [(3,), (2, 8)])
def test_fit_prints_the_warning(tmp_path, shape):
    x = drawn(*shape)
    x[40:] = x[20:40]
    np.savez(tmp_path / "data.npz", x=x, y=np.tile(["a", "b"], 30), subject=SUBJECTS)
    summary = read_training(tmp_path / "data.npz", InputOptions()).summary
    assert "bo and cy share 20" in " ".join(summary)


def test_a_copy_in_another_unit_and_cut_elsewhere_is_named():
    x = drawn(3, 200)
    x[40:, :, :190] = 1e6 * x[:20, :, 10:] + 3
    assert "ann and cy share" in notes(x)


Y = np.tile(np.arange(3), 20)
PLANTED = {
    "a pulse at the onset": lambda x, code: x * 0.01 + code * (np.arange(x.shape[1]) == 0),
    "a level under noise": lambda x, code: x + 5 * code,
    "an amplitude": lambda x, code: x * 4.0**code,
    "a flag for one class": lambda x, code: 0 * x + (code == 2) * (np.arange(x.shape[1]) % 2),
}


@pytest.mark.parametrize("how", PLANTED)
def test_a_marker_with_an_innocent_name_is_named_before_any_training(tmp_path, how):
    x, path = drawn(3, 40), tmp_path / "data.npz"
    arrays = {"y": Y, "subject": SUBJECTS, "channels": ["C3", "Pz", "C4"]}
    np.savez(path, x=x, **arrays)
    assert "Warning" not in " ".join(read_training(path, InputOptions()).summary)
    x[:, 1] = PLANTED[how](x[:, 1], Y[:, None])
    np.savez(path, x=x, **arrays)
    assert "gives a class away: Pz." in " ".join(read_training(path, InputOptions()).summary)


def test_an_estimator_warns_of_a_column_that_gives_the_class_away():
    x = drawn(4)
    x[:, 2] += 20 * Y
    with pytest.warns(UserWarning, match="column gives a class away: 3"):
        AutoBayesClassifier(quick=True).fit(x, Y, groups=SUBJECTS)
