"""Alignment of each subject on their own unlabelled trials.

Tables are standardised. Signals are whitened, which is Euclidean alignment (He and Wu 2020). Both
read the test person's data, though not their labels, so the scores are transductive.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from autobayes.data.covariance import whitening
from autobayes.data.scaling import Scaler, chunks
from autobayes.data.trials import MISSING, Trials, levels_of
from autobayes.errors import UserError

SCOPE = "aligned, transductive"
_NOTE = (
    "Each subject is aligned on all of their own trials, test trials included, without labels. A "
    "new person needs a reference recording that covers the classes."
)


@dataclass(frozen=True)
class Reference:
    """One person's offset, and the matrix that then maps their features or channels."""

    mean: np.ndarray
    matrix: np.ndarray

    @classmethod
    def fit(cls, trials: Trials, rows: np.ndarray) -> "Reference":
        """Estimate from one person's ``rows``."""
        scaler = Scaler.fit(trials, rows)
        if trials.kind == "table":
            return cls(scaler.mean, np.diag(1 / scaler.deviation[0]))
        pieces = (trials.x[chunk] - scaler.mean for chunk in chunks(rows, trials.x[0].size))
        total = sum(np.tensordot(x, x, ((0, 2), (0, 2))) for x in map(np.float64, pieces))
        matrix = whitening(total / (len(rows) * trials.x.shape[2]))
        return cls(scaler.mean, matrix.astype(np.float32))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return that person's trials, aligned."""
        centred = x - self.mean
        return centred @ self.matrix if x.ndim == 2 else self.matrix @ centred


def is_aligned(trials: Trials) -> bool:
    """Tell whether ``align`` made these trials."""
    return SCOPE in trials.provenance.scope


def align(trials: Trials) -> Trials:
    """Align every subject."""
    if trials.kind == "image":
        raise UserError("Alignment is for tables and signals. Turn it off for images.")
    if unnamed := int((trials.subject == MISSING).sum()):
        raise UserError(f"{unnamed} trials have no subject to be aligned with. Turn alignment off.")
    x = np.empty(trials.x.shape, dtype=np.float32)
    for subject in levels_of(trials.subject):
        rows = np.flatnonzero(trials.subject == subject)
        if len(np.unique(trials.y[rows])) < 2:
            raise UserError(
                f"Subject {subject} has only the class '{trials.classes[trials.y[rows[0]]]}', "
                "which alignment would erase. Give all of a person's recordings one subject "
                "name, or turn alignment off."
            )
        x[rows] = Reference.fit(trials, rows)(trials.x[rows])
    provenance = trials.provenance
    scope = "; ".join(filter(None, (provenance.scope, SCOPE)))
    return replace(trials, x=x).with_provenance(scope=scope, notes=(*provenance.notes, _NOTE))


def write_aligned(trials: Path, out: Path) -> None:
    """Store the aligned copy of a data set."""
    align(Trials.load(trials)).save(out)
