"""Signals are prepared as MNE prepares them, in training, new data, epochs and streams."""

import mne
import numpy as np
import pytest
from inputs.helpers import new, save, told, train

from autobayes.errors import UserError
from autobayes.reading.given import given_trials
from autobayes.reading.live import LiveWindows

RATE, ONSETS = 200, np.arange(8, 48)
NAMES = ["C3", "Cz", "C4", "M1", "M2", "VEOG"]
WINDOW = {"window": [0, 0.5]}


def session(spikes=(), hum=0):
    x = np.random.default_rng(0).normal(0, 5e-6, (6, 56 * RATE)) + 1e-5 * np.arange(6)[:, None]
    x += hum * np.sin(2 * np.pi * 50.02 * np.arange(x.shape[1]) / RATE)
    x[0, ONSETS[list(spikes)] * RATE + 20] += 3e-4
    x[5, ONSETS * RATE + 30] += 5e-4
    raw = mne.io.RawArray(x, mne.create_info(NAMES, RATE, ["eeg"] * 5 + ["eog"]), verbose="error")
    return raw.set_annotations(mne.Annotations(ONSETS, 0, ["a", "b"] * 20))


def fit(folder, raw, **options):
    raw.save(folder / "a_raw.fif", overwrite=True, verbose="error")
    return train(save(folder / "s.csv", "file,subject\na_raw.fif,a"), **WINDOW | options)


def epochs(raw, **options):
    options = {"tmin": -0.2, "tmax": 0.495, "baseline": None} | options
    return mne.Epochs(raw, **options, preload=True, verbose="error")


def streamed(raw, spec):
    samples = raw.get_data(list(spec.recorded_channels)).astype(np.float32)
    windows = {
        round(time, 3): x for time, x in LiveWindows(spec, 0.1).push(samples[:, : 13 * RATE])
    }
    return [windows[onset + 0.5] for onset in ONSETS[:5]]


@pytest.mark.parametrize(
    ("reference", "channels"), [("average", NAMES), ("m1,M2", NAMES[:3]), ("Cz", NAMES)]
)
def test_every_way_in_gives_mnes_trials(tmp_path, reference, channels):
    raw = session(spikes=[1, 6])
    options = {"baseline": [-0.2, 0], "max_peak_to_peak": 150, "channels": channels}
    fitted = fit(tmp_path, raw, reference=reference, **options)
    names = reference if reference == "average" else reference.replace("m1", "M1").split(",")
    theirs = raw.copy().set_eeg_reference(names, verbose="error")
    theirs = epochs(theirs, baseline=(-0.2, 0), reject={"eeg": 150e-6})
    wanted, kept = theirs.get_data(channels, tmin=0), theirs.selection
    assert len(kept) == 38
    close = {"atol": 1e-10, "rtol": 0}
    np.testing.assert_allclose(fitted.trials.x, wanted, **close)
    again = new(tmp_path / "a_raw.fif", fitted)
    assert np.flatnonzero(again.usable).tolist() == kept.tolist()
    np.testing.assert_allclose(again.x[kept], wanted, **close)
    given = given_trials(epochs(raw), fitted.spec, keep_bad=True)
    assert np.isnan(given[[1, 6]]).all()
    np.testing.assert_allclose(given[kept], wanted, **close)
    np.testing.assert_allclose(given_trials(wanted, fitted.spec), wanted, **close)
    first, rejected, *others = streamed(raw, fitted.spec)
    assert rejected is None
    np.testing.assert_allclose(np.vstack([first, *others]), wanted[:4], **close)
    sliding = new(tmp_path / "a_raw.fif", fitted, step=1)
    np.testing.assert_allclose(sliding.x[ONSETS[kept]], wanted, **close)


def test_hum_goes_from_recordings_epochs_and_streams(tmp_path):
    raw = session(hum=1e-4)
    fitted = fit(tmp_path, raw, notch=50, channels=NAMES[:3])
    theirs = epochs(raw.copy().notch_filter(50, verbose="error")).get_data(NAMES[:3], tmin=0)
    np.testing.assert_allclose(fitted.trials.x, theirs, atol=1e-9)
    # The hum's deviation is 71 µV.
    assert (given_trials(epochs(raw), fitted.spec) - theirs).std() < 2e-6
    assert (np.vstack(streamed(raw, fitted.spec)) - theirs[:5]).std() < 8e-6


def test_a_dead_channel_stays_flat_and_out_of_the_average(tmp_path):
    raw = session().apply_function(lambda x: 0 * x + 1e-3, ["Cz"])
    x = fit(tmp_path, raw, reference="average", band=[1, 40]).trials.x
    assert np.ptp(x[:, 1]) < 1e-9
    np.testing.assert_allclose(x[:, [0, 2, 3, 4]].mean(axis=1), 0, atol=1e-10)


@pytest.mark.parametrize(("spikes", "warned"), [([0, 1, 2], False), (range(0, 20, 2), True)])
def test_rejected_trials_are_counted_by_class(tmp_path, spikes, warned):
    fitted = fit(tmp_path, session(spikes), max_peak_to_peak=150e-6)
    assert fitted.trials.provenance.rejected == ({"a": 10} if warned else {"a": 2, "b": 1})
    assert ("a 10 of 20 (50%), b 0 of 20" if warned else "a 2 of 20 (10%), b 1") in told(fitted)
    assert ("Warning: the classes differ" in told(fitted)) == warned


def test_the_methods_say_what_was_done(tmp_path):
    options = {"band": [1, None], "notch": "50", "reference": "M1,M2", "baseline": [None, 0.1]}
    assert fit(
        tmp_path, session(), max_peak_to_peak=150, **options
    ).trials.provenance.preparation == (
        "Signals were high-pass filtered at 1 Hz with MNE's zero-phase FIR filter, notch-filtered "
        "at 50 Hz and re-referenced to the mean of M1 and M2. Each trial's mean from its start to "
        "0.1 s was subtracted. Trials with a peak-to-peak amplitude over 150 µV were rejected."
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "A1"}, "for `reference`: Unknown channel 'A1'"),
        ({"reference": "average", "channels": "C3"}, "needs two channels"),
        ({"baseline": [0.4, 0.9]}, "does not hold the `baseline`"),
        ({"baseline": [0, -1]}, "must end after it starts"),
        ({"max_peak_to_peak": 1e-9}, "the median trial spans"),
    ],
)
def test_what_cannot_be_done_gets_a_message(tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        fit(tmp_path, session(), **options)
