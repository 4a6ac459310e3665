"""Finds the same trials under two subjects, which would put a "new" person's data in training."""

import hashlib
from collections import Counter

from autobayes.data.trials import Trials
from autobayes.errors import some


def noting_copies(trials: Trials) -> Trials:
    """Add a warning if two subjects have identical trials.

    Flat signals do not count. Rows of a table can be alike by chance, so there they must make up
    over half of one subject's rows.
    """
    owners: dict[bytes, dict[str, None]] = {}
    for x, subject in zip(trials.x, trials.subject.tolist(), strict=True):
        if trials.kind == "table" or (x != x[..., :1]).any():
            owners.setdefault(hashlib.sha256(x.tobytes()).digest(), {})[subject] = None
    shared = Counter((first, other) for first, *others in owners.values() for other in others)
    sizes = Counter(trials.subject.tolist())
    pairs = [
        f"{first} and {other} share {count:,}"
        for (first, other), count in shared.items()
        if trials.kind != "table" or count > min(sizes[first], sizes[other]) / 2
    ]
    if not pairs:
        return trials
    note = (
        f"Warning: some subjects have identical trials: {some(pairs)}. Scores on new people are "
        "then too high. Remove the copies, or give them one subject."
    )
    return trials.with_provenance(notes=(*trials.provenance.notes, note))
