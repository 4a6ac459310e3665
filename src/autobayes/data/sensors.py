"""What a channel is: its standard name, its type and its place on the head."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

UNKNOWN_TYPE = "misc"
Place = tuple[float, float, float]

# The rows of the 10-05 system (Oostenveld and Praamstra 2001), from front to back.
_ROWS = "Fp AFp AF AFF F FFC FFT FC FT FCC FTT C T CCP TTP CP TP CPP TPP P PPO PO POO O OI I"
_NUMBERS = ("z", *(f"{n}{half}" for n in range(1, 11) for half in ("", "h")))
_EARS = ("A1", "A2", "M1", "M2")
_SCALP = frozenset(row + number for row in _ROWS.split() for number in _NUMBERS)
_ELECTRODES = {name.lower(): name for name in (*_SCALP, *_EARS, "Nz")}
_ELECTRODES |= {"t3": "T7", "t4": "T8", "t5": "P7", "t6": "P8"}
_DERIVATION = re.compile(r"(?:(?:eeg|raw)[ ._:-]*)?([a-z0-9]+)(?: ?[-:_] ?([a-z0-9]+))?\.*")
_REFERENCES = ("ref", "le", "ar", "av", "avg", "car", "cle", "a1a2", "m1m2")
_TYPES = {
    "eog": r"([hvlr]|horizontal|vertical)?eog[hvlr]?|[hv]eo[glru]?|[lr]oc",
    "ecg": r"e[ck]g",
    "emg": r"s?emg|chin",
    "ecog": r"ecog",
    "eeg": r"eeg",
}


@dataclass(frozen=True)
class Sensor:
    """What a file says of a channel.

    ``type`` is one of MNE's channel types. ``place`` is in metres in MNE's head frame: x points to
    the right ear, y to the nose and z up.
    """

    type: str = UNKNOWN_TYPE
    place: Place | None = None


def standard_name(channel: str) -> str:
    """Return an electrode's name in the 10-05 system, and any other name as it is.

    ``EEG C3-REF``, ``C3..``, ``C3-A2`` and ``c3`` are C3, and T3 is T7. A bipolar derivation keeps
    both electrodes, as in ``Fpz-Cz``.
    """
    return "-".join(_electrodes(channel)) or channel


def standard_names(channels: Sequence[str]) -> tuple[str, ...]:
    """Return the standard names of one recording's channels.

    Two that would share a name keep their own. So do all, if they are only numbered like C1, C2,
    C3, as the sensors of an armband or a cap of 128 electrodes may be.
    """
    if _only_numbered(channels):
        return tuple(channels)
    names = list(map(standard_name, channels))
    counts = Counter(names)
    return tuple(new if counts[new] == 1 else old for old, new in zip(channels, names, strict=True))


def on_scalp(channel: str) -> bool:
    """Return whether a name, in any spelling, is that of one electrode on the scalp."""
    return standard_name(channel) in _SCALP


def types_by_name(channels: Sequence[str]) -> tuple[str, ...]:
    """Return the MNE channel type that each name implies, or "misc" where it implies none."""
    numbered = _only_numbered(channels)

    def type_of(channel: str) -> str:
        words = re.findall(r"[a-z]+", channel.lower())
        named = (t for t, name in _TYPES.items() if any(re.fullmatch(name, w) for w in words))
        return next(named, "eeg" if _electrodes(channel) and not numbered else UNKNOWN_TYPE)

    return tuple(map(type_of, channels))


def channel_types(channels: Sequence[str], sensors: Mapping[str, Sensor]) -> tuple[str, ...]:
    """Return each channel's type as its file gave it, or else as its name implies."""
    stated = (sensors.get(name, Sensor()).type for name in channels)
    pairs = zip(stated, types_by_name(channels), strict=True)
    return tuple(implied if kind == UNKNOWN_TYPE else kind for kind, implied in pairs)


def standard_places(channels: Sequence[str]) -> list[Place | None]:
    """Return each electrode's place on an average head. This imports MNE if there is any."""
    types = types_by_name(channels)
    return [
        _montage().get(standard_name(name)) if kind == "eeg" else None
        for name, kind in zip(channels, types, strict=True)
    ]


@cache
def _montage() -> dict[str, Place]:
    import mne

    # Newer releases of MNE have renamed it.
    name = next(
        n for n in ("colin27_1005", "standard_1005") if n in mne.channels.get_builtin_montages()
    )
    montage = mne.channels.make_standard_montage(name)
    info = mne.create_info(montage.ch_names, 1.0, "eeg").set_montage(montage)
    return {channel["ch_name"]: tuple(channel["loc"][:3].tolist()) for channel in info["chs"]}


def _electrodes(channel: str) -> tuple[str, ...]:
    """Return the electrode that a name stands for, or the two of a bipolar one, or none."""
    match = _DERIVATION.fullmatch(" ".join(channel.lower().split()))
    if match is None or match[1] not in _ELECTRODES:
        return ()
    first, second = _ELECTRODES[match[1]], _ELECTRODES.get(match[2])
    if match[2] in (None, *_REFERENCES) or (second in _EARS and first not in _EARS):
        return (first,)
    return (first, second) if second else ()


def _only_numbered(channels: Sequence[str]) -> bool:
    """A real montage that has three neighbours in a row has an electrode on the midline too."""
    names = {channel.lower().strip() for channel in channels}
    in_a_row = any({f"{n[:-1]}2", f"{n[:-1]}3"} <= names for n in names if re.fullmatch(r"\w1", n))
    return in_a_row and not any(on_scalp(n) and standard_name(n).endswith("z") for n in channels)
