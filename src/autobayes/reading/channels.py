"""Matches channels by name: as spelt, else blind to case and spaces, else by the standard name."""

from collections.abc import Mapping, Sequence

from autobayes.data.sensors import standard_name
from autobayes.errors import UserError, some, unknown
from autobayes.reading.text import plain

UNUSED = "the model does not take them"


def find_channels(wanted: Sequence[str], present: Sequence[str]) -> list[int]:
    """Return the position in ``present`` of each wanted channel."""
    positions: list[int] = []
    for name, matches in zip(wanted, _matches(wanted, present), strict=True):
        if not matches:
            raise unknown("channel", name, present)
        if len(matches) > 1 or matches[0] in positions:
            raise UserError(
                f"channel '{name}' is ambiguous. Name each one once under `channels`, "
                "spelt as the recording spells it."
            )
        positions.append(matches[0])
    return positions


def lacking(wanted: Sequence[str], present: Sequence[str]) -> list[str]:
    """Return the wanted channels that are not present."""
    return [
        name for name, found in zip(wanted, _matches(wanted, present), strict=True) if not found
    ]


def sharing(names: Sequence[str], *others: Sequence[str]) -> list[str]:
    """Return the names that all the ``others`` have too."""
    absent = {name for other in set(map(tuple, others)) for name in lacking(names, other)}
    return [name for name in names if name not in absent]


def check_present(wanted: Sequence[str], present: Sequence[str], what: str) -> None:
    """Name all of a model's channels or columns that a file lacks."""
    if missing := lacking(wanted, present):
        spare = lacking(present, wanted)
        instead = f" It has these instead: {some(spare):.300}." if spare else ""
        raise UserError(
            f"the file lacks {len(missing)} of the model's {len(wanted)} {what}: {some(missing)}."
            f"{instead} Add or rename them, or fit a model without them."
        )


def numbered(n_channels: int) -> tuple[str, ...]:
    """Return the names of channels that came without any."""
    return tuple(str(n + 1) for n in range(n_channels))


def flat_note(channel: str) -> str:
    """Return the note about a channel that never changes."""
    return f"Channel {channel} is flat in at least one recording, and was kept."


def left_out_notes(what: str, reasons: Mapping[str, str]) -> list[str]:
    """Return a sentence for each reason for which channels or columns are left out."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        by_reason.setdefault(reason, []).append(name or "the unnamed first one")
    return [f"{what} left out ({reason}): {some(names)}." for reason, names in by_reason.items()]


def _matches(wanted: Sequence[str], present: Sequence[str]) -> list[list[int]]:
    """Return the positions that each name may mean. T7 is not T3 where both are asked for."""
    found: list[list[int]] = [[] for _ in wanted]
    for key in (str, _plain, _standard):
        if all(found):
            break
        taken = {n for positions in found for n in positions} if key is _standard else set()
        by_key: dict[str, list[int]] = {}
        for n, name in enumerate(present):
            by_key.setdefault(key(name), []).extend([] if n in taken else [n])
        found = [own or by_key.get(key(name), []) for name, own in zip(wanted, found, strict=True)]
    return found


def _plain(name: str) -> str:
    """EDF pads names with dots, and NumPy writes a header as a comment."""
    return plain(name).rstrip(".").removeprefix("# ")


def _standard(name: str) -> str:
    return standard_name(_plain(name))
