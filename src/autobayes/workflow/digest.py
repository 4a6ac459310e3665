"""Digests of our code. Snakemake does not see imported modules, so receipts hold these."""

import ast
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from autobayes.files import file_hash

_PACKAGE = Path(__file__).parents[1]
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)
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


@cache
def _inspect(entry: str) -> tuple[str, tuple[str, ...]]:
    if not entry.startswith("autobayes."):
        return hashlib.sha256((_PACKAGE / entry).read_bytes()).hexdigest(), ()
    tree = ast.parse(_file_of(entry).read_bytes())
    ours = tuple(name for name in _imports(tree, entry.rpartition(".")[0]) if _is_our_module(name))
    return _hash(tree), ours


def _hash(tree: ast.AST) -> str:
    """Hash a syntax tree, after taking its docstrings out."""
    for node in list(_statements(tree)):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
            del node.body[0]
    return hashlib.sha256(repr(_outline(tree)).encode()).hexdigest()


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    """Yield the names that may be modules which a module of ``package`` imports as it runs."""
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a tree but for its expressions, which are most of it and hold no import or docstring."""
    yield node
    if isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
        return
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


@cache
def user_digest(module: str, folder: Path) -> str:
    """Hash a user's module in the same manner, with those that it imports from beside it."""
    top = module.partition(".")[0]
    spec = PathFinder.find_spec(top, [str(folder)]) or find_spec(top)
    homes = spec and (spec.submodule_search_locations or [spec.origin or ""])
    root = Path(next(iter(homes))).parent if homes else folder
    # In a folder of installed packages, the others are not the user's.
    prefix = top if root.name in ("site-packages", "dist-packages") else ""
    digests: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        stem = root.joinpath(*name.split("."))
        file = next(filter(Path.is_file, [stem / "__init__.py", Path(f"{stem}.py")]), None)
        if file and name not in digests and name.startswith(prefix):
            parent, digests[name] = name.rpartition(".")[0], file_hash(file)
            waiting.append(parent)
            # The job of a file that cannot be parsed will say what is wrong.
            with suppress(SyntaxError, ValueError, ImportError):
                tree = ast.parse(file.read_bytes())
                waiting += _imports(tree, name if file.name == "__init__.py" else parent)
                digests[name] = _hash(tree)
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:16]
