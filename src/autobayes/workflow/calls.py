"""Encodes a job as one string of its function, its arguments and a digest of the code it runs.

Snakemake reruns a job when a param changes, but does not see imported modules. With this string as
the param, a job reruns exactly when its settings or its own code change.
"""

import ast
import gc
import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

_PACKAGE = Path(__file__).parents[1]
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


def call(function: str, /, *, also: Iterable[str] = (), **arguments: Any) -> str:
    """Encode a call of ``"module:name"``.

    ``also`` names modules that the function imports by name at run time, and data files, as paths
    inside the package.
    """
    code = code_digest(function.split(":")[0], *also)
    request = {"function": function, "code": code, "arguments": to_jsonable_python(arguments)}
    return json.dumps(request, sort_keys=True)


@cache
def code_digest(*entries: str) -> str:
    """Hash modules with all of ours that they import, blind to comments, docstrings and layout."""
    digests: dict[str, str] = {}
    waiting = list(entries)
    while waiting:
        entry = waiting.pop()
        if entry not in digests:
            digests[entry], imports = _inspect(entry)
            waiting.extend(imports)
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:16]


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Syntax trees have no cycles, but so many nodes that they set off full garbage collections."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@cache
@_without_collecting()
def _inspect(entry: str) -> tuple[str, tuple[str, ...]]:
    if not entry.startswith("autobayes."):
        return hashlib.sha256((_PACKAGE / entry).read_bytes()).hexdigest(), ()
    tree = ast.parse(_file_of(entry).read_bytes())
    imports: list[str] = []
    for node in list(_statements(tree)):
        if isinstance(node, ast.Import):
            imports.extend(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            imports.append(node.module or "")
            imports.extend(f"{node.module}.{alias.name}" for alias in node.names)
        elif (
            isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
            and ast.get_docstring(node) is not None
        ):
            del node.body[0]
    ours = tuple(name for name in imports if _is_our_module(name))
    return hashlib.sha256(repr(_outline(tree)).encode()).hexdigest(), ours


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a tree but for its expressions, which are most of it and hold no import or docstring."""
    yield node
    for block in _BLOCKS:
        for statement in getattr(node, block, ()):
            yield from _statements(statement)


def _outline(node: object) -> object:
    """Describe a syntax tree without its empty parts, in which versions of Python differ."""
    if isinstance(node, ast.Constant):
        return repr(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["f", *(_outline(p) for p in node.values if getattr(p, "value", None) != "")]
    if isinstance(node, ast.AST):
        filled = ((name, own) for name, own in ast.iter_fields(node) if own not in (None, []))
        return type(node).__name__, [(name, _outline(own)) for name, own in filled]
    return list(map(_outline, node)) if isinstance(node, list) else node


def _is_our_module(name: str) -> bool:
    # Modules are lower case. Without that check, `Trials` matches `trials.py` on some file systems.
    return name.startswith("autobayes.") and name.islower() and _file_of(name).is_file()


def _file_of(module: str) -> Path:
    return _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
