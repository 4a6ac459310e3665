"""Turns a job's flags into the arguments of its function, by their annotations."""

import inspect
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import TypeAdapter

from autobayes.data.trials import Trials
from autobayes.errors import unknown
from autobayes.features.views.catalogue import load_with_views
from autobayes.model.fold import Fold


def read_arguments(function: Callable[..., Any], flags: Mapping[str, list[str]]) -> dict[str, Any]:
    """Return the arguments. Trials and folds are opened from their files."""
    parameters, arguments = inspect.signature(function).parameters, {}
    for name in flags.keys() - {"log", "threads"} - ({"views"} - parameters.keys()):
        if name not in parameters:
            raise unknown("flag", name, parameters)
        annotation, words = parameters[name].annotation, flags[name]
        if annotation is Trials:
            views = map(Path, flags.get("views", []))
            arguments[name] = load_with_views(Path(os.path.commonpath(words)), views)
        elif annotation is Fold:
            arguments[name] = Fold.open(Path(words[0]), int(words[1]), Path(words[2]))
        elif get_args(annotation) == (Fold,):
            arguments[name] = [Fold.open(Path(a), n, Path(b)) for a, n, b in json.loads(words[0])]
        else:
            arguments[name] = TypeAdapter(annotation).validate_python(_value(annotation, words))
    return arguments


def _value(annotation: Any, words: list[str]) -> Any:
    if annotation == list[Path]:
        return words
    if annotation is Path:
        return os.path.commonpath(words)
    if annotation is str or get_origin(annotation) is Literal:
        return " ".join(words)
    value, *changes = map(json.loads, words)
    for change in changes:
        value |= change
    return value
