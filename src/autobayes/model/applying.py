"""Applies a model to new trials: checks each one, and predicts those that are good."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autobayes.data.trials import Trials
from autobayes.model.core import Model
from autobayes.model.inputs import fingerprints
from autobayes.model.monitor.screening import Screening


@dataclass(frozen=True)
class Applied:
    """What a model made of each trial.

    Attributes:
        posterior: At equal priors, and NaN where the signal is bad.
        unfamiliar: Whether the trial is out of the distribution of training.
        seen: Whether the model has learnt from it.
        left_out: The names of its dead channels, which the others stood in for.
        screening: What the monitor found in the usable trials, if the model has one.
    """

    posterior: np.ndarray
    unfamiliar: np.ndarray
    seen: np.ndarray
    left_out: np.ndarray
    screening: Screening | None = None

    @classmethod
    def of(cls, model: Model, trials: Trials) -> "Applied":
        """Check and predict trials that were read as in training."""
        monitor, x, good, screening = model.monitor, trials.x, np.ones(len(trials), bool), None
        seen = np.isin(fingerprints(x), np.r_[model.seen, model.calibrated_on])
        posterior, left_out = (
            np.full((len(x), len(model.classes_)), np.nan),
            np.full(len(x), "", "O"),
        )
        if monitor:
            screening, x = monitor.screen(x)
            good, dead = ~screening.bad, screening.left_out
            for row in np.flatnonzero(dead.any(axis=1)):
                left_out[row] = ", ".join(np.array(monitor.names)[dead[row]])
        if good.any():
            # Only a model for each person may know whose a trial is. To others all people are new.
            subject = trials.subject[good] if model.personal else None
            posterior[good] = model.probabilities(Trials.from_arrays(x[good], subject=subject))
        far = monitor.is_unfamiliar(x, posterior.argmax(axis=1)) if monitor else ~good
        return cls(posterior, far & good, seen, left_out, screening)

    @classmethod
    def joined(cls, pieces: Sequence["Applied"], rows: np.ndarray, n_trials: int) -> "Applied":
        """Put the pieces' trials at ``rows`` of ``n_trials``. The others have no prediction."""

        def column(name: str, blank: object) -> np.ndarray:
            known = np.concatenate([getattr(piece, name) for piece in pieces])
            whole = np.full((n_trials, *known.shape[1:]), blank, known.dtype)
            whole[rows] = known
            return whole

        found = [piece.screening for piece in pieces if piece.screening]
        return cls(
            column("posterior", np.nan),
            column("unfamiliar", False),
            column("seen", False),
            column("left_out", ""),
            Screening(*map(np.concatenate, zip(*found, strict=True))) if found else None,
        )

    @property
    def decided(self) -> np.ndarray:
        """Mask the trials that have a prediction."""
        return ~np.isnan(self.posterior[:, 0])

    def remarks(self) -> dict[str, np.ndarray]:
        """Return the column ``note`` and, if any trial has a dead channel, ``left_out``."""
        note = np.select([~self.decided, self.unfamiliar], ["bad_signal", "unfamiliar"], "")
        return {"note": note} | (
            {"left_out": self.left_out.astype(str)} if any(self.left_out) else {}
        )
