"""Filters a continuous recording and cuts it into trials, with MNE."""

from collections import Counter
from collections.abc import Mapping, Sequence

import mne
import numpy as np

from autobayes.config.data import EpochSettings, SignalSettings
from autobayes.data.trials import Provenance, Trials, encode
from autobayes.errors import UserError
from autobayes.reading.channels import find_channels
from autobayes.reading.limits import LARGEST_ARRAY_BYTES, check_size


def as_raw(signal: np.ndarray, channels: Sequence[str], sfreq: float) -> mne.io.RawArray:
    """Wrap an array of channels × times as a recording."""
    return mne.io.RawArray(signal, mne.create_info(list(channels), sfreq, "eeg"), verbose="error")


def cut_trials(
    raw: mne.io.BaseRaw,
    onsets: np.ndarray,
    labels: np.ndarray,
    *,
    classes: Sequence[str],
    nuisances: Mapping[str, str],
    recording: str,
    settings: EpochSettings,
) -> Trials:
    """Return a trial per onset, in seconds from the first sample. ``raw`` is changed in place."""
    if settings.channels is not None:
        raw.pick(find_channels(settings.channels, raw.ch_names, recording))
    prepare(raw.load_data(verbose="error"), recording, settings)
    sfreq = float(raw.info["sfreq"])
    x, first, inside = cut_windows(raw, onsets, settings.window, recording)
    n_times = x.shape[2]
    trials = Trials(
        kind="signal",
        x=x,
        y=encode(np.asarray(labels)[inside], classes),
        classes=tuple(classes),
        nuisances={name: np.full(len(x), value) for name, value in nuisances.items()},
        recording=np.full(len(x), recording),
        start=first / sfreq,
        end=(first + n_times) / sfreq,
        reserved=np.zeros(len(x), dtype=bool),
        channels=settings.channels or tuple(raw.ch_names),
        sfreq=sfreq,
    )
    return with_dropped(trials, {"trials that reach past their recording": int((~inside).sum())})


def cut_windows(
    raw: mne.io.BaseRaw, onsets: np.ndarray, window: tuple[float, float], recording: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the windows inside the recording, their first samples, and a mask of their onsets."""
    sfreq = float(raw.info["sfreq"])
    n_times = round((window[1] - window[0]) * sfreq)
    if not n_times:
        raise UserError(f"{recording}: `window` holds no sample at {sfreq:g} Hz. Lengthen it.")
    first = np.round((np.asarray(onsets) + window[0]) * sfreq).astype(int)
    inside = (first >= 0) & (first + n_times <= raw.n_times)
    first = first[inside]
    size = 4 * len(first) * len(raw.ch_names) * n_times
    check_size(f"{recording}, cut into trials,", size, LARGEST_ARRAY_BYTES, "so lengthen `step`.")
    signal = raw.get_data().astype(np.float32)
    x = signal[:, first[:, None] + np.arange(n_times)].transpose(1, 0, 2)
    return np.ascontiguousarray(x), first, inside


def prepare(
    signal: mne.io.BaseRaw | mne.BaseEpochs, recording: str, settings: SignalSettings
) -> None:
    """Filter with MNE's zero-phase FIR filter and then resample, in place."""
    if settings.band is not None and any(settings.band):
        nyquist = signal.info["sfreq"] / 2
        if max(edge or 0 for edge in settings.band) >= nyquist:
            raise UserError(f"{recording} holds nothing above {nyquist:g} Hz. Lower `band`.")
        signal.filter(*settings.band, picks="all", verbose="error")
    if settings.sfreq is not None and settings.sfreq != signal.info["sfreq"]:
        signal.resample(settings.sfreq, verbose="error")


def with_dropped(trials: Trials, counts: Mapping[str, int], notes: Sequence[str] = ()) -> Trials:
    """Add to the counts of what was left out, and to the notes. A count of zero is not told."""
    told = trials.provenance
    dropped = dict(Counter(told.dropped) + Counter(counts))
    return trials.with_provenance(dropped=dropped, notes=(*told.notes, *notes))


def no_trials(dropped: Mapping[str, int]) -> Trials:
    """Return an empty part, which only tells what was left out."""
    return Trials(
        kind="signal",
        x=np.zeros((0, 1, 1), dtype=np.float32),
        y=np.zeros(0, dtype=np.int64),
        classes=(),
        nuisances={"subject": np.zeros(0, dtype=str)},
        recording=np.zeros(0, dtype=str),
        start=np.zeros(0),
        end=np.zeros(0),
        reserved=np.zeros(0, dtype=bool),
        provenance=Provenance(dropped=dict(+Counter(dropped))),
    )
