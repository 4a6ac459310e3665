"""The verdict in plain words, for the console and the report."""

import math
import re
from collections.abc import Sequence

from autobayes.config.split import SplitSettings
from autobayes.evaluation.verdict import (
    SIGNIFICANT,
    ClassResult,
    ControlResult,
    Score,
    Verdict,
    advice,
    beats,
    what_it_sees,
)
from autobayes.reporting.results import DatasetResults, Row, number, with_interval

_SCORE = "balanced_accuracy"
_STATUS, _CHECK = "Verdict", "Check this first"
_NEW_PERSON, _BASELINES = "On a new person", "Against the baselines"
HEADLINE_QUESTIONS = (_STATUS, _CHECK, _NEW_PERSON, _BASELINES)
# A class is rare if it has under this much of an equal share.
_RARE = 0.6
_BUDGETS = {"0": "no labels", "1": "1 label per class", "5": "5 per class"}
# Bonferroni's correction for the best of three widens an interval by about this much.
_OF_THREE = 1.25
_NEGATIVE = re.compile(
    r"(healthy|control|normal|typical|negative|non|no\b|not\b|other|rest|sham|placebo|baseline).*"
    r"|hc|td|cn|ctl|ctrl|neg|false|0|0\.0",
    re.IGNORECASE,
)


def verdict(results: DatasetResults) -> list[tuple[str, str]]:
    """Answer a researcher's questions about one data set, as (question, answer) pairs.

    The first answer opens with the status. What was not measured is left out, and at chance so is
    every claim.
    """
    if not results.protocols:
        return []
    protocol = results.main_protocol
    found, kind = results.verdict(protocol), results.trials.kind
    scores = {name: results.scores(name) for name in results.protocols}
    rows, above = scores[protocol], found.status != "chance"
    answers = {
        _STATUS: _joined([_status(found, kind), *_caveats(found), *_near_confounds(found, kind)]),
        _CHECK: _joined(found.warnings),
        _NEW_PERSON: above and _new_person(results, found, rows["ensemble"]),
        "Controls": above and _controls(found, kind),
        _BASELINES: above and _against_baselines(rows),
        "Your own learners": _joined(
            [_user_learner(row, above) for row in rows.values() if row["role"] == "user"]
        ),
        "What would calibration give me?": above and _calibration(results, found),
        "In a later session": above and _later_session(results, scores),
        "Does the paper's split flatter it?": _flattery(results, scores),
        "What to use": found.status == "above_chance" and _what_to_use(rows, protocol),
    }
    return [(question, answer) for question, answer in answers.items() if answer]


def percent(score: Score) -> str:
    """Return a score in %, with its 95% interval if it has one."""
    if score.low is None or score.high is None:
        return f"{score.value:.1%}"
    return f"{100 * score.value:.1f} [{100 * score.low:.1f}, {100 * score.high:.1f}]%"


def _status(found: Verdict, kind: str) -> str:
    unit = " per person" * (found.scored == "people")
    score = f"{percent(found.score)} balanced accuracy{unit}"
    chance = f"where chance is {found.chance:.1%}"
    if found.status == "confounded":
        confounds = [c for name in found.confounds for c in found.controls if c.name == name]
        seen = _listed([what_it_sees(control.name, kind) for control in confounds])
        each = (_confound(control, found, kind) for control in confounds)
        return _joined([f"Confounded by {seen}.", *each])
    if found.status == "above_chance":
        return f"Above chance: {score}, {chance}."
    if found.low is None:
        return f"Not tested against chance. It scores {score}, {chance}, but has no interval."
    if found.balanced_accuracy - found.chance > (1 - found.chance) / 4:
        more = "people" if found.interval_over == "people" else "trials"
        return (
            f"Not shown to be better than chance: {score}, {chance}. The interval is too wide to "
            f"tell. More {more} would narrow it."
        )
    return (
        f"No better than chance: {score}, {chance}. Check the labels and the trials' timing. If "
        "they are right, any effect is too small for this study to find."
    )


def _confound(control: ControlResult, found: Verdict, kind: str) -> str:
    seen, whole = what_it_sees(control.name, kind), f"{found.balanced_accuracy:.1%}"
    chance = f"where chance is {found.chance:.1%}"
    if control.balanced is None:
        left = f"The classes cannot be told from {seen}, so none of the {whole} is surely theirs."
    else:
        how = _apart_from(control, seen)
        left = f"{how}, {percent(control.balanced)} is left of {whole}, {chance}."
    alone = f"A control that sees only {seen} scores {percent(control.alone)}."
    if (
        control.name == "time"
        and control.alone.value <= (found.chance + found.balanced_accuracy) / 2
    ):
        alone = "The answers drift inside each class, fast enough to carry them to the next."
    return f"{left} {alone} {advice(control.name, control.balanced is not None)}"


