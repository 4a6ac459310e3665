"""The README's picture. Series differ by marker, so that it reads in grey."""

from typing import Any

from autobayes.files import atomic
from autobayes.reporting.results import number
from publishing.committed import Committed
from publishing.folders import COMMITTED
from publishing.markdown import BALANCED, NOT_RUN, made_by
from publishing.provenance import digest
from publishing.score_tables import papers_best

FILE_NAME = "headline.png"
_RESULTS = {
    "stress/paper": "the paper's split",
    "stress/blocked": "later trials",
    "stress/cross_subject": "a new person",
    "aligned/stress/cross_subject": "a new person",
    "mi/paper": "the paper's split",
    "mi/cross_subject": "a new person",
}
_INK = "#14406b"
_SERIES: dict[str, dict[str, Any]] = {
    "Our ensemble": {"marker": "D", "color": "black"},
    "Graph models alone": {"marker": "o", "color": _INK, "markerfacecolor": "white"},
    "Best baseline": {"marker": "s", "color": "#8a8a8a"},
    "The paper's best (accuracy, all subjects)": {"marker": "x", "color": "black"},
}
Line = tuple[str, list[list[float]]]


def shown(results: Committed) -> str:
    """Return the Markdown that shows the picture."""
    text = "Balanced accuracy of our ensemble and of the best baseline, under each protocol"
    return f"![{text}]({(COMMITTED / FILE_NAME).as_posix()})" if _lines(results) else NOT_RUN


def is_current(results: Committed) -> bool:
    """Tell whether the picture shows the committed scores. Its bytes vary with Matplotlib."""
    file = results.root / FILE_NAME
    return not _lines(results) or (file.exists() and _stamp(results).encode() in file.read_bytes())


def draw(results: Committed) -> None:
    """Draw the picture, with a digest of what it shows in its metadata."""
    from matplotlib.figure import Figure

    if not (lines := _lines(results)):
        return
    figure = Figure(figsize=(8, 1.2 + 0.5 * len(lines)), layout="constrained")
    axes = figure.subplots()
    for index, (name, style) in enumerate(_SERIES.items()):
        points = [(place, *own[index]) for place, (_, own) in enumerate(lines) if own[index]]
        if points:
            places, values, below, above = zip(*points, strict=True)
            heights = [place + 0.2 * (index - 1.5) for place in places]
            errors = [below, above] if any(above) else None
            axes.errorbar(values, heights, xerr=errors, ls="", lw=1, ms=5, label=name, **style)
    for place in range(0, len(lines), 2):
        axes.axhspan(place - 0.5, place + 0.5, color="#f2f2f2", zorder=0)
    axes.set_yticks(range(len(lines)), [name for name, _ in lines], fontsize=9)
    axes.set(ylim=(len(lines) - 0.5, -0.5), xlim=(None, 101))
    axes.set_xlabel("Balanced accuracy on test data, %, with 95% intervals over subjects")
    figure.supxlabel(_caption(results), fontsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", color="#dddddd", lw=0.5)
    figure.legend(loc="outside upper center", ncols=len(_SERIES), frameon=False, fontsize=8)
    with atomic(results.root / FILE_NAME) as scratch:
        figure.savefig(scratch, dpi=130, metadata={"Software": None, "Comment": _stamp(results)})


def _stamp(results: Committed) -> str:
    return digest([_lines(results), _caption(results)])


def _caption(results: Committed) -> str:
    return made_by([results[name] for name in _RESULTS]).replace("`", "")


def _lines(results: Committed) -> list[Line]:
    """Return each line's name and, by series, a score with its reach below and above."""
    lines = []
    for name, text in _RESULTS.items():
        result = results[name]
        if not result.scores:
            continue
        rows = [*map(result.scores.get, ("ensemble", "ensemble_graphs")), result.best_baseline()]
        points = []
        for row in rows:
            at, low, high = (100 * number(row or {}, BALANCED + e) for e in ("", "_low", "_high"))
            points.append([at, at - low, high - at] if row else [])
        on_papers_split = result.protocol == "paper"
        points.append([float(papers_best(result.dataset)), 0, 0] if on_papers_split else [])
        lines.append((f"{result.title}:\n{text}", points))
    return lines
