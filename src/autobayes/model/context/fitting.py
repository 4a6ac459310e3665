"""Learns context from a fold's out-of-fold posteriors, and keeps a form only if it gains.

Where the labels' order is natural, each outcome may draw on the neighbours' scores for all the
others. Anywhere else the order is the experimenter's. There an outcome draws only on its own
scores, with the same weights for all, and these are learnt on shuffled bouts.
"""

from dataclasses import replace

import numpy as np

from autobayes.data.bouts import codes_of
from autobayes.data.design import group_means, is_between_people
from autobayes.data.logits import fit_inverse_temperature, log_softmax
from autobayes.data.posteriors import Posteriors
from autobayes.data.scaling import groups_of, sample_rows
from autobayes.data.script import FEWEST_PEOPLE, Script, states_of
from autobayes.data.selection import class_balance
from autobayes.data.splits import Split
from autobayes.data.target import Measurement, Target
from autobayes.data.timeline import Timeline
from autobayes.data.trials import Trials
from autobayes.learners.linear.lda import Linear
from autobayes.learners.linear.logistic import fit_logistic
from autobayes.model.context.stacker import SPANS, Context, features

_FOLDS, _STRETCHES = 3, 9
# Neighbouring trials say much the same, so a sample of this many serves.
_MOST_ROWS, _MOST_PAIRED = 4500, 1000
# How many independent examples a sample counts for against the ridge penalty.
_EVIDENCE_FOR_ALL, _EVIDENCE_FOR_ITSELF = 150, 800
# A form that removes less of the errors than this is not worth its delay.
_LEAST_GAIN = 0.02
# One trial in this many is also shown as if its person had held one label throughout. Otherwise
# the stacker would count on every recording to hold all labels, and erase one that does not.
_HELD = 4
# A measurement's scores are read as this many cosines over its bins, or blurred by this many bins.
_COSINES, _BLUR = 6, 2.5


