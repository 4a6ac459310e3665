"""The jobs of the hierarchical branch, as the rules see them."""

from typing import Any


def hbnn_targets(run: Any, dataset: str) -> list[str]:
    """Return the final files of the branch."""
    return []
