"""When ready-cut trials were recorded: as the user says, or else in the order of their rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from autobayes.errors import UserError
from autobayes.reading.recording import Recording
from autobayes.reading.text import as_names

ORDER_COLUMNS = ("recording", "order", "onset")


def with_order(recording: Recording, columns: Mapping[str, np.ndarray]) -> Recording:
    """Keep the arrays or columns of ``ORDER_COLUMNS``, each with a value per trial."""
    order = {"recording": as_names(columns["recording"])} if "recording" in columns else {}
    for name in [name for name in ("onset", "order") if name in columns]:
        values = columns[name]
        if values.dtype.kind in "iuf" and np.isfinite(values).all():
            order[name] = values.astype(np.float64)
        elif name == "order":
            raise UserError(
                f"{recording.path}: `order` must give every trial a number that says when it was "
                "recorded. Fill it in, or put it under `ignore`."
            )
    # A name for every row is an id, and groups nothing.
    if 2 * len(set(order.get("recording", ()))) > len(recording.events):
        del order["recording"]
    if "onset" in order and len(np.unique(order["onset"])) == 1:
        del order["onset"]
    told = " and ".join(f"`{name}`" for name in order)
    notes = [f"Trials were placed in time by {told}."] * bool(order)
    return replace(recording, order=order).noting(*notes)


def recording_names(recording: Recording, name: str) -> np.ndarray:
    """Return a name for each trial's recording, in a file that holds several people's."""
    names = np.char.add(f"{name}: ", recording.events.nuisances["subject"])
    if "recording" not in recording.order:
        return names
    return np.char.add(np.char.add(names, ": "), recording.order["recording"])


def times_of(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """Return each trial's start and end. Without onsets, a recording's trials lie end to end."""
    duration, order = recording.events.duration, recording.order
    if "onset" in order and recording.sfreq:
        return order["onset"], order["onset"] + duration
    groups = np.unique(recording_names(recording, ""), return_inverse=True)[1]
    rows = np.lexsort((order.get("order", order.get("onset", np.zeros(len(groups)))), groups))
    rank = np.empty(len(rows))
    rank[rows] = np.arange(len(rows)) - np.searchsorted(groups[rows], groups[rows])
    return rank * duration, (rank + 1) * duration
