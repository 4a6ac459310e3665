"""The figure of the controls: what each scores alone, and what the ensemble keeps beside it."""

from typing import Any

import matplotlib
from matplotlib.figure import Figure

from autobayes.evaluation.verdict import Score, what_it_sees
from autobayes.reporting.charts import INK, STYLE, WIDTH, Chart, legend, name_rows
from autobayes.reporting.results import DatasetResults

_GREY, _WARM = "#8a8a8a", "#b3401e"


@matplotlib.rc_context(STYLE)
def controls(results: DatasetResults, protocol: str) -> Chart | None:
    """Draw a row for the ensemble and for each control, or return None if none was run."""
    found = results.verdict(protocol)
    if not found.controls:
        return None
    figure = Figure(figsize=(WIDTH, 1.5 + 0.4 * len(found.controls)))
    axes, names = figure.subplots(), ["the ensemble"]
    shown: list[dict[str, Any]] = []

    def dot(name: str, score: Score, at: float, marker: str, colour: str, label: str) -> None:
        value, low, high = (100 * (v or 0) for v in (score.value, score.low, score.high))
        axes.plot([low, high], [at, at], color=colour, lw=1)
        axes.plot(value, at, marker, color=colour, ms=5, label=label)
        shown.append(
            {"control": name, "score": label, "balanced_accuracy": value, "low": low, "high": high}
        )

    dot("", found.score, 0, "D", "#000000", "the ensemble, as it is")
    for tick, control in enumerate(found.controls, 1):
        name = what_it_sees(control.name, results.trials.kind).removeprefix("the ")
        names.append(f"{name} (confound)" if control.confound else name)
        dot(control.name, control.alone, tick - 0.15, "s", _GREY, "the control alone")
        if control.balanced:
            dot(control.name, control.balanced, tick + 0.15, "o", INK, "what the ensemble keeps")
    axes.axvline(100 * found.chance, color=_GREY, lw=1, label="chance")
    if found.status != "chance":
        halfway = 50 * (found.chance + found.balanced_accuracy)
        axes.axvline(halfway, color=_WARM, lw=1, ls=":", label="half of the lead")
    name_rows(axes, names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.set_xlabel("Balanced accuracy, %, with 95% interval")
    legend(figure, 2)
    return Chart(figure, shown)
