"""Writes small data sets in their publishers' layouts, each with markers at known places."""

import gzip
import shutil
import zipfile

import edfio
import numpy as np
import wfdb
from scipy.io import savemat

from autobayes.datasets.preprocess import read_dataset
from autobayes.datasets.registry import resolve_dataset

MI_CHANNELS = """
    Fc5 Fc3 Fc1 Fcz Fc2 Fc4 Fc6 C5 C3 C1 Cz C2 C4 C6 Cp5 Cp3 Cp1 Cpz Cp2 Cp4 Cp6 Fp1 Fpz Fp2 Af7 Af3
    Afz Af4 Af8 F7 F5 F3 F1 Fz F2 F4 F6 F8 Ft7 Ft8 T7 T8 T9 T10 Tp7 Tp8 P7 P5 P3 P1 Pz P2 P4 P6 P8
    Po7 Po3 Poz Po4 Po8 O1 Oz O2 Iz
""".split()  # noqa: SIM905
ERRP_CHANNELS = [*(f"E{n}" for n in range(1, 54)), "P08", "O1", "O2"]
STRESS_SEGMENTS = [
    "Relax", "PhysicalStress", "Relax", "EmotionalStress",
    "CognitiveStress", "Relax", "EmotionalStress", "Relax",
]  # fmt: skip


def load(name, folder, **settings):
    _, source, parsed = resolve_dataset(name, {name: settings})
    return read_dataset(source, folder, parsed)


def missing(name, folder, **settings):
    _, source, parsed = resolve_dataset(name, {name: settings})
    return [file.name for file in source.download(folder, parsed).files]


def peak(trials):
    """Return the trial, channel, sample and class of the largest value."""
    trial, channel, sample = np.unravel_index(trials.x.argmax(), trials.x.shape)
    return int(trial), trials.channels[channel], int(sample), trials.classes[trials.y[trial]]


def labels(trials):
    return [trials.classes[label] for label in trials.y]


def pack(folder, name):
    """Replace a folder's content with a zip archive of it."""
    entries = list(folder.iterdir())
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in files:
            archive.write(path, path.relative_to(folder))
    for entry in entries:
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    return folder / name


def write_edf(path, signal, channels, sfreq, events=(), unit="uV", limit=1000):
    path.parent.mkdir(parents=True, exist_ok=True)
    signals = [
        edfio.EdfSignal(
            row, sfreq, label=name, physical_dimension=unit, physical_range=(-limit, limit)
        )
        for row, name in zip(signal, channels, strict=True)
    ]
    annotations = [edfio.EdfAnnotation(*event) for event in events]
    edfio.Edf(signals, annotations=annotations).write(path)
    return path


def write_mi(folder, subject, run, n_cues=15, sfreq=160, seconds=None, marker=None):
    """Cue n comes at 4 n + 2 s, after a rest. Even cues are T1. `marker` is (channel, seconds)."""
    rng = np.random.default_rng([int(subject[1:]), run])
    signal = rng.normal(0, 5, (64, (seconds or 4 * n_cues + 2) * sfreq))
    if marker:
        signal[MI_CHANNELS.index(marker[0]), round(marker[1] * sfreq)] = 900
    events = [(4 * n + 1, 1, "T0") for n in range(n_cues)]
    events += [(4 * n + 2, 1, f"T{1 + n % 2}") for n in range(n_cues)]
    names = [name.ljust(4, ".") for name in MI_CHANNELS]
    return write_edf(folder / subject / f"{subject}R{run:02d}.edf", signal, names, sfreq, events)


def write_idx(path, array):
    code = {"|u1": 0x08, ">i4": 0x0C}[array.dtype.str]
    content = bytes([0, 0, code, array.ndim]) + np.array(array.shape, ">i4").tobytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content + array.tobytes(), compresslevel=1))


