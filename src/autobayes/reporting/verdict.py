"""The verdict in plain words, for the console and the top of the report."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from autobayes.data.target import LEVEL
from autobayes.data.trials import Trials
from autobayes.evaluation.records import SIGNIFICANT, Amount, Record, Score
from autobayes.evaluation.verdict import ControlResult, Verdict
from autobayes.reporting import context
from autobayes.reporting.advice import next_step, what_it_sees
from autobayes.reporting.results import DatasetResults, shown
from autobayes.reporting.summary import Figure, Section, Summary, listed

if TYPE_CHECKING:
    from autobayes.evaluation.scores import ModelScores, Scores

# A class is rare if it has under this much of an equal share.
_RARE = 0.6
_MOST_CLASSES = 10
BUDGETS = {0: "no labels", 1: "1 label per class", 5: "5 labels per class"}
_CAVEATS = {
    "fixed_order": "The classes come in one order ({order}), so whatever changes with time may "
    "pass for them.",
    "one_bout": "Each class is a single bout, so nothing shows that a person repeats it alike, and "
    "no gain from calibrating can be measured.",
    "drift": "The signals drift.",
    "group_differences": "Each person has one class, so anything else in which the groups differ, "
    "such as site, age or medication, may pass for it. Only what your files hold is checked.",
    "protocol": "The label follows one course in time for everyone, so whatever changes with time "
    "may pass for it. Set the error beside that from the time alone.",
    "no_changes": "The predictions were not shown to follow a person's own changes. They may only "
    "tell people apart.",
    "own_value": "Each person has one value, so anything else that goes with it, such as site, age "
    "or medication, may pass for it. Only what your files hold is checked.",
    "known_people": "Everyone who was tested was also in training, so this says nothing of a new "
    "person.",
}


def verdict(results: DatasetResults) -> Summary:
    """Return the verdict on a data set's main protocol, with what its other results add."""
    protocol = results.main_protocol
    summary = summarise(results.verdicts[protocol], results.scores[protocol], results.trials)
    found, more = results.verdicts[protocol], [_protocols(results)]
    # A gain is no promise where the score itself is none, or where it cannot be measured.
    measurable = not {"one_bout", "group_differences", "known_people"} & {*found.caveats}
    if results.adaptation and measurable and found.status == "above_chance":
        more.append(_gains("earlier bouts", results.gains("later_half")))
        if later := results.gains("later_session"):
            more.append(_gains("first session", later))
    return replace(summary, details=[*summary.details, *filter(None, more)])


def summarise(found: Verdict, scores: "Scores", trials: Trials) -> Summary:
    """Return one verdict in words. What was not measured is left out, and at chance any claim."""
    kind, above = trials.kind, found.status != "chance"
    flagged = [*found.confounds, *found.partial_confounds]
    controls = {control.name: control for control in found.controls}
    who = f"{len(scores.subjects)} {'new' if found.test_subjects == 'unseen' else 'known'}"
    title = f"{scores.target.metric.title} on {who} {_people(len(scores.subjects))}"
    chance = Amount(scores.chance).text() if found.agreement else f"{100 * scores.chance:.3g}%"
    figures = [Figure(title, found.score, f"chance {chance}"), *_intervals(found)]
    if found.status == "above_chance" and found.test_subjects == "unseen":
        figures += _per_person(scores)
    ranges = f"balanced accuracy, chance {found.controls_chance:.1%}"
    in_ranges = [Figure("As low, middle or high", found.ranges, ranges)] * bool(found.ranges)
    figures += in_ranges * bool(flagged)
    # Markers are left out together, so they share one adjusted figure.
    figures += dict.fromkeys(
        f for name in flagged for f in _against(controls.pop(name), found, kind)
    )
    if above and (baseline := scores.best_baseline):
        standing = _standing(scores.ensemble, "baseline")
        figures.append(Figure(f"Best baseline ({baseline})", scores.main(baseline), standing))
    # They come last, since all the figures above are of single windows.
    figures += context.headline(found)
    limits = [_CAVEATS[name].format(order=", ".join(found.order)) for name in found.caveats]
    limits += [
        f"Not checked for {what_it_sees(name, kind)}: {why}."
        for name, why in found.why_unchecked.items()
    ]
    cleared = [_cleared(control, kind) for control in controls.values()]
    cleared = cleared and in_ranges + cleared
    details = [
        Section("Limits of this study", (), [*limits, *found.notes]),
        *(
            [Section("Other controls", cleared), _classes(found, scores), _comparisons(scores)]
            if above
            else []
        ),
        context.details(found),
        _own_learners(scores, above),
    ]
    y = trials.unranged().y
    has_class = [len(set(trials.subject[y == label])) for label in np.unique(y)]
    return Summary(
        Section(f"Verdict: {_status(found, kind)}", figures, found.warnings),
        next_step(found, min(has_class) > 1 and len(set(trials.subject)) > 2),
        [*filter(None, details)],
    )


