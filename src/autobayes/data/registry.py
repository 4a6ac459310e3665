"""Which source reads which data set."""

from collections.abc import Mapping
from typing import Any

from autobayes.config.data import DataSettings
from autobayes.data.source import Source, load_source
from autobayes.errors import unknown

DATASETS = ("stress", "mi", "qmnist", "msrc12", "simulated")


def resolve_dataset(
    name: str, data: Mapping[str, Mapping[str, Any]]
) -> tuple[str, Source, DataSettings]:
    """Return a data set's source module, source and settings, given the config's ``data``."""
    if name not in DATASETS:
        raise unknown("data set", name, DATASETS)
    source = load_source(name)
    return name, source, source.settings.parse(data.get(name, {}), f"data.{name}")
