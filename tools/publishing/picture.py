"""The README's picture. Series differ by marker, so that it reads in grey."""

import math
import textwrap
from typing import Any

from autobayes.files import atomic
from autobayes.reporting.results import number
from publishing.committed import Committed
from publishing.folders import COMMITTED
from publishing.markdown import BALANCED, NOT_RUN, made_by
from publishing.people_tables import RESULTS, best_peer, calibrated
from publishing.provenance import digest

FILE_NAME = "headline.png"
_SERIES: dict[str, dict[str, Any]] = {
    "Best simple peer": {"marker": "s", "color": "#8a8a8a"},
    "Ours": {"marker": "o", "color": "#14406b", "markerfacecolor": "white"},
    "Ours, adapted with no labels": {"marker": "D", "color": "#b3401e"},
}

Line = tuple[str, list[list[float]]]


def shown(results: Committed) -> str:
    """Return the Markdown that shows the picture."""
    text = "Balanced accuracy on new people: the best simple peer, ours, and ours adapted"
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
    figure = Figure(figsize=(8, 1.3 + 0.45 * len(lines)), layout="constrained")
    axes = figure.subplots()
    for index, (name, style) in enumerate(_SERIES.items()):
        points = [(place, *own[index]) for place, (_, own) in enumerate(lines) if own[index]]
        if points:
            places, values, below, above = zip(*points, strict=True)
            heights = [place + 0.25 * (index - 1) for place in places]
            errors = [below, above] if any(above) else None
            axes.errorbar(values, heights, xerr=errors, ls="", lw=1, ms=5, label=name, **style)
    for place in range(0, len(lines), 2):
        axes.axhspan(place - 0.5, place + 0.5, color="#f2f2f2", zorder=0)
    axes.set_yticks(range(len(lines)), [name for name, _ in lines], fontsize=9)
    axes.set(ylim=(len(lines) - 0.5, -0.5), xlim=(None, 101))
    axes.set_xlabel("Balanced accuracy on new people, %, with 95% intervals over people")
    figure.supxlabel(_caption(results), fontsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", color="#dddddd", lw=0.5)
    figure.legend(loc="outside upper center", ncols=len(_SERIES), frameon=False, fontsize=8)
    with atomic(results.root / FILE_NAME) as scratch:
        figure.savefig(scratch, dpi=130, metadata={"Software": None, "Comment": _stamp(results)})


def _stamp(results: Committed) -> str:
    return digest([_lines(results), _caption(results)])


def _caption(results: Committed) -> str:
    source = made_by([results[name] for name in RESULTS]).replace("`", "")
    adapted = "Adapted on the earlier half of a person's trials, and scored on the later."
    return textwrap.fill(f"{source} {adapted}", width=125)


def _lines(results: Committed) -> list[Line]:
    """Return each line's name and, by series, a score with its reach below and above."""
    lines = []
    for result in (results[name] for name in RESULTS):
        if not result.scores:
            continue
        peer, points = best_peer(result), []
        for row in (peer, result.scores.get("ensemble", {}), calibrated(result, "0")):
            at, low, high = (100 * number(row, BALANCED + end) for end in ("", "_low", "_high"))
            reach = [0.0, 0.0] if math.isnan(low) else [at - low, high - at]
            points.append([at, *reach] if row else [])
        lines.append((f"{result.title}\npeer: {peer.get('model', 'none')}", points))
    return lines