def _status(found: Verdict, kind: str) -> str:
    def seen(names: Sequence[str]) -> str:
        return listed([what_it_sees(name, kind) for name in names])

    if found.status == "chance":
        return "not shown to be better than chance"
    words = [f"confounded by {seen(found.confounds)}" if found.confounds else "above chance"]
    words += [f"in part from {seen(found.partial_confounds)}"] * bool(found.partial_confounds)
    words += [f"but not checked for {seen(found.unchecked)}"] * bool(found.unchecked)
    return ", ".join(words)


def _intervals(found: Verdict) -> Iterator[Figure]:
    """Yield how far a measurement's intervals hold, and what the time alone would give."""
    if agreement := found.agreement:
        width = f"mean width {Amount(agreement.width).text()}"
        yield Figure(f"Labels inside their {LEVEL:.0%} interval", Score(agreement.coverage), width)
        if agreement.time_alone:
            yield Figure("From the time since the start alone", agreement.time_alone)


def _correlations(found: Verdict) -> Iterator[Figure]:
    """Yield the figures that tell following a person's changes from telling people apart."""
    if agreement := found.agreement:
        correlations = {
            "Correlation within people": agreement.within_people,
            "Correlation between people's means": agreement.between_people,
        }
        yield from (Figure(label, r) for label, r in correlations.items() if r)
        yield Figure("R²", Amount(found.r2 or 0))
        beyond = "which no prediction or interval reaches"
        yield Figure("Labels beyond the range of training", Score(agreement.outside_range), beyond)


def _per_person(scores: "Scores") -> Iterator[Figure]:
    """Yield what to expect of one more person, unless the people are the cases, or too few."""
    each = scores.ensemble.subjects[scores.target.metric.name]
    if scores.scored == "trials" and scores.interval_over == "people":
        low, high = (
            scores.kind(end).text(0) + scores.kind.unit for end in (each.min(), each.max())
        )
        spread = f"people range from {low} to {high}" * bool(np.ptp(each))
        yield Figure("Expected on a new person", scores.ensemble.scores["per_person"], spread)


def _against(control: ControlResult, found: Verdict, kind: str) -> Iterator[Figure]:
    seen = what_it_sees(control.name, kind)
    label = f"Adjusted for {seen}"
    if control.name.startswith("channel:"):
        label = f"From the other {'columns' if kind == 'table' else 'channels'}"
    yield Figure(label, control.balanced, "" if control.balanced else "cannot be told apart")
    # Time may also be found in the decoder's own answers, where no clock shows it.
    if control.alone.value > found.controls_chance:
        yield Figure(f"From {seen} alone", control.alone)


def _cleared(control: ControlResult, kind: str) -> Figure:
    seen = what_it_sees(control.name, kind)
    if control.name.startswith("channel:") or not control.balanced:
        return Figure(f"From {seen} alone", control.alone)
    return Figure(f"Adjusted for {seen}", control.balanced, f"alone {control.alone.value:.1%}")


def _classes(found: Verdict, scores: "Scores") -> Section:
    """Give each class's recall by name, and a rare class's precision."""
    total, figures = sum(each.cases for each in found.classes), [*_correlations(found)]
    for each in found.classes:
        rare, count = each.cases < _RARE * total / len(found.classes), f"{each.cases:,}"
        if len(found.classes) <= _MOST_CLASSES:
            figures.append(
                Figure(f"Recall of '{each.name}'", each.recall, f"{count} {found.scored}")
            )
        if rare and each is min(found.classes, key=lambda other: other.cases):
            remark = f"at its share of {each.cases / total:.1%}"
            figures.append(Figure(f"Precision of '{each.name}'", each.precision, remark))
    others = {"trial": "On single trials", "untuned": "On people who served in no tuning"}
    for prefix, label in others.items():
        if score := scores.kind.of(
            scores.ensemble.figures, f"{prefix}_{scores.target.metric.name}"
        ):
            figures.append(Figure(label, score))
    unit = "the person" if found.interval_over == "people" else "a stretch of time"
    sentences = [
        f"The AUC is {found.auc:.2f}." if found.auc else "",
        f"Against chance, {p_text(found.p_value or 0)}, with {unit} as the unit.",
    ]
    return Section("The score in detail", figures, [" ".join(sentences).strip()])