def write_qmnist(folder, n_train=200, n_test=60):
    """Image n shows digit n % 10 as one white pixel, in that row and in column 20."""
    for half, count, first_writer in (("train", n_train, 326), ("test", n_test, 2100)):
        rows = np.arange(count)
        images = np.zeros((count, 28, 28), "u1")
        images[rows, rows % 10, 20] = 255
        table = np.full((count, 8), 99, ">i4")
        table[:, 0], table[:, 2] = rows % 10, first_writer + 7 * (rows // 10 % 5)
        write_idx(folder / f"qmnist-{half}-images-idx3-ubyte.gz", images)
        write_idx(folder / f"qmnist-{half}-labels-idx2-int.gz", table)


def write_stress(folder, subject, seconds=20, segments=STRESS_SEGMENTS):
    """In both streams, second t of segment k has the value 1000 k + t plus a tenth per channel."""
    folder = folder / "non-eeg-dataset-for-assessment-of-neurological-status-1.0.0"
    folder.mkdir(parents=True, exist_ok=True)
    values = 1000.0 * np.arange(8)[:, None] + np.arange(seconds)
    fast = np.repeat(values.ravel(), 8)[:, None] + 0.1 * np.arange(5)
    # The slow stream gains a sample at each border.
    slow = np.pad(values, ((0, 0), (0, 1))).ravel()[:, None] + 0.1 * np.arange(5, 7)
    streams = {"AccTempEDA": (fast, 8, "ax ay az temp EDA"), "SpO2HR": (slow, 1, "SpO2 hr")}
    for stream, (signal, sfreq, names) in streams.items():
        count = signal.shape[1]
        wfdb.wrsamp(
            f"{subject}_{stream}",
            sfreq,
            ["NU"] * count,
            names.split(),
            p_signal=signal,
            fmt=["32"] * count,
            write_dir=str(folder),
        )
    starts = 8 * seconds * np.arange(len(segments))
    symbols = ["+"] * len(segments)
    wfdb.wrann(
        f"{subject}_AccTempEDA", "atr", starts, symbols, aux_note=segments, write_dir=str(folder)
    )
    return folder


def _write_ecog(path, stim, n_channels, marker, scale, **variables):
    data = np.random.default_rng(0).normal(0, 1, (len(stim), n_channels))
    if marker:
        data[marker[1], marker[0]] = 200
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, {"data": (scale * data).astype(np.float32), "stim": stim[:, None], **variables})
    return path


def write_faces(folder, subject, pictures, top="faces_basic", marker=None, scale=1, stray=False):
    """Picture n is shown from sample 2000 + 800 n. `marker` is (column, sample)."""
    blocks = [np.repeat([picture, 101], 400) for picture in pictures]
    stim = np.concatenate([np.zeros(2000), *blocks, np.zeros(1000)]).astype(np.uint8)
    if stray:
        stim[500:503], stim[2600:2603] = 7, 80
    path = folder / top / "data" / subject / f"{subject}_faceshouses.mat"
    return _write_ecog(path, stim, 41, marker, scale, srate=1000)


def write_noisy(folder, subject, shown, marker=None):
    """Trial n starts at sample 2000 + 1000 n. `shown` holds 1 for a house and 2 for a face."""
    stim = np.pad(np.repeat(1 + np.arange(len(shown)), 1000), (2000, 1000)).astype(np.uint16)
    path = folder / "faces_noise" / "data" / subject / f"{subject}_fhnoisy.mat"
    shown = np.array(shown, np.uint8)[:, None]
    return _write_ecog(path, stim, 41, marker, 1, tr_fh=shown, tr_coh=np.zeros_like(shown))


def write_errp(folder, session, n_feedbacks, marker=None, spacing=300):
    """Feedback n comes at sample 400 + spacing × n. `marker` is (channel, sample)."""
    table = np.zeros((800 + spacing * n_feedbacks, 59), dtype=int)
    table[:, 0] = 5 * np.arange(len(table))
    table[:, 1:58] = 900 + 10 * np.arange(57)
    table[400 + spacing * np.arange(n_feedbacks), 58] = 1
    if marker:
        table[marker[1], 1 + ERRP_CHANNELS.index(marker[0])] += 500
    header = ",".join(["Time", *ERRP_CHANNELS, "EOG", "FeedBackEvent"])
    folder.mkdir(parents=True, exist_ok=True)
    np.savetxt(folder / f"Data_{session}.csv", table, "%d", ",", header=header, comments="")


def write_errp_labels(path, sessions):
    rows = [
        f"{session}_FB{n:03d},{label}\n"
        for session, values in sessions.items()
        for n, label in enumerate(values, start=1)
    ]
    path.write_text("IdFeedBack,Prediction\n" + "".join(rows))
