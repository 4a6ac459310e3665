"""Matches channels by name, blind to letter case, stray spaces and EDF's padding dots."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from autobayes.data.trials import Trials, concatenate
from autobayes.errors import UserError, some, unknown
from autobayes.reading.text import plain

# A clock or a counter would tell a network where in the recording a trial lies.
_NO_SIGNAL = re.compile(
    r"|#|(t|times?|time[ _]?stamps?|seconds|samples?|index)( ?[(\[]\w+[)\]]|[_ /](s|sec|ms|us))?"
)
_ANSWERS = ("label", "class", "event", "events", "marker", "trigger", "stim", "target")


def find_channels(wanted: Sequence[str], present: Sequence[str], recording: str) -> list[int]:
    """Return the position in ``present`` of each wanted channel."""
    positions: list[int] = []
    plain_names = [_plain(other) for other in present]
    for name in wanted:
        matches = [n for n, other in enumerate(present) if other == name]
        key = _plain(name)
        matches = matches or [n for n, other in enumerate(plain_names) if other == key]
        if not matches:
            raise UserError(f"{recording}: {unknown('channel', name, present)}")
        if len(matches) > 1 or matches[0] in positions:
            raise UserError(
                f"{recording}: channel '{name}' is ambiguous. Name each one once under `channels`, "
                "spelt as the recording spells it."
            )
        positions.append(matches[0])
    return positions


def lacking(wanted: Sequence[str], present: Sequence[str]) -> list[str]:
    """Return the wanted channels that are not present."""
    plain_names = set(map(_plain, present))
    return [name for name in wanted if _plain(name) not in plain_names]


def check_present(wanted: Sequence[str], present: Sequence[str], path: Path, what: str) -> None:
    """Name all of a model's channels or columns that a file lacks."""
    if missing := lacking(wanted, present):
        spare = lacking(present, wanted)
        instead = f" It has these instead: {some(spare, 8)[:300]}." if spare else ""
        raise UserError(
            f"{path} lacks {len(missing)} of the model's {len(wanted)} {what}: {some(missing)}."
            f"{instead} Add or rename them, or fit a model without them."
        )


def numbered(n_channels: int) -> tuple[str, ...]:
    """Return the names of channels that came without any."""
    return tuple(str(n + 1) for n in range(n_channels))


def is_signal(column: str) -> bool:
    """Tell a column of measurements from a clock, a counter or the answer, by its name."""
    name = plain(column)
    return name not in _ANSWERS and not _NO_SIGNAL.fullmatch(name)


def flat_note(channel: str) -> str:
    """Return the note about a channel that never changes."""
    return f"Channel {channel} is flat in at least one recording, and was kept."


def blank_unit_note(file: str) -> str:
    """Return the note about a file that names no unit."""
    return f"The unit in {file} is blank, so its numbers were taken as they are."


def left_out_notes(what: str, reasons: Mapping[str, str]) -> list[str]:
    """Return a sentence for each reason for which channels or columns are left out."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        by_reason.setdefault(reason, []).append(name or "the unnamed first one")
    return [f"{what} left out ({reason}): {some(names)}." for reason, names in by_reason.items()]


def join(parts: Sequence[Trials], into: Path | None = None) -> Trials:
    """Concatenate trials whose channels may differ in order and spelling. The first part's hold."""
    # A marker may be silent in one file, and so pass for a flat signal there.
    left_out = [name for part in parts for name in part.provenance.left_out]
    parts = [_without(part, left_out) for part in parts]
    channels = next((part.channels for part in parts if len(part)), ())
    return concatenate([_arranged(part, channels) for part in parts], into)


def _without(trials: Trials, left_out: Sequence[str]) -> Trials:
    kept = lacking(trials.channels, left_out)
    if len(kept) == len(trials.channels):
        return trials
    x = trials.x[:, [trials.channels.index(name) for name in kept]]
    return replace(trials, x=x, channels=tuple(kept))


def _arranged(trials: Trials, channels: tuple[str, ...]) -> Trials:
    alike = sorted(map(_plain, trials.channels)) == sorted(map(_plain, channels))
    if trials.channels == channels or not alike or not len(trials):
        return trials
    order = find_channels(channels, trials.channels, trials.recording[0])
    return replace(trials, x=trials.x[:, order], channels=channels)


def _plain(name: str) -> str:
    return plain(name).rstrip(".")
