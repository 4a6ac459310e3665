from dataclasses import replace

import numpy as np
import pytest
from support import make_trials

from autobayes.data.scaling import Scaler
from autobayes.data.trials import Provenance, Trials, concatenate
from autobayes.errors import UserError
from autobayes.files import atomic, read_csv, write_csv


def test_trials_come_back_whole_and_mapped(tmp_path):
    trials = make_trials("signal").with_provenance(scope="simulated", dropped={"blinks": 2})
    trials = replace(trials, nuisances={**trials.nuisances, "site": np.full(len(trials), "007")})
    trials.save(tmp_path)
    loaded = Trials.load(tmp_path)
    assert isinstance(loaded.x, np.memmap)
    np.testing.assert_equal(vars(loaded), vars(trials))


@pytest.mark.parametrize("file", ["x.npy", "index.npz", "trials.json"])
def test_a_cut_off_file_is_named(tmp_path, file):
    make_trials().save(tmp_path)
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes()[:-30])
    with pytest.raises(UserError, match=f"{file} is missing or damaged"):
        Trials.load(tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    make_trials().save(tmp_path)
    (tmp_path / "trials.json").write_text('{"format_version": 99}')
    with pytest.raises(UserError, match="Upgrade autobayes"):
        Trials.load(tmp_path)


def test_concatenation_matches_classes_by_name():
    first = make_trials().with_provenance(dropped={"short": 1})
    second = replace(
        first, classes=("c2", "new", "c0"), provenance=Provenance(dropped={"short": 2})
    )
    joined = concatenate([first, second])
    names = [np.array(trials.classes)[trials.y] for trials in (first, second, joined)]
    np.testing.assert_array_equal(np.concatenate(names[:2]), names[2])
    assert joined.provenance.dropped == {"short": 3}


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    def fail():
        with atomic(tmp_path / "out") as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_csv_text_is_no_formula_and_reads_back(tmp_path):
    names = ["=1+1", "-x", "@a", "'quoted", 'a,"b"\nç']
    write_csv(tmp_path / "t.csv", [{"name": name, "value": -1.5} for name in names])
    assert read_csv(tmp_path / "t.csv") == [{"name": name, "value": "-1.5"} for name in names]
    assert "\n'=1+1,-1.5\n" in (tmp_path / "t.csv").read_text(encoding="utf-8")


def test_scaling_copes_with_volts_and_flat_channels():
    trials = make_trials("signal")
    trials.x[:, 0] *= 1e-13
    trials.x[:, 1] = 0.1
    scaled = Scaler.fit(trials, np.arange(len(trials)))(trials.x)
    np.testing.assert_allclose(scaled.std(axis=(0, 2)), [1, 0, 1], atol=1e-4)
