"""Calls a job's function with its flags, which are read by the function's annotations."""

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import TypeAdapter

from autobayes.data.trials import Trials
from autobayes.errors import unknown
from autobayes.features.views.catalogue import load_with_views
from autobayes.model.fold import Fold
from autobayes.ownership import making

Opener = Callable[[Path, tuple[Path, ...]], Trials]
_FOR_ANY_FUNCTION = ("log", "threads", "receipt", "views", "code")


def call(function: Callable[..., Any], flags: dict[str, str], opener: Opener | None) -> None:
    """Call ``function``, and record its files in any receipt. ``opener`` opens the trials."""
    parameters = inspect.signature(function).parameters
    recording: AbstractContextManager[None] = nullcontext()
    for name in flags.keys() - {*parameters, *_FOR_ANY_FUNCTION}:
        raise unknown("flag", name, parameters)
    if "receipt" in flags:
        result, receipt = json.loads(flags["receipt"])
        settings = {name: flags[name] for name in receipt["settings"]}
        recording = making(Path(result), receipt | {"settings": settings, "log": flags.get("log")})
        # Checkpoints hold only for the code that wrote them.
        flags["code"] = receipt["code"]
    arguments = {
        name: _read(parameter.annotation, flags[name], flags, opener or load_with_views)
        for name, parameter in parameters.items()
        if name in flags
    }
    with recording:
        function(**arguments)


def _read(annotation: Any, word: str, flags: Mapping[str, str], opener: Opener) -> Any:
    """Open trials and folds from their files. Take text and paths as they are, the rest as JSON."""
    if annotation is Trials:
        return opener(Path(word), tuple(map(Path, json.loads(flags.get("views", "[]")))))
    if annotation is Fold:
        return _fold(*json.loads(word))
    if get_args(annotation) == (Fold,):
        return [_fold(*each) for each in json.loads(word)]
    is_text = annotation in (str, Path, Path | None) or get_origin(annotation) is Literal
    return TypeAdapter(annotation).validate_python(word if is_text else json.loads(word))


def _fold(splits: str, number: int, folder: str) -> Fold:
    return Fold.open(Path(splits), number, Path(folder))
