"""Says what was understood of the input, in lines to print."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from autobayes.data.design import Design
from autobayes.data.sensors import UNKNOWN_TYPE
from autobayes.data.trials import MISSING, Trials
from autobayes.errors import some
from autobayes.reading.channels import flat_note, numbered
from autobayes.reading.filtering import MISSING_VALUES
from autobayes.reading.options import InputSpec

_NAMES_SHOWN = 12
_TRIALS_SAMPLED = 200
_ABOUT_EQUAL = 1.15
# Tables and arrays that name no recordings have one for each subject, whose name starts so.
_READY_CUT = "trials: "
_PLACED = "Trials were placed in time"
# People differ by less than this, and units by a thousand or more.
_ODD_AMPLITUDE_RATIO = 100


def describe_training(opening: str, trials: Trials, spec: InputSpec) -> list[str]:
    """Return the trials, classes, nuisances and channels, and all that was left out."""
    dropped = dict(trials.provenance.dropped)
    per_class = dict(zip(trials.classes, np.bincount(trials.y).tolist(), strict=True))
    per_subject = dict(sorted(Counter(trials.subject.tolist()).items()))
    names = "no names" if spec.channels is None else some(spec.channels, _NAMES_SHOWN)
    unlabelled = sum(dropped.pop(f"{what} without a label", 0) for what in ("events", "trials"))
    flat, notes = _flat_and_other(trials.provenance.notes, trials.channels)
    lines = [
        opening,
        f"Trials: {len(trials):,}, each of {trial_shape(spec)}{_cutting(spec)}.",
        f"Classes ({len(per_class)}){_source(spec.label)}: {_counts(per_class)}.",
        f"Subjects ({len(per_subject)}){_source(spec.subject)}: {_counts(per_subject)}.",
        *design_lines(trials),
        *(_nuisance(name, trials.nuisances[name]) for name in spec.nuisances),
        f"{'Columns' if spec.kind == 'table' else 'Channels'} ({spec.shape[0]}): {names}.",
        *_beside_the_eeg(trials),
        f"Trials with missing values: {_dropped(dropped.pop(MISSING_VALUES, 0))}.",
        f"Trials without a label: {_dropped(unlabelled)}.",
    ]
    if spec.reference or spec.notch or spec.baseline or spec.max_peak_to_peak:
        lines.append(trials.provenance.preparation)
    if spec.kind == "signal":
        lines.append(flat or "Flat channels: none.")
    return [*lines, *(f"Dropped {count:,} {reason}." for reason, count in dropped.items()), *notes]


def design_lines(trials: Trials) -> list[str]:
    """Say how the classes lie among the people and in time, and what follows for the verdict."""
    design = Design.of(trials)
    pairs = zip(trials.classes, design.shares, strict=True)
    shares = some((f"{name} {share:.0%}" for name, share in pairs), _NAMES_SHOWN)
    if max(design.shares) < _ABOUT_EQUAL * min(design.shares):
        shares = "about equal"
    if design.between_people:
        return [
            "Design: between people. Each has one class, and gets one answer from all their "
            f"trials. Shares of the people: {shares}."
        ]
    bouts = f"A person has {design.bouts_per_class:.0f} bouts of a class"
    if design.interleaved:
        bouts = "The classes are interleaved"
    elif design.one_bout:
        bouts = "A person has one unbroken bout of a class"
    if design.order:
        bouts += f", in a fixed order: {some(design.order, _NAMES_SHOWN)}"
    elif not design.interleaved:
        bouts += ", and no class always comes first or last"
    who = "within people" if design.n_people > 1 else "within one person"
    lines = [f"Design: {who}. Shares of the trials: {shares}. {bouts}."]
    placed = any(note.startswith(_PLACED) for note in trials.provenance.notes)
    if design.one_bout and trials.recording[0].startswith(_READY_CUT) and not placed:
        lines.append(
            "The rows are sorted by class, so they look like one bout each. If they were recorded "
            "in another order, add an array or column `order` with each trial's place in time, and "
            "`recording` if a person has several."
        )
    return lines


def describe_new(
    source: str,
    amplitude: float,
    labels: np.ndarray,
    spec: InputSpec,
    unusable: Mapping[str, int],
    notes: Sequence[str],
) -> list[str]:
    """Return what was read of new data, given its signals' amplitude and all the labels."""
    lines = [f"Read {len(labels):,} trials of {trial_shape(spec)} from {source}."]
    per_label = Counter(sorted(filter(None, labels.tolist())))
    if known := {name: per_label.pop(name) for name in spec.classes if name in per_label}:
        lines.append(f"Labelled: {_counts(known)}.")
    lines += [f"Not usable: {count:,} {reason}." for reason, count in unusable.items()]
    flat, others = _flat_and_other(notes, spec.channels or numbered(spec.shape[0]))
    lines += [*filter(None, [flat]), *others]
    if per_label:
        lines.append(f"Labels that the model does not know: {_counts(per_label)}.")
    if spec.amplitude and amplitude:
        ratio = max(amplitude / spec.amplitude, spec.amplitude / amplitude)
        if ratio >= _ODD_AMPLITUDE_RATIO:
            lines.append(
                f"Warning: the signals are about {float(f'{ratio:.1g}'):,.0f} times "
                f"{'larger' if amplitude > spec.amplitude else 'smaller'} than in training. If "
                "their unit differs, convert them, or the predictions mean nothing."
            )
    return lines


