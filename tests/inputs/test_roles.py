"""A column is a signal unless there is firm evidence against that, in the whole study."""

import numpy as np
import pandas as pd
import pytest
from inputs.helpers import new, save, told, train
from sources.publishers import load

RATE, N = 50, 500
TIMES = np.arange(N) / RATE


def pulses(rng):
    values = np.zeros(N)
    for start in rng.integers(0, N - 30, 3):
        values[start : start + 12] = np.hanning(12).round(1) * rng.integers(50, 500)
    return values


SIGNALS = {
    "noisy": lambda rng: rng.normal(size=N),
    "still": lambda rng: np.full(N, rng.choice([0, 1, 0.98])),
    "flickering": lambda rng: (rng.random(N) < 0.02) / rng.choice([1, 64]),
    "quiet": pulses,
    "coarse": lambda rng: rng.normal(0, 2, N // 20).round().repeat(20),
    "a switch": lambda rng: rng.integers(2, size=N // 25).repeat(25),
    "rising": lambda rng: 30 + abs(rng.normal(0, 0.01, N)).cumsum(),
    "rising from zero": lambda rng: abs(rng.normal(size=N)).cumsum(),
    "rising evenly": lambda rng: np.linspace(30.3, 31, N).round(rng.choice([2, 4])),
    "counting steps": lambda rng: rng.poisson(0.1, N).cumsum(),
}


def write_study(folder, files, events=None):
    rows = []
    for n, columns in enumerate(files):
        pd.DataFrame(columns).to_csv(folder / f"{n}.csv", index=False)
        rows.append(f"{n}.csv,p{n // 2},{'events.csv' if events else 'ab'[n % 2]}\n")
    if events:
        save(folder / "events.csv", "onset,label\n" + "".join(f"{t},{c}\n" for t, c in events))
    header = f"file,subject,{'events' if events else 'label'}\n"
    return save(folder / "samples.csv", header + "".join(rows))


@pytest.mark.parametrize("seed", range(4))
def test_clean_files_keep_all_their_channels_and_trials(tmp_path, seed):
    rng, kinds = np.random.default_rng(seed), list(SIGNALS.values())
    for _ in range(10):
        # Each column has a habit, which any one file may break.
        habits = {f"sensor {letter}": rng.choice(kinds) for letter in "abcde"}
        clock = {"time": TIMES} if rng.random() < 0.5 else {}
        files = [
            clock | {n: rng.choice([f, f, rng.choice(kinds)])(rng) for n, f in habits.items()}
            for _ in range(4)
        ]
        events = [(t + 0.3, "ab"[t % 2]) for t in range(9)] if seed % 2 else None
        fitted = train(write_study(tmp_path, files, events), window=[0, 1], recorded_sfreq=RATE)
        assert fitted.trials.channels == tuple(habits)
        firsts = np.arange(9) * RATE + 15 if events else np.arange(10) * RATE
        expected = [[f[n][at : at + RATE] for n in habits] for f in files for at in firsts]
        np.testing.assert_allclose(fitted.trials.x, expected, rtol=1e-6)


def test_one_file_in_which_a_column_is_a_signal_keeps_it_in_all(tmp_path):
    rng = np.random.default_rng(0)
    files = [{"a": rng.normal(size=N), "b": np.arange(N) % 100} for _ in range(4)]
    options = {"window": [0, 1], "recorded_sfreq": RATE}
    counted = train(write_study(tmp_path, files), **options)
    assert (counted.trials.channels, counted.spec.roles) == (("a",), {"b": "counters"})
    files[1]["b"] = files[3]["b"] = rng.normal(size=N)
    sheet = write_study(tmp_path, files)
    fitted = train(sheet, **options)
    assert fitted.trials.channels == ("a", "b")
    assert load("mine", tmp_path, sheet=sheet, **options).channels == ("a", "b")
    np.testing.assert_array_equal(new(tmp_path / "0.csv", fitted).x, fitted.trials.x[:10])


def test_codes_that_step_with_the_events_are_left_out_even_where_they_are_silent(tmp_path):
    rng, codes = np.random.default_rng(0), np.zeros(N)
    codes[[50, 150, 250, 350]] = 1, 2, 1, 2
    files = [{"a": rng.normal(size=N), "b": rng.normal(size=N), "aux": codes * n} for n in range(4)]
    events = [(1, "x"), (3, "y"), (5, "x"), (7, "y")]
    options = {"window": [0, 1], "recorded_sfreq": RATE, "reference": "average"}
    fitted = train(write_study(tmp_path, files, events), **options)
    assert "Channels left out (markers): aux." in fitted.summary
    np.testing.assert_allclose(fitted.trials.x.sum(axis=1), 0, atol=1e-6)


def test_an_impedance_is_a_signal_unless_it_is_only_checked_now_and_then(tmp_path):
    rng = np.random.default_rng(0)
    checked = rng.integers(5, 20, 5).repeat(100)
    files = [{"time": TIMES, "Chest impedance": rng.normal(size=N), "Impedance C3": checked}] * 4
    assert train(write_study(tmp_path, files), window=[0, 1]).trials.channels == (
        "Chest impedance",
    )


def test_features_near_a_billion_keep_their_signal(tmp_path):
    from autobayes.reading.given import given_trials

    small = np.random.default_rng(0).normal(size=(40, 2)).round(3)
    x = small + np.array([1e9, 0])
    table = pd.DataFrame(x, columns=["u", "v"]).assign(
        subject=["p", "q"] * 20, label=[*"aabb"] * 10
    )
    table.to_csv(tmp_path / "t.csv", index=False)
    fitted = train(tmp_path / "t.csv")
    centred = small - [np.median(small[:, 0]), 0]
    again = new(tmp_path / "t.csv", fitted).x
    for found in (
        fitted.trials.x,
        again,
        *(given_trials(a, fitted.spec) for a in (x, table, again)),
    ):
        np.testing.assert_allclose(found, centred, atol=1e-5)


def test_a_class_called_na_is_named_and_can_be_kept(tmp_path):
    x = np.random.default_rng(0).normal(size=24)
    rows = (f"{n // 12},{['NA', 'PA', 'calm'][n % 3]},{value}\n" for n, value in enumerate(x))
    path = save(tmp_path / "t.csv", "subject,label,f\n" + "".join(rows))
    assert train(path).trials.classes == ("PA", "calm")
    assert "The label 'NA' counts as missing" in told(train(path))
    kept = train(path, classes="NA,PA")
    assert (kept.trials.classes, new(path, kept).label[0]) == (("NA", "PA"), "NA")
