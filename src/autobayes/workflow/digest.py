"""Digests of our code. Snakemake does not see imported modules, so rules take these as params."""

import ast
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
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


@cache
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


@cache
def user_digest(module: str, folder: Path) -> str:
    """Hash a user's module with those that it imports from beside it. Nothing is imported."""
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
            digests[name] = hashlib.sha256(file.read_bytes()).hexdigest()
            waiting += [name.rpartition(".")[0], *_imports(file, name)]
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:16]


def _imports(file: Path, module: str) -> Iterator[str]:
    """A file that cannot be parsed has none, and its job will say what is wrong."""
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    with suppress(SyntaxError, ValueError, ImportError):
        for node in _statements(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
