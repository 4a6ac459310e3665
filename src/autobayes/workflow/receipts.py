"""The hidden file beside a result that says which function, code and settings made it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autobayes.files import read_json, write_json

FORMAT_VERSION = 1


def receipt_file(result: Path) -> Path:
    """Return where a result's receipt lies."""
    return result.with_name(f".{result.name}.made_by")


def write_receipt(result: Path, receipt: Mapping[str, Any]) -> None:
    """Write a result's receipt. Do so last, once the result is whole."""
    write_json(receipt_file(result), receipt, FORMAT_VERSION)


def read_receipt(result: Path) -> dict[str, Any]:
    """Return a result's receipt, or raise a ``UserError`` if it has none."""
    return read_json(receipt_file(result), FORMAT_VERSION)
