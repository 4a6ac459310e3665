"""The software that a result was made with."""

import platform
from importlib.metadata import version

_PACKAGES = ("mne", "numpy", "scikit-learn", "scipy", "snakemake", "torch")


def versions() -> dict[str, str]:
    """Return the versions of Python and of the packages that bear on the scores."""
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