def _apart_from(control: ControlResult, seen: str) -> str:
    """Say how the score that is left was come by."""
    if control.name.startswith("channel:"):
        return "Without it"
    return "On other recordings" if control.name == "recording" else f"Balanced for {seen}"


def _caveats(found: Verdict) -> list[str]:
    """Say what the design cannot rule out."""
    had, order = set(found.caveats), ", ".join(found.order)
    sentences = []
    if {"one_bout", "fixed_order"} <= had:
        sentences.append(
            f"Caveat: a class is a single bout, and all come in one order ({order}), so the design "
            "cannot tell the classes from whatever changes with time."
        )
    elif "fixed_order" in had:
        sentences.append(
            f"Caveat: the classes come in one order ({order}), so whatever changes with time may "
            "pass for them."
        )
    elif "one_bout" in had:
        sentences.append(
            "Caveat: a class is a single bout, so nothing shows that a person repeats it alike."
        )
    if "drift" in had and "time" not in found.confounds:
        sentences.append("The signals do drift.")
    if "group_differences" in had and found.status == "above_chance":
        sentences.append(
            "Caveat: each person has one class, so anything else in which the groups differ, such "
            "as site, age or medication, may pass for it. Each one under --nuisances is checked."
        )
    if "no_controls" in had:
        sentences.append("These results were made without controls. Run again to get them.")
    return sentences


def _near_confounds(found: Verdict, kind: str) -> list[str]:
    """Name the controls that come near the ensemble, though it does not rest on them."""
    halfway = (found.chance + found.balanced_accuracy) / 2
    return [
        f"A control that sees only {what_it_sees(control.name, kind)} scores "
        f"{percent(control.alone)}. {_apart_from(control, 'that')}, "
        f"{percent(control.balanced)} is left, which is the safer figure to report."
        for control in found.controls
        if found.status == "above_chance"
        and control.balanced
        and not control.name.startswith("channel:")
        and control.alone.value > halfway
        and control.balanced.value < found.balanced_accuracy
    ]


def _new_person(results: DatasetResults, found: Verdict, ensemble: Row) -> str:
    score = f"{percent(found.score)} balanced accuracy"
    auc = "" if found.auc is None else f"The AUC is {found.auc:.2f}."
    if found.test_subjects != "unseen":
        return _joined(
            [
                f"Not measured: everyone who was tested was also in training. They score {score}.",
                "That interval is over stretches of their test trials."
                * (found.interval_over == "time"),
                auc,
                _precision(found.classes, "trials"),
                _how_to_test_new_people(results),
            ]
        )
    opening = "Expect" if found.status == "above_chance" else "With the confound, new people score"
    sentences = [f"{opening} {score}, where chance is {found.chance:.1%}."]
    if found.scored == "people":
        trials = number(ensemble, f"trial_{_SCORE}")
        sentences += [
            f"Each person's trials are pooled into one answer. Single trials score {trials:.1%}.",
            _sensitivity(found.classes),
            auc,
            f"Against chance, with the person as the unit, {_p(found.p_value or 0)}.",
        ]
    else:
        each = [number(row, _SCORE) for row in results.subjects(found.protocol, "ensemble")]
        spread = f"The {len(each)} people range from {min(each):.0%} to {max(each):.0%}."
        sentences += [spread * (min(each) < max(each)), auc]
    sentences.append(_precision(found.classes, found.scored))
    if not math.isnan(untuned := number(ensemble, f"untuned_{_SCORE}")):
        sentences.append(f"The people on whom no recipe was tuned score {untuned:.1%}.")
    return _joined(sentences)


def _how_to_test_new_people(results: DatasetResults) -> str:
    trials = results.trials
    people = [set(trials.subject[trials.y == label].tolist()) for label in set(trials.y.tolist())]
    n_people = len(set.union(*people))
    if n_people < 3 or min(map(len, people)) < 2:
        return "A test on new people needs three or more, and each class from two."
    few = ", with `split.folds: each`," * (n_people < int(SplitSettings().folds))
    return f"Run the protocol cross_subject{few} to find out."


