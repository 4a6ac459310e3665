"""The charts of a measurement. For classes, each is None."""

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from autobayes.data.scaling import sample_rows
from autobayes.data.target import LEVEL
from autobayes.evaluation.records import Amount, Score
from autobayes.reporting.plotting import GREY, STYLE, WIDTH, Chart, dot_chart
from autobayes.reporting.results import DatasetResults

_MOST_POINTS = 1000
# Bland and Altman's limits of agreement hold 95% of normal differences.
_DEVIATIONS = 1.96


def coverage(results: DatasetResults, protocol: str) -> Chart | None:
    """Draw the share of each subject's labels that lie inside their intervals."""
    scores = results.scores[protocol]
    shares = zip(scores.ensemble.subjects.get("coverage", ()), scores.subjects, strict=False)
    dots = [(name, "", Score(share)) for share, name in sorted(shares, reverse=True)]
    return dot_chart({"": dots}, f"Labels inside their {LEVEL:.0%} interval, %", ("", LEVEL))


@matplotlib.rc_context(STYLE)
def scatter(results: DatasetResults, protocol: str, bland_altman: bool = False) -> Chart | None:
    """Draw predicted against true or, as Bland and Altman do, their difference against the mean."""
    if (pairs := results.scores[protocol].pairs) is None:
        return None
    true, predicted = pairs.T
    figure = Figure(figsize=(WIDTH, WIDTH * 2 / 3), layout="constrained")
    axes, drawn = figure.subplots(), sample_rows(np.arange(len(pairs)), _MOST_POINTS)
    points = {"True": true, "Predicted": predicted}
    if bland_altman:
        error = predicted - true
        points = {"Mean of predicted and true": pairs.mean(axis=1), "Predicted less true": error}
        for side, name in ((-1, "lower"), (0, "bias"), (1, "upper")):
            at = error.mean() + side * _DEVIATIONS * error.std()
            axes.axhline(at, color=GREY, linestyle="--" if side else "-")
            label = f" {name} {Amount(at).text()}"
            axes.text(1, at, label, transform=axes.get_yaxis_transform(), va="center")
    else:
        axes.axline((true[0], true[0]), slope=1, color=GREY)
    (x_label, x), (y_label, y) = points.items()
    axes.plot(x[drawn], y[drawn], ".", alpha=0.4, markeredgewidth=0)
    axes.set(xlabel=x_label, ylabel=y_label)
    return Chart(figure, [{x_label: x[n], y_label: y[n]} for n in drawn])
