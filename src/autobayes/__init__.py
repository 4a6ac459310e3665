"""Classifiers for biosignals that hold up when the person changes.

The public interface is the command line, the config keys, the stored formats and the names in
``__all__``. Submodules are internal.
"""

__version__ = "0.1.0"

__all__ = ["__version__"]
