"""The samples of a text file are the block of lines that have one numeric shape."""

import numpy as np
import pytest
from inputs.helpers import save

from autobayes.reading.loading import load
from autobayes.reading.options import InputOptions
from autobayes.reading.sheet import Row

ABOVE = [
    ["# exported by the recorder, version 2"],
    ["% gain = 24"],
    ["Application:", "Logger (1.6)"],
    ["Length (seconds):", "12"],
    ["Date", "2024-03-05", "Operator", "AB"],
    ["Pilot study"],
    ["17"],
    [],
]
INSIDE = [["# pause"], ["// resumed at 12"], ["EVENT", "blink"], ["MSG", "1234"], ["-----"], []]


def recording(path, **options):
    return load(
        Row(str(path), path.name, path, {"who": "a"}, {"subject": "who"}),
        InputOptions.parse(options),
    )


def untidy(rng):
    """Return a file's text, its samples with NaN where they are missing, and its names."""
    n_times, n_chans = rng.integers(30, 200), rng.integers(3, 7)
    x = rng.normal(rng.choice([0, 800]), 40, (n_times, n_chans)).round(rng.choice([0, 2]))
    delimiter, mark = [(",", "."), (";", ","), ("\t", "."), ("\t", ","), (", ", ".")][
        rng.integers(5)
    ]
    x[1:-1][rng.random(x[1:-1].shape) < rng.choice([0, 0.03])] = np.nan
    x[rng.integers(1, n_times - 1, rng.integers(3))] = np.nan
    blank = rng.choice(["", "NaN", "n/a"])
    rows = [[blank if np.isnan(v) else f"{v:g}".replace(".", mark) for v in row] for row in x]
    for _ in range(rng.choice([0, 1, 40])):
        rows.insert(rng.integers(1, len(rows) + 1), INSIDE[rng.integers(len(INSIDE))])
    names = [f"sensor {letter}" for letter in "abcdef"[:n_chans]] * int(rng.random() < 0.7)
    above = [ABOVE[n] for n in rng.integers(len(ABOVE), size=rng.choice([0, 3, 300]))]
    # A line of words that is as wide as the samples could only be their names.
    above = [row for row in above if len(row) < n_chans or names]
    above += [names] * bool(names) + [["uV"] * n_chans] * bool(names and rng.integers(2))
    above += [["1700000000"] * n_chans] * rng.integers(2)
    end = delimiter * int(rng.random() < 0.2)
    return "".join(delimiter.join(row) + end * bool(row) + "\n" for row in above + rows), x, names


def test_whatever_stands_above_or_among_the_samples_they_are_found(tmp_path):
    for seed in range(80):
        text, x, names = untidy(np.random.default_rng(seed))
        found = recording(save(tmp_path / "a.csv", text))
        np.testing.assert_array_equal(found.x[0].T, x, f"seed {seed}")
        assert not names or list(found.channels) == names, seed


X = np.random.default_rng(0).normal(0, 20, (60, 2)).round(1)
LINES = "".join(f"{a},{b}\n" for a, b in X)


@pytest.mark.parametrize(
    ("above", "names", "sfreq"),
    [
        ("# C3,C4\n", ("C3", "C4"), None),
        ("Pilot,March\nC3,C4\n[uV],[uV]\n", ("C3", "C4"), None),
        ("3,250\nC3,C4\n", ("C3", "C4"), None),
        ("Arm,Leg\nmode: 4,mode: 4\nEMG,EMG\n2 kHz,2 kHz\n", ("Arm", "Leg"), 2000),
        ("Hip,\nX,X\n", None, None),
        ('# {"sampling rate": 100, "mode": 0}\n# EndOfHeader\n', ("1", "2"), 100),
        ("1686952628.0,1686952628.0\n32.0,32.0\n", ("1", "2"), 32),
    ],
)
def test_what_the_lines_above_say(tmp_path, above, names, sfreq):
    path = save(tmp_path / "a.csv", above + LINES)
    if names is None:
        with pytest.raises(ValueError, match="two columns named 'X'"):
            recording(path)
        return
    found = recording(path)
    assert (found.channels, found.sfreq) == (names, sfreq)
    np.testing.assert_array_equal(found.x[0].T, X)


def test_one_column_under_a_start_and_a_rate(tmp_path):
    found = recording(save(tmp_path / "a.csv", "1.7e9\n4.0\n" + "\n".join(map(str, X[:, 0]))))
    assert (found.x[0, 0].tolist(), found.sfreq) == (X[:, 0].tolist(), 4)


@pytest.mark.parametrize("pad", [",", ""])
def test_an_event_on_a_line_of_its_own_takes_no_time_and_marks_the_next_sample(tmp_path, pad):
    rows = [f"{n / 50},{a},{b}{pad}" for n, (a, b) in enumerate(X)]
    rows[20] = f"0.4,,{pad}"
    rows[40:40], rows[10:10] = ["0.79,,,jaw"], ["0.19,,,blink"]
    path = save(tmp_path / "a.csv", "\n".join(["time,C3,C4,what", *rows]))
    found = recording(path, label="what")
    np.testing.assert_array_equal(
        found.x[0, 1:].T, np.where(np.arange(60)[:, None] == 20, np.nan, X)
    )
    assert (found.events.name.tolist(), found.events.onset.tolist()) == (
        ["blink", "jaw"],
        [0.2, 0.8],
    )


def test_a_header_that_comes_again_is_a_break(tmp_path):
    found = recording(save(tmp_path / "a.csv", 2 * ("C3,C4\n" + LINES)), recorded_sfreq=10)
    assert found.segments().tolist() == [0, 60, 120]


def test_a_label_may_hold_a_line_end(tmp_path):
    rows = "".join(f'{a},{b},"at\nrest"\n' for a, b in X)
    found = recording(save(tmp_path / "a.csv", "C3,C4,label\n" + rows))
    assert (found.x.shape[2], found.events.name.tolist()) == (60, ["at rest"])
