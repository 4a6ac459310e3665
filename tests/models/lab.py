"""A kind of member that the library does not know, and a user's learner."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from autobayes.data.posteriors import Posteriors
from autobayes.learners.protocol import Fit, with_refits
from autobayes.pipeline.member import Member
from autobayes.pipeline.registry import MemberKind

KIND = MemberKind("centroid", "centroid", "models.lab", ".npy", "models.lab:Centroids")


@dataclass
class Centroids:
    suffix = ".npy"
    means: np.ndarray

    def predict_proba(self, trials):
        return softmax(-np.square(trials.x[:, None] - self.means).mean(axis=(2, 3)), axis=1)

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, self.means)

    @classmethod
    def load(cls, path):
        return cls(np.load(path))


def members(study, protocol, refit):
    return [Member("centroids")]


def fit(name, trials, split, seed, runtime):
    def train(rows):
        x, y = trials.x[rows], trials.y[rows]
        return Centroids(np.stack([x[y == label].mean(axis=0) for label in np.unique(y)]))

    first = Fit(model := train(split.train), Posteriors(model.predict_proba(trials)))
    return {name: with_refits(first, train, split.refits(trials), trials, split)}


def make():
    return make_pipeline(FunctionTransformer(lambda x: x.reshape(len(x), -1)), LogisticRegression())
