"""The chart of the true and the predicted labels along a person's recordings."""

import matplotlib
import numpy as np
from matplotlib.figure import Figure as Canvas

from autobayes import store
from autobayes.evaluation.context import ContextScores, agreement
from autobayes.evaluation.records import Amount
from autobayes.evaluation.verdict import CONTEXT_FILE
from autobayes.reporting.context import in_words
from autobayes.reporting.plotting import COLOURS, STYLE, WIDTH, Chart, legend, shortened
from autobayes.reporting.results import DatasetResults


@matplotlib.rc_context(STYLE)
def timelines(results: DatasetResults, protocol: str) -> Chart | None:
    """Draw the true and the predicted labels of the median test person, and of the worst."""
    if not (entries := results.verdicts[protocol].context):
        return None
    found: ContextScores = store.load(results.folder / protocol / CONTEXT_FILE)
    trials, timeline, rows = results.trials, found.timeline, []
    assert timeline
    subject, breaks = trials.subject[timeline.rows], timeline.breaks
    # A later repeat tests the same trials again.
    once = np.isin(np.arange(len(subject)), np.unique(timeline.rows, return_index=True)[1])
    chosen = {"median": found.ranking[len(found.ranking) // 2], "worst": found.ranking[0]}
    figure = Canvas(figsize=(2 * WIDTH, WIDTH), layout="constrained")
    for axes, (rank, name) in zip(figure.subplots(2), chosen.items(), strict=True):
        own = once & (subject == name)
        minutes = np.where(breaks, timeline.step, timeline.gaps)[own].cumsum() / 60
        true, said = trials.labels[timeline.rows[own]], found.said["both"][own]
        if trials.values is None:
            words = in_words(agreement(breaks[own], true, said))
            axes.set_yticks(range(len(trials.classes)), map(shortened, trials.classes))
        else:
            words = f"mean absolute error {Amount(np.abs(said - true).mean()).text()}"
        axes.step(minutes, true, color=COLOURS[5], linewidth=3, label="true")
        axes.step(minutes, said, "-", color=COLOURS[0], lw=0.7, label="predicted")
        axes.set_title(f"The {rank} person, {shortened(name)}: {words}", loc="left")
        if trials.values is None:
            true, said = np.array(trials.classes)[[true, said]]
        rows += [
            {"subject": name, "minute": minute, "true": a, "predicted": b}
            for minute, a, b in zip(minutes, true, said, strict=True)
        ]
    shuffled = "bouts in a shuffled order" if entries["scripted"] else "recordings end to end"
    axes.set_xlabel(f"Minutes, with the {shuffled}")
    legend(figure)
    return Chart(figure, rows)
