"""A file's own clock sets its rate, and checks a stated one."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from inputs import devices
from inputs.devices import CHANNELS, CODES, ONSETS, RATE, assert_trials, pulses, read, write_text
from inputs.helpers import new, save, told, train

from autobayes.errors import UserError

SECONDS = np.arange(10 * RATE) / RATE
JITTER = np.random.default_rng(0).uniform(0, 0.002, len(SECONDS))
NOON = datetime(2024, 3, 31, 12, 59, 55)
DATES = [NOON + timedelta(seconds=second) for second in SECONDS]
CLOCKS = {
    "Time (s)": SECONDS.round(3),
    "time_ms": (1000 * SECONDS).round(),
    "X[s]": SECONDS.round(3),
    "timestamp": (1.7e9 + SECONDS + JITTER).round(4),
    "Unit7_Timestamp_Unix_CAL": (1.7e12 + 1000 * SECONDS).round(1),
    "time": (5e13 + 1e9 * (SECONDS + JITTER)).astype(np.int64),
    "packet time (s)": SECONDS // 0.04 * 0.04,
    "Date": [date.isoformat(" ", "milliseconds") for date in DATES],
    "Local": [date.strftime("%d/%m/%Y %I:%M:%S.%f") for date in DATES],
}


def with_clock(name, stamps, above=""):
    def write(path, x):
        columns = [(name, stamps), *zip(CHANNELS, x, strict=True), ("marker", pulses())]
        write_text(path, columns, above=above)

    return write


@pytest.mark.parametrize("name", CLOCKS)
def test_a_clock_in_any_unit_gives_the_rate_and_refuses_a_wrong_one(tmp_path, name):
    write = with_clock(name, CLOCKS[name])
    trials = read(tmp_path, write, ".csv").trials
    assert trials.sfreq == RATE
    assert_trials(trials, unit=1)
    with pytest.raises(UserError, match=r"p0.csv: .*\(125 Hz\)"):
        read(tmp_path, write, ".csv", recorded_sfreq=1.03 * RATE)


def test_a_stated_rate_holds_within_two_percent_or_if_the_clock_is_ignored(tmp_path):
    write = with_clock("Time (s)", CLOCKS["Time (s)"])
    assert read(tmp_path, write, ".csv", recorded_sfreq=126).trials.sfreq == 126
    assert read(tmp_path, write, ".csv", recorded_sfreq=200, ignore="time (s)").trials.sfreq == 200


@pytest.mark.parametrize("step", [1, 32768 / RATE])
def test_a_count_of_samples_or_ticks_says_nothing_of_the_rate(tmp_path, step):
    write = with_clock("time", (step * np.arange(10 * RATE)).round())
    assert_trials(read(tmp_path, write, ".csv", recorded_sfreq=RATE).trials, unit=1)
    with pytest.raises(UserError, match="does not tell its sampling rate"):
        read(tmp_path, write, ".csv")


def test_a_header_yields_to_the_clock(tmp_path):
    fitted = read(tmp_path, with_clock("t", SECONDS.round(3), "Sampling rate: 250 Hz\n"), ".csv")
    assert_trials(fitted.trials, unit=1)
    assert "sampled at 250 Hz, and its clock shows 125 Hz" in told(fitted)

    def slow(path, x):
        events = [(900 + at / 118, str(code)) for at, code in zip(ONSETS, CODES, strict=True)]
        devices.write_xdf(path, x, 900 + np.arange(x.shape[1]) / 118, events, lag=0)

    trials = read(tmp_path, slow, ".xdf", window=[0, 100 / 118]).trials
    assert trials.sfreq == 118
    assert_trials(trials)


def sines(folder, rates):
    for n, rate in enumerate(rates):
        times = np.arange(int(4 * rate)) / rate
        wave = np.sin(2 * np.pi * 2 * times)
        write_text(folder / f"{n}.csv", [("Time (s)", times), ("ax", wave), ("ay", -wave)])
    rows = "".join(f"{n}.csv,s{n},{'ab'[n % 2]}\n" for n in range(len(rates)))
    return save(folder / "samples.csv", "file,subject,label\n" + rows)


def test_files_at_different_rates_are_resampled_in_training_and_later(tmp_path):
    fitted = train(sines(tmp_path, (40, 100)), window=[0, 1], sfreq=50)
    wanted = np.sin(2 * np.pi * 2 * np.arange(50) / 50)
    np.testing.assert_allclose(fitted.trials.x[[1, 2, 5, 6], 0], [wanted] * 4, atol=0.06)
    np.testing.assert_array_equal(new(tmp_path / "1.csv", fitted).x, fitted.trials.x[4:])
    with pytest.raises(UserError, match="Set `sfreq` to resample"):
        train(tmp_path, window=[0, 1])
    assert train(sines(tmp_path, (49.5, 50, 50.5)), window=[0, 1]).trials.sfreq == 50


def test_one_table_with_two_rates_is_refused(tmp_path):
    times = np.r_[np.arange(625) / 50, np.arange(625) / 100]
    with pytest.raises(UserError, match="stretches at 50 Hz and at 100 Hz"):
        read(tmp_path, with_clock("Time (s)", times), ".csv")


def test_a_stream_that_states_no_rate_has_that_of_its_stamps(tmp_path):
    def write(path, x):
        events = [(900 + at / RATE, str(code)) for at, code in zip(ONSETS, CODES, strict=True)]
        devices.write_xdf(path, x, 900 + SECONDS, events, lag=0)
        path.write_bytes(path.read_bytes().replace(b">125</nominal", b">0.0</nominal"))

    assert_trials(read(tmp_path, write, ".xdf").trials)


def test_listed_onsets_follow_the_clock_over_a_gap_but_a_stall_is_none(tmp_path):
    rows = "".join(f"{at / RATE},{code}\n" for at, code in zip(ONSETS, CODES, strict=True))
    save(tmp_path / "events.csv", "onset,label\n" + rows)
    kept = (SECONDS < 4.1) | (SECONDS > 4.9)
    stamps = np.where((SECONDS > 1.2) & (SECONDS < 1.5), 1.5, SECONDS)[kept].round(3)
    for person in (0, 1):
        signals = zip(CHANNELS, devices.signal(person)[:, kept], strict=True)
        write_text(tmp_path / f"{person}.csv", [("Time (s)", stamps), *signals])
    save(tmp_path / "samples.csv", "file,subject,events\n0.csv,a,events.csv\n1.csv,b,events.csv")
    options = {"window": devices.WINDOW, "classes": devices.CLASSES, "recorded_sfreq": RATE}
    assert_trials(train(tmp_path, **options).trials, unit=1)


def test_a_slower_channel_with_a_clock_of_its_own_keeps_time(tmp_path):
    def write(path, x):
        slow = [*SECONDS[::5].round(3), *[""] * 1000]
        ramp = [*np.sin(SECONDS[::5]), *[""] * 1000]
        fast = [("X[s]", SECONDS.round(3)), *zip(CHANNELS, x, strict=True), ("marker", pulses())]
        write_text(path, [*fast, ("X[s]", slow), ("tilt", ramp)])

    trials = read(tmp_path, write, ".csv").trials
    assert_trials(trials, unit=1, n_chans=4)
    np.testing.assert_allclose(trials.x[3, 3], np.sin(SECONDS[ONSETS[3] :][:100]), atol=1e-3)


def test_without_a_rate_a_window_is_not_quietly_taken_for_samples(tmp_path):
    def write(path, x):
        write_text(path, [*zip(CHANNELS, x, strict=True), ("marker", pulses())])

    with pytest.raises(UserError, match="--recorded-sfreq"):
        read(tmp_path, write, ".csv", window=[0, 2])
    assert "Warning: no sampling rate" in told(read(tmp_path, write, ".csv", window=[0, 100]))
