"""The settings of ``autobayes fit``: its config file, with its flags on top."""

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from autobayes.config.limits import check_config_files
from autobayes.config.schema import Config
from autobayes.errors import UserError
from autobayes.files import user_path
from autobayes.learners.plans import chosen_plans, user_plans
from autobayes.reading.options import InputOptions
from autobayes.reading.text import read_text

_FIXED_KEYS = ("datasets", "data", "per_dataset", "methods", "raw_dir", "results_dir", "about")
_GUESSED = re.compile(r"0\d+|\d[\d:_-]*[:_-][\d.]+|yes|no|on|off|=", re.IGNORECASE)


class _Loader(yaml.SafeLoader):
    """Keeps names as written, where YAML reads 010 as 8 and `on` as true. No key comes twice."""

    def resolve(self, kind: type, value: str, implicit: tuple[bool, bool]) -> str:
        """Return a node's type."""
        if kind is yaml.ScalarNode and _GUESSED.fullmatch(value):
            return str(self.DEFAULT_SCALAR_TAG)
        return str(super().resolve(kind, value, implicit))

    def compose_mapping_node(self, anchor: Any) -> Any:
        """Return a mapping as it is written, before any other is merged into it."""
        node = super().compose_mapping_node(anchor)
        keys = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in keys[:position]:
                problem = f"`{key.value}` comes twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return node


def fit_settings(
    file: str | PathLike[str] | Mapping[str, Any] | None,
    flags: Mapping[str, Any],
    reading_flags: Mapping[str, Any],
) -> tuple[dict[str, Any], InputOptions]:
    """Return the workflow's config keys that were given, and how to read the input."""
    if isinstance(file, str | PathLike):
        values = _checked(_read_config(user_path(file)), file)
    else:
        values = _checked(dict(file or {}))
    options = InputOptions.parse({**(values.pop("input", None) or {}), **reading_flags}, "input")
    listed = InputOptions.parse({"nuisances": values.pop("nuisances", None) or ()}).nuisances
    nuisances = tuple(dict.fromkeys(listed + options.nuisances))
    options = options.model_copy(update={"nuisances": nuisances})
    # The flag turns a search on, and leaves its settings to the file.
    values |= {key: flag for key, flag in flags.items() if key != "search" or not values.get(key)}
    config = Config.parse(values)
    if config.quick and ("models" in flags or config.search):
        raise UserError("--quick trains no graph model. Leave out --models and --search, or it.")
    values = {"models": ["all"] if config.search else ["core", *config.graphs], **values}
    # A slip in a model's name is better told before the data is read.
    config = Config.parse({**values, "nuisances": nuisances})
    chosen_plans(config, user_plans(config.graphs), config.seed)
    return values, options


def _read_config(path: Path) -> Any:
    check_config_files([path], _Loader)
    # Text that was copied from a web page has no-break spaces.
    text = read_text(path).replace("\xa0", " ")
    try:
        return yaml.load(text, _Loader) or {}
    except yaml.MarkedYAMLError as error:
        raise UserError(
            f"{path}, line {error.problem_mark.line + 1} is not valid YAML: {error.problem}. Write "
            "each `key: value` once, and indent with spaces."
        ) from None
    except yaml.YAMLError:
        raise UserError(f"{path} holds a control character. Save it as plain text.") from None


def _checked(values: Any, path: object = "`config`") -> dict[str, Any]:
    if not isinstance(values, dict) or not isinstance(values.get("input") or {}, dict):
        raise UserError(f"{path} must hold keys with values, such as `models: core`.")
    for key in _FIXED_KEYS:
        if key in values:
            raise UserError(f"{path}: `fit` sets `{key}` itself. How to read goes under `input`.")
    return values
