"""What the verdict and the report say of context. Where a study has none, each gives nothing."""

from collections.abc import Iterator

import matplotlib
import numpy as np
from matplotlib.figure import Figure as Canvas

from autobayes import store
from autobayes.data.timeline import changes
from autobayes.data.trials import Trials
from autobayes.evaluation.context import ContextScores, agreement
from autobayes.evaluation.records import Amount, Record, Score
from autobayes.evaluation.verdict import CONTEXT_FILE, Verdict
from autobayes.reporting.plotting import COLOURS, STYLE, WIDTH, Chart, legend, shortened
from autobayes.reporting.results import DatasetResults
from autobayes.reporting.summary import Figure, Section

_WORDS = {"both": "With context, before and after", "past": "With context from the past alone"}
_ACCURACY = ("balanced_accuracy", "low", "high")
_SCRIPTED = (
    "The labels follow the experiment's script. So context was learnt and scored on each person's "
    "bouts in a shuffled order, where that script cannot help."
)


def headline(found: Verdict) -> Iterator[Figure]:
    """Yield each form's score, with its paired gain over single windows."""
    entries, kind = found.context or {}, type(found.score)
    for form, words in _WORDS.items() if entries else ():
        entry = entries[form]
        score = Amount.of(entry, "mae") or Score(*map(entry.get, _ACCURACY))
        gain = kind.of(entry, "gain") or kind(0)
        remark = f"gain {gain.text(sign='+')}" if (gain.low or 0) > 0 else "no clear gain"
        yield Figure(words, score, remark)


def details(found: Verdict) -> Section:
    """Say how context was scored, how its timeline compares with the true one, and its delay."""
    entries, figures, sentences = found.context or {}, [], []
    if entries:
        both, past = entries["both"], entries["past"]
        sentences.append(_SCRIPTED * entries["scripted"])
        if "coverage" in both:
            figures = [
                Figure(f"Inside the interval, {form}", Score(entries[form]["coverage"]))
                for form in _WORDS
            ]
        else:
            sentences.append(f"With both sides: {_in_words(both)}.")
        if (delay := past.get("added_delay")) is not None:
            sentences.append(
                "A stream uses the past alone. After a change of class, it is first right "
                f"{abs(delay):.2g} s {'later' if delay >= 0 else 'sooner'} than single windows "
                "are, on average."
            )
    return Section("Context in time", figures, sentences)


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
            words = _in_words(agreement(breaks[own], true, said))
            axes.set_yticks(range(len(trials.classes)), map(shortened, trials.classes))
        else:
            words = f"mean absolute error {Amount(np.abs(said - true).mean()).text()}"
        turns = changes(true) | changes(said) | (minutes == minutes[-1])
        at, true, said = minutes[turns] - minutes[0], true[turns], said[turns]
        axes.step(at, true, where="post", color=COLOURS[5], linewidth=3, label="true")
        axes.step(at, said, "-", where="post", color=COLOURS[0], lw=0.7, label="predicted")
        axes.set_title(f"The {rank} person, {shortened(name)}: {words}", loc="left")
        rows += [
            {"subject": name, "minute": minute, "true": a, "predicted": b}
            for minute, a, b in zip(
                at, *(_named(trials, each) for each in (true, said)), strict=True
            )
        ]
    shuffled = "bouts in a shuffled order" if entries["scripted"] else "recordings end to end"
    axes.set_xlabel(f"Minutes, with the {shuffled}")
    legend(figure)
    return Chart(figure, rows)


def _named(trials: Trials, labels: np.ndarray) -> np.ndarray:
    return np.array(trials.classes)[labels] if trials.values is None else labels


def _in_words(entry: Record) -> str:
    kappa = "" if entry["kappa"] is None else f"Cohen's κ {entry['kappa']:.2f}, and "
    return (
        f"{kappa}{entry['changes']:,} changes of state beside {entry['true_changes']:,} true ones"
    )
