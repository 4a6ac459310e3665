import ast
import re
from importlib import import_module

import pytest
from support import REPOSITORY

from autobayes.config.base import Settings

SOURCE = REPOSITORY / "src"


@pytest.fixture(scope="module")
def modules():
    files = sorted(SOURCE.rglob("*.py"))
    names = (".".join(file.relative_to(SOURCE).with_suffix("").parts) for file in files)
    return {name: ast.parse(file.read_bytes()) for name, file in zip(names, files, strict=True)}


@pytest.fixture(scope="module")
def keys(modules):
    """The keys of every class that descends from `Settings`, wherever it is defined."""
    classes = [(m, n) for m, tree in modules.items() for n in tree.body if type(n) is ast.ClassDef]
    found, waiting = set(), [Settings]
    while waiting:
        group = waiting.pop()
        # That one is a stored format, which no user writes.
        found |= set() if group.__name__ == "InputSpec" else set(group.model_fields)
        for module, node in classes:
            if group.__name__ in map(ast.unparse, node.bases):
                import_module(module)
        waiting += [own for own in group.__subclasses__() if own.__module__ in modules]
    return found


def undocumented(keys, manual):
    return keys - {part for name in re.findall(r"`([\w.<>]+)`", manual) for part in name.split(".")}


def unused(keys, trees):
    """The keys that no code reads, by name. Checking one, or copying it to a `Study`, is no use."""
    read, waiting = set(), list(trees)
    while waiting:
        node = waiting.pop()
        children = list(ast.iter_child_nodes(node))
        match node:
            case ast.FunctionDef() if any(
                "validator" in ast.unparse(d) for d in node.decorator_list
            ):
                continue
            case ast.Call(func=ast.Name("Study")):
                children = [k for k in node.keywords if getattr(k.value, "attr", "") != k.arg]
            case ast.Attribute(ctx=ast.Load()):
                read.add(node.attr)
        waiting += children
    return keys - read


def manual():
    return (REPOSITORY / "config/README.md").read_text(encoding="utf-8")


def test_every_key_is_documented(keys):
    assert undocumented(keys, manual()) == set()


def test_every_key_is_used(keys, modules):
    rules = "".join(file.read_text() for file in (REPOSITORY / "workflow").rglob("*.smk"))
    lookups = map(ast.parse, re.findall(r"\bjob(?:\.\w+)+", rules))
    assert unused(keys, [*modules.values(), *lookups]) == set()


@pytest.mark.parametrize("key", ["seed", "min_epochs", "most_models", "session_shift", "retries"])
def test_a_key_of_any_class_that_leaves_the_manual_is_found(keys, key):
    assert key in undocumented(keys, manual().replace(f"{key}`", "`"))


def test_a_key_that_is_only_checked_or_copied_is_found():
    code = """
class Group(Settings):
    @model_validator(mode="after")
    def _check(self):
        return self.checked

Study(copied=keys.copied, passed_on=keys.passed_on)
train(study.passed_on, keys.read)
"""
    keys = {"checked", "copied", "forgotten", "passed_on", "read"}
    assert unused(keys, [ast.parse(code)]) == {"checked", "copied", "forgotten"}
