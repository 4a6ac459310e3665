"""Joins the trials of several files, on the channels that they share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from statistics import mode

import numpy as np

from autobayes.data.trials import WARNING, Trials, concatenate
from autobayes.errors import some
from autobayes.reading.channels import find_channels, lacking, numbered, sharing

UNSHARED = "left out of all recordings, since some lack them"
REJECTIONS = "rejected for their amplitude"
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
    notes = [other for other in trials.provenance.notes if REJECTIONS not in other]
    return trials.with_provenance(notes=(*notes, *filter(None, (note, _rejections(trials)))))


def stacked(
    tables: Sequence[Mapping[str, np.ndarray]], sizes: Sequence[int]
) -> dict[str, np.ndarray]:
    """Join tables of these sizes by their columns' names, with blanks where one lacks a column."""
    return {
        name: np.concatenate([t.get(name, [""] * n) for t, n in zip(tables, sizes, strict=True)])
        for name in dict.fromkeys(chain(*tables))
    }


def shared_channels(parts: Sequence[Trials]) -> tuple[list[str], str]:
    """Return the channels that all parts have, and a note on the others, if there are any.

    There are none where names are only numbers, or where most of every part's would be lost.
    """
    parts = [part for part in parts if part]
    montages = list(dict.fromkeys(part.channels for part in parts))
    shared = sharing(*montages) if parts else []
    lost = dict.fromkeys(name for montage in montages for name in lacking(montage, shared))
    if not lost:
        return shared, ""
    fewest = min(parts, key=lambda part: len(part.channels))
    if 2 * len(shared) < len(fewest.channels) or any(m == numbered(len(m)) for m in montages):
        return [], ""
    is_most = 2 * len(shared) < mode(len(part.channels) for part in parts)
    opening = f"{WARNING}most channels were" if is_most else "Channels"
    return shared, f"{opening} {UNSHARED}: {some(lost)}. {fewest.recording[0]} has the fewest."


def _picked(trials: Trials, channels: Sequence[str]) -> Trials:
    if tuple(channels) == trials.channels or not len(trials):
        return trials
    order = find_channels(channels, trials.channels)
    known = zip(channels, (trials.sensors.get(trials.channels[n]) for n in order), strict=True)
    sensors = {name: sensor for name, sensor in known if sensor}
    return replace(trials, x=trials.x[:, order], channels=tuple(channels), sensors=sensors)


def _rejections(trials: Trials) -> str:
    """Return the note that counts rejected trials by class, and warns if the shares differ."""
    if not trials.provenance.rejected:
        return ""
    from scipy.stats import chi2_contingency

    rejected = Counter(trials.provenance.rejected)
    totals = rejected + Counter(np.take(trials.classes, trials.y).tolist())
    counts = some(
        f"{name} {rejected[name]:,} of {total:,} ({rejected[name] / total:.0%})"
        for name, total in sorted(totals.items())
    )
    table = [(rejected[name], totals[name] - rejected[name]) for name in totals]
    if not trials or chi2_contingency(table, correction=False).pvalue >= _UNEQUAL:
        return f"Trials {REJECTIONS}: {counts}."
    return (
        f"{WARNING}the classes differ in the share of trials {REJECTIONS}: {counts}. So artefacts "
        "go with the class, and smaller ones may be what a model learns."
    )
