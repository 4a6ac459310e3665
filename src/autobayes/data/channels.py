"""Matches channels by name, blind to letter case, stray spaces and EDF's padding dots."""

from collections.abc import Sequence
from dataclasses import replace

from autobayes.data.trials import Trials, concatenate
from autobayes.errors import UserError, unknown


def find_channels(wanted: Sequence[str], present: Sequence[str], recording: str) -> list[int]:
    """Return the position in ``present`` of each wanted channel."""
    positions = []
    for name in wanted:
        found = [n for n, other in enumerate(present) if other == name]
        found = found or [n for n, other in enumerate(present) if _plain(other) == _plain(name)]
        if not found:
            raise UserError(f"{recording}: {unknown('channel', name, present)}")
        if len(found) > 1 or found[0] in positions:
            raise UserError(
                f"{recording}: channel '{name}' is ambiguous. Name each one once under `channels`, "
                "spelt as the recording spells it."
            )
        positions.append(found[0])
    return positions


def join(parts: Sequence[Trials]) -> Trials:
    """Concatenate trials whose channels may differ in order and spelling. The first part's hold."""
    channels = next((part.channels for part in parts if len(part)), ())
    return concatenate([_arranged(part, channels) for part in parts])


def _arranged(trials: Trials, channels: tuple[str, ...]) -> Trials:
    alike = sorted(map(_plain, trials.channels)) == sorted(map(_plain, channels))
    if trials.channels == channels or not alike or not len(trials):
        return trials
    order = find_channels(channels, trials.channels, trials.recording[0])
    return replace(trials, x=trials.x[:, order], channels=channels)


def _plain(name: str) -> str:
    return " ".join(name.split()).rstrip(".").casefold()
