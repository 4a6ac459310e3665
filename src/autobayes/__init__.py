"""Classifiers for biosignals that hold up when the person changes.

The public interface is the command line, the config keys, the stored formats and the names in
``__all__``. Submodules are internal.
"""

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

from autobayes.version import __version__

if TYPE_CHECKING:
    from autobayes.api.comparing import compare
    from autobayes.api.fitting import fit
    from autobayes.api.results import Comparison, Result
    from autobayes.estimators.graphs import AutoBayesClassifier, AutoBayesRegressor
    from autobayes.estimators.hierarchical import HBNNClassifier
    from autobayes.model.core import Model

__all__ = [
    "AutoBayesClassifier",
    "AutoBayesRegressor",
    "Comparison",
    "HBNNClassifier",
    "Model",
    "Result",
    "__version__",
    "compare",
    "fit",
    "load",
]

_MODULES = {
    "AutoBayesClassifier": "estimators.graphs",
    "AutoBayesRegressor": "estimators.graphs",
    "HBNNClassifier": "estimators.hierarchical",
    "Model": "model.core",
    "Comparison": "api.results",
    "Result": "api.results",
    "compare": "api.comparing",
    "fit": "api.fitting",
}


def load(folder: str | PathLike[str]) -> "Model":
    """Open the model that ``autobayes fit``, ``autobayes calibrate`` or ``Model.save`` wrote.

    No stored code is run. Models of earlier releases open too.

    Parameters
    ----------
    folder : path
        The folder that holds ``model/``, or that itself.

    Returns
    -------
    Model

    Examples
    --------
    >>> model.save(folder)
    >>> autobayes.load(folder).predict(X_new[20:22]).tolist()
    ['rest', 'rest']
    """
    return __getattr__("Model").load(folder)


def __getattr__(name: str) -> Any:
    # Parsing the Snakefile must import neither torch nor scikit-learn.
    if name in _MODULES:
        return getattr(import_module(f"autobayes.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'autobayes' has no attribute '{name}'")
