"""One small session, and writers that save it as devices and programs do."""

import struct

import h5py
import numpy as np
from inputs.helpers import save, train
from scipy.io import savemat

RATE = 125
CHANNELS = ["Fp2", "T8", "O1"]
ONSETS = np.array([1, 3, 5, 7]) * RATE
CODES = [3, 7, 7, 3]
CLASSES = {"3": "up", "7": "down"}
WINDOW = [0, 0.8]


def signal(person):
    """Ten seconds in microvolts."""
    return np.random.default_rng(person).normal(0, 40, (len(CHANNELS), 10 * RATE)).round(2)


def pulses(length=1):
    marker = np.zeros(10 * RATE, dtype=int)
    for onset, code in zip(ONSETS, CODES, strict=True):
        marker[onset : onset + length] = code
    return marker


def read(folder, write, suffix, **options):
    """Let `write(path, signal)` save two people's sessions, and read them by a sheet."""
    for person in (0, 1):
        write(folder / f"p{person}{suffix}", signal(person))
    save(folder / "samples.csv", f"file,subject\np0{suffix},a\np1{suffix},b\n")
    return train(folder, **{"window": WINDOW, "classes": CLASSES} | options)


def assert_trials(trials, unit=1e-6, kept=range(4), n_chans=3):
    """The samples and the classes are those at the onsets."""
    expected = [signal(p)[:, ONSETS[n] : ONSETS[n] + 100] for p in (0, 1) for n in kept]
    assert trials.x.shape[1] == n_chans
    np.testing.assert_allclose(trials.x[:, :3] / unit, expected, atol=0.05)
    assert [trials.classes[y] for y in trials.y] == 2 * [CLASSES[str(CODES[n])] for n in kept]


def write_text(path, columns, delimiter=",", header=True, above=""):
    lines = [delimiter.join(name for name, _ in columns)] * header
    lines += [delimiter.join(map(str, row)) for row in zip(*(v for _, v in columns), strict=True)]
    save(path, above + "\n".join(lines) + "\n")


def write_eeglab(path, data, events, **fields):
    def records(rows, *names):
        return np.array(rows, dtype=[(name, object) for name in names])

    content = {
        "data": data.astype(np.float32),
        "nbchan": len(data),
        "pnts": data.shape[1],
        "trials": data[0, 0].size,
        "srate": float(RATE),
        "xmin": 0.0,
        "xmax": (data.shape[1] - 1) / RATE,
        "chanlocs": records([(name,) for name in CHANNELS], "labels"),
        "event": records(events, *("type", "latency", "duration", "epoch")[: len(events[0])]),
    }
    if "epoch" in fields:
        fields["epoch"] = records(fields["epoch"], "event", "eventtype", "eventlatency")
    savemat(path, {"EEG": content | fields}, appendmat=False)


def write_brainvision(path, data, markers):
    path.with_suffix(".eeg").write_bytes(data.T.astype("<f4").tobytes())
    common = f"[Common Infos]\nCodepage=UTF-8\nDataFile={path.stem}.eeg\n"
    header = f"Brain Vision Data Exchange Header File Version 1.0\n{common}"
    header += f"MarkerFile={path.stem}.vmrk\nDataFormat=BINARY\nDataOrientation=MULTIPLEXED\n"
    header += f"NumberOfChannels=3\nSamplingInterval={10**6 // RATE}\n"
    header += "[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n[Channel Infos]\n"
    save(path, header + "".join(f"Ch{n}={name},,1,µV\n" for n, name in enumerate(CHANNELS, 1)))
    lines = (f"Mk{n}={kind},{text},{at + 1},1,0\n" for n, (kind, text, at) in enumerate(markers, 1))
    opening = f"Brain Vision Data Exchange Marker File, Version 1.0\n{common}[Marker Infos]\n"
    save(path.with_suffix(".vmrk"), opening + "".join(lines))


def write_matlab_73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in variables.items():
            file.create_dataset(name, data=array.T * 1.0).attrs["MATLAB_class"] = np.bytes_(
                "double"
            )
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_xdf(path, data, times, events, lag, others=None):
    """The markers' clock is `lag` seconds behind the signal's, and the file says so.

    `others` are further streams of markers by name, each marker a text or several numbers.
    """

    def chunk(tag, stream, content):
        body = struct.pack("<H", tag) + (struct.pack("<I", stream) if stream else b"") + content
        return b"\x04" + struct.pack("<I", len(body)) + body

    def header(stream, name, count, rate, kind, more=""):
        fields = {"name": name, "type": name, "channel_count": count, "nominal_srate": rate}
        text = "".join(f"<{k}>{v}</{k}>" for k, v in (fields | {"channel_format": kind}).items())
        return chunk(2, stream, f"<info>{text}{more}</info>".encode())

    def samples(stream, stamped):
        rows = [b"\x08" + struct.pack("<d", time) + value for time, value in stamped]
        return chunk(3, stream, b"\x04" + struct.pack("<I", len(rows)) + b"".join(rows))

    names = "".join(
        f"<channel><label>{n}</label><unit>microvolts</unit></channel>" for n in CHANNELS
    )
    chunks = [
        chunk(1, 0, b"<info><version>1.0</version></info>"),
        header(1, "Markers", 1, 0, "string"),
        header(2, "Amp", 3, RATE, "float32", f"<desc><channels>{names}</channels></desc>"),
        samples(1, [(at - lag, bytes([1, len(name)]) + name.encode()) for at, name in events]),
        samples(2, zip(times, map(bytes, data.T.astype("<f4", order="C")), strict=True)),
    ]
    for stream, (name, marks) in enumerate((others or {}).items(), 3):
        if isinstance(marks[0][1], str):
            count, kind, values = 1, "string", [bytes([1, len(m)]) + m.encode() for _, m in marks]
        else:
            count, kind, values = (
                len(marks[0][1]),
                "double64",
                [bytes(np.array(m)) for _, m in marks],
            )
        stamped = zip((at for at, _ in marks), values, strict=True)
        chunks += [header(stream, name, count, 0, kind), samples(stream, stamped)]
    for stream, offset in enumerate([lag, 0, *[0] * len(others or ())], 1):
        chunks += [chunk(4, stream, struct.pack("<dd", t - offset, offset)) for t in times[::400]]
    path.write_bytes(b"XDF:" + b"".join(chunks))
