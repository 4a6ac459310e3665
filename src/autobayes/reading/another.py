"""New data as a study of its own, with the people, times and columns that a verdict needs."""

import numpy as np

from autobayes.data.recorded import Recorded
from autobayes.data.scaling import groups_of
from autobayes.data.trials import Provenance, Trials
from autobayes.reading.columns import column_named
from autobayes.reading.joining import stacked
from autobayes.reading.new import NewInput
from autobayes.reading.options import InputSpec
from autobayes.reading.order import apart_at_breaks, places_of, recording_names, times_of
from autobayes.reading.text import as_names


def as_study(new: NewInput, spec: InputSpec) -> tuple[Trials, Recorded]:
    """Return every trial, usable or not, with the labels as they were read for classes."""
    pieces = [piece for _, piece in new.pieces]
    sizes = [len(piece.events) for piece in pieces]

    places = stacked([places_of(piece.events, name) for name, piece in new.pieces], sizes)
    # A long recording comes in several pieces.
    for rows in groups_of(new.file):
        places["trial"][rows] = np.arange(len(rows)) + 1
    columns = stacked([{**each.events.nuisances, **each.events.columns} for each in pieces], sizes)
    del columns["subject"]
    declared = {name: column_named(columns, name) for name in spec.nuisances}
    nuisances = {name: as_names(columns.pop(column)) for name, column in declared.items() if column}
    classes, y = np.unique(new.label, return_inverse=True)
    start, end = np.hstack([times_of(piece) for piece in pieces])
    trials = Trials(
        kind=spec.kind,
        x=new.x,
        y=y,
        classes=tuple(classes.tolist()),
        nuisances={"subject": new.subject, **nuisances},
        recording=np.concatenate([recording_names(piece.events, n) for n, piece in new.pieces]),
        start=start,
        end=end,
        reserved=np.zeros(len(new), dtype=bool),
        channels=spec.channels or (),
        sfreq=spec.sfreq,
        provenance=Provenance(notes=tuple(new.summary)),
        sensors=pieces[0].sensors,
        onset=np.concatenate([apart_at_breaks(piece.events) for piece in pieces]),
    )
    return trials, Recorded(None, columns, places)
