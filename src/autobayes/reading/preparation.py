"""What is done to each trial once it is cut: reference, baseline and rejection.

Training data, new data and streams all come through ``prepare``. Its numbers are those of MNE's
``set_eeg_reference``, ``apply_baseline`` and ``drop_bad``.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.config.data import AVERAGE, BaselineSpan, SignalSettings
from autobayes.data.scaling import chunks
from autobayes.data.sensors import Sensor
from autobayes.errors import UserError, naming, some
from autobayes.reading.channels import find_channels, lacking
from autobayes.reading.options import InputSpec
from autobayes.reading.recording import Recording

REJECTED = "trials over `max_peak_to_peak`"
TOO_LARGE = "Every trial is over `max_peak_to_peak` in"
# Of a sample: what floating point may add to a time that is exact.
ROUNDING = 1e-6
# Beside the other channels of its trial, a dead one varies less than this.
_DEAD = 1e-4
# No biosignal in volts is as large as this, and none in microvolts as small.
_LARGEST_IN_VOLTS = 0.02
# As in MNE, the first of these that a recording has is referenced and checked.
_BRAIN_TYPES = ("eeg", "ecog", "seeg", "dbs")


def reference_channels(settings: SignalSettings) -> list[str]:
    """Return the channels that ``reference`` names, which are none for the average."""
    return [name for name in settings.reference or () if name != AVERAGE]


def with_channels(
    recording: Recording, channels: Sequence[str], settings: SignalSettings
) -> Recording:
    """Pick ``channels``, followed by any others that are needed as the reference."""
    with naming("for `reference`"):
        references = find_channels(reference_channels(settings), recording.channels)
    extra = lacking([recording.channels[n] for n in references], channels)
    return replace(recording.pick([*channels, *extra]), n_reference_only=len(extra))


def less(recording: Recording, offsets: Mapping[str, float]) -> Recording:
    """Take their offsets off features. A row that this takes no nearer to zero has lost them."""
    if not offsets:
        return recording
    shifted = recording.x - [offsets.get(name, 0) for name in recording.channels]
    has_it = (abs(shifted) < abs(recording.x)).any(axis=1, keepdims=True)
    return replace(recording, x=np.where(has_it, shifted, recording.x))


def baseline_lead(start: float, rate: float, settings: SignalSettings) -> int:
    """Return how many samples of the baseline lie before a trial that begins at ``start``."""
    first, _ = settings.baseline or (None, None)
    return 0 if first is None else max(0, int((start - first) * rate + ROUNDING))


def prepare(recording: Recording, start: float, lead: int, settings: SignalSettings) -> Recording:
    """Return cut trials re-referenced and corrected, with a flaw on those that are too large.

    ``recording.x`` holds ``lead`` samples before each trial, which begins ``start`` seconds after
    its event. Those samples and the channels that only serve as the reference are then removed.
    """
    if not (settings.reference or settings.baseline or settings.max_peak_to_peak):
        return recording
    x, n_kept = recording.x, len(recording.channels) - recording.n_reference_only
    types, is_bad = (
        recording.types[:n_kept],
        np.isin(recording.channels[:n_kept], recording.bad_channels),
    )
    # Where none is known to be of the brain, they are all treated alike.
    kinds = next(([kind] for kind in _BRAIN_TYPES if kind in types), types)
    picks = np.flatnonzero(np.isin(types, kinds) & ~is_bad)
    references = find_channels(reference_channels(settings), recording.channels)
    if settings.reference and not references and len(picks) < 2:
        raise UserError("an average `reference` needs two channels or more.")
    prepared = np.empty_like(x[:, :n_kept, lead:], np.float32)
    for rows in chunks(np.arange(len(x)), x[:1].size):
        chunk = np.nan_to_num(x[rows].astype(float), posinf=0, neginf=0)
        if settings.reference:
            _rereference(chunk, picks, references)
        if settings.baseline:
            baseline = _baseline_samples(recording, start, lead, settings.baseline)
            chunk -= chunk[:, :, baseline].mean(axis=2, keepdims=True)
        prepared[rows] = chunk[:, :n_kept, lead:]
    recording = replace(recording, x=prepared, channels=recording.channels[:n_kept])
    return _without_large(recording, picks, settings.max_peak_to_peak)


def prepare_as_trained(x: np.ndarray, spec: InputSpec, lead: int = 0) -> Recording:
    """Return filtered trials as a model takes them, with a flaw on those that are too large.

    A step that needs channels or samples which ``x`` lacks is taken to be done already. The others
    change nothing when they are repeated.
    """
    options, start = spec.options, spec.window[0] if spec.window else 0.0
    channels = spec.recorded_channels[: x.shape[1]]
    recording = typed(Recording.of_trials(Path("X"), x, channels, sfreq=spec.sfreq), spec)
    if x.shape[1] < spec.n_recorded:
        options = options.but(reference=None)
    if lead < baseline_lead(start, recording.rate, options):
        options = options.but(baseline=None)
    return prepare(recording, start, lead, options)


def typed(recording: Recording, spec: InputSpec) -> Recording:
    """Give a model's ``recorded_channels`` the types, roles and offsets of training."""
    types = spec.channel_types or ()
    if not spec.as_mne:
        recording = replace(recording, bad_channels=())
        types = types if "eeg" in types else ("eeg",) * spec.shape[0]
    return replace(
        less(recording, spec.offsets),
        sensors=dict(zip(recording.channels, map(Sensor, types), strict=False)),
        n_reference_only=len(recording.channels) - spec.shape[0],
    )


