"""Says what was understood of the input, in lines to print."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from autobayes.data.trials import MISSING, Trials
from autobayes.errors import some
from autobayes.reading.channels import flat_note
from autobayes.reading.options import InputSpec
from autobayes.reading.sheet import MISSING_VALUES

_NAMES_SHOWN = 12


def describe_training(opening: str, trials: Trials, spec: InputSpec) -> list[str]:
    """Return the trials, classes, nuisances and channels, and all that was left out."""
    told = trials.provenance
    per_class = dict(zip(trials.classes, np.bincount(trials.y).tolist(), strict=True))
    per_subject = dict(sorted(Counter(trials.subject.tolist()).items()))
    names = "no names" if spec.channels is None else some(spec.channels, _NAMES_SHOWN)
    unlabelled = sum(n for reason, n in told.dropped.items() if reason.endswith("without a label"))
    others = {
        reason: count
        for reason, count in told.dropped.items()
        if reason != MISSING_VALUES and not reason.endswith("without a label")
    }
    flat, notes = flat_and_other(told.notes, trials.channels)
    lines = [
        opening,
        f"Trials: {len(trials):,}, each of {trial_shape(spec)}{_cutting(spec)}.",
        f"Classes ({len(per_class)}){_source(spec.label)}: {counts(per_class)}.",
        f"Subjects ({len(per_subject)}){_source(spec.subject)}: {counts(per_subject)}.",
        *(_nuisance(name, trials.nuisances[name]) for name in spec.nuisances),
        f"{'Columns' if spec.kind == 'table' else 'Channels'} ({spec.shape[0]}): {names}.",
        f"Trials with missing values: {_dropped(told.dropped.get(MISSING_VALUES, 0))}.",
        f"Trials without a label: {_dropped(unlabelled)}.",
    ]
    if spec.kind == "signal":
        lines.append(flat or "Flat channels: none.")
    return [*lines, *(f"Dropped {count:,} {reason}." for reason, count in others.items()), *notes]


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


def counts(by_name: Mapping[str, int]) -> str:
    """List names with their numbers of trials."""
    return some((f"{name} ({count:,})" for name, count in by_name.items()), 2 * _NAMES_SHOWN)


def flat_and_other(notes: Sequence[str], channels: Sequence[str]) -> tuple[str, list[str]]:
    """Return one line that counts the flat channels, if any are, and the other notes."""
    flat = {flat_note(name): name for name in channels if flat_note(name) in notes}
    line = f"Flat channels: {len(flat)}, kept ({some(flat.values())})." if flat else ""
    return line, [note for note in dict.fromkeys(notes) if note not in flat]


def _nuisance(name: str, values: np.ndarray) -> str:
    per_level = Counter(sorted(values.tolist()))
    n_missing = per_level.pop(MISSING, 0)
    missing = f" Missing for {n_missing:,} trials, which are kept." if n_missing else ""
    return f"Nuisance '{name}' ({len(per_level)}): {counts(per_level)}.{missing}"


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
