"""Files as devices save them give the samples that were recorded at each event."""

import edfio
import numpy as np
import pytest
from inputs import devices
from inputs.devices import CHANNELS, CODES, ONSETS, RATE, assert_trials, pulses, read, write_text
from inputs.helpers import new, told
from scipy.io import savemat
from sources.publishers import write_edf

from autobayes.errors import UserError

SAMPLES = np.arange(10 * RATE)
CLOCK = (1.7e9 + SAMPLES / RATE).round(4)
EVENTS = [(onset / RATE, 0, str(code)) for onset, code in zip(ONSETS, CODES, strict=True)]


def annotated(*more, **details):
    return lambda path, x: write_edf(path, x, CHANNELS, RATE, [*EVENTS, *more], **details)


@pytest.mark.parametrize("marker", ["Marker1", "trigger", "AUX2"])
@pytest.mark.parametrize("header", [True, False])
def test_a_marker_gives_the_events_and_is_no_signal_whatever_its_name(tmp_path, marker, header):
    def write(path, x):
        others = [("n", SAMPLES % 200), ("stamp", CLOCK), (marker, pulses(3))]
        write_text(path, [*zip(CHANNELS, x, strict=True), *others], "\t", header)

    fitted = read(tmp_path, write, ".csv", recorded_sfreq=RATE)
    assert_trials(fitted.trials, unit=1)
    assert all(f"left out ({kind})" in told(fitted) for kind in ("markers", "clocks", "counters"))
    np.testing.assert_array_equal(new(tmp_path / "p1.csv", fitted).x, fitted.trials.x[4:])


def test_a_coarse_signal_whose_rows_repeat_is_no_marker(tmp_path):
    def write(path, x):
        held = np.repeat((x[:, ::25] / 10).round(), 25, axis=1)
        write_text(path, [*zip(CHANNELS, held, strict=True), ("ref", x[0]), ("cue", pulses())])

    assert read(tmp_path, write, ".csv", recorded_sfreq=RATE).trials.channels == (*CHANNELS, "ref")


def test_a_headsets_status_channels_are_left_out_of_an_edf_file(tmp_path):
    def write(path, x):
        others = {"COUNTER": SAMPLES % 129, "CQ_T8": 0 * SAMPLES + 4, "MARKER": pulses()}
        signals = [
            edfio.EdfSignal(1.0 * row, RATE, label=name, physical_dimension="uV")
            for name, row in (*zip(CHANNELS, x, strict=True), *others.items())
        ]
        edfio.Edf(signals).write(path)

    assert_trials(read(tmp_path, write, ".edf").trials)


def test_openbcis_text_tells_its_own_rate(tmp_path):
    def write(path, x):
        columns = [("Sample Index", SAMPLES % 256), *((f"EXG Channel {n}", x[n]) for n in range(3))]
        columns += [*[("Other", 0 * SAMPLES + 192)] * 2, ("Timestamp", CLOCK)]
        columns += [("Marker Channel", pulses()), ("Timestamp (Formatted)", ["9:30:00"] * len(x.T))]
        above = f"%OpenBCI Raw EXG Data\n%Number of channels = 3\n%Sample Rate = {RATE} Hz\n"
        write_text(path, columns, ", ", above=above)

    trials = read(tmp_path, write, ".txt").trials
    assert trials.sfreq == RATE
    assert_trials(trials, unit=1)


def test_biosemis_status_bits_are_no_events(tmp_path):
    def write(path, x):
        status = 0xFF00 + pulses(5) + 2**16 * (SAMPLES < 400) + 2**20 * (SAMPLES != 700)
        whole = (-(2**23), 2**23 - 1)
        signals = [
            edfio.BdfSignal(row, RATE, label=name, physical_dimension="uV")
            for name, row in zip(CHANNELS, x, strict=True)
        ]
        signals += [edfio.BdfSignal(1.0 * status, RATE, label="Status", physical_range=whole)]
        edfio.Bdf(signals).write(path)

    assert_trials(read(tmp_path, write, ".bdf").trials)
    assert read(tmp_path, write, ".bdf", classes=None).trials.classes == ("3", "7")


def test_triggers_are_read_beside_an_annotation(tmp_path):
    import mne

    def write(path, x):
        info = mne.create_info([*CHANNELS, "STI101"], RATE, ["eeg"] * 3 + ["stim"])
        raw = mne.io.RawArray(np.vstack([x * 1e-6, pulses(2)]), info, 777, verbose="error")
        raw.set_annotations(mne.Annotations(0.2, 0, "impedances fine")).save(path, verbose="error")

    assert_trials(read(tmp_path, write, "_raw.fif").trials)


def test_a_gap_in_edf_keeps_the_time_of_what_follows(tmp_path):
    def write(path, x):
        content = bytearray(annotated()(path, x).read_bytes())
        start = int(content[184:192])
        size = (len(content) - start) // 10
        # The second from 4 to 5 was never stored. Annotations lie in the record of their onset.
        del content[start + 4 * size : start + 5 * size]
        content[192:197], content[236:244] = b"EDF+D", b"9".ljust(8)
        path.write_bytes(content)

    assert_trials(read(tmp_path, write, ".edf").trials)
    assert len(read(tmp_path, write, ".edf", window=[0, 1.2]).trials) == 6


