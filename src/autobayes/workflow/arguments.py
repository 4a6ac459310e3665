"""Calls a job's function with its flags, which are read by the function's annotations."""

import inspect
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import TypeAdapter

from autobayes.data.trials import Trials
from autobayes.errors import unknown
from autobayes.features.views.catalogue import load_with_views
from autobayes.model.fold import Fold
from autobayes.workflow.receipts import receipt_file, write_receipt

_OF_THE_PROCESS = ("log", "threads", "receipt")


def call(
    function: Callable[..., Any], flags: Mapping[str, str], at_hand: Mapping[str, Any]
) -> None:
    """Call ``function``, and then leave any receipt. What is ``at_hand`` is not read."""
    parameters, arguments = inspect.signature(function).parameters, {}
    for name, word in flags.items():
        if name in at_hand:
            arguments[name] = at_hand[name]
        elif name in parameters:
            arguments[name] = _read(parameters[name].annotation, word, flags)
        elif name not in (*_OF_THE_PROCESS, "views"):
            raise unknown("flag", name, parameters)
    if "receipt" not in flags:
        function(**arguments)
        return
    result, receipt = json.loads(flags["receipt"])
    receipt_file(Path(result)).unlink(missing_ok=True)
    function(**arguments)
    write_receipt(Path(result), receipt | {"settings": {n: flags[n] for n in receipt["settings"]}})


def _read(annotation: Any, word: str, flags: Mapping[str, str]) -> Any:
    """Open trials and folds from their files. Take text and paths as they are, the rest as JSON."""
    if annotation is Trials:
        return load_with_views(Path(word), map(Path, json.loads(flags.get("views", "[]"))))
    if annotation is Fold:
        return _fold(*json.loads(word))
    if get_args(annotation) == (Fold,):
        return [_fold(*each) for each in json.loads(word)]
    is_text = annotation in (str, Path) or get_origin(annotation) is Literal
    return TypeAdapter(annotation).validate_python(word if is_text else json.loads(word))


def _fold(splits: str, number: int, folder: str) -> Fold:
    return Fold.open(Path(splits), number, Path(folder))
