"""The model that ``fit`` and the estimators make, and that ``autobayes.load`` opens.

A prediction is a short chain: prepare the input, check it, ask the members, blend, and adapt.
"""

import math
import warnings
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from os import PathLike
from pkgutil import resolve_name
from typing import Any, cast

import numpy as np

from autobayes.data.design import Design
from autobayes.data.scaling import chunks
from autobayes.data.target import LEVEL, Measurement, Target
from autobayes.data.timeline import Timeline
from autobayes.data.trials import Trials, levels_of
from autobayes.errors import UserError
from autobayes.features.alignment import Reference
from autobayes.files import user_path
from autobayes.learners.personal import Personal
from autobayes.model.context.stacker import FORMS, Context
from autobayes.model.ensemble import Ensemble
from autobayes.model.folder import read_model, write_model
from autobayes.model.inputs import check_filtered, fingerprints
from autobayes.model.monitor.core import FAMILIAR, Monitor
from autobayes.model.monitor.watch import Watch
from autobayes.model.person.adapter import Adapter
from autobayes.model.person.calibration import Calibration
from autobayes.model.person.observed import PARTS, UNLABELLED, Observed
from autobayes.model.person.tilting import Tilting
from autobayes.model.person.tracking import Tracker
from autobayes.model.priors import Prior, shares_of, with_shares
from autobayes.model.stream import Stream, windows_in
from autobayes.reading.given import class_codes, given_trials
from autobayes.reading.live import LiveWindows
from autobayes.reading.options import InputSpec