def amplitude_of(x: np.ndarray) -> float | None:
    """Return the median spread of a channel within a trial, or None if that is zero."""
    sampled = x[:: len(x) // _TRIALS_SAMPLED + 1].astype(np.float64)
    return float(f"{np.median(sampled.std(axis=2)):.3g}") or None


def trial_shape(spec: InputSpec) -> str:
    """Say what one trial is."""
    if spec.kind == "table":
        return f"{spec.shape[0]} values"
    rate = f"at {spec.sfreq:g} Hz" if spec.sfreq else "at an unknown rate"
    return f"{spec.shape[0]} channels × {spec.shape[1]} samples {rate}"


def band_text(band: tuple[float | None, float | None]) -> str:
    """Say what a filter lets through."""
    low, high = band
    if low and high:
        return f"{low:g}-{high:g} Hz"
    return f"above {low:g} Hz" if low else f"below {high:g} Hz"


def _beside_the_eeg(trials: Trials) -> list[str]:
    """Name the other signals in an EEG file. They come last, where the list of channels is cut."""
    types = dict(zip(trials.channels, trials.channel_types, strict=True))
    others = [name for name, kind in types.items() if kind not in ("eeg", UNKNOWN_TYPE)]
    if "eeg" not in types.values() or not others:
        return []
    return [
        f"Not EEG, and used all the same: {some(others, _NAMES_SHOWN)}. For a result about the "
        f"brain alone, add --ignore {shlex.quote(','.join(others))}."
    ]


def _counts(by_name: Mapping[str, int]) -> str:
    """List names with their numbers of trials."""
    return some((f"{name} ({count:,})" for name, count in by_name.items()), 2 * _NAMES_SHOWN)


def _flat_and_other(notes: Sequence[str], channels: Sequence[str]) -> tuple[str, list[str]]:
    """Return one line that counts the flat channels, if any are, and the other notes."""
    flat = {flat_note(name): name for name in channels if flat_note(name) in notes}
    line = f"Flat channels: {len(flat)}, kept ({some(flat.values())})." if flat else ""
    return line, [note for note in dict.fromkeys(notes) if note not in flat]


def _nuisance(name: str, values: np.ndarray) -> str:
    per_level = Counter(sorted(values.tolist()))
    n_missing = per_level.pop(MISSING, 0)
    missing = f" Missing for {n_missing:,} trials, which are kept." if n_missing else ""
    return f"Nuisance '{name}' ({len(per_level)}): {_counts(per_level)}.{missing}"


def _cutting(spec: InputSpec) -> str:
    unit = "s" if spec.sfreq else "samples"
    parts = [f"filtered to {band_text(spec.band)}"] if spec.band else []
    if spec.window and spec.step:
        parts.append(f"one every {spec.step:g} {unit}")
    elif spec.window:
        parts.append(f"from {spec.window[0]:g} to {spec.window[1]:g} {unit} around its event")
    return "".join(f", {part}" for part in parts)


def _source(column: str | None) -> str:
    return f", from '{column}'" if column else ""


def _dropped(count: int) -> str:
    return f"{count:,}, dropped" if count else "none"
