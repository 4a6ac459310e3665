"""What ``predict`` does along a recording: it adds context, and lists the bouts."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np

from autobayes.data.timeline import Timeline, changes
from autobayes.errors import UserError
from autobayes.model.core import Model
from autobayes.reading.new import NewInput
from autobayes.reading.order import apart_at_breaks, onsets_of, recording_names

_NO_TIMES = (
    "the trials have no times. Give a continuous recording, or a column `onset` in seconds, with "
    "`recording` if there are several."
)
_USED = {
    "both": "Each prediction draws on the windows before and after it",
    "past": "Each prediction draws on the windows before it, as a stream's would",
}
# Windows that are this much further apart than they are long still touch.
_SLACK = 1.01


def timeline_of(new: NewInput, decided: np.ndarray) -> Timeline:
    """Return the timeline of the trials that have a prediction and a time."""
    onset = np.concatenate([apart_at_breaks(piece.events) for _, piece in new.pieces])
    recording = np.concatenate([recording_names(piece.events, name) for name, piece in new.pieces])
    return Timeline.of(np.flatnonzero(decided & np.isfinite(onset)), recording, onset)


def form_to_use(model: Model, timeline: Timeline, asked: str | None) -> str:
    """Return the form of context that was asked for, or else the best one there is, and say so."""
    form = model.form_of(asked or ("both" if model.context else "none"))
    if form != "none" and not timeline.step:
        if asked:
            raise UserError(f"--context {asked} cannot be used, since {_NO_TIMES}")
        print(f"This model gains from context, and cannot use it, since {_NO_TIMES}")
        return "none"
    if form != "none":
        print(f"{_USED[form]} (context: {form}). To judge each alone, add --context none.")
    elif asked == "past":
        print("The past alone gained nothing in this model's study, so each window stands alone.")
    return form


def bouts(
    model: Model, new: NewInput, timeline: Timeline, posterior: np.ndarray
) -> Iterator[dict[str, Any]]:
    """Return a row for each run of windows that touch, and have one predicted class.

    Where the windows of two bouts overlap, the bouts meet in the middle.
    """
    if not len(rows := timeline.rows):
        raise UserError(f"--timeline cannot be written, since {_NO_TIMES}")
    onset = np.concatenate([onsets_of(piece.events) for _, piece in new.pieces])
    spec, start, said = model.spec, onset[rows], posterior[rows].argmax(axis=1)
    length = spec.shape[1] / spec.sfreq if spec.sfreq else timeline.step
    touches = timeline.gaps <= _SLACK * length
    start, end = np.where(touches, start + (length - timeline.gaps) / 2, start), start + length
    end = np.where(np.roll(touches, -1), np.roll(start, -1), end)
    firsts = np.flatnonzero(changes(said) | ~touches)
    ends = np.r_[firsts[1:], len(rows)]
    confidences = np.add.reduceat(posterior[rows].max(axis=1), firsts) / (ends - firsts)
    recording = np.concatenate(
        [p.events.order.get("recording", [name] * len(p.events)) for name, p in new.pieces]
    )
    several = len(set(new.subject)) > 1
    return (
        {
            "recording": str(recording[rows[first]]),
            "onset": Decimal(f"{start[first]:.4f}"),
            "duration": Decimal(f"{end[after - 1] - start[first]:.4f}"),
            "label": spec.classes[said[first]],
            "confidence": confidence,
        }
        | ({"subject": new.subject[rows[first]]} if several else {})
        for first, after, confidence in zip(firsts, ends, confidences, strict=True)
    )
