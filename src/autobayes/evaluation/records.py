"""A record is a row of measurements. Each experiment's job leaves a list of them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from autobayes.files import read_json, write_json

FORMAT_VERSION = 1
Record = dict[str, Any]


def write_records(path: Path, records: list[Record]) -> None:
    """Write one job's measurements."""
    write_json(path, {"records": records}, FORMAT_VERSION)


def read_records(paths: Iterable[Path]) -> list[Record]:
    """Join the measurements of several jobs."""
    return [record for path in paths for record in read_json(path, FORMAT_VERSION)["records"]]
