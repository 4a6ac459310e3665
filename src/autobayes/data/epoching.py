"""Filters a continuous recording and cuts it into trials, with MNE."""

from collections import Counter
from collections.abc import Mapping, Sequence

import mne
import numpy as np

from autobayes.config.data import EpochSettings
from autobayes.data.trials import Provenance, Trials, encode
from autobayes.errors import UserError, unknown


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
    _prepare(raw, recording, settings)
    sfreq = float(raw.info["sfreq"])
    n_times = round((settings.window[1] - settings.window[0]) * sfreq)
    first = np.round((np.asarray(onsets) + settings.window[0]) * sfreq).astype(int)
    inside = (first >= 0) & (first + n_times <= raw.n_times)
    first = first[inside]
    signal = raw.get_data().astype(np.float32)
    x = signal[:, first[:, None] + np.arange(n_times)].transpose(1, 0, 2)
    dropped = +Counter({"trials that reach past their recording": int((~inside).sum())})
    return Trials(
        kind="signal",
        x=np.ascontiguousarray(x),
        y=encode(np.asarray(labels)[inside], classes),
        classes=tuple(classes),
        nuisances={name: np.full(len(x), value) for name, value in nuisances.items()},
        recording=np.full(len(x), recording),
        start=first / sfreq,
        end=(first + n_times) / sfreq,
        reserved=np.zeros(len(x), dtype=bool),
        channels=tuple(raw.ch_names),
        sfreq=sfreq,
        provenance=Provenance(dropped=dict(dropped)),
    )


def _prepare(raw: mne.io.BaseRaw, recording: str, settings: EpochSettings) -> None:
    if settings.channels is not None:
        for name in settings.channels:
            if name not in raw.ch_names:
                raise UserError(f"{recording}: {unknown('channel', name, raw.ch_names)}")
        raw.pick(list(settings.channels))
    raw.load_data(verbose="error")
    if settings.band is not None:
        nyquist = raw.info["sfreq"] / 2
        if max(edge or 0 for edge in settings.band) >= nyquist:
            raise UserError(f"{recording} holds nothing above {nyquist:g} Hz. Lower `band`.")
        raw.filter(*settings.band, picks="all", verbose="error")
    if settings.sfreq is not None and settings.sfreq != raw.info["sfreq"]:
        raw.resample(settings.sfreq, verbose="error")
