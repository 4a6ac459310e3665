"""A kind of member that the library does not know, and a user's learner."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from autobayes.data.posteriors import Posteriors
from autobayes.features.views.catalogue import Features
from autobayes.learners.linear.lda import Linear
from autobayes.learners.protocol import Decoder, Fit, with_refits
from autobayes.pipeline.member import Member
from autobayes.pipeline.registry import MemberKind

KIND = MemberKind("centroid", "centroid", "models.lab")


def members(study, protocol, refit):
    return [Member("centroids")]


def fit(name, trials, split, seed, runtime):
    def train(rows):
        x, y = trials.x[rows].reshape(len(rows), -1), trials.y[rows]
        means = np.stack([x[y == label].mean(axis=0) for label in np.unique(y)])
        return Decoder(Features("flat"), Linear(means.T, -np.square(means).sum(axis=1) / 2))

    first = Fit(model := train(split.train), Posteriors(model.predict_proba(trials)))
    return {name: with_refits(first, train, split.refits(trials), trials, split)}


def make():
    return make_pipeline(FunctionTransformer(lambda x: x.reshape(len(x), -1)), LogisticRegression())
