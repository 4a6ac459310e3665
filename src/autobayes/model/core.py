"""The model that folds, ``fit`` and the estimators all make, and that ``autobayes.load`` opens."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from autobayes.data.scaling import chunks
from autobayes.data.trials import Trials
from autobayes.features.alignment import Reference
from autobayes.model import adapting
from autobayes.model.ensemble import Ensemble
from autobayes.model.person.adapter import Adapter
from autobayes.model.person.calibration import Calibration
from autobayes.reading.options import InputSpec

if TYPE_CHECKING:
    from autobayes.model.person.regression import Regression
    from autobayes.model.stream import Stream

_CHUNK_VALUES = 2**20


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """An ensemble, with how to read its input and how to adapt it to a person.

    Its methods take trials as ``fit`` cut them, of any float type, or ``mne.Epochs``, whose
    channels are matched by name, and which are filtered, resampled and cropped as in training.

    ``calibration`` says what ``calibrate`` did. ``reference`` aligns that person, and ``n_labels``
    counts their labels. ``origin`` is a digest of what the model was fitted on.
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

    def __repr__(self) -> str:
        method = f", calibrated={self.calibration.method!r}" if self.calibration else ""
        return f"Model(shape={self.spec.shape}, classes={self.spec.classes}{method})"

    @property
    def classes_(self) -> np.ndarray:
        """The classes' names, as text, in the order of the probabilities."""
        return np.array(self.spec.classes)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return a (trials, classes) array. No trial's result depends on another."""
        return self.probabilities(self._trials(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return each trial's likeliest class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def calibrate(self, X: Any, y: Any = None, *, method: str | None = None) -> "Model":
        """Return a model that is adapted to one person, whose trials ``X`` are in time order.

        In ``y``, None is a trial without a label. It starts from the model as it was fitted.
        ``method`` names the method to take, even where it would otherwise hold back.
        """
        from autobayes.reading.given import class_codes

        trials = self._trials(X)
        codes = class_codes(y, len(trials), self.spec.classes)
        return adapting.calibrated(self, trials, codes, method)

    def suggest(self, X: Any, n: int) -> np.ndarray:
        """Return the indices of the ``n`` trials that are most worth labelling, the best first."""
        return adapting.picks(self, self._trials(X), n)

    def stream(
        self,
        step: float,
        smooth: float = 0,
        reject: float | None = None,
        *,
        sfreq: float | None = None,
    ) -> "Stream":
        """Return a decoder that decides every ``step`` seconds on the samples pushed into it.

        It averages the probabilities of the last ``smooth`` seconds. Where the highest is under
        ``reject``, the label is None. ``sfreq`` is the samples' rate, if it is not the model's.
        """
        from autobayes.model.stream import Stream

        return Stream(self.probabilities, self.spec, step, smooth, reject, sfreq)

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
        """Return the (trials, classes) posterior, a chunk at a time."""
        if trials.x.size > _CHUNK_VALUES and len(trials) > 1:
            pieces = chunks(np.arange(len(trials)), trials.x[0].size, _CHUNK_VALUES)
            return np.concatenate([self.probabilities(trials.take(rows)) for rows in pieces])
        return adapting.probabilities(self, trials)

    def _trials(self, X: Any) -> Trials:
        from autobayes.reading.given import given_trials

        return Trials.from_arrays(given_trials(X, self.spec), sfreq=self.spec.sfreq)


def describe(trials: Trials) -> InputSpec:
    """Say what trials a model takes, where it is not known how they were read from files."""
    return InputSpec(
        kind="table" if trials.kind == "table" else "signal",
        shape=trials.x.shape[1:],
        classes=trials.classes,
        channels=trials.channels or None,
        sfreq=trials.sfreq,
    )
