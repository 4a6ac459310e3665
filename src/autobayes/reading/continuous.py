"""Reads a new recording, and cuts it at its events or into sliding windows."""

from dataclasses import replace

import mne
import numpy as np

from autobayes.config.data import ReadingSettings
from autobayes.errors import UserError, some
from autobayes.reading.bids import sidecars, with_sidecars
from autobayes.reading.channels import flat_note, is_signal
from autobayes.reading.epoching import cut_windows, prepare
from autobayes.reading.epochs import new_epochs
from autobayes.reading.options import InputSpec
from autobayes.reading.piece import Piece, assumed_rate, from_batch, matching, preparation
from autobayes.reading.recordings import own_events
from autobayes.reading.samples import (
    Loaded,
    flaws,
    load_sample,
    pick_signals,
    sliding_onsets,
    span_of,
)
from autobayes.reading.sheet import Sample, classify, name_key, read_events

_Window = tuple[float, float]


def read_piece(sample: Sample, spec: InputSpec, step: float | None) -> Piece:
    """Read a recording, an epochs file or an array."""
    # A column with a name such as `t` is a channel only where it is asked for.
    insisted = spec.channels if not all(map(is_signal, spec.channels or ())) else None
    settings = ReadingSettings.model_construct(
        recorded_sfreq=spec.recorded_sfreq,
        variable=spec.variable,
        axes=spec.axes,
        channels=insisted,
    )
    loaded = load_sample(sample, settings)
    loaded = with_sidecars(loaded, sidecars(sample.file), spec.label, insist=False)
    if isinstance(loaded.signal, mne.io.BaseRaw):
        return _from_raw(loaded, sample, spec, step)
    if spec.channels is None:
        pick_signals(loaded.signal, sample, None)
    batch = new_epochs(loaded.signal, sample, spec)
    if loaded.is_array:
        batch = replace(batch, sfreq=None, tmin=None)
        if sample.label is None and sample.events is None:
            batch = replace(batch, labels=np.full(len(batch.x), ""))
    if sample.classes:
        batch = replace(batch, labels=classify(batch.labels.tolist(), sample.classes)[0])
    piece = from_batch(batch, sample.name, spec, step)
    return replace(piece, classified=bool(sample.classes))


def _from_raw(loaded: Loaded, sample: Sample, spec: InputSpec, step: float | None) -> Piece:
    raw = loaded.signal
    sfreq = float(raw.info["sfreq"])
    if loaded.is_array and spec.sfreq is not None and spec.recorded_sfreq is None:
        raise UserError(
            f"{sample.file} does not tell its sampling rate, and the model needs it. Save it as "
            "EDF or FIF, or save its trials in an .npz file with `sfreq`."
        )
    onsets, labels, window, how = _plan(raw, sample, spec, step)
    notes = [how, *_pick(raw, sample, spec)]
    settings, more = preparation(sfreq, sample.file, spec)
    if loaded.is_array and spec.recorded_sfreq:
        notes.append(assumed_rate(sfreq))
    if spec.sfreq or not loaded.is_array:
        notes += more
    if loaded.events_outside:
        notes.append(f"{sample.name}: {loaded.events_outside} events lie outside the recording.")
    reasons = flaws(raw, sample, onsets, window)
    prepare(raw, str(sample.file), settings)
    cut, _, inside = cut_windows(raw, onsets, window, str(sample.file))
    x = np.zeros((len(onsets), *spec.shape), dtype=np.float32)
    x[inside] = cut
    return Piece(
        name=sample.name,
        x=x,
        onset=onsets,
        labels=labels,
        subjects=np.full(len(x), sample.subject),
        flaws={"trials that reach past their recording": ~inside, **reasons},
        notes=notes,
        classified=bool(sample.classes),
    )


def _pick(raw: mne.io.BaseRaw, sample: Sample, spec: InputSpec) -> list[str]:
    if spec.channels is None:
        pick_signals(raw, sample, None)
    chosen, notes = matching(raw.ch_names, sample.file, spec)
    flat = pick_signals(raw, sample, chosen)
    names = zip(raw.ch_names, spec.channels or raw.ch_names, strict=True)
    return notes + [flat_note(known) for name, known in names if flat_note(name) in flat]


def _plan(
    raw: mne.io.BaseRaw, sample: Sample, spec: InputSpec, step: float | None
) -> tuple[np.ndarray, np.ndarray, _Window, str]:
    """Return onsets, labels, the window around each onset, and a sentence on how they came."""
    # A model without a rate counts samples.
    unit, units = (1.0, "s") if spec.sfreq else (1 / raw.info["sfreq"], "samples")
    length = spec.shape[1] / (spec.sfreq or 1.0)
    first = spec.window[0] if spec.window else 0.0
    why = ""
    if step is None and sample.label is None:
        if spec.step is None or sample.events or sample.classes:
            onsets, labels, names = _events(raw, sample, spec)
            if len(onsets):
                at = f"the events {some(names, 8)}" if names else "the listed onsets"
                return onsets, labels, (first * unit, (first + length) * unit), f"Cut at {at}."
            why = f"{sample.name} has none of the events {some(sample.classes or spec.events, 8)}. "
        else:
            why = "The model was fitted on windows. "
    # Windows of labelled files began this far into each.
    lead = max(first, 0.0) * unit if spec.step else 0.0
    step = step or length
    onsets = lead + sliding_onsets(raw, sample, (lead, lead + length * unit), step * unit)
    how = f"{why}Cut into sliding windows of {length:g} {units}, one every {step:g} {units}."
    return onsets, np.full(len(onsets), sample.label or ""), (0.0, length * unit), how


def _events(
    raw: mne.io.BaseRaw, sample: Sample, spec: InputSpec
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return the onsets and labels of the events that mark a trial, and those events' names."""
    if sample.events is not None:
        times, names = read_events(sample.events, timed=True, labelled=False)
    else:
        marked, names = own_events(raw, sample.file)
        times = marked.tolist()
    known = set(map(name_key, sample.classes or [*spec.events, *spec.classes]))
    if sample.events is not None or not any(names):
        known.add("")  # A trial that nobody has labelled yet.
    wanted = np.array([name_key(name) in known for name in names], dtype=bool)
    if sample.events is not None and not wanted.any():
        wanted[:] = True
    onsets = np.asarray(times, dtype=float)
    start, end = span_of(raw, sample)
    wanted &= (onsets >= (start or -np.inf)) & (onsets < (end if sample.end else np.inf))
    rows = np.flatnonzero(wanted)[np.argsort(onsets[wanted], kind="stable")]
    chosen = [names[n] for n in rows]
    return onsets[rows], classify(chosen, sample.classes)[0], sorted(set(chosen) - {""})
