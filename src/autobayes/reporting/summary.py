"""The form of a verdict in words: sections of labelled figures and sentences, and their text."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autobayes.evaluation.records import Score

_WIDTH = 96


@dataclass(frozen=True)
class Figure:
    """A labelled score. A ``signed`` one is a difference, in points."""

    label: str
    score: Score | None
    remark: str = ""
    signed: bool = False

    @property
    def cells(self) -> tuple[str, str, str]:
        """The label, the value, and the interval with the remark."""
        value, *ends = self.score.percents(sign="+" * self.signed) if self.score else ["–"]
        unit = (self.score and not self.signed and self.score.unit) or " "
        return self.label, value + unit, ", ".join(filter(None, [" to ".join(ends), self.remark]))


@dataclass(frozen=True)
class Section:
    """A heading, a small table and some sentences. Blank sentences are left out."""

    title: str
    figures: Sequence[Figure] = ()
    sentences: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.figures or any(self.sentences))

    @property
    def table(self) -> list[tuple[str, str, str, str]]:
        """The figures' cells. The first interval says what it is."""
        first = next((f for f in self.figures if f.score and f.score.low is not None), None)
        return [(*f.cells[:2], "95% CI" * (f is first), f.cells[2]) for f in self.figures]

    def lines(self) -> Iterator[str]:
        """Yield the table in columns, and the sentences wrapped."""
        table = self.table
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for label, value, kind, rest in table:
            cells = label.ljust(widths[0]), value.rjust(widths[1]), f"{kind:{widths[2]}} {rest}"
            yield f"  {'   '.join(cells)}".rstrip()
        for sentence in filter(None, self.sentences):
            yield _wrapped(f"  {sentence}", "  ")


@dataclass(frozen=True)
class Summary:
    """A verdict at a glance: the ``status`` with its figures, and one next step. Details follow."""

    status: Section
    next_step: str
    details: Sequence[Section]

    def text(self, brief: bool = False) -> str:
        """Return it for the console. A ``brief`` one has no details."""
        parts = [_wrapped(self.status.title), "\n".join(self.status.lines())]
        parts.append(_wrapped(f"Next: {self.next_step}"))
        parts += ["\n".join([each.title, *each.lines()]) for each in self.details if not brief]
        return "\n\n".join(parts)


def listed(items: Sequence[str]) -> str:
    """Join items as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)
