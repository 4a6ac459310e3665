"""A Gaussian for each class, of people at large or of one person, and how far is ordinary."""

from dataclasses import dataclass

import numpy as np

from autobayes.data.logits import log_softmax
from autobayes.data.scaling import groups_of
from autobayes.model.monitor.sample import Sample

_SHARES = np.linspace(0, 1, 201)
_FOLDS = 4
_MOST_HELD_OUT = 24
# The most that a class's covariance counts against the pooled one, and a person's own against
# other people's. Each reaches half of that with as many trials as there are features.
_OF_CLASS, _OF_PERSON = 0.7, 0.5
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Gaussians:
    """A trial's distance from class c is the squared length of ``whiteners[c] @ (f - means[c])``.

    ``quantiles`` is (classes, 201): those of the distances of ordinary trials that were held out.
    """

    means: np.ndarray
    whiteners: np.ndarray
    quantiles: np.ndarray

    @classmethod
    def of_people(cls, features: np.ndarray, sample: Sample) -> "Gaussians":
        """Fit all people at once, and measure the distances of each on a fit without them."""
        y, n_classes = sample.y, sample.n_classes

        def fit(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            means, covariances = _moments(features[rows], y[rows], n_classes)
            return means, _whiteners(covariances)

        everyone = fit(np.arange(len(y)))
        distances = to_own_class(features, y, *everyone)
        for held_out in (sample.unit % _FOLDS == fold for fold in range(_FOLDS)):
            if (rows := held_out & np.isin(y, y[~held_out])).any():
                distances[rows] = to_own_class(features[rows], y[rows], *fit(~held_out))
        return cls(*everyone, np.tile(_quantiles(distances), (n_classes, 1)))

    def distances(self, features: np.ndarray) -> np.ndarray:
        """Return (trials, classes)."""
        white = self.whiteners @ (features.T - self.means[..., None])
        return np.add.reduce(np.square(white, out=white), axis=1).T

    def limits(self, share: float) -> np.ndarray:
        """Return each class's distance within which that ``share`` of ordinary trials lie."""
        return np.array([np.interp(share, _SHARES, each) for each in self.quantiles])

    def expected(self, features: np.ndarray, missing: np.ndarray) -> np.ndarray:
        """Return (trials, features), with those ``missing`` as the others lead one to expect."""
        gaps = np.where(missing[:, None], 0, features.T - self.means[..., None])
        free, white = self.whiteners[..., missing], self.whiteners @ gaps
        precision = free.mT @ free
        gaps[:, missing] = -np.linalg.solve(precision, free.mT @ white)
        distances = np.square(white + free @ gaps[:, missing]).sum(axis=1).T
        volumes = np.log(np.abs(self.whiteners.diagonal(axis1=1, axis2=2))).sum(axis=1)
        posterior = np.exp(log_softmax(volumes - (distances + np.linalg.slogdet(precision)[1]) / 2))
        return posterior @ self.means + np.einsum("nc,cfn->nf", posterior, gaps)


@dataclass(frozen=True)
class WithinPerson:
    """How a person's later trials lie around their earlier ones, as other people show it.

    ``covariances`` has one for each class, and ``quantiles`` are those of the later distances.
    """

    covariances: np.ndarray
    quantiles: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, sample: Sample) -> "WithinPerson | None":
        """Learn from each person's halves of each class. None if nobody has two trials in each."""
        y, residuals = sample.y, np.zeros_like(features)
        earlier, later = np.zeros((2, len(y)), dtype=bool)
        for cell in groups_of(sample.person * sample.n_classes + y):
            first, second = np.array_split(cell, 2)
            if len(second) > 1:
                earlier[first], later[second] = True, True
                residuals[first] = features[first] - features[second].mean(axis=0)
        if not later.any():
            return None
        usual = _moments(residuals[earlier], y[earlier], sample.n_classes)[1]
        distances = []
        for person in np.unique(sample.person[later])[:_MOST_HELD_OUT]:
            known, rows = (side & (sample.person == person) for side in (earlier, later))
            own = _own(features[known], y[known], usual)
            distances.append(to_own_class(features[rows], y[rows], *own))
        return cls(usual, _quantiles(np.concatenate(distances)))

    def of_person(self, features: np.ndarray, y: np.ndarray, people: Gaussians) -> Gaussians | None:
        """Return one person's classes. One of which they have under two trials stays the people's.

        ``y`` is negative for a trial whose class is not known. None if no class has enough.
        """
        few = np.bincount(y[y >= 0], minlength=len(people.means)) < 2
        if few.all():
            return None
        means, whiteners = _own(features[y >= 0], y[y >= 0], self.covariances)
        means[few], whiteners[few] = people.means[few], people.whiteners[few]
        return Gaussians(means, whiteners, np.where(few[:, None], people.quantiles, self.quantiles))


def _own(features: np.ndarray, y: np.ndarray, usual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a person's means, and whiteners that weigh their own spread with the ``usual`` one."""
    means, covariances = _moments(features, y, len(usual))
    counts = np.bincount(y, minlength=len(usual)).clip(min=1)[:, None, None]
    weight = _OF_PERSON * (counts - 1) / (counts + features.shape[1])
    # The mean of a few trials is itself uncertain.
    return means, _whiteners((usual + weight * (covariances - usual)) * (1 + 1 / counts))


def _moments(features: np.ndarray, y: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each class's mean, and its covariance drawn towards the pooled one.

    That in turn is drawn towards its own diagonal.
    """
    n_features, counts = features.shape[1], np.bincount(y, minlength=n_classes)[:, None]
    means = np.eye(n_classes)[y].T @ features / counts.clip(min=1)
    residuals = (features[y == label] - mean for label, mean in enumerate(means))
    scatter = np.array([each.T @ each for each in residuals])
    pooled = scatter.sum(axis=0)
    pooled = (pooled + n_features / len(y) * np.diag(pooled.diagonal())) / (len(y) + n_features)
    weight = _OF_CLASS / (counts[..., None] + n_features)
    return means, pooled + weight * (scatter - counts[..., None] * pooled)


def _whiteners(covariances: np.ndarray) -> np.ndarray:
    # Features count in the least that they vary, so that the identity is the floor.
    floor = (1 + _ROUNDING * covariances) * np.eye(covariances.shape[1])
    return np.linalg.inv(np.linalg.cholesky(covariances + floor))


def to_own_class(
    features: np.ndarray, y: np.ndarray, means: np.ndarray, whiteners: np.ndarray
) -> np.ndarray:
    """Return each trial's distance from its class in ``y``."""
    distances = np.empty(len(y))
    for label in np.unique(y):
        white = (features[y == label] - means[label]) @ whiteners[label].T
        distances[y == label] = np.vecdot(white, white)
    return distances


def _quantiles(distances: np.ndarray) -> np.ndarray:
    return np.quantile(distances, _SHARES, method="higher").clip(min=1)
