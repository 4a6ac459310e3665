"""Writes down how training data was read, for the model to repeat on new data."""

from collections.abc import Sequence
from typing import Any

from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.reading.channels import find_channels, numbered
from autobayes.reading.labelled import FileTrials
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.preparation import reference_channels

_AS_GIVEN = {"variable", "axes", "rename", "reader_options", "notch", "baseline"}


def spec_of(trials: Trials, files: Sequence[FileTrials], options: InputOptions) -> InputSpec:
    """Return how the joined ``trials`` were read from these files."""
    events: dict[str, str] = {}
    for name, label in (pair for file in files for pair in file.classes.items() if pair[1]):
        events[name] = label if events.get(name, label) == label else ""
    first = files[0].source
    named = trials.channels != numbered(len(first.channels)) or options.channels
    spec: dict[str, Any] = {
        "kind": trials.kind,
        "shape": trials.x.shape[1:],
        "classes": trials.classes,
        "channels": trials.channels if named else None,
        "label": first.label_column or options.label,
        "subject": first.nuisance_columns.get("subject") or options.subject,
        "events": dict(sorted(events.items())),
        "nuisances": tuple(trials.nuisances)[1:],
        "dialect": options.dialect,
        "roles": {name: kind for name, kind in options.roles.items() if kind},
        "offsets": files[0].offsets,
        "as_mne": True,
    }
    if trials.values is not None:
        spec |= {"target": "continuous", "events": {}, "label_at": options.label_at}
    if not first.continuous and len(first.channels) > len(trials.channels):
        spec["array_channels"] = first.channels
    if trials.kind == "signal":
        length = trials.x.shape[2] / (trials.sfreq or 1.0)
        references = find_channels(reference_channels(options), first.channels)
        array_sfreq = first.sfreq if first.path.suffix.lower() == ".npz" else None
        spec |= options.model_dump(include=_AS_GIVEN) | {
            "sfreq": trials.sfreq,
            "band": options.band if options.band and any(options.band) else None,
            "window": options.window or _epochs_window(files, length, trials.sfreq or 1.0),
            "step": (options.step or length) if all(file.windows for file in files) else None,
            "recorded_sfreq": options.recorded_sfreq or array_sfreq,
            "channel_types": trials.channel_types if named else None,
            "reference": tuple(first.channels[n] for n in references) or options.reference,
            "max_peak_to_peak": first.peak_to_peak_limit,
        }
    return InputSpec.parse(spec)


def _epochs_window(
    files: Sequence[FileTrials], length: float, sfreq: float
) -> tuple[float, float] | None:
    starts = sorted((f.source.tmin, f.source.path) for f in files if f.source.tmin is not None)
    if not starts:
        return None
    (earliest, one), (latest, other) = starts[0], starts[-1]
    if latest - earliest > 1 / sfreq:
        raise UserError(
            f"The trials in {one} start at {earliest:g} s, and those in {other} at {latest:g} s. "
            "Set a `window` that both cover."
        )
    return earliest, earliest + length
