"""The pieces that the tables of the docs are declared with."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from autobayes.reporting.results import Row, number, with_interval
from autobayes.reporting.table import pipe_table
from publishing.committed import Committed, Result

Block = Callable[[Committed], str]
Cell = Callable[[Result], str]

NOT_RUN = "Not run"
BALANCED = "balanced_accuracy"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], *notes: str) -> str:
    """Return a table, and a paragraph of notes."""
    return "\n\n".join(filter(None, [pipe_table(header, rows), " ".join(filter(None, notes))]))


def grid(corner: str, names: Sequence[str], cells: Mapping[str, Cell], note: str = "") -> Block:
    """Declare a table with a row per result and a column per cell."""

    def block(committed: Committed) -> str:
        results = [committed[name] for name in names]
        rows = []
        for result in results:
            own = [cell(result) for cell in cells.values()] if result.scores else [NOT_RUN]
            rows.append([label(result, results), *own, *[""] * (len(cells) - len(own))])
        return table([corner, *cells], rows, made_by(results), note)

    return block


def label(result: Result, among: Sequence[Result], file: str = "scores.csv") -> str:
    """Name a result, with its protocol and preset where the others' differ."""
    shared = _shared(among)
    own = (f"{key} `{value}`" for key, value in _makers(result).items() if key not in shared)
    return ", ".join([result.label(file), *own])


def made_by(results: Sequence[Result]) -> str:
    """Say which protocol and preset results share, and what their subsets are."""
    text = ", ".join(f"{key} `{value}`" for key, value in _shared(results).items())
    sentences = [text and f"{text[0].upper()}{text[1:]}.", *(result.subset for result in results)]
    return " ".join(dict.fromkeys(filter(None, sentences)))


def percent(row: Row, column: str, digits: int = 1) -> str:
    """Return a fraction as a percentage, or nothing if it is blank."""
    return f"{100 * number(row, column):.{digits}f}" if row.get(column) else ""


def interval(row: Row, column: str, digits: int = 1, sign: str = "") -> str:
    """Return the same with its 95% interval."""
    return with_interval(row, column, digits, sign).replace("-", "−") if row.get(column) else ""


def named(row: Row, column: str = BALANCED, digits: int = 1) -> str:
    """Return a score with its interval and its model's name."""
    return f"{interval(row, column, digits)}, `{row['model']}`" if row else NOT_RUN


def _makers(result: Result) -> dict[str, str]:
    makers = {"protocol": result.protocol, "preset": result.column("preset")}
    return {key: value for key, value in makers.items() if value}


def _shared(results: Sequence[Result]) -> dict[str, str]:
    values: dict[str, set[str]] = {}
    for result in results:
        for key, value in _makers(result).items():
            values.setdefault(key, set()).add(value)
    return {key: own.pop() for key, own in values.items() if len(own) == 1}
