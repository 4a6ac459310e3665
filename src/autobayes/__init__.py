"""Classifiers for biosignals that hold up when the person changes.

The public interface is the command line, the config keys, the stored formats and the names in
``__all__``. Submodules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from autobayes.version import __version__

if TYPE_CHECKING:
    from autobayes.model.estimators.graphs import AutoBayesClassifier
    from autobayes.model.estimators.hierarchical import HBNNClassifier

__all__ = ["AutoBayesClassifier", "HBNNClassifier", "__version__"]

_ESTIMATORS = {"AutoBayesClassifier": "graphs", "HBNNClassifier": "hierarchical"}


def __getattr__(name: str) -> Any:
    # The estimators import torch, which parsing the Snakefile must not.
    if name in _ESTIMATORS:
        return getattr(import_module(f"autobayes.model.estimators.{_ESTIMATORS[name]}"), name)
    raise AttributeError(f"module 'autobayes' has no attribute '{name}'")