def eeglab(name):
    def write(path, x):
        events = [(str(c), onset + 1.0, 0) for c, onset in zip(CODES, ONSETS, strict=True)]
        events = sorted([*events, (name, ONSETS[1] + 40.5, 250)], key=lambda event: event[1])
        numeric = [(float(kind), *rest) for kind, *rest in events] if name == -99 else events
        devices.write_eeglab(path, x, numeric)

    return write


def brainvision(path, x):
    markers = [("Comment", code, onset) for code, onset in zip(CODES, ONSETS, strict=True)]
    segments = [("New Segment", "", at) for at in (0, ONSETS[1] + 40)]
    devices.write_brainvision(path, x, sorted([*segments, *markers], key=lambda each: each[2]))


SPOILT = {
    "boundary": (eeglab("boundary"), ".set"),
    "-99": (eeglab(-99), ".set"),
    "segment": (brainvision, ".vhdr"),
    **{name: (annotated((3.3, 0.1, name)), ".edf") for name in ("BAD_x", "bad eye", "BADjaw")},
}


@pytest.mark.parametrize("kind", SPOILT)
def test_no_trial_spans_a_break_or_a_bad_stretch(tmp_path, kind):
    prefix = "Comment/" * (kind == "segment")
    classes = {prefix + code: name for code, name in devices.CLASSES.items()}
    assert_trials(read(tmp_path, *SPOILT[kind], classes=classes).trials, kept=[0, 2, 3])
    assert len(read(tmp_path, *SPOILT[kind], classes=None).trials.classes) == 2


def test_no_filter_spans_a_break(tmp_path):
    def jumping(path, x):
        eeglab("boundary")(path, x + 5000 * (ONSETS[1] + 40 <= SAMPLES))

    steady = read(tmp_path, eeglab("boundary"), ".set", band=[1, 30]).trials.x
    np.testing.assert_allclose(
        read(tmp_path, jumping, ".set", band=[1, 30]).trials.x, steady, atol=1e-7
    )


def test_a_class_called_edge_is_filtered_as_any_other(tmp_path):
    def named(*names):
        events = [(time, 1, names[code == "3"]) for time, _, code in EVENTS]
        write = lambda path, x: write_edf(path, x + 500, CHANNELS, RATE, events)  # noqa: E731
        return read(tmp_path, write, ".edf", classes=None, band=[1, 30]).trials.x

    np.testing.assert_array_equal(named("edge", "face"), named("cube", "face"))


@pytest.mark.parametrize("unit", ["µV".encode(), "μV".encode(), b"\xb5V", b"uv"])
def test_every_spelling_of_microvolts_gives_volts(tmp_path, unit):
    def write(path, x):
        content = annotated()(path, x).read_bytes()
        path.write_bytes(content.replace(b"uV".ljust(8), unit.ljust(8), 3))

    assert_trials(read(tmp_path, write, ".edf").trials)


def test_a_file_far_from_the_others_scale_is_named(tmp_path):
    def write(path, x):
        annotated(unit="" if path.stem == "p1" else "uV")(path, x)

    summary = told(read(tmp_path, write, ".edf"))
    assert "p1.edf is about 1,000,000 times larger" in summary
    assert "The unit in p1.edf is blank" in summary


def test_xdf_keeps_its_clocks_in_step(tmp_path):
    def write(path, x):
        events = [(900 + time, name) for time, _, name in EVENTS]
        devices.write_xdf(path, x, 900 + SAMPLES / RATE, events, lag=41.5)

    assert_trials(read(tmp_path, write, ".xdf").trials)


def test_epoched_eeglab_is_labelled_by_the_event_at_zero(tmp_path):
    def write(path, x):
        data = np.stack([x[:, onset - 25 : onset + 100] for onset in ONSETS], axis=2)
        events = [(str(code), 26.0 + 125 * n, 0, n + 1) for n, code in enumerate(CODES)]
        epochs = [(n + 1, str(code), 0.0) for n, code in enumerate(CODES)]
        devices.write_eeglab(path, data, events, epoch=epochs, xmin=-0.2, xmax=0.792)

    assert_trials(read(tmp_path, write, ".set").trials)


@pytest.mark.parametrize("version", [5, 7.3])
def test_a_matlab_file_may_label_every_sample(tmp_path, version):
    def write(path, x):
        labels = {"cue": np.roll(pulses(100), -9)[:, None], "done": pulses(100)[:, None]}
        if version == 5:
            savemat(path, {"emg": x.T, **labels})
        else:
            devices.write_matlab_73(path, emg=x.T, **labels)

    assert_trials(read(tmp_path, write, ".mat", recorded_sfreq=RATE, label="done").trials, unit=1)
    with pytest.raises(UserError, match=r"--label: cue, done"):
        read(tmp_path, write, ".mat", recorded_sfreq=RATE)
