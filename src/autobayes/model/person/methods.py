"""The methods of calibrating, and what each needs of a recording."""

from typing import Literal, get_args

from autobayes.errors import unknown

Method = Literal[
    "none", "centring", "person", "centred_person", "recentring", "regression", "labels"
]
METHODS: tuple[Method, ...] = get_args(Method)
# These fit the Gaussian model of the person.
GAUSSIAN: tuple[Method, ...] = ("centring", "person", "centred_person", "labels")
# These take off the recording's mean, so it must mix the classes as the training people did.
CENTRED: tuple[Method, ...] = ("centring", "centred_person", "recentring")
# These read no label.
UNSUPERVISED: tuple[Method, ...] = ("none", "centring", "recentring")

DESCRIPTIONS: dict[Method, str] = {
    "none": "Left the model as it was fitted",
    "centring": "Centred the person's features",
    "person": "Fitted the model of the person",
    "centred_person": "Centred the person's features, and fitted the model of the person",
    "recentring": "Recentred the signals on the person's own covariance",
    "regression": "Fitted the person's weights in the hierarchical regression",
    "labels": "Fitted the person's own labels",
}


def method_named(name: object) -> Method:
    """Return the method that a user asked for, or raise an error that lists them."""
    for method in METHODS:
        if method == name:
            return method
    raise unknown("method", str(name), METHODS)