_CHUNK_VALUES = 2**20
UNMONITORED = (
    "An earlier release fitted this model, so it does not check for bad or unfamiliar signals. Fit "
    "it again to get these checks."
)
_DOUBTS = {
    "chance": "This model's verdict is chance: it did no better than guessing on held-out data.",
    "confounded": "This model's verdict is confounded: it may read something other than the class.",
}


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """An ensemble, with how to read and check its input and how to adapt it to a person.

    Get one from ``autobayes.load``, or as an estimator's ``model_``. Its methods take an array of
    trials that are filtered and cut as in training, or ``mne.Epochs`` or a data frame, whose
    channels are matched by name. Epochs are filtered, resampled and cropped for you.

    Attributes
    ----------
    classes_ : ndarray of str
        The classes' names, in the order of the probabilities. A measurement has bins for classes.
    status : {"above_chance", "confounded", "chance", ""}
        That of its study's verdict. It is blank for an estimator's model, which has none.
    calibration : Calibration or None
        What ``calibrate`` did. Print it for the method, and the gain to expect.
    n_labels : int
        How many labels calibrated it.
    design : Design or None
        How the classes lay among the training people, and the signal's profile.

    Examples
    --------
    >>> model
    Model(shape=(4, 40), classes=('fist', 'open', 'rest'))
    >>> model.calibrate(X_new).predict(X_new).shape
    (120,)
    """

    spec: InputSpec
    ensemble: Ensemble
    monitor: Monitor | None = None
    adapter: Adapter | Tilting | None = None
    calibration: Calibration | None = None
    n_labels: int = 0
    # An aligned model predicts only once `calibrate` has given it one person's reference.
    aligned: bool = False
    reference: Reference | None = None
    # Of training: a digest, the classes' shares, the design, the verdict and the people.
    origin: str = ""
    shares: tuple[float, ...] | None = None
    design: Design | None = None
    status: str = ""
    # The verdict's score, with the ends of its interval.
    promised: tuple[Any, ...] = ()
    subjects: tuple[str, ...] = ()
    # The fingerprints of the trials of training, and of those of the calibration.
    seen: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    calibrated_on: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    # The bins that stand in the place of classes, if the label is a measurement.
    measurement: Measurement | None = None
    # What a window's neighbours in time add, if they gained in the study.
    context: Context | None = None

    def __repr__(self) -> str:
        method = f", calibrated={self.calibration.method!r}" if self.calibration else ""
        target = "target='continuous'" if self.measurement else f"classes={self.spec.classes}"
        return f"Model(shape={self.spec.shape}, {target}{method})"

    @property
    def classes_(self) -> np.ndarray:
        """The classes' names, as text, in the order of the probabilities."""
        return np.array(self.spec.classes)

    def prepare(self, X: Any, sfreq: float | None = None) -> np.ndarray:
        """Filter, resample and crop an array of raw trials, as ``autobayes predict`` does a file's.

        Parameters
        ----------
        X : array of shape (trials, channels, times)
        sfreq : float, optional
            Its sampling rate in Hz. By default, that of the training data as it was recorded.

        Returns
        -------
        ndarray of float32
            What the other methods take.

        Examples
        --------
        >>> model.prepare(X_new.repeat(2, axis=2), sfreq=200).shape
        (120, 4, 40)
        """
        return given_trials(
            X, self.spec, True, sfreq or self.spec.recorded_sfreq or self.spec.sfreq
        )

    def predict_proba(self, X: Any, prior: Prior = None, context: str | None = None) -> np.ndarray:
        """Return each class's probability. Without ``context``, no trial's depends on another.

        Parameters
        ----------
        X : array of shape (trials, ...), mne.Epochs or DataFrame
        prior : "training", "equal", dict or sequence, default "training"
            How common the classes are: by name, or in the order of ``classes_``.
        context : {"past", "both"}, optional
            Take ``X`` for one recording in the order of time, with its windows as far apart as in
            training, and draw on the windows before each or on both sides of it.

        Returns
        -------
        ndarray of shape (trials, classes)
            NaN for a trial whose signal is bad.

        Examples
        --------
        >>> model.predict_proba(X_new, prior={"fist": 1, "open": 1, "rest": 0})[0, 2].item()
        0.0
        """
        shares = shares_of(prior, self.spec.classes, self.shares)
        form, (kept, trials) = self.form_of(context), self._usable(X)
        posterior = np.full((len(kept), len(shares)), np.nan)
        if kept.any():
            posterior[kept] = self.probabilities(trials)
        if self.context:
            onset = self.context.step * np.arange(len(kept))
            posterior = self.context(
                posterior, Timeline.of(np.flatnonzero(kept), kept, onset), form
            )
        if not self.monitor:
            warnings.warn(UNMONITORED, UserWarning, stacklevel=2)
        return with_shares(posterior, shares)

    def predict(self, X: Any, context: str | None = None) -> np.ndarray:
        """Return each trial's likeliest class, with all taken as equally common, or its value.

        Parameters
        ----------
        X : array of shape (trials, ...), mne.Epochs or DataFrame
        context : {"past", "both"}, optional
            As for ``predict_proba``.

        Returns
        -------
        ndarray of shape (trials,)
            The classes' names, and None for a trial whose signal is bad. For a measurement they
            are floats, and NaN for such a trial.

        Examples
        --------
        >>> model.predict([X_new[20], 0 * X_new[20]]).tolist()
        ['rest', None]
        """
        posterior = self.predict_proba(X, "equal", context)
        if self.measurement:
            return self.measurement.decode(posterior)
        labels, bad = self.classes_[posterior.argmax(axis=1)], np.isnan(posterior[:, 0])
        return np.where(bad, np.array(None), labels) if bad.any() else labels

    def predict_interval(
        self, X: Any, level: float = LEVEL, context: str | None = None
    ) -> np.ndarray:
        """Return the bounds within which each trial's measurement lies, on a new person.

        Parameters
        ----------
        X : array of shape (trials, ...), mne.Epochs or DataFrame
        level : float, default 0.9
            The share of true values that such intervals held, on held-out training people.
        context : {"past", "both"}, optional
            As for ``predict_proba``.

        Returns
        -------
        ndarray of shape (trials, 2)
            The low and the high bound. NaN for a trial whose signal is bad.

        Examples
        --------
        >>> regressor = AutoBayesRegressor(quick=True).fit(X, X.std((1, 2)), subject)
        >>> regressor.model_.predict_interval(X_new, level=0.8).shape
        (120, 2)
        """
        if not self.measurement:
            raise UserError(
                "This model predicts classes, which have no interval. Use `predict_proba`."
            )
        if not 0 < level < 1:
            raise UserError("`level` is a share between 0 and 1, such as 0.9.")
        target = cast(Measurement, self.target_with(self.form_of(context)))
        return target.interval(self.predict_proba(X, "equal", context), level)

    def calibrate(
        self, X: Any, y: Any = None, *, method: str | None = None, covers_classes: bool = False
    ) -> "Model":
        """Return a model that is adapted to one person. It starts from the model as it was fitted.

        Where adapting would do harm, the new model predicts as this one was fitted, and its
        ``calibration`` says why.

        Parameters
        ----------
        X : array of shape (trials, ...), mne.Epochs or DataFrame
            One person's recording.
        y : sequence of shape (trials,), optional
            The classes' names or a measurement's values, with None for a trial that has no label.
        method : {"none", "person", "recentring", "labels"}, optional
            Take this method, even where it would otherwise hold back.
        covers_classes : bool, default False
            Your word that every class is there in its usual share. Without labels it is needed
            where the model cannot tell that by itself, as with most EEG.

        Returns
        -------
        Model

        Examples
        --------
        >>> mine = model.calibrate(X_new[:60], y_new[:60])
        >>> mine.n_labels, bool(np.mean(mine.predict(X_new[60:]) == y_new[60:]) > 0.9)
        (60, True)
        """
        kept, trials = self._usable(X, mostly=True)
        codes = class_codes(y, len(kept), self.target)[kept]
        return self.adapted_to(trials, codes, method, covers_classes)

    def suggest(self, X: Any, n: int) -> np.ndarray:
        """Return the trials that are most worth labelling for ``calibrate``, the best first.

        Parameters
        ----------
        X : array of shape (trials, ...), mne.Epochs or DataFrame
            One person's recording.
        n : int
            How many.

        Returns
        -------
        ndarray of shape (n,)
            Indices into ``X``.

        Examples
        --------
        >>> sorted(y_new[model.suggest(X_new, 3)].tolist())
        ['fist', 'open', 'rest']
        """
        kept, trials = self._usable(X, mostly=True)
        return np.flatnonzero(kept)[self.picks(trials, n)]

    def evaluate(
        self,
        data: Any,
        out: str | PathLike[str] | None = None,
        *,
        step: float | None = None,
        overwrite: bool = False,
        verbose: bool = False,
    ) -> Any:
        """Score the model on another labelled study, as ``autobayes evaluate`` does.

        Nothing that predicts is trained. Trials that the model has learnt from are refused.

        Parameters
        ----------
        data : path, dict, DataFrame or mne.Epochs
            In any form that ``autobayes.fit`` takes. It is filtered and cut as in training.
        out : path, optional
            A folder for ``verdict.json``, ``report.html`` and ``predictions.csv``.
        step : float, optional
            Cut recordings into sliding windows, this many seconds apart.
        overwrite : bool, default False
            Replace an earlier evaluation in ``out``. No other file is ever replaced.
        verbose : bool, default False
            Print what was read.

        Returns
        -------
        Result

        Examples
        --------
        >>> result = model.evaluate({"x": X_new, "y": y_new})
        >>> result.predictions["prediction"].tolist() == model.predict(X_new).tolist()
        True
        """
        # Scores and reports are built on models, so this layer knows the function by name alone.
        evaluate = resolve_name("autobayes.api.evaluating:evaluate")
        return evaluate(self, data, out, step, overwrite, verbose)

    def for_subject(self, subject: str) -> "Model":
        """Return one person's model, of those that the protocol ``within_subject`` has fitted.

        Parameters
        ----------
        subject : str
            Their name in the study.

        Returns
        -------
        Model

        Examples
        --------
        >>> study = {"x": X[:240], "y": y[:240], "subject": subject[:240]}
        >>> result = autobayes.fit(study, folder, quick=True, protocol="within_subject")
        >>> result.model.for_subject("0").predict(X[20:22]).tolist()
        ['rest', 'rest']
        """
        if not self.personal:
            raise UserError(
                "This is one model for everyone, so there is no person to choose. The protocol "
                "within_subject fits one for each."
            )
        members = {name: each.of(str(subject)) for name, each in self.personal.items()}
        ensemble = replace(self.ensemble, members=members)
        return replace(self, ensemble=ensemble, subjects=(str(subject),))

    def stream(
        self,
        step: float,
        smooth: float = 0,
        reject: float | None = None,
        *,
        sfreq: float | None = None,
        familiar: float | None = FAMILIAR,
        track: bool = False,
        context: str | None = "past",
    ) -> Stream:
        """Return a decoder that decides on raw samples as they are pushed into it.

        Parameters
        ----------
        step : float
            Seconds from one decision to the next.
        smooth : float, default 0
            Seconds of windows whose probabilities are averaged, at equal priors.
        reject : float, optional
            The probability under which a decision is ``unsure``, and has no label.
        sfreq : float, optional
            The samples' rate in Hz, if it is not the model's.
        familiar : float or None, default 0.95
            The share of ordinary windows to accept. One that lies further from its class is
            ``unfamiliar``, and has no label. None turns that check off.
        track : bool, default False
            Follow a slow drift, with no labels. The classes must alternate. It takes the place of
            ``context``.
        context : {"past", None}, default "past"
            Draw on the windows before each, if the model has context. None judges each alone.

        Returns
        -------
        Stream

        Examples
        --------
        >>> stream = model.stream(step=0.1, smooth=0.3)
        >>> stream.push(np.hstack(X_new[20:23]))[-1].label
        'rest'
        """
        if not (0 <= smooth < math.inf and 0 <= (reject or 0) <= 1):
            raise UserError("`smooth` is 0 or more seconds, and `reject` a probability, 0 to 1.")
        if familiar is not None and (isinstance(familiar, bool | str) or not 0 < familiar <= 1):
            raise UserError(
                "`familiar` is the share of ordinary windows to accept, above 0 and up to 1. None "
                "turns that check off."
            )
        if context not in ("past", "none", None):
            raise UserError("A stream has no future, so its `context` is 'past' or None.")
        if reject and self.measurement:
            raise UserError("`reject` is for classes, and this model predicts a measurement.")
        if familiar and not self.monitor:
            warnings.warn(UNMONITORED, UserWarning, stacklevel=2)
        spec, windows = self.spec, LiveWindows(self.spec, step, sfreq)
        weight = min(1, step * (spec.sfreq or 1) / math.prod(spec.shape[1:]))
        watch = Watch(self.monitor, familiar, weight) if self.monitor else None
        tracker = self._tracker(weight) if track else None
        recent: deque = deque(maxlen=windows_in(smooth, step))
        # Both take off a slow offset, which must not be done twice.
        past = self.context.past() if self.context and context == "past" and not track else None
        return Stream(
            spec,
            windows,
            watch,
            self.probabilities,
            tracker,
            recent,
            reject or 0,
            self.measurement,
            past,
        )

    def save(self, folder: str | PathLike[str], overwrite: bool = False) -> None:
        """Write ``folder/model/``, which ``autobayes.load`` and the commands open.

        No file that autobayes did not make is ever replaced.

        Parameters
        ----------
        folder : path
        overwrite : bool, default False
            Replace a model of another study that is there.

        Examples
        --------
        >>> model.save(folder)
        >>> sorted(file.name for file in (folder / "model").glob("model.*"))
        ['model.json', 'model.npz']
        """
        write_model(vars(self), user_path(folder), overwrite)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Model":
        """Open a stored model. ``autobayes.load`` is the same.

        Parameters
        ----------
        folder : path

        Returns
        -------
        Model

        Examples
        --------
        >>> model.save(folder)
        >>> Model.load(folder).classes_.tolist()
        ['fist', 'open', 'rest']
        """
        return cls(**read_model(user_path(folder)))

    # The methods below are the library's own, and take `Trials` that have been checked.

    @property
    def personal(self) -> dict[str, Personal]:
        """The members, if they were fitted for each person, and otherwise none."""
        return {name: m for name, m in self.ensemble.members.items() if isinstance(m, Personal)}

    @property
    def target(self) -> Target:
        """What is predicted."""
        return self.measurement or Target(self.spec.classes)

    def form_of(self, context: str | None) -> str:
        """Return the form of context that serves for one that is asked for, or refuse."""
        if (asked := context or "none") not in FORMS:
            raise UserError(f"`context` is 'past', 'both' or None, and not {context!r}.")
        if asked != "none" and not self.context:
            raise UserError(
                "This model has no context: its study's trials had no times, or their neighbours "
                "gained nothing. Leave out `context`."
            )
        return self.context.form(asked) if self.context else asked

    def target_with(self, form: str) -> Target:
        """Return what decodes a posterior that has this form of context."""
        return self.context.target(form) if self.context and form != "none" else self.target

    def reading(self, spec: InputSpec) -> "Model":
        """Return the model that reads its input by ``spec``. It keeps its own classes or bins."""
        return replace(self, spec=spec.model_copy(update={"classes": self.spec.classes}))

    @property
    def doubt(self) -> str:
        """A sentence if the verdict speaks against this model, and otherwise nothing."""
        return _DOUBTS.get(self.status, "")

    def probabilities(self, trials: Trials) -> np.ndarray:
        """Return the (trials, classes) posterior at equal priors."""
        if trials.x.size > _CHUNK_VALUES and len(trials) > 1:
            pieces = chunks(np.arange(len(trials)), trials.x[0].size, _CHUNK_VALUES)
            return np.concatenate([self.probabilities(trials.take(rows)) for rows in pieces])
        if self.calibration and (adapted := self.calibration.adapted):
            return self.calibration.probabilities(self.observe(trials, [adapted.reads]))
        return self.ensemble.predict_proba(self._aligned(trials))

    def observe(self, trials: Trials, parts: Collection[str] = PARTS) -> Observed:
        """Run the ensemble once, and return its scores with the ``parts`` that are asked for."""
        trials, observer = self._aligned(trials), self.require_adapter().observer
        return observer(trials, self.ensemble.predict_each(trials, observer.features.scored), parts)

    def aligned_on(self, trials: Trials) -> "Model":
        """Return the model with these trials' reference, if it aligns."""
        if not self.aligned:
            return self
        return replace(self, reference=Reference.fit(trials, np.arange(len(trials))))

    def adapted_to(
        self, trials: Trials, y: np.ndarray, method: str | None, covers_classes: bool
    ) -> "Model":
        """Calibrate to one person's trials. ``y`` holds the classes' numbers, or ``UNLABELLED``."""
        hashes, trials = fingerprints(trials.x), self._filled(trials)
        adapter, model = self.require_adapter(), self.aligned_on(trials)
        subjects, observed = levels_of(trials.subject), model.observe(trials)
        doubt = self.doubt
        if set(subjects) & set(self.subjects) or np.isin(hashes, self.seen).any():
            doubt += " This person, or one so named, was in training. Gains are for new people."
        no_promise = doubt and f"{doubt.strip()} No gain is promised."
        calibration = adapter.calibrate(observed, y, method, covers_classes, no_promise)
        # With no reference such a model cannot predict, so it cannot hold back.
        if self.aligned and calibration.objection:
            raise UserError(
                f"This model cannot be aligned to the recording. {calibration.objection} To align "
                "on it all the same, add `--method none`."
            )
        aligned = " It is aligned to the person."
        calibration = replace(
            calibration,
            remarks=calibration.remarks + aligned * self.aligned,
            subject=subjects[0] if len(subjects) == 1 else "",
        )
        n_labels = int(np.count_nonzero(y != UNLABELLED))
        if calibration.adapted:
            y = np.where(y == UNLABELLED, calibration.probabilities(observed).argmax(axis=1), y)
        monitor = self.monitor and self.monitor.calibrated(trials.x, y)
        return replace(
            model, calibration=calibration, monitor=monitor, n_labels=n_labels, calibrated_on=hashes
        )

    def picks(self, trials: Trials, count: int) -> np.ndarray:
        """Return the rows of the ``count`` trials that are most worth labelling."""
        adapter = self.require_adapter()
        if not (isinstance(count, int | np.integer) and 0 < count <= len(trials)):
            raise UserError(f"There are {len(trials)} usable trials. Ask for 1 to that many.")
        trials = self._filled(trials)
        observed = (self if self.reference else self.aligned_on(trials)).observe(trials)
        return adapter.suggest(observed, self.calibration or Calibration(), count)

    def require_adapter(self) -> Adapter | Tilting:
        """Return what the model has learnt of how people differ, or say why there is nothing."""
        if self.adapter:
            return self.adapter
        if self.personal:
            raise UserError(
                "There is nothing to calibrate: each person has a model of their own. To let it "
                "learn from a new recording, add that to the study and fit again."
            )
        if "hbnn" in self.ensemble.members:
            raise UserError("This model cannot be calibrated. Fit an AutoBayesClassifier for that.")
        raise UserError(
            "There is nothing to calibrate. Each person in this model's study had one label, so "
            "adapting to a person would erase the very thing to predict. For one answer per "
            "person, use `autobayes predict --by subject`."
        )

    def _usable(self, X: Any, mostly: bool = False) -> tuple[np.ndarray, Trials]:
        """Prepare and check: return a mask of the good trials, and those with dead channels filled.

        With ``mostly``, a recording that is mostly bad is refused, and the trials stay as they were
        read, by which ``predict`` will know them again.
        """
        x = given_trials(X, self.spec, keep_bad=self.spec.max_peak_to_peak is not None)
        kept = ~np.isnan(x.reshape(len(x), -1)[:, 0])
        if mostly and 2 * kept.mean() < 1:
            raise UserError(
                f"{(~kept).sum():,} of {len(kept):,} trials are over `max_peak_to_peak`. If the "
                "unit differs, convert the data to that of training. Otherwise check the sensors."
            )
        x = x[kept]
        if not hasattr(X, "ch_names"):
            check_filtered(x, self.spec)
        if self.monitor and len(x):
            screening, filled = self.monitor.screen(x)
            if mostly:
                screening.require_mostly_good(self.monitor.names)
            kept[kept], x = ~screening.bad, (x if mostly else filled)[~screening.bad]
        return kept, Trials.from_arrays(x)

    def _filled(self, trials: Trials) -> Trials:
        return replace(trials, x=self.monitor.screen(trials.x)[1]) if self.monitor else trials

    def _aligned(self, trials: Trials) -> Trials:
        if self.aligned and not self.reference:
            raise UserError(
                "This model aligns each person, and has no reference for this one. Run `autobayes "
                "calibrate` on a recording of theirs that covers the classes. It needs no labels."
            )
        if self.reference:
            trials = replace(trials, x=self.reference(trials.x))
        return trials if trials.sfreq == self.spec.sfreq else replace(trials, sfreq=self.spec.sfreq)

    def _tracker(self, weight: float) -> Tracker:
        adapter = self.adapter
        reason = adapter.untrackable if adapter else "it has no model of the person"
        if reason or not isinstance(adapter, Adapter):
            raise UserError(f"This model cannot track a drift: {reason}. Leave out `track=True`.")
        factor = self.calibration.tuning.inverse_temperature if self.calibration else 1
        return Tracker(factor * adapter.usual_logs, weight)
