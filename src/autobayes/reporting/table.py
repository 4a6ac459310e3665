"""A table, and its CSV, Markdown and LaTeX forms. Users' text stays text in each."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autobayes.evaluation.records import Score
from autobayes.files import write_csv, write_text
from autobayes.reporting.results import Row, formatted, shown

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "×": r"$\times$",
    "\n": " ",
}


@dataclass(frozen=True)
class Beside:
    """Our figure and the paper's. CSV gives each a column, and the others use brackets."""

    ours: str
    paper: str

    def __str__(self) -> str:
        return f"{self.ours or '–'} ({self.paper})" if self.paper else self.ours


@dataclass(frozen=True)
class Table:
    """Rows of cells under a header, with notes below."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    notes: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        title: str,
        rows: Sequence[Row],
        columns: Mapping[str, str],
        *notes: str,
        kind: type[Score] = Score,
    ) -> "Table":
        """Show records, without the columns that are blank in all of them.

        ``columns`` maps each heading to a key and a format, as in ``auc:.3f``. The formats ``ci``
        and ``+ci`` give a score of that ``kind`` with its interval, and no format gives the text.
        """
        cells = {
            head: [_cell(row, kind, *spec.rsplit(":", 1)) for row in rows]
            for head, spec in columns.items()
        }
        filled = {heading: column for heading, column in cells.items() if any(column)}
        return cls(title, [*filled], [*zip(*filled.values(), strict=True)], notes)

    def write(self, stem: Path) -> None:
        """Write ``stem`` as ``.csv``, ``.md`` and ``.tex``."""
        records = [self._record(row) for row in self.rows] or [dict.fromkeys(self.header, "")]
        records[0]["notes"] = " ".join(self.notes)
        write_csv(stem.with_suffix(".csv"), records)
        write_text(stem.with_suffix(".md"), self.markdown())
        write_text(stem.with_suffix(".tex"), self.latex())

    def markdown(self) -> str:
        """Return a pipe table."""
        title, *notes = (_markdown(text).replace("|", r"\|") for text in (self.title, *self.notes))
        header, *rows = ([_markdown(cell) for cell in row] for row in (self.header, *self.rows))
        return "\n\n".join([f"# {title}", pipe_table(header, rows), *notes]) + "\n"

    def latex(self) -> str:
        """Return a table that needs the packages ``booktabs`` and ``longtable``."""
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (self.header, *self.rows))
        lines = [
            r"% Needs \usepackage{booktabs,longtable}",
            r"{\footnotesize",
            rf"\begin{{longtable}}{{{'l' * len(self.header)}}}",
            rf"\caption{{{_latex(self.title)}}} \\",
            r"\toprule",
            header,
            r"\midrule\endhead",
            *rows,
            r"\bottomrule",
            r"\end{longtable}",
            *(rf"\noindent {_latex(note)}\par" for note in self.notes),
            "}",
        ]
        return "\n".join(lines) + "\n"

    def _record(self, row: Sequence[str | Beside]) -> dict[str, str]:
        record: dict[str, str] = {}
        for column, cell in zip(self.header, row, strict=True):
            if isinstance(cell, Beside):
                record |= {column: cell.ours, f"{column}, paper": cell.paper}
            else:
                record[column] = cell
        return record


def pipe_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table of cells that are Markdown already. Short rows are padded."""
    padded = ([*row, *[""] * (len(header) - len(row))] for row in (header, *rows))
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in padded]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines)


def _cell(row: Row, kind: type[Score], key: str, shape: str = "") -> str:
    if shape.endswith("ci"):
        return shown(kind.of(row, key), sign=shape.removesuffix("ci"))
    return formatted(row, key, shape) if shape else str(row.get(key, ""))


def _markdown(cell: str | Beside) -> str:
    text = " ".join(str(cell).split())
    # An underscore inside a word, and brackets that no link follows, are plain text already.
    return re.sub(r"[\\`*<>&~$]|\](?=\()|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _latex(cell: str | Beside) -> str:
    return "".join(_LATEX.get(character, character) for character in str(cell))
