"""A comparison of studies in words, and as a figure."""

from collections.abc import Sequence
from typing import Any

from autobayes.errors import some
from autobayes.evaluation.comparison import Pair
from autobayes.reporting.plotting import dot_chart
from autobayes.reporting.summary import Figure, Section
from autobayes.reporting.verdict import p_text

_MOST_LISTED = 8


def pairs_in_words(pairs: Sequence[Pair]) -> str:
    """Say of each pair which is the better, on what, and in which settings they differ."""
    return "\n\n".join("\n".join([each.title, *each.lines()]) for each in map(_section, pairs))


def draw_pairs(pairs: Sequence[Pair]) -> bytes:
    """Draw each person's two scores in a row, by their difference, in a panel for each pair."""
    panels = {
        f"{pair.first} and {pair.second}": [
            (person, study, type(pair.difference)(score))
            for person, scores in sorted(pair.people.items(), key=lambda p: p[1][1] - p[1][0])
            for study, score in zip((pair.first, pair.second), scores, strict=True)
        ]
        for pair in pairs
    }
    label = ", ".join(filter(None, (pairs[0].metric.title, pairs[0].difference.unit)))
    chart = dot_chart(panels, label)
    assert chart
    return chart.svg()


def _section(pair: Pair) -> Section:
    names, title = (pair.first, pair.second), f"No difference shows between {pair.first} and "
    title += pair.second
    if pair.better:
        title = f"{pair.better} is better than {names[pair.better == pair.first]}"
    figures = [
        Figure(f"{pair.metric.title} of {name}", score)
        for name, score in zip(names, pair.scores, strict=True)
    ]
    remark = f"corrected {p_text(pair.p_holm)}"
    figures.append(Figure(" less ".join(names), pair.difference, remark, signed=True))
    changes = [
        f"{name} is {_shown(first)} in {pair.first}, and {_shown(second)} in {pair.second}"
        for name, (first, second) in pair.settings.items()
    ]
    people = f"{len(pair.people)} {'people' if len(pair.people) > 1 else 'person'}"
    sentences = {
        f"They share {pair.n_trials:,} test trials of {people}.": True,
        "The others, of {:,} and {:,}, are left out.".format(*pair.n_tested): max(pair.n_tested)
        > pair.n_trials,
        "Their folds differ, which adds to the noise.": not pair.same_folds,
        "That does not show them to be equal: any difference inside the interval fits the data.": (
            not pair.better
        ),
    }
    said = " ".join(sentence for sentence, holds in sentences.items() if holds)
    settings = [f"Setting {change}." for change in changes] or ["Their settings are the same."]
    return Section(title, figures, [said, *settings])


def _shown(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"[{some(value, _MOST_LISTED)}]"
    return "not set" if value is None else str(value)
