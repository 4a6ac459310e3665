"""The clock places the samples and the events, and a dialect says how a file is written."""

import gzip
import re

import mne
import numpy as np
import pandas as pd
import pytest
from inputs.helpers import SIGNAL, assert_cut, edf, new, save, told, train
from sources.publishers import labels

from autobayes.errors import UserError

RATE = 50
TIMES = np.arange(600) / RATE
X = np.random.default_rng(0).normal(size=(600, 2)).round(2)
FRAME = pd.DataFrame({"time": TIMES, "u": X[:, 0], "v": X[:, 1]})
ONSETS, NAMES = np.array([1, 3, 7, 10]), ["a", "b", "a", "b"]
CUT = np.array([X[at : at + RATE].T for at in ONSETS * RATE])


def read(folder, frame=FRAME, onsets=ONSETS, header="onset", name="x.csv", **options):
    text = frame if isinstance(frame, str | bytes) else frame.to_csv(index=False)
    save(folder / name, text)
    pd.DataFrame({header: onsets, "label": NAMES}).to_csv(folder / "events.csv", index=False)
    sheet = save(folder / "samples.csv", f"file,subject,events\n{name},p,events.csv")
    return train(sheet, **{"window": [0, 1]} | options)


def assert_clean(fitted):
    np.testing.assert_allclose(fitted.trials.x[:, :2], CUT, rtol=1e-6)
    assert (labels(fitted.trials), fitted.trials.sfreq) == (NAMES, RATE)


def dates(start, seconds):
    return pd.Timestamp(start) + pd.to_timedelta(np.round(seconds * 1000), "ms")


ROWS = {
    "repeated": np.r_[:300, 250:600],
    "swapped": np.r_[:60, 61, 60, 62:600],
    "shuffled": np.random.default_rng(0).permutation(600),
    "newest first": np.r_[599:-1:-1],
    "a few lost": np.r_[:20, 23:250, 251:600],
    "many lost": np.r_[:220, 300:600],
}


@pytest.mark.parametrize("how", ROWS)
def test_rows_are_put_where_their_clock_says(tmp_path, how):
    assert_clean(read(tmp_path, FRAME.iloc[ROWS[how]]))


def test_equal_samples_that_arrive_at_once_are_no_repeated_rows(tmp_path):
    coarse = FRAME.assign(u=X[:, 0].round(), v=0, time=np.where(abs(TIMES - 5) < 0.5, 5.5, TIMES))
    expected = [X[at : at + RATE, 0].round() for at in ONSETS * RATE]
    np.testing.assert_array_equal(read(tmp_path, coarse).trials.x[:, 0], expected)


