"""What a job calls, and the receipt of that call which it leaves beside its output.

Snakemake keeps its record of a job's settings in ``.snakemake/``, which a copied or moved folder
leaves behind. A receipt travels with the result, and a job runs again when its receipt differs.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from autobayes.errors import UserError
from autobayes.workflow.digest import code_digest
from autobayes.workflow.receipts import read_receipt, receipt_file, write_receipt

_LONGEST_SHOWN = 40


@dataclass(frozen=True)
class Call:
    """The ``module:function`` that makes the file ``makes``, with its arguments.

    ``settings`` decide the result. ``places`` do not: they are its files, or the device. The
    function's module is digested with all that it imports, and with the modules and files ``code``.
    ``stamps`` stand for whatever else the result depends on. With ``checkpoints``, the function
    gets that digest as ``code``.
    """

    function: str
    makes: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    places: Mapping[str, Any] = field(default_factory=dict)
    code: tuple[str, ...] = ()
    stamps: Mapping[str, str] = field(default_factory=dict)
    checkpoints: bool = False

    @cached_property
    def receipt(self) -> dict[str, Any]:
        """All that the result is made by."""
        code = code_digest(self.function.split(":")[0], *self.code)
        settings = {name: _word(value) for name, value in self.settings.items()}
        return {"function": self.function, "code": code, **self.stamps, "settings": settings}

    def command(self) -> list[str]:
        """Return the arguments of ``python -m autobayes.workflow.job``."""
        words = self.receipt["settings"] | {name: _word(v) for name, v in self.places.items()}
        words |= {"code": self.receipt["code"]} if self.checkpoints else {}
        # The job fills in the settings from its flags, which spares giving them twice.
        blank = self.receipt | {"settings": list(self.settings)}
        words["receipt"] = json.dumps([self.makes, blank], ensure_ascii=False)
        flags = ((f"--{name.replace('_', '-')}", word) for name, word in words.items())
        return [self.function, *(word for pair in flags for word in pair)]

    def record(self) -> None:
        """Leave the receipt, for a result that was made outside a job."""
        write_receipt(Path(self.makes), self.receipt)

    def changes(self) -> list[str]:
        """Say how this call differs from the one that made the stored result, if it does."""
        try:
            before = read_receipt(Path(self.makes))
        except UserError:
            return ["nothing says what made the result"]
        if before == self.receipt:
            return []
        changes = list(_differences(*(_settings(r) for r in (before, self.receipt))))
        for name in ("code", *self.stamps):
            if before.get(name) != self.receipt[name]:
                changes.append(f"the {name.replace('_', ' ')} changed")
        return changes or ["the code changed"]

    def forget(self) -> None:
        """Delete the receipt, so that the result cannot pass for current."""
        receipt_file(Path(self.makes)).unlink(missing_ok=True)


def _word(value: Any) -> str:
    """Write a value as ``autobayes.workflow.arguments`` reads it."""
    if isinstance(value, str | Path):
        return str(value)
    return json.dumps(value, default=_plain, sort_keys=True, ensure_ascii=False)


def _plain(value: Any) -> Any:
    # In pydantic 2.11, just `model_dump` builds a serialiser that was deferred.
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True)
    return to_jsonable_python(value)


def _settings(receipt: Mapping[str, Any]) -> dict[str, Any]:
    words = receipt.get("settings", {})
    return {name: json.loads(w) if w.startswith('{"') else w for name, w in words.items()}


def _differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    """Name the innermost settings that differ, with their values where those are short."""
    for name, value in now.items():
        old = before.get(name)
        if isinstance(old, dict) and isinstance(value, dict):
            yield from _differences(old, value)
        elif old != value:
            # A job's seed is derived from the run's, and says nothing to the user.
            short = name != "seed" and len(f"{old}{value}") <= _LONGEST_SHOWN
            yield f"{name} {_word(old)} is now {_word(value)}" if short else f"{name} changed"
