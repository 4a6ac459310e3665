"""A comparison of studies in words, and as a figure."""

from collections.abc import Sequence
from typing import Any

from autobayes.errors import some
from autobayes.evaluation.comparison import Pair
from autobayes.reporting.plotting import dot_chart
from autobayes.reporting.summary import Figure, Section, listed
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
    names = pair.first, pair.second
    title = f"No difference shows between {listed(names)}"
    if pair.better:
        title = f"{pair.better} is better than {names[pair.better == pair.first]}"
    figures = [
        Figure(f"{pair.metric.title} of {name}", score)
        for name, score in zip(names, pair.scores, strict=True)
    ]
    remark = f"corrected {p_text(pair.p_holm)}"
    figures.append(Figure(" less ".join(names), pair.difference, remark, signed=True))
    people = f"{len(pair.people)} {'people' if len(pair.people) > 1 else 'person'}"
    of_all = ", of the {:,} and {:,} that each tested".format(*pair.n_tested)
    of_all *= max(pair.n_tested) > pair.n_trials
    sentences = [
        "They need not be equal: any difference inside the interval fits." * (not pair.better),
        f"They share {pair.n_trials:,} test trials of {people}{of_all}.",
        "Their folds differ, which adds to the noise." * (not pair.same_folds),
        *(_setting(name, values, names) for name, values in pair.settings.items()),
        "Their settings are the same." * (not pair.settings),
    ]
    return Section(title, figures, sentences)


def _setting(name: str, values: tuple[Any, Any], studies: tuple[str, str]) -> str:
    """Give both values or, of long lists such as channels, what only one of them has."""
    lists = [value for value in values if isinstance(value, tuple)]
    if len(lists) > 1 and max(map(len, lists)) > _MOST_LISTED:
        own = ([item for item in one if item not in other] for one, other in (lists, lists[::-1]))
        parts = [f"only {s} has {_shown(v)}" for s, v in zip(studies, own, strict=True) if v]
        return f"Setting {name}: {listed(parts) or 'the order differs'}."
    parts = [f"{_shown(value)} in {study}" for value, study in zip(values, studies, strict=True)]
    return f"Setting {name} is {', and '.join(parts)}."


def _shown(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"[{some(value, _MOST_LISTED)}]"
    return "not set" if value is None else str(value)
