"""When ready-cut trials were recorded: as the user says, or else in the order of their rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from autobayes.errors import UserError
from autobayes.reading.recording import Events, Recording
from autobayes.reading.text import as_names

ORDER_COLUMNS = ("recording", "order", "onset")
PLACED = "Trials were placed in time by"


def with_order(recording: Recording, columns: Mapping[str, np.ndarray]) -> Recording:
    """Keep those of ``ORDER_COLUMNS`` that say something, each with a value per trial."""
    order = {}
    for name, values in columns.items():
        is_complete = values.dtype.kind in "iuf" and np.isfinite(values).all()
        if name == "order" and not is_complete:
            raise UserError(
                f"{recording.path}: `order` must give every trial a number that says when it was "
                "recorded. Fill it in, or put it under `ignore`."
            )
        # A name for every row is an id, and groups nothing.
        if name == "recording" and 2 * len(set(as_names(values))) <= len(values):
            order[name] = as_names(values)
        elif name != "recording" and is_complete and np.ptp(values):
            order[name] = values.astype(float)
    recording = recording.noting(f"{PLACED} `{'` and `'.join(order)}`.", when=order)
    return replace(recording, events=replace(recording.events, order=order))


def recording_names(events: Events, name: str) -> np.ndarray:
    """Return a name for each trial's recording, in a file that holds several people's."""
    names = f"{name}: " + events.nuisances["subject"]
    return names + ": " + events.order["recording"] if "recording" in events.order else names


def starts_of(recording: Recording) -> np.ndarray:
    """Return each trial's start. Without onsets, a recording's trials lie end to end."""
    events, order = recording.events, recording.events.order
    if not np.isnan(events.onset).all():
        return np.round(events.onset * recording.rate) / recording.rate
    if "onset" in order and recording.sfreq:
        return order["onset"]
    groups = np.unique(recording_names(events, ""), return_inverse=True)[1]
    rows = np.lexsort((order.get("order", order.get("onset", groups)), groups))
    return (rows.argsort() - np.searchsorted(groups[rows], groups)) * events.duration
