"""Joins the trials of several files, on the channels that they share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.data.trials import WARNING, Trials, concatenate
from autobayes.errors import some
from autobayes.reading.channels import find_channels, lacking, numbered

UNSHARED = "left out of all recordings, since some lack them"
_REJECTED = "rejected for their amplitude"
_UNEQUAL = 0.01


def join(parts: Sequence[Trials], into: Path | None = None) -> Trials:
    """Concatenate trials whose channels may differ. The first part's order and spelling hold."""
    # A marker may be silent in one file, and so pass for a flat signal there.
    left_out = [name for part in parts for name in part.provenance.left_out]
    parts = [_picked(part, lacking(part.channels, left_out)) for part in parts]
    channels, note = shared_channels(parts)
    if channels:
        parts = [_picked(part, channels) for part in parts]
    trials = concatenate(parts, into)
    notes = [other for other in trials.provenance.notes if _REJECTED not in other]
    return trials.with_provenance(notes=(*notes, *filter(None, (note, _rejections(trials)))))


def shared_channels(parts: Sequence[Trials]) -> tuple[list[str], str]:
    """Return the channels that all parts have, and a note on the others, if there are any.

    There are none where names are only numbers, or where most of every part's would be lost.
    """
    montages = {part.channels: str(part.recording[0]) for part in reversed(parts) if len(part)}
    shared = list(next((part.channels for part in parts if len(part)), ()))
    for montage in montages:
        shared = [name for name in shared if name not in lacking(shared, montage)]
    lost = list(dict.fromkeys(name for m in reversed(montages) for name in lacking(m, shared)))
    if not lost:
        return shared, ""
    sizes = sorted(map(len, montages))
    if 2 * len(shared) < sizes[0] or any(m == numbered(len(m)) for m in montages):
        return [], ""
    usual = Counter(len(part.channels) for part in parts if len(part)).most_common(1)[0][0]
    fewest = montages[min(montages, key=len)]
    opening = f"{WARNING}most channels were" if 2 * len(shared) < usual else "Channels"
    return shared, f"{opening} {UNSHARED}: {some(lost)}. {fewest} has the fewest, {sizes[0]}."


def _picked(trials: Trials, channels: Sequence[str]) -> Trials:
    if tuple(channels) == trials.channels or not len(trials):
        return trials
    order = find_channels(channels, trials.channels, trials.recording[0])
    known = zip(channels, (trials.sensors.get(trials.channels[n]) for n in order), strict=True)
    sensors = {name: sensor for name, sensor in known if sensor}
    return replace(trials, x=trials.x[:, order], channels=tuple(channels), sensors=sensors)


def _rejections(trials: Trials) -> str:
    """Return the note that counts rejected trials by class, and warns if the shares differ."""
    if not trials.provenance.rejected:
        return ""
    from scipy.special import chdtrc

    kept = Counter(dict(zip(trials.classes, np.bincount(trials.y).tolist(), strict=False)))
    totals = kept + Counter(trials.provenance.rejected)
    names = sorted(totals)
    rejected, total = np.array([(totals[n] - kept[n], totals[n]) for n in names]).T
    counts = some(
        f"{name} {count:,} of {of:,} ({count / of:.0%})"
        for name, count, of in zip(names, rejected, total, strict=True)
    )
    # Pearson's test of equal shares.
    share = rejected.sum() / total.sum()
    statistic = ((rejected - share * total) ** 2 / total).sum() / max(share * (1 - share), 1e-12)
    if len(names) < 2 or chdtrc(len(names) - 1, statistic) >= _UNEQUAL:
        return f"Trials {_REJECTED}: {counts}."
    return (
        f"{WARNING}the classes differ in the share of trials {_REJECTED}: {counts}. So artefacts "
        "go with the class, and smaller ones may be what a model learns."
    )
