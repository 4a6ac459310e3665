"""Digests of our code. Snakemake does not see imported modules, so rules take these as params."""

import ast
import gc
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


@cache
def code_digest(*entries: str) -> str:
    """Hash modules with all of ours that they import, blind to comments, docstrings and layout.

    An entry may also be the path of a data file inside the package.
    """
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
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Constant):
        return [repr(node.value)]
    if isinstance(node, ast.JoinedStr):
        return ["f", *(_outline(p) for p in node.values if getattr(p, "value", None) != "")]
    if isinstance(node, ast.AST):
        filled = {name: _outline(v) for name in node._fields if (v := getattr(node, name, None))}
        return type(node).__name__, filled
    return list(map(_outline, node)) if isinstance(node, list) else node


def _is_our_module(name: str) -> bool:
    # Modules are lower case. Without that check, `Trials` matches `trials.py` on some file systems.
    return name.startswith("autobayes.") and name.islower() and _file_of(name).is_file()


def _file_of(module: str) -> Path:
    return _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