def fit_context(trials: Trials, split: Split, ensemble: Posteriors, seed: int) -> Context | None:
    """Return a fold's context. There is none without times, or with one label per person."""
    target, people = Target.of(trials, split.known), codes_of(split.people(trials))
    recorded = Timeline.of_trials(trials, ensemble.held_out(split))
    if not recorded.step or is_between_people(trials.labels, trials.subject):
        return None
    states, rows = states_of(trials), recorded.rows
    script = Script.of(recorded, states, people)
    # A rare class gets as much of the sample as any. A measurement's bins keep their shares.
    strata = groups_of(trials.y[rows] * target.metric.balanced)
    at = np.concatenate([sample_rows(own, _MOST_ROWS // len(strata)) for own in strata])
    sample, units = rows[at], codes_of(people[rows[at]])
    if units.max() + 1 < FEWEST_PEOPLE:
        units = codes_of(at * _STRETCHES // len(rows))
    timeline = recorded if script.natural else recorded.shuffled(states, people, seed)
    x, y = _features(ensemble.task, timeline, sample), target.binned(trials).y[sample]
    examples, taught, learner = x, np.arange(len(sample)), _each_from_all
    if not script.natural:
        held = recorded.shuffled(states, people * len(trials) + states, seed)
        examples = np.r_[x, _features(ensemble.task, held, sample[::_HELD])]
        taught, learner = np.r_[taught, taught[::_HELD]], _each_from_itself
    folds, labels = [units % _FOLDS == fold for fold in range(_FOLDS)], trials.labels[sample]
    if any(len(set(y[~out])) < 2 for out in folds):
        return None
    soft, stackers, targets = target.encode(labels), {}, {"none": target}
    ahead = len(SPANS) * x.shape[1] // (1 + 2 * len(SPANS))
    for form, width in ("past", -ahead), ("both", None):
        logits, fits = np.zeros_like(soft), []
        for out in folds:
            kept = ~out[taught]
            own = taught[kept]
            fits.append(learner(examples[kept, :width], soft[own], class_balance(y[own]), target))
            logits[out] = fits[-1](x[out, :width])
        (factor,), _ = fit_inverse_temperature(logits[None], y, class_balance(y))
        posterior = np.exp(log_softmax(factor * logits))
        if _gains(target, labels, y, units, ensemble.task[sample], posterior):
            # The mean of the inner folds' stackers takes the place of one more fit.
            coef, intercept = zip(*((fit.coef, fit.intercept) for fit in fits), strict=True)
            stackers[form] = Linear(factor * np.mean(coef, 0), factor * np.mean(intercept, 0))
            targets[form] = (
                target.conformal(posterior, labels) if isinstance(target, Measurement) else target
            )
    return Context(recorded.step, stackers, targets, script.shared)


def _features(posterior: np.ndarray, timeline: Timeline, rows: np.ndarray) -> np.ndarray:
    """Return the features that some ``rows`` have on a timeline."""
    order = timeline.rows.argsort()
    at = order[timeline.rows[order].searchsorted(rows)]
    blocks = features(posterior[timeline.rows], timeline.gaps / timeline.step)
    return np.hstack([block[at] for block in blocks])


def _each_from_all(x: np.ndarray, soft: np.ndarray, weights: np.ndarray, target: Target) -> Linear:
    """Fit a logistic regression on all features, and add ``_each_from_itself`` to steady it."""
    n_outcomes = soft.shape[1]
    basis = np.eye(n_outcomes, dtype=np.float32)
    if isinstance(target, Measurement):
        places = np.pi * (np.arange(n_outcomes) + 0.5) / n_outcomes
        basis = np.cos(np.outer(places, 1 + np.arange(min(_COSINES, n_outcomes - 1))), dtype="f4")
    projected = (x.reshape(-1, n_outcomes) @ basis).reshape(len(x), -1)
    fit = _standardised(projected, soft, weights, _EVIDENCE_FOR_ALL)
    coef = (basis @ fit.coef.reshape(-1, basis.shape[1], n_outcomes)).reshape(-1, n_outcomes)
    return replace(fit, coef=coef + _each_from_itself(x, soft, weights, target).coef)


def _each_from_itself(
    x: np.ndarray, soft: np.ndarray, weights: np.ndarray, target: Target
) -> Linear:
    """Fit one weight for each kind of feature, by which the label outranks each other outcome."""
    n_outcomes = soft.shape[1]
    kernels = np.eye(n_outcomes, dtype=np.float32)[None]
    if isinstance(target, Measurement):
        blur = np.exp(-np.square(np.subtract(*np.indices(kernels.shape[1:])) / _BLUR) / 2)
        kernels = np.concatenate([kernels, [blur / blur.sum(axis=0)]], dtype=np.float32)
    # Each trial gives a pair for every outcome.
    kept = sample_rows(np.arange(len(x)), _MOST_PAIRED)
    soft, weights = soft[kept].astype(np.float32), weights[kept]
    own = np.hstack([x[kept].reshape(len(kept), -1, n_outcomes) @ kernel for kernel in kernels]).mT
    leads = (soft[:, None] @ own - own).reshape(soft.size, -1)
    # Half of the pairs are turned round, which makes two classes of them.
    turned = np.random.default_rng(0).integers(2, size=soft.size)
    leads[turned == 0] *= -1
    pairs = (weights[:, None] * (1 - soft)).ravel()
    fit = _standardised(leads, np.eye(2)[turned], pairs, _EVIDENCE_FOR_ITSELF)
    factors = np.diff(fit.coef).reshape(len(kernels), -1)
    coef = np.einsum("kf,kio->fio", factors, kernels).reshape(-1, n_outcomes)
    return Linear(coef, np.zeros(n_outcomes, coef.dtype))


def _standardised(x: np.ndarray, soft: np.ndarray, weights: np.ndarray, evidence: float) -> Linear:
    scales = x.std(axis=0) + np.finfo(x.dtype).eps
    fit = fit_logistic(x / scales, soft, weights, evidence / len(x))
    return replace(fit, coef=fit.coef / scales[:, None])


def _gains(
    target: Target, labels: np.ndarray, y: np.ndarray, units: np.ndarray, *posteriors: np.ndarray
) -> bool:
    """Tell whether the second posterior is better than the first, by over a standard error."""
    before, after = (
        np.abs(target.merits(labels, target.answer(each)) - target.metric.perfect)
        for each in posteriors
    )
    gains, groups = before - after, y * target.metric.balanced
    weights, usual = class_balance(groups), group_means(gains[:, None], groups)[groups, 0]
    # The cluster-robust variance: a person's mix of classes adds nothing to it.
    parts = np.bincount(units, weights * (gains - usual))
    error = np.sqrt(len(parts) * parts.var(ddof=1))
    return bool(weights @ gains > max(error, _LEAST_GAIN * weights @ before))
