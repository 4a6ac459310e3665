"""Says what was understood of the input, in lines to print."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from autobayes.data.design import Design
from autobayes.data.sensors import UNKNOWN_TYPE
from autobayes.data.trials import MISSING, Trials
from autobayes.errors import some
from autobayes.features.measurement import MOST_GRADES, numbers_of
from autobayes.reading.channels import flat_note, numbered
from autobayes.reading.filtering import MISSING_VALUES
from autobayes.reading.options import InputSpec
from autobayes.reading.order import PLACED
from autobayes.reading.recording import Recording

_NAMES_SHOWN = 12
_TRIALS_SAMPLED = 200
_ABOUT_EQUAL = 1.15
# Tables and arrays that name no recordings have one for each subject, whose name starts so.
_READY_CUT = "trials: "
# People differ by less than this, and units by a thousand or more.
_ODD_AMPLITUDE_RATIO = 100


def describe_training(
    opening: str, trials: Trials, spec: InputSpec, sources: Sequence[Recording]
) -> list[str]:
    """Return the trials, classes, nuisances and channels, and all that was left out."""
    dropped = Counter(trials.provenance.dropped)
    counts = {
        "with missing values": dropped.pop(MISSING_VALUES, 0),
        "without a label": sum(
            dropped.pop(f"{n} without a label", 0) for n in ("events", "trials")
        ),
    }
    flat, notes = _flat_and_other(trials.provenance.notes, trials.channels)
    unit = "s" if spec.sfreq else "samples"
    start, end = spec.window or (0, 0)
    cutting = f", from {start:g} to {end:g} {unit} around its event" * bool(spec.window)
    cutting = f", one every {spec.step:g} {unit}" if spec.step else cutting
    dialects = dict.fromkeys(_dialect(source) for source in sources if source.dialect)
    lines = [
        opening,
        f"Text was read as by --dialect {' or '.join(list(dialects)[:3])}." * bool(dialects),
        f"Trials: {len(trials):,}, each of {trial_shape(spec)}{cutting}.",
        *_label_lines(trials, spec),
        _levels("Subjects", trials.subject, spec.subject),
        *design_lines(trials),
        *(_levels(f"Nuisance '{name}'", trials.nuisances[name]) for name in spec.nuisances),
        f"{'Columns' if spec.kind == 'table' else 'Channels'} ({spec.shape[0]}): "
        f"{some(spec.channels or ['no names'], _NAMES_SHOWN)}.",
        _beside_the_eeg(trials),
        *(f"Trials {what}: {f'{n:,}, dropped' if n else 'none'}." for what, n in counts.items()),
        trials.provenance.preparation,
        flat or "Flat channels: none." * (spec.kind == "signal"),
        *(f"Dropped {count:,} {reason}." for reason, count in dropped.items()),
        *notes,
    ]
    return list(filter(None, lines))


def design_lines(trials: Trials) -> list[str]:
    """Say how the classes lie among the people and in time, and what follows for the verdict."""
    design = Design.of(trials)
    if trials.values is not None:
        between = "between people. Each has one value, and gets one answer from all their trials"
        return [f"Design: {between if design.between_people else 'within people'}."]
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
    placed = any(note.startswith(PLACED) for note in trials.provenance.notes)
    if design.one_bout and trials.recording[0].startswith(_READY_CUT) and not placed:
        lines.append(
            "The rows are sorted by class, so they look like one bout each. If they were recorded "
            "in another order, add an array or column `order` with each trial's place in time, and "
            "`recording` if a person has several."
        )
    return lines


def describe_new(
    source: object,
    amplitude: float | None,
    labels: np.ndarray,
    spec: InputSpec,
    unusable: Mapping[str, int],
    notes: Sequence[str],
) -> list[str]:
    """Return what was read of new data, given its signals' amplitude and all the labels."""
    lines = [f"Read {len(labels):,} trials of {trial_shape(spec)} from {source}."]
    per_label = Counter(sorted(filter(None, labels.tolist())))
    if spec.target and (count := np.isfinite(numbers_of(labels)).sum()):
        lines.append(f"Labelled: {count:,}.")
        per_label = Counter(filter(None, labels[np.isnan(numbers_of(labels))].tolist()))
    if known := {name: per_label.pop(name) for name in spec.classes if name in per_label}:
        lines.append(f"Labelled: {_counts(known)}.")
    lines += [f"Not usable: {count:,} {reason}." for reason, count in unusable.items()]
    flat, others = _flat_and_other(notes, spec.channels or numbered(spec.shape[0]))
    lines += [*filter(None, [flat]), *others]
    if per_label:
        lines.append(f"Labels that the model does not know: {_counts(per_label)}.")
    ratio = amplitude / spec.amplitude if spec.amplitude and amplitude else 1
    if max(ratio, 1 / ratio) >= _ODD_AMPLITUDE_RATIO:
        lines.append(
            f"Warning: the signals are about {times_as_large(ratio)} than in training. If their "
            "unit differs, convert them, or the predictions mean nothing."
        )
    return lines