def _comparisons(scores: "Scores") -> Section:
    """Give the paired leads over the best baseline, and those of the graphs over graph A."""
    best, graphs, metric = scores.best_baseline, scores.with_role("graph"), scores.target.metric
    less = "under" if scores.agreement else "less"
    leads = {
        f"{model.name} {less} {best}": model.against.get("baseline")
        for model in scores.with_role("combination")
        if model.name.startswith("ensemble")
    }
    over_a = {f"{m.name} {less} A": m.against["a"] for m in graphs if "a" in m.against}
    differing = {label: lead for label, lead in over_a.items() if lead.p_holm < SIGNIFICANT}
    figures = [
        Figure(label, lead.score, f"corrected {p_text(lead.p_holm)}" * bool(lead.score.low), True)
        for label, lead in (leads | differing).items()
        if lead
    ]
    tested = {m.name: s for m in scores.with_role("baseline") if (s := scores.main(m.name))}
    if (
        best
        and (top := max(tested, key=lambda n: metric.lead(tested[n].value, scores.chance))) != best
    ):
        figures.append(
            Figure(
                f"{'Best' if scores.agreement else 'Highest'} baseline on test data ({top})",
                tested[top],
            )
        )
    inputs = listed([*dict.fromkeys(f"'{model.inputs}'" for model in graphs if model.scores)])
    sentences = {
        # One fold's held-out subjects are another's test subjects.
        "The best baseline is the best in hindsight, over the held-out data of all folds.": best
        and scores.test_subjects == "unseen",
        f"The graphs read {inputs}.": graphs,
        "No graph differs from A.": over_a and not differing,
    }
    title = f"Paired differences, in {'error' if scores.agreement else 'points'}"
    return Section(title, figures, [s for s in sentences if sentences[s]])


def _own_learners(scores: "Scores", above: bool) -> Section:
    figures = [
        Figure(
            m.name, scores.main(m.name), _standing(m, "ensemble") * above if m.scores else m.status
        )
        for m in scores.with_role("user")
    ]
    return Section("Your own learners", figures)


def _standing(model: "ModelScores", other: str) -> str:
    """Say who beats whom only of a difference that survives the other comparisons."""
    lead = model.against.get(other)
    if not lead or not lead.p_holm < SIGNIFICANT or lead.score.low is None:
        return "no clear difference"
    if lead.wins != (other == "baseline"):
        return "beats the ensemble"
    of_all = other != "baseline" or model.ahead_of_all_baselines
    return "the ensemble beats it" + ", but not every baseline" * (not of_all)


def _gains(given: str, rows: Mapping[tuple[str, int], Record]) -> Section:
    """Give the later trials' score as fitted, and the gain at each budget of labels."""
    title, figures = f"Calibrating on a new person's {given}", []
    for budget, words in BUDGETS.items():
        if gain := Score.of(rows.get(("calibrated", budget), {}), "gain"):
            clear = "" if (gain.low or 0) > 0 else "no clear gain"
            figures.append(Figure(f"Gain with {words}, in points", gain, clear, signed=True))
    if not figures:
        return Section(title, (), ["There are too few later trials to measure a gain."])
    held_back = (
        "Without labels, `autobayes calibrate` holds back here, since it cannot tell a recording "
        "of one class from a complete one. If every class is there in its usual share, add "
        "--covers-classes: the gain with no labels was measured so."
    )
    fitted = rows["as_fitted", 0]
    before = Figure("On the later trials, as fitted", Score.of(fitted, "balanced_accuracy"))
    return Section(title, [before, *figures], [held_back * fitted.get("needs_covers_classes", 0)])


def _protocols(results: DatasetResults) -> Section:
    """Set the other protocols' scores beside the main one."""
    main = results.verdicts[results.main_protocol]
    labels = {
        "paper": "Random trials of people who were in training",
        "blocked": "Later trials of people who were in training",
        "cross_session": "Later sessions of people who were in training",
        "within_subject": "Later bouts, with a model for each person",
    }
    figures = []
    for protocol, found in results.verdicts.items():
        if found is not main:
            apart = found.score.value - main.score.value
            clear = main.test_subjects == "unseen" and not main.agreement and apart > 0
            clear = clear and clearly_apart(found.score, main.score)
            remark = f"flatters by {shown(Score(apart))} points" * clear
            label = labels.get(protocol) if found.test_subjects == "seen" else None
            figures.append(Figure(label or f"New people, under {protocol}", found.score, remark))
    return Section("Other protocols", figures)


def clearly_apart(one: Score, other: Score) -> bool:
    """Tell whether two scores differ by more than their margins, as if they were independent."""
    lower, upper = sorted((one, other), key=lambda score: score.value)
    if lower.high is None or upper.low is None:
        return False
    return upper.value - lower.value > math.hypot(lower.high - lower.value, upper.value - upper.low)


def _people(n: int) -> str:
    return "people" if n > 1 else "person"


def p_text(value: float) -> str:
    """Return a p value as a reader expects it."""
    return "p < 0.001" if value < 0.001 else f"p = {value:.3g}"
