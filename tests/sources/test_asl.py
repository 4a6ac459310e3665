from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from autobayes.datasets.preprocess import read_dataset
from autobayes.datasets.registry import resolve_dataset
from autobayes.errors import UserError
from autobayes.files import read_csv, write_csv

EXAMPLE = read_csv(Path(__file__).parents[2] / "config/examples/asl.csv")


def load(name, folder):
    _, source, settings = resolve_dataset(name, {})
    return read_dataset(source, folder, settings)


def read_ramps(folder, **columns):
    """Every channel of every file holds its own time in seconds."""
    write_csv(folder / "samples.csv", [row | columns for row in EXAMPLE])
    for number, row in enumerate(EXAMPLE):
        emg = np.arange(10_000)[:, None] / 1000
        emg = emg + np.random.default_rng(number).normal(0, 0.001, (10_000, 16))
        (folder / row["file"]).parent.mkdir(parents=True, exist_ok=True)
        savemat(folder / row["file"], {"EMG": emg, "other": np.ones(9)})
    return load("asl", folder)


def test_a_file_gives_twenty_windows_of_the_hold_and_none_of_forming_or_rest(tmp_path):
    trials = read_ramps(tmp_path)
    assert trials.x.shape == (20 * len(EXAMPLE), 16, 100)
    starts = np.tile(2 + 0.3 * np.arange(20), len(EXAMPLE))
    np.testing.assert_allclose(trials.x.mean(axis=(1, 2)), starts + 0.15, atol=0.01)
    np.testing.assert_allclose(trials.start, starts, atol=0.005)
    assert trials.provenance.scope == "subset: 2 of 5 subjects; not the paper's shape"


def test_a_rows_own_start_and_end_win(tmp_path):
    trials = read_ramps(tmp_path, start=3.5, end=7.7)
    assert (trials.start.min(), trials.end.max()) == pytest.approx((3.5, 7.7), abs=0.005)


def test_the_papers_address_is_doubted_for_rsvp_alone(tmp_path):
    with pytest.raises(UserError, match="D20294523, is probably that of ASL alone"):
        load("rsvp", tmp_path)
    with pytest.raises(UserError, match=r"points to \S*D20294523\. List"):
        load("asl", tmp_path)