def _sensitivity(classes: Sequence[ClassResult]) -> str:
    if len(classes) != 2:
        each = (f"{percent(c.recall)} of the {c.cases} with '{c.name}'" for c in classes)
        return f"It finds {_listed(list(each))}."
    # The class to detect is the one that is not named like a control group, or else the rarer.
    negative, positive = sorted(classes, key=lambda c: (not _NEGATIVE.fullmatch(c.name), -c.cases))
    return (
        f"Sensitivity is {percent(positive.recall)} on the {positive.cases} people with "
        f"'{positive.name}', and specificity {percent(negative.recall)} on the {negative.cases} "
        f"with '{negative.name}'."
    )


def _precision(classes: Sequence[ClassResult], cases: str) -> str:
    """Say how often the rarest class is right when it is named, if it is rare."""
    total, rarest = sum(c.cases for c in classes), min(classes, key=lambda c: c.cases, default=None)
    if rarest is None or rarest.precision is None or rarest.cases >= _RARE * total / len(classes):
        return ""
    return (
        f"'{rarest.name}' is rare, with {rarest.cases / total:.1%} of the {cases}. The decoder "
        f"finds {percent(rarest.recall)} of them, at a precision of {percent(rarest.precision)}: "
        "that is how often it is right when it names this class."
    )


def _controls(found: Verdict, kind: str) -> str:
    """Give the controls that are no confound."""
    sentences = []
    for control in (control for control in found.controls if not control.confound):
        seen = what_it_sees(control.name, kind)
        if control.name == "time" and "fixed_order" in found.caveats:
            seen = "time, as a clock reads it off the signals,"
        best = ", the best of any" * control.name.startswith("channel:")
        sentences.append(f"{seen[0].upper()}{seen[1:]} alone: {control.alone.value:.1%}{best}.")
        if control.balanced:
            sentences.append(f"{_apart_from(control, 'that')}: {percent(control.balanced)}.")
    opening = "No other control" if found.confounds else "None"
    return _joined([f"{opening} explains half of the lead over chance.", *sentences]) * bool(
        sentences
    )


def _what_to_use(rows: dict[str, Row], protocol: str) -> str:
    roles = [row["role"] for name, row in rows.items() if row.get("weight") and name != "majority"]
    # The first release wrote no weights.
    roles = roles or [row["role"] for row in rows.values() if row["status"] == "ok"]
    names = {"graph": "graph model", "head": "linear head", "baseline": "baseline"}
    counts = [
        f"{n} {name}{'s' * (n > 1)}" for role, name in names.items() if (n := roles.count(role))
    ]
    return (
        f"The ensemble, which blends {_listed(counts)}. Its weights, and every other choice, are "
        f"made without the test data. It is judged here under the protocol {protocol}."
    )


def _against_baselines(rows: dict[str, Row]) -> str:
    baseline = rows["ensemble"].get("best_baseline")
    if not baseline:
        return ""
    # One fold's held-out subjects are another's test subjects.
    best = "The best baseline in hindsight, over the held-out data of all folds,"
    if rows["ensemble"]["protocol"] != "cross_subject":
        best = "The baseline that is best on validation data"
    text, other = f"{best} is {baseline}, with {with_interval(rows[baseline], _SCORE, 1)}%", "it"
    tested = [row for row in rows.values() if row["role"] == "baseline" and row.get(_SCORE)]
    top = max(tested, key=lambda row: number(row, _SCORE))
    if number(top, _SCORE) > number(rows[baseline], _SCORE) + 0.01:
        text += f", though {top['model']} has {with_interval(top, _SCORE, 1)}% on test data"
        other = baseline
    text += f". The ensemble {_standing(rows['ensemble'], other=other)}."
    if "ensemble_graphs" in rows:
        standing = _standing(rows["ensemble_graphs"], other=other)
        text += f" The ensemble of the graph models alone {standing}."
    return text


def _standing(row: Row, column: str = "vs_baseline", other: str = "it") -> str:
    """Say "beats" or "loses" only of a difference that survives the other comparisons."""
    points = f"{with_interval(row, column, 1, '+')} points"
    if math.isnan(number(row, f"{column}_low")):
        return f"differs from {other} by {points}, and one person allows no interval"
    if not math.isnan(corrected := number(row, f"{column}_p_holm")):
        points += f", corrected {_p(corrected)}"
    if beats(row, column):
        return f"beats {other} ({points})"
    if number(row, f"{column}_high") < 0:
        return f"{'is behind' if corrected >= SIGNIFICANT else 'loses to'} {other} ({points})"
    if number(row, f"{column}_low") <= 0:
        return f"does not beat {other} ({points}, which is within the noise)"
    why = "among so many comparisons that may be luck"
    if corrected < SIGNIFICANT:
        why = "not clearly ahead of every baseline"
    return f"is ahead of {other} ({points}), but {why}"


