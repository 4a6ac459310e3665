"""What the verdict says of context. Where a study has none, each gives nothing."""

from collections.abc import Iterator

from autobayes.evaluation.records import Amount, Record, Score
from autobayes.evaluation.verdict import Verdict
from autobayes.reporting.summary import Figure, Section

_TITLE = "Context in time"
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
    if not found.context:
        return Section(_TITLE)
    both, past = found.context["both"], found.context["past"]
    sentences = [_SCRIPTED * both["scripted"]]
    if "coverage" in both:
        sentences.append(
            f"The intervals hold {both['coverage']:.0%} of the labels with both sides, and "
            f"{past['coverage']:.0%} from the past alone."
        )
    else:
        sentences.append(f"With both sides: {in_words(both)}.")
    if (delay := past.get("added_delay")) is not None:
        sentences.append(
            "A stream uses the past alone. After a change of class, it is first right "
            f"{abs(delay):.2f} s {'later' if delay >= 0 else 'sooner'} than single windows are, on "
            "average."
        )
    return Section(_TITLE, (), sentences)


def in_words(entry: Record) -> str:
    """Say how a predicted timeline agrees with the true one."""
    kappa = "" if entry["kappa"] is None else f"Cohen's κ {entry['kappa']:.2f}, and "
    return (
        f"{kappa}{entry['changes']:,} changes of state beside {entry['true_changes']:,} true ones"
    )
