"""Settings of the graphs beyond the paper's: the keys under ``graphs`` and ``enumeration``."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveInt

from autobayes.config.base import Settings


def _as_text(joint: str) -> BeforeValidator:
    """Accept text, or a list whose items are text or lists to be joined by ``joint``."""

    def convert(value: Any) -> Any:
        if isinstance(value, list | tuple):
            items = (joint.join(map(str, v)) if isinstance(v, list | tuple) else v for v in value)
            value = " ".join(map(str, items))
        if not isinstance(value, str):
            return value
        return re.sub(r"\s*(->|\+)\s*", r"\1", value.replace("→", "->").replace(",", " ")).upper()

    return BeforeValidator(convert)


class UserGraph(Settings):
    """A user's generative graph, and the order in which to infer its nodes."""

    edges: Annotated[str, _as_text("->")]
    order: Annotated[str, _as_text("+")]


class EnumerationSettings(Settings):
    """The nodes of the graphs that ``models: all`` stands for."""

    nuisances: Annotated[int, Field(ge=1, le=9)] = 1
    latents: Annotated[int, Field(ge=0, le=9)] = 1
    most_models: PositiveInt = 500