def _user_learner(row: Row, compared: bool) -> str:
    if row["status"] != "ok":
        return f"{row['model']} {row['status'].rstrip('.')}."
    standing = f", and {_standing(row, 'vs_ensemble', 'the ensemble')}" * compared
    return f"{row['model']} scores {with_interval(row, _SCORE, 1)}%{standing}."


def _calibration(results: DatasetResults, found: Verdict) -> str:
    if found.calibration_gain is None:
        if "one_bout" not in found.caveats or not results.adaptation:
            return ""
        return (
            "Nothing can be promised, since there is no other bout on which to score it. To find "
            "out, record each class at least twice from each person."
        )
    rows = results.by_budget("later_half")
    opening = "Calibrating on a new person's earlier bouts takes their later bouts"
    if "no_controls" in found.caveats:
        opening = "Adapting on the earlier half of each class of a new person takes the later half"
    sentences = [f"{opening} {_gains(rows)}."]
    if not _gains_clearly(rows):
        return sentences[0]
    if ("calibrated", "5") in rows:
        worst = [number(rows[key], "worst") for key in (("as_fitted", "0"), ("calibrated", "5"))]
        sentences.append(f"The lowest score goes from {worst[0]:.1%} to {worst[1]:.1%}.")
    peers = [
        f"{words} gets {score:.1%}"
        for words in ("the nearest centroid", "a logistic regression")
        if (row := rows.get(("_".join(words.split()[1:]), "5")))
        and not math.isnan(score := number(row, _SCORE))
    ]
    return _joined([*sentences, f"On the same 5 labels, {_listed(peers)}." * bool(peers)])


def _gains(rows: dict[tuple[str, str], Row]) -> str:
    """Give the score as fitted and at each budget that was run, with each gain's interval."""
    steps = [
        f"{number(row, _SCORE):.1%} with {words} ({with_interval(row, 'gain', 1, '+')} points)"
        for budget, words in _BUDGETS.items()
        if (row := rows.get(("calibrated", budget))) and row.get(_SCORE)
    ]
    text = f"from {number(rows['as_fitted', '0'], _SCORE):.1%} to {_listed(steps)}"
    return text if _gains_clearly(rows) else f"{text}, which is no clear gain"


def _gains_clearly(rows: dict[tuple[str, str], Row]) -> bool:
    gains = (Score.read(rows.get(("calibrated", budget), {}), "gain") for budget in _BUDGETS)
    return any(g and g.low and g.value > _OF_THREE * (g.value - g.low) for g in gains)


def _later_session(results: DatasetResults, scores: dict[str, dict[str, Row]]) -> str:
    sentences = []
    if "cross_session" in scores:
        score = with_interval(scores["cross_session"]["ensemble"], _SCORE, 1)
        sentences.append(f"People whose first session was in training score {score}%.")
    if ("calibrated", "0") in (rows := results.by_budget("later_session")):
        sentences.append(f"Calibrating on their first session takes new people {_gains(rows)}.")
    return _joined(sentences)


def _flattery(results: DatasetResults, scores: dict[str, dict[str, Row]]) -> str:
    if "paper" in scores and scores["paper"]["ensemble"]["test_subjects"] == "unseen":
        return "No. This data set's own test set holds only new people."
    if "paper" not in scores or "cross_subject" not in scores:
        return ""
    seen, unseen = (results.verdict(protocol) for protocol in ("paper", "cross_subject"))
    apart = seen.balanced_accuracy - unseen.balanced_accuracy
    # The two scores' margins, as if they were independent.
    margins = (
        seen.balanced_accuracy - (seen.low or 0),
        (unseen.high or 1) - unseen.balanced_accuracy,
    )
    answer = f"Yes, by {100 * apart:.1f} points" if apart > math.hypot(*margins) else "Not clearly"
    return (
        f"{answer}: {percent(seen.score)} on people who were in training, and "
        f"{percent(unseen.score)} on new people."
    )


def _p(value: float) -> str:
    # Rounding must not carry it across the line.
    return "p < 0.001" if value < 0.001 else f"p = {value:.{4 if 0.045 < value < 0.055 else 2}g}"


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _joined(sentences: Sequence[str]) -> str:
    return " ".join(filter(None, sentences))
