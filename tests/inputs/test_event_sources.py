"""Events come from one source, and a trigger's steps are those that MNE finds."""

from pathlib import Path

import mne
import numpy as np
import pytest
from inputs import devices
from inputs.devices import CHANNELS, CODES, ONSETS, RATE, assert_trials, pulses, read, write_text
from inputs.helpers import new

from autobayes.errors import UserError
from autobayes.reading.recording import Recording
from autobayes.reading.roles import MARKER, TRIGGER
from autobayes.reading.triggers import steps_of

CUES = [(900 + at / RATE, str(code)) for at, code in zip(ONSETS, CODES, strict=True)]
TIMES = 900 + np.arange(10 * RATE) / RATE


def steps(codes, is_trigger=True):
    recording = Recording(
        Path("a"),
        np.array([[codes]]),
        ("STI",),
        excluded={"STI": TRIGGER if is_trigger else MARKER},
    )
    events = steps_of(recording, "STI", ())
    return list(zip(events.onset.tolist(), events.name.astype(int).tolist(), strict=True))


def test_a_triggers_steps_are_those_of_mne():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        values = np.r_[0, rng.choice([0, 0, 5, 6, 261], 30), 0, 5, 0]
        codes = np.repeat(values, rng.integers(2, 6, len(values)))
        raw = mne.io.RawArray([codes], mne.create_info(["STI"], 1, "stim"), verbose="error")
        found = mne.find_events(raw, "STI", verbose="error")
        assert steps(codes) == [(at, code) for at, _, code in found.tolist()]


@pytest.mark.parametrize("is_trigger", [True, False])
@pytest.mark.parametrize(
    ("codes", "events"),
    [
        ([0, 5, 5, 13, 13, 5, 5, 0, 6, 0], [(1, 5), (3, 13), (8, 6)]),
        ([0, 4, 5, 5, 1, 0, 7, 6, 6, 0], [(2, 5), (7, 6)]),
        ([0, 2, 2, 1, 1, 2, 2, 1, 1], [(1, 2), (3, 1), (5, 2), (7, 1)]),
    ],
    ids=["a fall back", "codes on the way", "codes that are held throughout"],
)
def test_which_steps_are_events(codes, events, is_trigger):
    assert steps(codes, is_trigger) == events


def columns(**markers):
    return lambda path, x: write_text(path, [*zip(CHANNELS, x, strict=True), *markers.items()])


def test_columns_that_disagree_are_named(tmp_path):
    write = columns(Marker1=pulses(), Marker2=np.roll(pulses(), 40))
    with pytest.raises(UserError, match=r"Marker1 \(4 events: 3, 7\) or Marker2.*--label"):
        read(tmp_path, write, ".csv", recorded_sfreq=RATE)
    fitted = read(tmp_path, write, ".csv", recorded_sfreq=RATE, label="Marker1")
    assert_trials(fitted.trials, unit=1)
    np.testing.assert_array_equal(new(tmp_path / "p0.csv", fitted).x, fitted.trials.x[:4])


def test_columns_that_agree_count_or_lack_the_classes_are_passed_over(tmp_path):
    marked = pulses() > 0
    others = {"MarkerIndex": marked.cumsum() * marked, "MarkerType": 1 * marked}
    write = columns(**others, MarkerValue=pulses(), Trigger=np.roll(pulses(), 1))
    assert_trials(read(tmp_path, write, ".csv", recorded_sfreq=RATE).trials, unit=1)


def test_streams_of_markers(tmp_path):
    def two(path, x):
        keys = [(time + 0.4, name) for time, name in CUES]
        devices.write_xdf(path, x, TIMES, CUES, 0, {"Keys": keys})

    with pytest.raises(UserError, match=r"Keys \(4 events.* or Markers"):
        read(tmp_path, two, ".xdf")
    assert_trials(read(tmp_path, two, ".xdf", label="markers").trials)

    def wide(path, x):
        values = [(time, (time, float(name))) for time, name in CUES]
        devices.write_xdf(path, x, TIMES, [(900.5, "start")], 0, {"Buttons": values})

    assert_trials(read(tmp_path, wide, ".xdf").trials)
    assert_trials(read(tmp_path, wide, ".xdf", label="Buttons 2").trials)
