"""Subject-specific learners: one for each person, fitted on that person's trials alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.errors import UserError, some
from autobayes.learners.protocol import Classifier, Fit

# From trials and their split, to a fit for each row of the scores.
FitRows = Callable[[Trials, Split], Mapping[str, Fit]]
_OUTER_FOLDS = 3


@dataclass(frozen=True)
class Personal:
    """A fitted classifier for each subject, by their name."""

    people: Mapping[str, Classifier]

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Classify each trial by its own subject's classifier, or else by the only one."""
        first, *others = self.people.values()
        if not others:
            return first.predict_proba(trials)
        return by_subject(trials, lambda name, own: self.of(name).people[name].predict_proba(own))

    def of(self, subject: str) -> "Personal":
        """Keep one subject's classifier."""
        if subject not in self.people:
            cause = f"has none for '{subject}'" if subject else "the trials name no subject"
            raise UserError(
                f"This study has a model for each of {some(self.people)}, and {cause}. If it is "
                "one of them, say which with --person, or in Python with `model.for_subject`. For "
                "a new person, fit with the protocol cross_subject."
            )
        return Personal({subject: self.people[subject]})


@dataclass(frozen=True, eq=False)
class OwnRange:
    """A classifier of a measurement's bins, which knows in which of them its person's values lie.

    Everyone shares the bins and their prior. ``odds`` has this person's prior over that one.
    """

    classifier: Classifier
    odds: np.ndarray

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Return the (trials, bins) posterior."""
        return _reweighted(self.classifier.predict_proba(trials), self.odds)


def by_subject(trials: Trials, predict: Callable[[str, Trials], np.ndarray]) -> np.ndarray:
    """Call ``predict`` with each subject's name and trials, and return its rows in their order."""
    rows = {name: np.flatnonzero(trials.subject == name) for name in np.unique(trials.subject)}
    results = [predict(str(name), trials.take(own)) for name, own in rows.items()]
    return np.concatenate(results)[np.concatenate([*rows.values()]).argsort()]


def fit_as_split(fit: FitRows, trials: Trials, split: Split) -> dict[str, Fit]:
    """Fit on everyone together or, if the split keeps people ``separate``, on each by themselves.

    A learner that fails for one person fails as a whole: the others would flatter it.
    """
    if not split.separate:
        return dict(fit(trials, split))
    rows = {str(n): np.flatnonzero(trials.subject == n) for n in np.unique(trials.subject)}
    rows = {name: own for name, own in rows.items() if np.isin(own, split.train).any()}
    fits = {name: _nested(fit, trials.take(own), split.among(own)) for name, own in rows.items()}

    def joined(row: str) -> Fit:
        people = {name: each[row] for name, each in fits.items()}
        first = next(iter(people.values()))
        task = np.full((len(trials), len(trials.classes)), 1 / len(trials.classes))
        for name, own in people.items():
            if failure := own.posteriors.failure:
                why = f"{failure} (subject {name})"
                return Fit(None, Posteriors.of_failure(trials, why, own.posteriors.not_applicable))
            task[rows[name]] = own.posteriors.task
        predictors = {name: own.predictor for name, own in people.items() if own.predictor}
        held_out = [rows[name][own.posteriors.cross_fitted] for name, own in people.items()]
        posteriors = Posteriors(
            task,
            choice="for each person",
            cross_fitted=np.sort(np.concatenate(held_out)),
            inputs=first.posteriors.inputs,
        )
        predictor = Personal(predictors) if predictors else None
        return replace(first, predictor=predictor, posteriors=posteriors)

    return {row: joined(row) for row in next(iter(fits.values()))}


def _nested(fit: FitRows, person: Trials, split: Split) -> dict[str, Fit]:
    """Fit one person's learners, and predict their training trials by nested cross-validation.

    On so few trials, a learner of noise scores well on those that chose its settings. The ensemble
    would then give it weight.
    """
    fits, parts = dict(fit(person, split)), split.inner_folds(person, _OUTER_FOLDS)
    folds = [*parts, split.validation] if len(parts) > 1 else []
    for number, test in enumerate(folds):
        validation = split.validation if number < len(parts) else parts[-1]
        train = np.setdiff1d(split.train, np.r_[test, validation])
        inner = fit(person, replace(split, train=train, validation=validation, test=test))
        for row, each in fits.items():
            if not inner[row].posteriors.failure:
                task = inner[row].posteriors.task[test]
                fits[row] = replace(each, posteriors=each.posteriors.with_task(test, task, split))
    return {row: _in_own_range(each, person, split) for row, each in fits.items()}


def _in_own_range(fit: Fit, person: Trials, split: Split) -> Fit:
    # A regressor, of which no predictor is kept, gives values that need no prior.
    if not ((target := person.binned_by) and fit.predictor):
        return fit
    odds = target.encode(person.labels[split.known]).mean(axis=0) / target.shares
    posteriors = replace(fit.posteriors, task=_reweighted(fit.posteriors.task, odds))
    return replace(fit, predictor=OwnRange(fit.predictor, odds), posteriors=posteriors)


def _reweighted(posterior: np.ndarray, odds: np.ndarray) -> np.ndarray:
    joint = posterior * odds + np.finfo(np.float32).tiny
    return joint / joint.sum(axis=1, keepdims=True)
