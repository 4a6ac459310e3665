"""The model that folds, ``fit`` and the estimators all make, and that ``autobayes.load`` opens."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from autobayes.data.logits import centred_logs
from autobayes.data.scaling import chunks
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.features.alignment import Reference
from autobayes.model.ensemble import Ensemble
from autobayes.model.person.adapter import Adapter, Calibration
from autobayes.model.person.features import Observed
from autobayes.model.person.inference import UNLABELLED
from autobayes.model.person.rehearsal import Plan
from autobayes.reading.options import InputSpec

if TYPE_CHECKING:
    from autobayes.model.head import Head
    from autobayes.model.stream import Stream

_SEED = 0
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
    head: "Head | None" = None
    aligned: bool = False
    origin: str = ""
    reference: Reference | None = None
    n_labels: int = 0
    adapter: Adapter | None = None
    calibration: Calibration | None = None

    def __repr__(self) -> str:
        way = f", calibrated={self.calibration.way!r}" if self.calibration else ""
        return f"Model(shape={self.spec.shape}, classes={self.spec.classes}{way})"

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

    def calibrate(self, X: Any, y: Any = None) -> "Model":
        """Return a model that is adapted to one person, whose trials ``X`` are in time order.

        In ``y``, None is a trial without a label. It starts from the model as it was fitted.
        """
        from autobayes.reading.given import class_codes

        trials = self._trials(X)
        return self.calibrated(trials, class_codes(y, len(trials), self.spec.classes))

    def suggest(self, X: Any, n: int) -> np.ndarray:
        """Return the indices of the ``n`` trials that are most worth labelling, the best first."""
        return self.picks(self._trials(X), n)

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
        if self.calibration and self.calibration.way != "none":
            return self.probabilities_of(self.observe(trials, self.calibration.way == "head"))
        return self.ensemble.predict_proba(self._prepared(trials))

    def observe(self, trials: Trials, for_head: bool = True) -> Observed:
        """Run the ensemble once, for all that calibration reads."""
        trials = self._prepared(trials)
        features = head_inputs = np.empty((len(trials), 0))
        scored = self.adapter.features.scored if self.adapter else ()
        tasks = self.ensemble.predict_each(trials, scored)
        if self.adapter:
            features = self.adapter.features(trials, tasks)
        if self.head and for_head:
            head_inputs = self.head.inputs(self.ensemble.representation(trials), tasks["ensemble"])
        return Observed(centred_logs(tasks["ensemble"]), features, head_inputs)

    def probabilities_of(self, observed: Observed) -> np.ndarray:
        """Return the posterior of trials that have been observed."""
        calibration = self.calibration or Calibration(Plan("none"))
        if self.head and calibration.way == "head":
            return self.head.probabilities(observed.head_inputs)
        return calibration.probabilities(observed)

    def calibrated(self, trials: Trials, y: np.ndarray) -> "Model":
        """Do what ``calibrate`` does. ``y`` holds the classes' numbers, or ``UNLABELLED``."""
        if self.aligned and UNLABELLED not in y and len(np.unique(y)) == 1:
            raise UserError(
                f"Every trial is '{self.spec.classes[y[0]]}'. Aligning on one class would erase "
                "it. Give a recording that covers the classes."
            )
        model = replace(self, reference=None)._with_reference(trials)
        model = model.adapted(model.observe(trials), y)
        return replace(model, origin=f"{self.origin}, calibrated")

    def adapted(self, observed: Observed, y: np.ndarray) -> "Model":
        """Calibrate to trials that have been observed."""
        n_labels, head = int((y != UNLABELLED).sum()), self.head
        if self.adapter:
            calibration = self.adapter.calibrate(observed, y, head is not None)
        elif head and n_labels:
            calibration = Calibration(Plan("head"))
        elif self.aligned:
            calibration = Calibration(Plan("none"), "It is aligned to the person.")
        else:
            raise UserError(
                "This model has no model of the person, so it cannot be calibrated without labels. "
                "Label the trials that `autobayes suggest` lists, or run `autobayes fit` again."
            )
        if head and calibration.way == "head":
            head = head.calibrated(observed.head_inputs, y, _SEED)
        return replace(self, head=head, n_labels=n_labels, calibration=calibration)

    def picks(self, trials: Trials, count: int) -> np.ndarray:
        """Do what ``suggest`` does."""
        if not (isinstance(count, int | np.integer) and 0 < count <= len(trials)):
            raise UserError(f"There are {len(trials)} usable trials. Ask for 1 to that many.")
        return self.picks_of(self._with_reference(trials).observe(trials), count)

    def picks_of(self, observed: Observed, count: int) -> np.ndarray:
        """Pick among trials that have been observed."""
        if self.adapter:
            anchors = self.calibration.anchors if self.calibration else np.empty(0)
            return self.adapter.suggest(observed, self.probabilities_of(observed), anchors, count)
        if self.head is None:
            raise UserError("This model has no model of the person, so it suggests nothing.")
        return self.head.suggest(observed.head_inputs, count, _SEED)

    def _trials(self, X: Any) -> Trials:
        from autobayes.reading.given import given_trials

        return Trials.from_arrays(given_trials(X, self.spec), sfreq=self.spec.sfreq)

    def _with_reference(self, trials: Trials) -> "Model":
        if not self.aligned or self.reference is not None:
            return self
        return replace(self, reference=Reference.fit(trials, np.arange(len(trials))))

    def _prepared(self, trials: Trials) -> Trials:
        if trials.sfreq != self.spec.sfreq:
            trials = replace(trials, sfreq=self.spec.sfreq)
        if not self.aligned:
            return trials
        if self.reference is None:
            raise UserError(
                "This model aligns each person, and has no reference for this one. Run `autobayes "
                "calibrate` on a recording of theirs that covers the classes. It needs no labels."
            )
        return replace(trials, x=self.reference(trials.x))


def describe(trials: Trials) -> InputSpec:
    """Say what trials a model takes, where it is not known how they were read from files."""
    return InputSpec(
        kind="table" if trials.kind == "table" else "signal",
        shape=trials.x.shape[1:],
        classes=trials.classes,
        channels=trials.channels or None,
        sfreq=trials.sfreq,
    )
