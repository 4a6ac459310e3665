"""What the controls are given beside the training trials."""

import numpy as np
import pandas as pd

from autobayes.reading.options import InputOptions
from autobayes.reading.training import read_training


def read(path, **options):
    return read_training(path, InputOptions.parse(options))


def test_signals_are_also_given_as_they_were_read(tmp_path):
    rng = np.random.default_rng(0)
    rows = ["file,subject,label,site"]
    for n in range(4):
        signal = pd.DataFrame(rng.normal(size=(1000, 3)), columns=["Fp1", "C3", "C4"])
        signal.assign(time=np.arange(1000) / 200).to_csv(tmp_path / f"{n}.csv", index=False)
        rows.append(f"{n}.csv,p{n // 2},{'ab'[n % 2]},{['north', 'n/a'][n // 2]}")
    (tmp_path / "samples.csv").write_text("\n".join(rows))
    plain = read(tmp_path, window=[0, 1])
    prepared = read(tmp_path, window=[0, 1], ignore="Fp1", band=[8, 30], sfreq=100)
    assert plain.as_read is None
    assert prepared.trials.x.shape == (20, 2, 100)
    assert (prepared.as_read.channels, prepared.as_read.sfreq) == (("Fp1", "C3", "C4"), 200)
    np.testing.assert_array_equal(prepared.as_read.x, plain.trials.x)
    assert prepared.columns["site"].tolist() == ["north"] * 10 + [""] * 10


def test_arrays_keep_their_rows_and_other_columns(tmp_path):
    x = np.random.default_rng(0).normal(size=(12, 2, 50)).astype(np.float32)
    x[3, 0, 20] = np.nan
    others = {"y": np.arange(12) % 2, "subject": np.arange(12) // 4, "age": np.arange(12) + 20}
    np.savez(tmp_path / "a.npz", x=x, sfreq=50, channels=["a", "b"], **others)
    found = read(tmp_path / "a.npz", ignore="b", window=[0.2, 0.8])
    np.testing.assert_array_equal(found.as_read.x, np.delete(x, 3, axis=0)[:, :, 10:40])
    assert list(found.columns) == ["age"]
    assert found.columns["age"][2:4].tolist() == [22, 24]


def test_a_table_gives_the_columns_that_it_left_out(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"f": rng.normal(size=12), "age": rng.integers(20, 80, 12), "site": "x"})
    table.assign(label=["a", "b"] * 6, subject=np.arange(12) // 4).to_csv(
        tmp_path / "t.csv", index=False
    )
    found = read(tmp_path / "t.csv", ignore="age")
    assert found.as_read is None
    assert set(found.columns) == {"age", "site"}
    np.testing.assert_array_equal(found.columns["age"].astype(float), table["age"])