def times_as_large(ratio: float) -> str:
    """Say a ratio in round figures, as in "1,000 times smaller"."""
    size = float(f"{max(ratio, 1 / ratio):.1g}")
    return f"{size:,.0f} times {'larger' if ratio > 1 else 'smaller'}"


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


def _dialect(source: Recording) -> str:
    """Return the value of the option ``dialect`` that reads a text file as it was read."""
    values = {**(source.dialect or {}), "clock_unit": source.clock and source.clock.unit}
    return ",".join(f"{key}={value}" for key, value in values.items() if value is not None)


def _beside_the_eeg(trials: Trials) -> str:
    """Name the other signals in an EEG file. They come last, where the list of channels is cut."""
    types = dict(zip(trials.channels, trials.channel_types, strict=True))
    others = [name for name, kind in types.items() if kind not in ("eeg", UNKNOWN_TYPE)]
    return (
        f"Not EEG, and used all the same: {some(others)}. For a result about the brain alone, add "
        f"--ignore {shlex.quote(','.join(others))}."
    ) * bool(others and "eeg" in types.values())


def _counts(by_name: Mapping[str, int]) -> str:
    """List names with their numbers of trials."""
    return some((f"{name} ({count:,})" for name, count in by_name.items()))


def _flat_and_other(notes: Sequence[str], channels: Sequence[str]) -> tuple[str, list[str]]:
    """Return one line that counts the flat channels, if any are, and the other notes."""
    flat = {flat_note(name): name for name in channels if flat_note(name) in notes}
    line = f"Flat channels: {len(flat)}, kept ({some(flat.values())})." if flat else ""
    return line, [note for note in dict.fromkeys(notes) if note not in flat]


def _label_lines(trials: Trials, spec: InputSpec) -> list[str]:
    """Say what the label is taken for and, if it is in numbers, how to say otherwise."""
    if (values := trials.values) is None:
        many = len(trials.classes) > MOST_GRADES and np.isfinite(numbers_of(trials.classes)).all()
        return [
            _levels("Classes", np.take(trials.classes, trials.y), spec.label),
            "These numbers are taken as classes. For a measurement, add --target continuous."
            * bool(many),
        ]
    source = f", from '{spec.label}'" * bool(spec.label)
    return [
        f"Target: continuous{source}, with {len(np.unique(values)):,} values from {values.min():g} "
        f"to {values.max():g}. If these name classes, add --target classes."
    ]


def _levels(title: str, values: np.ndarray, column: str | None = None) -> str:
    """List the values of a label or a nuisance, with their numbers of trials."""
    counts = dict(sorted(Counter(values.tolist()).items()))
    n_missing = counts.pop(MISSING, 0)
    missing = f" Missing for {n_missing:,} trials, which are kept." * bool(n_missing)
    source = f", from '{column}'" * bool(column)
    return f"{title} ({len(counts)}){source}: {_counts(counts)}.{missing}"
