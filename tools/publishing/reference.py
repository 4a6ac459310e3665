"""The reference of the Python interface, from the signatures and the docstrings."""

import inspect
import re
from dataclasses import is_dataclass
from typing import Any

import autobayes
from publishing.committed import Committed


def python_reference(_: Committed) -> str:
    """List the names in ``autobayes.__all__``, and the public methods of ``Model``."""
    names = [_entry(name, getattr(autobayes, name)) for name in autobayes.__all__]
    # The library's own methods have no example.
    methods = [
        _entry(f"Model.{name}", method)
        for name, method in inspect.getmembers(autobayes.Model, inspect.isroutine)
        if "\nExamples\n" in (inspect.getdoc(method) or "")
    ]
    return "\n".join(["## In `autobayes`", "", *names, "", "## A model's methods", "", *methods])


def _entry(name: str, thing: Any) -> str:
    if name == "__version__":
        return f"- `{name}`: The installed release."
    # Users are handed the dataclasses, and never construct one.
    signature = "" if is_dataclass(thing) else _without_annotations(inspect.signature(thing))
    summary = (inspect.getdoc(thing) or "").partition("\n")[0].replace("``", "`")
    sentence = re.split(r"(?<=\.) ", summary)[0]
    return f"- `{name}{signature}`: {sentence}"


def _without_annotations(signature: inspect.Signature) -> inspect.Signature:
    given = (each for each in signature.parameters.values() if each.name != "self")
    return inspect.Signature([each.replace(annotation=each.empty) for each in given])
