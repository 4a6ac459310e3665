"""The recommended ensemble: a logarithmic opinion pool, fitted on out-of-fold predictions.

It is a weighted mean of the members' calibrated log probabilities.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from autobayes.data.logits import centred_logs, fit_inverse_temperature, log_softmax
from autobayes.data.posteriors import Posteriors
from autobayes.data.scaling import sample_rows
from autobayes.data.selection import held_out_units, out_of_fold
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.model.ordered import fit_ordered_pool

_MOST_ROWS = 4096
# The prior on the weights counts as this many independent units, such as new people.
_PRIOR_UNITS = 0.3
# The q of the generalised cross entropy, as its authors set it (Zhang and Sabuncu 2018).
_ROBUSTNESS = 0.7
_SCALE_PRIOR = 0.05
# A member that keeps less of its prior weight than this is not worth its time in a prediction.
_NEGLIGIBLE = 0.45


@dataclass(frozen=True)
class Blend:
    """Each member's mixing weight and inverse temperature, by name. The weights sum to 1."""

    weights: Mapping[str, float]
    inverse_temperatures: Mapping[str, float]

    @property
    def used(self) -> list[str]:
        """The members that have any weight. The others need not be run."""
        return [name for name, weight in self.weights.items() if weight]

    def predict(self, tasks: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return the (trials, classes) posterior, given those of the ``used`` members."""
        factors = [self.weights[name] * self.inverse_temperatures[name] for name in self.used]
        logs = centred_logs(np.array([tasks[name] for name in self.used]))
        return np.exp(log_softmax(np.einsum("m,mnk->nk", factors, logs)))


def fit_blend(
    members: Mapping[str, Posteriors], trials: Trials, split: Split, n_folds: int, seed: int
) -> tuple[Blend, Posteriors]:
    """Fit a blend on the rows that all members hold out, and return it with its predictions.

    On those rows they are cross-validated, so ``val_*`` scores are out of fold.
    """
    rows = reduce(np.intersect1d, (member.held_out(split) for member in members.values()))
    tasks = {name: member.task for name, member in members.items()}
    units, prior = held_out_units(trials, split, rows), _prior(members)
    pool = partial(fit_ordered_pool, trials.binned_by) if trials.binned_by else _fit_pool

    def fit(kept: np.ndarray) -> Blend:
        at = sample_rows(kept, _MOST_ROWS)
        logs = centred_logs(np.array([task[rows[at]] for task in tasks.values()], np.float32))
        fitted = pool(logs, trials.y[rows[at]], units[at], prior)
        return Blend(*(dict(zip(tasks, each.tolist(), strict=True)) for each in fitted))

    def predict(kept: np.ndarray, others: np.ndarray) -> np.ndarray:
        return fit(np.flatnonzero(kept)).predict({n: t[rows[others]] for n, t in tasks.items()})

    blend = fit(np.arange(len(rows)))
    posteriors = Posteriors(blend.predict(tasks), choice="logarithmic pool")
    return blend, posteriors.with_task(rows, out_of_fold(predict, units, n_folds, seed), split)


def _prior(members: Mapping[str, Posteriors]) -> np.ndarray:
    """Give each member an equal share. Graph models that are shown the same count as one."""
    families = [member.inputs or name for name, member in members.items()]
    prior = np.array([1 / families.count(family) for family in families])
    return prior / prior.sum()


def _fit_pool(
    logs: np.ndarray, y: np.ndarray, units: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return weights and inverse temperatures for (members, trials, classes) log probabilities.

    The weights minimise a bounded loss: under log loss, a few people on whom a good member is
    confidently wrong would outweigh all the others. On few ``units``, a Dirichlet prior keeps them
    near ``prior`` times each member's lead over chance, so that members of noise drop out.
    The temperature then minimises the log loss, which calibrates the pool.
    """
    from scipy.optimize import minimize

    # The classes count alike, and within a class the units.
    _, cell, sizes = np.unique(units * logs.shape[2] + y, return_inverse=True, return_counts=True)
    balance = 1 / (sizes[cell] * np.bincount(y, 1 / sizes[cell])[y] * len(np.unique(y)))
    inverse_temperatures, _ = fit_inverse_temperature(logs, y, balance)
    calibrated = np.ascontiguousarray((logs * inverse_temperatures[:, None, None]).mT)
    strength, trials = _PRIOR_UNITS / len(np.unique(units)), np.arange(len(y))
    expected = prior * ((logs.argmax(axis=2) == y) @ balance - 1 / logs.shape[2]).clip(min=1e-4)
    expected /= expected.sum()

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_scale, log_weights = parameters[0], log_softmax(parameters[1:])
        weights = np.exp(log_weights)
        logits = np.tensordot(np.float32(np.exp(log_scale) * weights), calibrated, 1)
        error = np.exp(log_softmax(logits, axis=0))
        credit = error[y, trials].astype(np.float64) ** _ROBUSTNESS
        error[y, trials] -= 1
        error *= balance * credit
        by_log = np.exp(log_scale) * weights * np.tensordot(calibrated, error, 2)
        penalty = _SCALE_PRIOR * log_scale**2 - expected @ log_weights
        by_scale = by_log.sum() + 2 * strength * _SCALE_PRIOR * log_scale
        by_weight = by_log - weights * by_log.sum() + strength * (weights - expected)
        value = strength * penalty + balance @ (1 - credit) / _ROBUSTNESS
        return value, np.append(by_scale, by_weight)

    start = np.append(0, np.log(expected))
    best = minimize(loss, start, jac=True, bounds=[(-20, 5)] * len(start), tol=1e-6).x
    weights = np.exp(log_softmax(best[1:]))
    weights *= weights >= np.minimum(_NEGLIGIBLE * prior, weights.max())
    weights /= weights.sum()
    (scale,), _ = fit_inverse_temperature(np.tensordot(weights, calibrated, 1).T[None], y, balance)
    return weights, scale * inverse_temperatures
