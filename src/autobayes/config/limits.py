"""Refuses a config file that would exhaust the stack or the memory when it is loaded."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import yaml

from autobayes.errors import UserError

MOST_BYTES = 10**6
MOST_LEVELS = 20
MOST_VALUES = 100_000


def check_config_files(paths: Iterable[str | Path], loader: type = yaml.SafeLoader) -> None:
    """Check the files that can be read. Their own loader says what is wrong with any other."""
    for path in map(Path, paths):
        with suppress(OSError, yaml.YAMLError), path.open("rb") as stream:
            if path.stat().st_size > MOST_BYTES:
                raise UserError(
                    f"{path} is over 1 MB, too large for a config. Is it the right file?"
                )
            _check_events(yaml.parse(stream), path)
            try:
                yaml.load(path.read_bytes(), loader)
            except (AttributeError, LookupError, ValueError) as error:
                # PyYAML lets these through for a value that is not of its type, as `!!int abc`.
                raise UserError(
                    f"{path} holds a value that is not of its type ({error}). Remove its `!!` tag, "
                    "or put it in quotes."
                ) from None


def _check_events(events: Iterable[yaml.Event], path: Path) -> None:
    """Count an alias as all that it stands for. Parsing, unlike loading, does not recurse."""
    count, sizes, opened = 0, dict[str, int](), []
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            # Inside itself, an alias stands for no end of values.
            sizes[event.anchor] = MOST_VALUES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MOST_LEVELS or count > MOST_VALUES:
            raise UserError(
                f"{path}, line {event.start_mark.line + 1}: a config may be {MOST_LEVELS} levels "
                f"deep and hold {MOST_VALUES:,} values, counting what its aliases stand for. "
                "Write just the keys that you change."
            )