@pytest.mark.parametrize("stamps", [TIMES + 3.3, TIMES // 0.1 * 0.1 + 3.3])
def test_a_clock_without_a_name_may_stand_anywhere(tmp_path, stamps):
    text = FRAME[["u", "v"]].assign(t=stamps.round(3)).to_csv(index=False, header=False, sep=";")
    fitted = read(tmp_path, text)
    assert_clean(fitted)
    assert fitted.trials.channels == ("1", "2")


def test_a_lost_row_within_a_trial_keeps_its_time(tmp_path):
    x = read(tmp_path, FRAME.drop(60)).trials.x
    np.testing.assert_allclose(x[0].T, X[np.r_[50:60, 59, 61:100]], rtol=1e-6)


def test_onsets_are_not_guessed_on_a_clock_that_runs_backwards(tmp_path):
    frame = FRAME.assign(time=TIMES - (TIMES >= 5))
    with pytest.raises(UserError, match=r"x\.csv: the clock runs backwards"):
        read(tmp_path, frame)
    assert_clean(read(tmp_path, frame, ignore="time", recorded_sfreq=RATE))


@pytest.mark.parametrize("hours", [1, -1])
def test_summer_time_is_no_gap(tmp_path, hours):
    stamps = dates("2024-03-31 01:59:56.5", TIMES + 3600 * hours * (TIMES >= 3.5))
    assert_clean(read(tmp_path, FRAME.assign(time=stamps)))
    with pytest.raises(UserError, match="seconds from its first sample"):
        read(tmp_path, FRAME.assign(time=stamps), stamps[ONSETS * RATE])


OWN_TIMES = {
    "dates": lambda seconds: dates("2024-03-05 23:59:55", seconds),
    "times of day": lambda s: dates("2024-03-05 12:59:55", s).strftime("%d/%m/%Y %I:%M:%S.%f"),
    "Unix": lambda seconds: 1.7e9 + seconds,
    "milliseconds": lambda seconds: np.round(seconds * 1000).astype(int),
    "days": lambda seconds: 45356.43 + seconds / 86400,
    "seconds from 5": lambda seconds: seconds + 5.0,
}


@pytest.mark.parametrize("clock", OWN_TIMES)
def test_onsets_may_be_the_recordings_own_times(tmp_path, clock):
    frame = FRAME.assign(time=OWN_TIMES[clock](TIMES))
    assert_clean(read(tmp_path, frame))
    assert_clean(read(tmp_path, frame, OWN_TIMES[clock](ONSETS)))


def test_one_onset_past_the_end_does_not_make_the_others_milliseconds(tmp_path):
    frame = FRAME[:450].assign(time=OWN_TIMES["milliseconds"](TIMES[:450]))
    np.testing.assert_allclose(read(tmp_path, frame).trials.x, CUT[:3], rtol=1e-6)


def test_a_first_row_without_a_stamp_keeps_its_time(tmp_path):
    assert_clean(read(tmp_path, FRAME.assign(time=np.r_[np.nan, TIMES[1:]])))


def test_onsets_in_another_unit_must_name_it(tmp_path):
    with pytest.raises(UserError, match=r"events\.csv: the onsets.*`onset \(ms\)`"):
        read(tmp_path, onsets=1000 * ONSETS)
    assert_clean(read(tmp_path, onsets=1000 * ONSETS, header="Onset (ms)"))


def test_a_unit_is_the_one_that_fits_the_window_or_is_asked_for(tmp_path):
    def rate(n_rows, window, **options):
        for name in "ab":
            frame = pd.DataFrame({"time": 5 * np.arange(n_rows), "u": np.resize(X[:, 0], n_rows)})
            frame.to_csv(tmp_path / f"{name}.csv", index=False)
        sheet = save(tmp_path / "s.csv", "file,subject,label\na.csv,p,a\nb.csv,p,b")
        fitted = train(sheet, window=[0, window], **options)
        np.testing.assert_array_equal(new(sheet, fitted).x, fitted.trials.x)
        return fitted.trials.sfreq

    assert (rate(600, 1), rate(600, 60)) == (200, 0.2)
    with pytest.raises(UserError, match="--dialect clock_unit=ms"):
        rate(15_000, 60)
    assert rate(15_000, 60, dialect="clock_unit=s") == 0.2


@pytest.mark.parametrize(
    "line", ["OutputRate:,50Hz", "Saved by a logger at 50 Hz", "Interval=,0.02 s", "20 msec/sample"]
)
def test_a_header_states_the_rate_in_many_ways(tmp_path, line):
    above = f"Low-pass filter at 20 Hz\n{line}\n"
    assert_clean(read(tmp_path, above + FRAME[["u", "v"]].to_csv(index=False)))


def test_a_header_with_two_rates_is_asked_about(tmp_path):
    text = "Gyro rate: 100 Hz\nAcc rate: 50 Hz\n" + FRAME[["u", "v"]].to_csv(index=False)
    with pytest.raises(UserError, match=r"several rates.*--recorded-sfreq"):
        read(tmp_path, text)
    assert_clean(read(tmp_path, text, recorded_sfreq=RATE))


def test_a_slower_column_is_interpolated_and_an_uneven_one_is_named(tmp_path):
    slow = pd.Series(np.sin(TIMES)).where(np.arange(600) % 5 == 0)
    fitted = read(tmp_path, FRAME.assign(pulse=slow))
    assert_clean(fitted)
    np.testing.assert_allclose(fitted.trials.x[1, 2], np.sin(TIMES[150:200]), atol=0.01)
    with pytest.raises(UserError, match=r"Values are missing in x\.csv: pulse"):
        read(tmp_path, FRAME.assign(pulse=slow.where(X[:, 0] > 0)))


@pytest.mark.parametrize("by", ["time", "channel"])
def test_a_long_table_gives_a_channel_for_each_name(tmp_path, by):
    long = FRAME.melt("time", var_name="channel").sort_values(by, kind="stable")
    fitted = read(tmp_path, long)
    assert_clean(fitted)
    assert fitted.trials.channels == ("u", "v")
    assert_clean(read(tmp_path, long.assign(channel=(long.channel == "v") + 1)))


def test_sensors_at_two_rates_in_one_table(tmp_path):
    slow = pd.DataFrame({"time": TIMES[::10] + 0.005, "u": np.sin(TIMES[::10] + 0.005)})
    long = pd.concat([FRAME.assign(sensor="acc"), slow.assign(sensor="eda")]).sort_values("time")
    fitted = read(tmp_path, long)
    assert_clean(fitted)
    assert fitted.trials.channels == ("acc: u", "acc: v", "eda: u")
    np.testing.assert_allclose(fitted.trials.x[1, 2], np.sin(TIMES[150:200]), atol=0.01)


def test_a_sheet_joins_the_files_of_one_recording_by_their_clocks(tmp_path):
    read(tmp_path, "1.7e9,1.7e9\n50,50\n" + FRAME[["u", "v"]].to_csv(index=False, header=False))
    waves = "\n".join(map(str, np.sin(np.arange(-2, 12, 0.25))))
    save(tmp_path / "eda.csv", f"{1.7e9 - 2}\n4\n{waves}")
    sheet = save(tmp_path / "samples.csv", "file,subject,events\neda.csv; x.csv,p,events.csv")
    fitted = train(sheet, window=[0, 1])
    assert_clean(fitted)
    np.testing.assert_allclose(fitted.trials.x[1, 2], np.sin(TIMES[150:200]), atol=0.01)
    np.testing.assert_array_equal(new(sheet, fitted).x, fitted.trials.x)
    save(tmp_path / "eda.csv", f"1.6e9\n4\n{waves}")
    with pytest.raises(UserError, match="do not overlap"):
        train(sheet, window=[0, 1])


@pytest.mark.parametrize("long_format", [False, True])
def test_epochs_saved_as_text_are_cut_from_their_zero(tmp_path, long_format):
    x = np.array([X[at - 25 : at + RATE].T for at in ONSETS * RATE])
    events = np.c_[ONSETS * RATE, [0] * 4, [1, 2, 1, 2]]
    info = mne.create_info(["u", "v"], RATE)
    epochs = mne.EpochsArray(x, info, events, -0.5, {"a": 1, "b": 2}, verbose="error")
    frame = epochs.to_data_frame(long_format=long_format, verbose="error").assign(subject="p")
    frame.to_csv(tmp_path / "epochs.csv", index=False)
    assert_clean(train(tmp_path / "epochs.csv", window=[0, 1]))


def test_first_samples_that_are_alike_keep_their_time(tmp_path):
    frame = FRAME[["u", "v"]] + 500
    frame[:3] = 0
    x = read(tmp_path, frame, recorded_sfreq=RATE).trials.x
    np.testing.assert_allclose(x - 500, CUT, atol=1e-4)


def test_one_column_with_decimal_commas(tmp_path):
    text = "Lead,I\n\n" + "".join(f"{value:g}\n".replace(".", ",") for value in 100 * X[:, 0] / 7)
    x = read(tmp_path, text, recorded_sfreq=RATE).trials.x
    np.testing.assert_allclose(x, 100 * CUT[:, :1] / 7, rtol=1e-5)


def test_compressed_text_and_text_called_dat(tmp_path):
    text = FRAME.to_csv(index=False, sep=" ")
    assert_clean(read(tmp_path, gzip.compress(text.encode()), name="x.txt.gz"))
    assert_clean(read(tmp_path, text, name="x.dat"))
    with pytest.raises(UserError, match=r"save the trials as \.npz"):
        read(tmp_path, "@data\n1,2:3,4:a", name="x.ts")


def test_the_dialect_is_printed_as_it_can_be_set(tmp_path):
    text = "Pilot\n" + FRAME.to_csv(index=False, sep=";", decimal=",")
    dialect = re.search(r"--dialect (\S+)\.", told(read(tmp_path, text)))[1]
    assert dialect == "separator=semicolon,decimal=comma,header=2,first_row=3,clock_unit=s"
    assert_clean(read(tmp_path, text, dialect=dialect))
    # No rule can tell this line of gains from a sample.
    text = FRAME[["u", "v"]].to_csv(index=False).replace("\n", "\n24,24\n", 1)
    fitted = read(tmp_path, text, dialect="first_row=3", recorded_sfreq=RATE)
    assert_clean(fitted)
    np.testing.assert_array_equal(new(tmp_path / "samples.csv", fitted).x, fitted.trials.x)


@pytest.mark.parametrize("suffix", [".csv", ".txt", "-annot.fif"])
@pytest.mark.parametrize("is_dated", [True, False])
def test_mnes_own_files_of_annotations(tmp_path, suffix, is_dated):
    raw = mne.io.read_raw(edf(tmp_path / "a.edf", events=[]), verbose="error")
    start = raw.info["meas_date"] if is_dated else None
    mne.Annotations([2, 5, 7], 0, ["l", "r", "l"], start).save(tmp_path / f"a{suffix}")
    sheet = save(tmp_path / "s.csv", f"file,subject,events\na.edf,p,a{suffix}")
    assert_cut(train(sheet, window=[0, 1]).trials.x)


@pytest.mark.parametrize("stages", ["W\nN2\nR\nW\n", "# by hand\nW\nN2\nR\nW", "Stage\n0\n2\n4\n0"])
def test_a_hypnogram_with_a_stage_on_each_line(tmp_path, stages):
    edf(tmp_path / "a.edf", np.tile(SIGNAL, 12), events=[])
    save(tmp_path / "stages.txt", stages)
    sheet = save(tmp_path / "s.csv", "file,subject,events\na.edf,p,stages.txt")
    trials = train(sheet, window=[0, 30]).trials
    assert (trials.start.tolist(), labels(trials)) == ([0, 30, 60, 90], stages.split()[-4:])
    save(tmp_path / "stages.txt", stages + "\nW" * 9)
    with pytest.raises(UserError, match="13 stages of 30 s do not fill the recording's 120 s"):
        train(sheet, window=[0, 30])
