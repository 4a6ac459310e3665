"""A Gaussian for each class, of people at large or of one person, and how far is ordinary."""

from dataclasses import dataclass

import numpy as np

from autobayes.data.logits import log_softmax
from autobayes.model.monitor.sample import Sample, groups_of

_SHARES = np.linspace(0, 1, 201)
_FOLDS = 4
_MOST_REHEARSED = 24
_FEWEST_OWN = 2
# The most that a class's covariance counts against the pooled one, and a person's own against
# other people's. Each reaches half of that with as many trials as there are features.
_OF_CLASS, _OF_PERSON = 0.7, 0.5
# A study seldom shows how a person differs on another day. This share of the variance between
# people stands in for it.
_ANOTHER_DAY = 0.03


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
        y, fold = sample.y, np.unique(sample.unit, return_inverse=True)[1] % _FOLDS

        def fit(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            means = _means(features[rows], y[rows], sample.n_classes)
            residuals = features[rows] - means[y[rows]]
            return means, _whiteners(_covariances(residuals, y[rows], sample.n_classes))

        means, whiteners = fit(np.ones(len(y), dtype=bool))
        distances = _to_own_class(features - means[y], y, whiteners)
        for held_out in (fold == n for n in np.unique(fold) if (fold != n).any()):
            rows = held_out & np.isin(y, y[~held_out])
            others, whitening = fit(~held_out)
            distances[rows] = _to_own_class(features[rows] - others[y[rows]], y[rows], whitening)
        return cls(means, whiteners, np.tile(_quantiles(distances), (len(means), 1)))

    def distances(self, features: np.ndarray) -> np.ndarray:
        """Return (trials, classes)."""
        white = self.whiteners @ (features.T - self.means[..., None])
        return np.add.reduce(np.square(white, out=white), axis=1).T

    def distances_to(self, features: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return each trial's distance from its class in ``y``."""
        return _to_own_class(features - self.means[y], y, self.whiteners)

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
        """Rehearse on each person's halves of each class. None if nobody has enough trials."""
        y, n_classes = sample.y, sample.n_classes
        cells = [c for c in groups_of(sample.person * n_classes + y) if len(c) >= 2 * _FEWEST_OWN]
        if not cells:
            return None
        earlier, later = np.zeros((2, len(y)), dtype=bool)
        residuals, offsets = np.zeros((2, *features.shape))
        centres = _means(features, y, n_classes)
        rng, by_class = np.random.default_rng(0), groups_of(y[[cell[0] for cell in cells]])
        for same_class in ([cells[n] for n in numbers] for numbers in by_class):
            for cell, other in zip(same_class, rng.permutation(len(same_class)), strict=True):
                first, second = np.array_split(cell, 2)
                earlier[first], later[second] = True, True
                residuals[first] = features[first] - features[second].mean(axis=0)
                residuals[second] = features[second] - features[first].mean(axis=0)
                offsets[cell] = features[same_class[other]].mean(axis=0) - centres[y[cell[0]]]
        offsets *= np.sqrt(_ANOTHER_DAY)
        people = np.unique(sample.person[later])[:_MOST_REHEARSED]
        folds = [people[n::_FOLDS] for n in range(min(_FOLDS, len(people)))]

        def covariances(rows: np.ndarray) -> np.ndarray:
            return _covariances((residuals + offsets)[rows], y[rows], n_classes)

        distances = []
        for fold in folds:
            others = (earlier | later) & ~np.isin(sample.person, fold)
            usual = covariances(others if others.any() else earlier)
            for person in (sample.person == each for each in fold):
                known, rows = earlier & person, later & person
                means, whiteners = _own(features[known], y[known], usual)
                gaps = features[rows] + offsets[rows] - means[y[rows]]
                distances.append(_to_own_class(gaps, y[rows], whiteners))
        return cls(covariances(earlier | later), _quantiles(np.concatenate(distances)))

    def of_person(self, features: np.ndarray, y: np.ndarray, people: Gaussians) -> Gaussians | None:
        """Return one person's classes. Any that they have too few trials of stays as in ``people``.

        ``y`` is negative for a trial whose class is not known. None if no class has enough.
        """
        own = np.bincount(y[y >= 0], minlength=len(people.means)) >= _FEWEST_OWN
        if not own.any():
            return None
        means, whiteners = _own(features[y >= 0], y[y >= 0], self.covariances)
        return Gaussians(
            np.where(own[:, None], means, people.means),
            np.where(own[:, None, None], whiteners, people.whiteners),
            np.where(own[:, None], self.quantiles, people.quantiles),
        )


def _own(features: np.ndarray, y: np.ndarray, usual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a person's means, and whiteners that weigh their own spread with the ``usual`` one."""
    means = _means(features, y, len(usual))
    counts = np.bincount(y, minlength=len(usual)).clip(min=1)[:, None, None]
    weight = _OF_PERSON * (counts - 1) / (counts + features.shape[1])
    spread = weight * _covariances(features - means[y], y, len(usual)) + (1 - weight) * usual
    # The mean of a few trials is itself uncertain.
    return means, _whiteners(spread * (1 + 1 / counts))


def _means(features: np.ndarray, y: np.ndarray, n_classes: int) -> np.ndarray:
    means = np.tile(features.mean(axis=0), (n_classes, 1))
    for rows in groups_of(y):
        means[y[rows[0]]] = features[rows].mean(axis=0)
    return means


def _covariances(residuals: np.ndarray, y: np.ndarray, n_classes: int) -> np.ndarray:
    """Return each class's, drawn towards the pooled one, and that towards its own diagonal."""
    n_features = residuals.shape[1]
    scatter = np.zeros((n_classes, n_features, n_features))
    for rows in groups_of(y):
        scatter[y[rows[0]]] = residuals[rows].T @ residuals[rows]
    pooled, doubt = scatter.sum(axis=0) / len(y), n_features / (len(y) + n_features)
    pooled = (1 - doubt) * pooled + doubt * np.diag(pooled.diagonal())
    counts = np.bincount(y, minlength=n_classes)[:, None, None]
    weight = _OF_CLASS * counts / (counts + n_features)
    return weight * scatter / counts.clip(min=1) + (1 - weight) * pooled


def _whiteners(covariances: np.ndarray) -> np.ndarray:
    # Features count in the least that they vary, so that the identity is the floor.
    floor = 1 + 1e-9 * covariances.diagonal(axis1=1, axis2=2)
    return np.linalg.inv(np.linalg.cholesky(covariances + floor[:, None] * np.eye(floor.shape[1])))


def _to_own_class(gaps: np.ndarray, y: np.ndarray, whiteners: np.ndarray) -> np.ndarray:
    distances = np.empty(len(y))
    for label in np.unique(y):
        distances[y == label] = np.square(gaps[y == label] @ whiteners[label].T).sum(axis=1)
    return distances


def _quantiles(distances: np.ndarray) -> np.ndarray:
    return np.quantile(distances, _SHARES, method="higher").clip(min=1)
