"""The model that folds, ``fit`` and the estimators all make, and that ``autobayes.load`` opens."""

import warnings
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from autobayes.data.scaling import chunks
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.features.alignment import Reference
from autobayes.model import adapting
from autobayes.model.ensemble import Ensemble
from autobayes.model.monitor.core import FAMILIAR, Monitor
from autobayes.model.monitor.screening import Screening
from autobayes.model.person.adapter import Adapter
from autobayes.model.person.calibration import Calibration
from autobayes.model.priors import Prior, shares_of, with_shares
from autobayes.reading.options import InputSpec

if TYPE_CHECKING:
    from autobayes.model.person.regression import Regression
    from autobayes.model.stream import Stream

_CHUNK_VALUES = 2**20
UNMONITORED = (
    "An earlier release fitted this model, so it does not check for bad or unfamiliar signals. Fit "
    "it again to get these checks."
)


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """An ensemble, with how to read its input and how to adapt it to a person.

    Its methods take trials as ``fit`` cut them, of any float type, or ``mne.Epochs``, whose
    channels are matched by name, and which are filtered, resampled and cropped as in training.

    ``calibration`` says what ``calibrate`` did. ``reference`` aligns that person, and ``n_labels``
    counts their labels. ``origin`` is a digest of what the model was fitted on. ``shares``
    are the classes' in training. Models of formats 1 and 2 have neither those nor a ``monitor``.
    """

    spec: InputSpec
    ensemble: Ensemble
    regression: "Regression | None" = None
    aligned: bool = False
    origin: str = ""
    reference: Reference | None = None
    n_labels: int = 0
    adapter: Adapter | None = None
    calibration: Calibration | None = None
    monitor: Monitor | None = None
    shares: tuple[float, ...] | None = None

    def __repr__(self) -> str:
        method = f", calibrated={self.calibration.method!r}" if self.calibration else ""
        return f"Model(shape={self.spec.shape}, classes={self.spec.classes}{method})"

    @property
    def classes_(self) -> np.ndarray:
        """The classes' names, as text, in the order of the probabilities."""
        return np.array(self.spec.classes)

    def predict_proba(self, X: Any, prior: Prior = None) -> np.ndarray:
        """Return a (trials, classes) array, with NaN for a trial whose signal is bad.

        ``prior`` is how common the classes are: "training", which is the default, "equal", or their
        shares, by name or in the order of ``classes_``. No trial's result depends on another.
        """
        shares = shares_of(prior, self.spec.classes, self.shares)
        return with_shares(self._checked(X), shares)

    def predict(self, X: Any) -> np.ndarray:
        """Return each trial's likeliest class at equal priors, or None if its signal is bad."""
        posterior = self._checked(X)
        labels, bad = self.classes_[posterior.argmax(axis=1)], np.isnan(posterior[:, 0])
        return np.where(bad, np.array(None), labels) if bad.any() else labels

    def calibrate(self, X: Any, y: Any = None, *, method: str | None = None) -> "Model":
        """Return a model that is adapted to one person, whose trials ``X`` are in time order.

        In ``y``, None is a trial without a label. It starts from the model as it was fitted.
        ``method`` names the method to take, even where it would otherwise hold back.
        """
        from autobayes.reading.given import class_codes

        kept, trials = self._mostly_kept(X)
        codes = class_codes(y, len(kept), self.spec.classes)
        return adapting.calibrated(self, trials, codes[kept], method)

    def suggest(self, X: Any, n: int) -> np.ndarray:
        """Return the indices of the ``n`` trials that are most worth labelling, the best first."""
        kept, trials = self._mostly_kept(X)
        return np.flatnonzero(kept)[adapting.picks(self, trials, n)]

    def stream(
        self,
        step: float,
        smooth: float = 0,
        reject: float | None = None,
        *,
        sfreq: float | None = None,
        familiar: float | None = FAMILIAR,
        track: bool = False,
    ) -> "Stream":
        """Return a decoder that decides every ``step`` seconds on the samples pushed into it.

        It averages the probabilities of the last ``smooth`` seconds, at equal priors. It gives no
        label where the highest is under ``reject``, where the signal is bad, or where the windows
        lie further out than the share ``familiar`` of ordinary ones. None turns that last check
        off. ``track`` follows a slow drift, with no labels. ``sfreq`` is the samples' rate, if it
        is not the model's.
        """
        from autobayes.model.stream import Stream

        if self.monitor is None and familiar is not None:
            warnings.warn(UNMONITORED, UserWarning, stacklevel=2)
        return Stream(self, step, smooth, reject, sfreq, familiar, track)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write ``folder/model/``. A model that is there stays until the new one is whole."""
        from autobayes.model.folder import write_model

        write_model(vars(self), Path(folder).expanduser())

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Model":
        """Open what ``fit``, ``calibrate`` or ``save`` wrote. No stored code is run."""
        from autobayes.model.folder import read_model

        return cls(**read_model(Path(folder).expanduser()))

    def probabilities(self, trials: Trials) -> np.ndarray:
        """Return the (trials, classes) posterior at equal priors, with no check of the signals."""
        if trials.x.size > _CHUNK_VALUES and len(trials) > 1:
            pieces = chunks(np.arange(len(trials)), trials.x[0].size, _CHUNK_VALUES)
            return np.concatenate([self.probabilities(trials.take(rows)) for rows in pieces])
        return adapting.probabilities(self, trials)

    def screened(self, trials: Trials) -> tuple[np.ndarray, Screening, np.ndarray]:
        """Return ``probabilities`` with NaN for bad trials, what the monitor found, and the trials'
        values with dead channels filled in. The model must have a monitor."""
        assert self.monitor is not None
        screening, x = self.monitor.screen(trials.x)
        posterior, good = np.full((len(x), len(self.spec.classes)), np.nan), ~screening.bad
        if x is not trials.x:
            trials = replace(trials, x=x)
        if good.any():
            posterior[good] = self.probabilities(trials if good.all() else trials.take(good))
        return posterior, screening, x

    def guesses(self, trials: Trials) -> np.ndarray:
        """Return a posterior at equal priors for every trial, and warn of any that is bad."""
        if self.monitor is None:
            return self.probabilities(trials)
        posterior, screening, _ = self.screened(trials)
        if screening.bad.any():
            cause = screening.describe(self.monitor.names)
            message = f"{cause} Their predictions mean nothing. `model_.predict` gives them None."
            warnings.warn(message, UserWarning, stacklevel=3)
            posterior[screening.bad] = self.probabilities(trials.take(screening.bad))
        return posterior

    def _checked(self, X: Any) -> np.ndarray:
        kept, trials = self._trials(X)
        if self.monitor is None:
            warnings.warn(UNMONITORED, UserWarning, stacklevel=3)
        posterior = np.full((len(kept), len(self.spec.classes)), np.nan)
        if kept.any():
            posterior[kept] = (
                self.screened(trials)[0] if self.monitor else self.probabilities(trials)
            )
        return posterior

    def _mostly_kept(self, X: Any) -> tuple[np.ndarray, Trials]:
        kept, trials = self._trials(X)
        if kept.mean() < 0.5:
            raise UserError(
                f"{(~kept).sum():,} of {len(kept):,} trials are over `max_peak_to_peak`. If the "
                "unit differs, convert the data to that of training. Otherwise check the sensors."
            )
        return kept, trials

    def _trials(self, X: Any) -> tuple[np.ndarray, Trials]:
        """Return a mask of the trials that are not over ``max_peak_to_peak``, and those."""
        from autobayes.reading.given import given_trials

        x = given_trials(X, self.spec, keep_bad=self.spec.max_peak_to_peak is not None)
        kept = ~np.isnan(x.reshape(len(x), -1)[:, 0])
        return kept, Trials.from_arrays(x if kept.all() else x[kept], sfreq=self.spec.sfreq)


def describe(trials: Trials) -> InputSpec:
    """Say what trials a model takes, where it is not known how they were read from files."""
    return InputSpec(
        kind="table" if trials.kind == "table" else "signal",
        shape=trials.x.shape[1:],
        classes=trials.classes,
        channels=trials.channels or None,
        sfreq=trials.sfreq,
    )
