"""Digests of code. Snakemake does not see imported modules, so receipts hold these."""

import ast
import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)
# Versions of Python differ in the empty fields that they print of a syntax tree.
_EMPTY_FIELD = re.compile(r", \w+=\[\]|\b\w+=\[\](, )?")


def digest(value: object) -> str:
    """Return a short hash of anything whose ``repr`` says all about it."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


@cache
def code_digest(*entries: str) -> str:
    """Hash modules with all of ours that they import, blind to comments, docstrings and layout.

    An entry may also be the path of a data file inside the package.
    """
    files = [(_PACKAGE / entry).read_bytes() for entry in entries if "/" in entry]
    return digest([_modules(entries, _PACKAGE.parent, "autobayes."), files])


@cache
def user_digest(module: str, folder: Path) -> str:
    """Hash a user's module in the same manner, with those that it imports from beside it."""
    top = module.partition(".")[0]
    spec = PathFinder.find_spec(top, [str(folder)]) or find_spec(top)
    homes = spec and (spec.submodule_search_locations or [spec.origin or ""])
    root = Path(next(iter(homes))).parent if homes else folder
    # In a folder of installed packages, the others are not the user's.
    prefix = top if root.name in ("site-packages", "dist-packages") else ""
    return digest(_modules([module], root, prefix))


def _modules(names: Iterable[str], root: Path, prefix: str) -> list[tuple[str, str]]:
    """Hash each module below ``root`` that is reached by imports, if its name has ``prefix``."""
    digests: dict[str, str] = {}
    waiting = list(names)
    while waiting:
        if (name := waiting.pop()).startswith(prefix) and name not in digests:
            digests[name], imports = _inspect(name, root)
            waiting += [name.rpartition(".")[0], *imports]
    return sorted(entry for entry in digests.items() if entry[1])


@cache
def _inspect(name: str, root: Path) -> tuple[str, list[str]]:
    """Return a module's hash and the names that it imports, which need not all be modules."""
    stem = root.joinpath(*name.split("."))
    file = next(filter(Path.is_file, [stem / "__init__.py", Path(f"{stem}.py")]), None)
    # The job of a file that cannot be parsed will say what is wrong.
    with suppress(SyntaxError, ValueError, ImportError):
        tree, imports = ast.parse(file.read_bytes() if file else ""), []
        package = name if file and file.parent == stem else name.rpartition(".")[0]
        for node in list(_statements(tree)):
            if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
                del node.body[0]
            elif isinstance(node, ast.Import):
                imports += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                # Where file names ignore case, the class `Trials` would match `trials.py`.
                imports += [base, *(f"{base}.{a.name}" for a in node.names if a.name.islower())]
        return digest(_EMPTY_FIELD.sub("", ast.dump(tree))) if tree.body else "", imports
    return "unreadable", []


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Walk what a module runs, but for expressions, which hold no import and are most of it."""
    yield node
    if getattr(getattr(node, "test", None), "id", "") != "TYPE_CHECKING":
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _statements(child)