def without_hum(signal: np.ndarray, rate: float, notch: Sequence[float]) -> np.ndarray:
    """Subtract the best-fitting sinusoids, from stretches too short for a notch filter."""
    waves = sinusoids(np.arange(signal.shape[-1]), rate, notch)
    return signal - hum_weights(signal, waves) @ waves


def sinusoids(samples: np.ndarray, rate: float, notch: Sequence[float]) -> np.ndarray:
    """Return a sine and a cosine of each frequency, as rows, at these samples."""
    phases = 2 * np.pi * np.outer(notch, samples) / rate
    return np.vstack([np.sin(phases), np.cos(phases)])


def hum_weights(signal: np.ndarray, waves: np.ndarray) -> np.ndarray:
    """Return each channel's least-squares weight of each wave, with its offset set aside."""
    return signal @ np.linalg.pinv(np.vstack([waves, np.ones(waves.shape[1])]))[:, :-1]


def describe_preparation(settings: SignalSettings, continuous: bool) -> str:
    """Return sentences for a methods paragraph, or none if signals stayed as they were."""
    steps = []
    low, high = settings.band or (None, None)
    if low or high:
        edges = f"from {low:g} to {high:g}" if low and high else f"at {low or high:g}"
        kind = "band" if low and high else "high" if low else "low"
        steps.append(f"{kind}-pass filtered {edges} Hz with MNE's zero-phase FIR filter")
    if settings.notch:
        hertz = _listed([f"{frequency:g}" for frequency in settings.notch])
        by_fit = "cleared of sinusoids fitted to each trial"
        steps.append(f"{'notch-filtered' if continuous else by_fit} at {hertz} Hz")
    if settings.sfreq:
        steps.append(f"resampled to {settings.sfreq:g} Hz")
    if settings.reference:
        names = reference_channels(settings)
        mean = "the mean of " * (len(names) > 1)
        steps.append(f"re-referenced to {mean}{_listed(names) or 'their average'}")
    sentences = [f"Signals were {_listed(steps)}."] * bool(steps)
    if settings.baseline:
        first, last = (
            word if time is None else f"{time:g} s"
            for time, word in zip(settings.baseline, ("its start", "its end"), strict=True)
        )
        sentences.append(f"Each trial's mean from {first} to {last} was subtracted.")
    return " ".join(sentences)


def describe_limit(limit: float | None) -> str:
    """Return the sentence on rejection. A very small limit can only be in volts."""
    if not limit:
        return ""
    size = f"{limit * 1e6:g} µV" if limit < _LARGEST_IN_VOLTS else f"{limit:g} in the signals' unit"
    return f"Trials with a peak-to-peak amplitude over {size} were rejected."


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (some(words[:-1]), *words[-1:])))


def _baseline_samples(
    recording: Recording, start: float, lead: int, span: BaselineSpan
) -> np.ndarray:
    """Return a mask over a trial's samples. As in MNE, both ends of the baseline count."""
    samples = round(start * recording.rate) - lead + np.arange(recording.x.shape[2])
    first, last = (
        end if time is None else time * recording.rate
        for time, end in zip(span, samples[[0, -1]], strict=True)
    )
    mask = (samples >= first - ROUNDING) & (samples <= last + ROUNDING)
    if not mask.any() or max(samples[0] - first, last - samples[-1]) > 1.5:
        raise UserError(
            "the span of the trials does not hold the `baseline`. Cut them to "
            "cover it, or fit with a baseline that ends by the end of the window."
        )
    return mask


def _rereference(x: np.ndarray, picks: np.ndarray, references: Sequence[int]) -> None:
    """A dead channel stays flat, so that it is still seen to be dead, and is not in the average."""
    spans = np.ptp(x[:, picks], axis=2, keepdims=True)
    alive = spans > _DEAD * np.median(spans, axis=1, keepdims=True)
    weights = (
        1 / len(references) if references else alive / alive.sum(axis=1, keepdims=True).clip(1)
    )
    x[:, picks] -= (x[:, references or picks] * weights).sum(axis=1, keepdims=True) * alive


def _without_large(recording: Recording, picks: np.ndarray, limit: float | None) -> Recording:
    usable = recording.events.usable
    if not (limit and usable.any() and len(picks)):
        return recording
    spans = np.ptp(recording.x, axis=2)[:, picks]
    # Of signals in volts, a limit such as 100 means microvolts.
    limit /= 1e6 if limit >= 1 and 0 < np.median(spans[usable]) < _LARGEST_IN_VOLTS else 1
    largest = spans.max(axis=1)
    return (
        replace(recording, peak_to_peak_limit=limit)
        .flagged(largest > limit, REJECTED)
        .noting(
            f"{TOO_LARGE} {recording.path.name}, where the median trial spans "
            f"{np.median(largest[usable]):.3g}.",
            when=(largest[usable] > limit).all(),
        )
    )
