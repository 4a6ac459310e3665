"""When ready-cut trials were recorded: as the user says, or else in the order of their rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autobayes.errors import UserError
from autobayes.reading.channels import lacking
from autobayes.reading.columns import column_named
from autobayes.reading.recording import Events, Recording
from autobayes.reading.text import as_names

_DAY = 24 * 60 * 60
PLACED = "Trials were placed in time by"


def with_order(recording: Recording, ignore: Sequence[str]) -> Recording:
    """Take the trials' place in time from those of their columns that say something of it."""
    columns, order = {**recording.events.nuisances, **recording.events.columns}, {}
    for name in lacking(("recording", "onset", "order"), ignore):
        if not (column := column_named(columns, name)):
            continue
        values = columns[column]
        if name == "recording":
            # A name for every row is an id, and groups nothing.
            if 2 * len(set(names := as_names(values))) <= len(values):
                order[name] = names
        elif values.dtype == float and np.ptp(values) > 0:
            order[name] = values
        elif name == "order":
            raise UserError(
                f"{recording.path}: `order` must give every trial a number that says when it was "
                "recorded. Fill it in, or put it under `ignore`."
            )
    recording = recording.noting(f"{PLACED} `{'` and `'.join(order)}`.", when=order)
    return replace(recording, events=replace(recording.events, order=order))


def recording_names(events: Events, name: str) -> np.ndarray:
    """Return a name for each trial's recording, in a file that holds several people's."""
    names = f"{name}: " + events.nuisances["subject"]
    return names + ": " + events.order["recording"] if "recording" in events.order else names


def onsets_of(events: Events) -> np.ndarray:
    """Return each trial's real time in its recording, or NaN. The order of rows is no time."""
    return events.order.get("onset", events.onset)


def apart_at_breaks(events: Events) -> np.ndarray:
    """Return those times with a day added at each break, where any time may have passed."""
    return onsets_of(events) + _DAY * events.order.get("breaks_before", 0)


def places_of(events: Events, name: str) -> dict[str, np.ndarray]:
    """Return what finds each event in the user's file: its name, a number from 1, and any onset."""
    onset = onsets_of(events)
    return {"file": np.full(len(events), name), "trial": np.arange(len(events)) + 1, "onset": onset}


def times_of(recording: Recording) -> np.ndarray:
    """Return each trial's start and end. Without onsets, a recording's trials lie end to end."""
    events, order, ends = recording.events, recording.events.order, np.c_[[0, 1]]
    if np.isfinite(events.onset).any():
        return (
            np.rint(events.onset * recording.rate) + ends * recording.x.shape[2]
        ) / recording.rate
    if "onset" in order and recording.sfreq:
        return order["onset"] + ends * recording.duration
    groups = np.unique(recording_names(events, ""), return_inverse=True)[1]
    rows = np.lexsort((order.get("order", order.get("onset", groups)), groups))
    return (rows.argsort() - groups[rows].searchsorted(groups) + ends) * recording.duration
