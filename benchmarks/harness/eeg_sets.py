"""Cuts five EEG sets from their raw files, which lie in folders of ``AUTOBAYES_RAW_DIR``.

``mi`` is PhysioNet's motor imagery. ``eegmat`` is rest against mental arithmetic (Zyma et al.
2019), ``adhd`` has children with and without it (Nasrabadi et al. 2020), and ``p300_gtn`` is
"Guess the number" (Mouček et al. 2017).
"""

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import mne
import numpy as np
from scipy import io, signal

from harness.data import raw_folder

# One recording's trials, their labels, the subject and the channels' names.
Part = tuple[np.ndarray, list[str], str, list[str]]

_ADHD_CHANNELS = "Fp1 Fp2 F3 F4 C3 C4 P3 P4 O1 O2 F7 F8 T7 T8 P7 P8 Fz Cz Pz"
_MICROVOLTS = 1e6


def write_arrays(name: str, path: Path) -> Path:
    """Save one of ``SETS`` as a user would for ``fit``."""
    folder, sfreq, cut = SETS[name]
    with mne.use_log_level("ERROR"):
        parts = list(cut(raw_folder(folder)))
    if not parts:
        sys.exit(f"{raw_folder(folder)} has no files of {name}. Set AUTOBAYES_RAW_DIR.")
    trials, labels, subjects, channels = zip(*parts, strict=True)
    np.savez(
        path,
        x=np.concatenate(trials, dtype=np.float32),
        y=np.concatenate(labels),
        subject=np.repeat(subjects, list(map(len, trials))),
        sfreq=sfreq,
        channels=channels[0],
    )
    return path


def band_passed(x: np.ndarray, band: tuple[float, float], sfreq: float, order: int) -> np.ndarray:
    """Filter the last axis forwards and backwards, by Butterworth's design."""
    return signal.sosfiltfilt(signal.butter(order, band, "bandpass", fs=sfreq, output="sos"), x)


def _windows(x: np.ndarray, size: int = 256) -> np.ndarray:
    return np.stack([x[:, at : at + size] for at in range(0, x.shape[1] - size + 1, size)])


def _imagery(folder: Path, motor: bool) -> Iterator[Part]:
    """Cut left against right fist at 80 Hz: 3 s of everything, or the motor rhythms from 0.5 s."""
    runs = (file for file in folder.glob("*/*.edf") if file.stem[-2:] in ("04", "08", "12"))
    for file in sorted(runs):
        raw = mne.io.read_raw_edf(file, preload=True)
        mne.datasets.eegbci.standardize(raw)
        if motor:
            raw.pick([name for name in raw.ch_names if re.fullmatch("(FC|C|CP)[z1-6]", name)])
        x = raw.filter(0.3, 40).get_data() * _MICROVOLTS
        x = band_passed(x, (8, 30), 160, 4) if motor else x
        cues = mne.events_from_annotations(raw, {"T1": 1, "T2": 2})[0]
        cues = cues[cues[:, 0] + 480 <= x.shape[1]]
        samples = cues[:, :1] + np.arange(80 if motor else 0, 480, 2)
        sides = np.where(cues[:, 2] == 1, "left", "right").tolist()
        yield x[:, samples].swapaxes(0, 1), sides, file.parent.name, raw.ch_names


def _arithmetic(folder: Path) -> Iterator[Part]:
    """Cut the last minute of rest and the first of arithmetic into 2 s windows at 128 Hz."""
    for file in sorted(folder.glob("*.edf")):
        subject, task = file.stem.split("_")
        raw = mne.io.read_raw_edf(file)
        # Each file ends in two seconds of padding.
        x = raw.get_data(range(19), stop=raw.n_times - 1000) * _MICROVOLTS
        x = signal.resample_poly(x, 128, 500, axis=1, padtype="line")
        trials = _windows(x[:, -60 * 128 :] if task == "1" else x[:, : 60 * 128])
        labels = ["rest" if task == "1" else "arithmetic"] * len(trials)
        yield trials, labels, subject, [name.removeprefix("EEG ") for name in raw.ch_names[:19]]


def _children(folder: Path) -> Iterator[Part]:
    """Cut each child's unfiltered recording into 2 s windows."""
    for file in sorted(folder.glob("*/*.mat")):
        trials = _windows(io.loadmat(file)[file.stem].T)
        yield trials, [file.parent.name.lower()] * len(trials), file.stem, _ADHD_CHANNELS.split()


def _guesses(folder: Path) -> Iterator[Part]:
    """Cut from 0.2 s before each digit to 1 s after it, at 125 Hz."""
    notes = (file.read_text(errors="replace") for file in folder.rglob("info.txt"))
    rows = (line.lower().split() for text in notes for line in text.splitlines())
    thought_of = {row[0]: row[1] for row in rows if len(row) > 1}
    files = sorted(file for file in folder.rglob("*.eeg") if file.name.lower() in thought_of)
    for number, file in enumerate(files):
        raw = mne.io.read_raw_brainvision(file.with_suffix(".vhdr"))
        x = band_passed(raw.get_data(range(3)) * _MICROVOLTS, (0.5, 40), 1000, 2)
        x = signal.resample_poly(x, 125, 1000, axis=1)
        digits = {f"Stimulus/S  {digit}": digit for digit in range(1, 10)}
        shown = mne.events_from_annotations(raw, digits)[0]
        samples = np.rint(shown[:, :1] / 8).astype(int) + np.arange(-25, 125)
        whole = (samples[:, 0] >= 0) & (samples[:, -1] < x.shape[1])
        is_target = shown[whole, 2] == int(thought_of[file.name.lower()])
        labels = np.where(is_target, "target", "nontarget").tolist()
        yield x[:, samples[whole]].swapaxes(0, 1), labels, f"p{number:02}", raw.ch_names[:3]


# Each set's raw folder, its sampling rate, and what cuts it.
SETS: dict[str, tuple[str, float, Callable[[Path], Iterator[Part]]]] = {
    "mi_motor": ("mi", 80.0, partial(_imagery, motor=True)),
    "mi_left_right": ("mi", 80.0, partial(_imagery, motor=False)),
    "p300_gtn": ("p300_gtn", 125.0, _guesses),
    "eegmat": ("eegmat", 128.0, _arithmetic),
    "adhd": ("adhd", 128.0, _children),
}
