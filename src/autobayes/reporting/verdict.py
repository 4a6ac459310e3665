"""What the scores mean, in plain words."""

import math

from autobayes.data.trials import WARNING
from autobayes.reporting.results import DatasetResults, Row, number, with_interval

_SCORE = "balanced_accuracy"
_CHECK, _NEW_PERSON, _BASELINES = "Check this first", "On a new person", "Against the baselines"
HEADLINE_QUESTIONS = (_CHECK, _NEW_PERSON, _BASELINES)


def verdict(results: DatasetResults) -> list[tuple[str, str]]:
    """Answer a researcher's questions about one data set, as (question, answer) pairs."""
    if not results.protocols:
        return []
    scores = {protocol: results.scores(protocol) for protocol in results.protocols}
    unseen = [p for p, rows in scores.items() if rows["ensemble"]["test_subjects"] == "unseen"]
    # The last protocol is the strictest.
    protocol = (unseen or results.protocols)[-1]
    rows = scores[protocol]
    warnings = (note for note in results.trials.provenance.notes if note.startswith(WARNING))
    answers = {
        _CHECK: " ".join(warnings),
        "What to use": _what_to_use(rows, protocol),
        _NEW_PERSON: _new_person(results, protocol, rows["ensemble"]),
        _BASELINES: _against_baselines(rows),
        "Your own learners": " ".join(
            _user_learner(row) for row in rows.values() if row["role"] == "user"
        ),
        "What would calibration give me?": _calibration(results),
        "In a later session": _later_session(results, scores),
        "Does the paper's split flatter it?": _flattery(scores),
    }
    return [(question, answer) for question, answer in answers.items() if answer]


def _what_to_use(rows: dict[str, Row], protocol: str) -> str:
    roles = [row["role"] for name, row in rows.items() if row.get("weight") and name != "majority"]
    # The first release wrote no weights.
    roles = roles or [row["role"] for row in rows.values() if row["status"] == "ok"]
    names = {"graph": "graph model", "head": "linear head", "baseline": "baseline"}
    counts = [
        f"{n} {name}{'s' * (n > 1)}" for role, name in names.items() if (n := roles.count(role))
    ]
    members = " and ".join(filter(None, [", ".join(counts[:-1]), *counts[-1:]]))
    return (
        f"The ensemble, which blends {members}. Its weights, and every other choice, are "
        f"made without the test data. It is judged here under the protocol {protocol}."
    )


def _new_person(results: DatasetResults, protocol: str, ensemble: Row) -> str:
    score = f"{with_interval(ensemble, _SCORE, 1)}% balanced accuracy"
    if ensemble["test_subjects"] != "unseen":
        return (
            f"Not measured: everyone who was tested was also in training. They score {score}. "
            "Run the protocol cross_subject to find out."
        )
    each = [100 * number(row, _SCORE) for row in results.subjects(protocol, "ensemble")]
    text = (
        f"Expect {score}, where chance is {100 / len(results.trials.classes):.1f}%. "
        f"The {len(each)} people range from {min(each):.0f}% to {max(each):.0f}%."
    )
    if not math.isnan(untuned := number(ensemble, f"untuned_{_SCORE}")):
        text += f" The people on whom no recipe was tuned score {100 * untuned:.1f}%."
    return text


def _against_baselines(rows: dict[str, Row]) -> str:
    baseline = rows["ensemble"].get("best_baseline")
    if not baseline:
        return "No baseline was run."
    # One fold's validation subjects are another's test subjects.
    best = "The best baseline in hindsight, over the validation data of all folds,"
    if rows["ensemble"]["protocol"] != "cross_subject":
        best = "The baseline that is best on validation data"
    text = f"{best} is {baseline}, with {with_interval(rows[baseline], _SCORE, 1)}%. "
    text += f"The ensemble {_standing(rows['ensemble'])}."
    if "ensemble_graphs" in rows:
        text += f" The ensemble of the graph models alone {_standing(rows['ensemble_graphs'])}."
    return text


def _standing(row: Row, column: str = "vs_baseline", other: str = "it") -> str:
    """Say "beats" only when the paired interval excludes zero, which is when p is under 0.05."""
    points = f"{with_interval(row, column, 1, '+')} points"
    if math.isnan(number(row, f"{column}_low")):
        return f"differs from {other} by {points}, and one person allows no interval"
    if not math.isnan(p_value := number(row, f"{column}_p")):
        # Rounding must not carry it across the line.
        points += f", p = {p_value:.{4 if 0.045 < p_value < 0.055 else 2}g}"
    if number(row, f"{column}_low") > 0:
        return f"beats {other} ({points})"
    if number(row, f"{column}_high") < 0:
        return f"loses to {other} ({points})"
    return f"does not beat {other} ({points}, which is within the noise)"


def _user_learner(row: Row) -> str:
    if row["status"] != "ok":
        return f"{row['model']} {row['status'].rstrip('.')}."
    standing = _standing(row, "vs_ensemble", "the ensemble")
    return f"{row['model']} scores {with_interval(row, _SCORE, 1)}%, and {standing}."


def _calibration(results: DatasetResults, scenario: str = "later_half") -> str:
    rows = results.by_budget(scenario)
    if not rows:
        return ""

    def percent(model: str, budget: str, column: str = _SCORE) -> str:
        return f"{100 * number(rows.get((model, budget), {}), column):.1f}%"

    text = (
        f"from {percent('as_fitted', '0')} to {percent('calibrated', '0')} with no labels, "
        f"{percent('calibrated', '1')} with 1 per class and {percent('calibrated', '5')} with 5"
    )
    if scenario != "later_half":
        return f"Calibrating on their first session takes new people {text}."
    return (
        f"Adapting on the earlier half of a new person's trials takes the later half {text}, on "
        f"average. The lowest score goes from {percent('as_fitted', '0', 'worst')} to "
        f"{percent('calibrated', '5', 'worst')}. On the same 5 labels, the nearest centroid gets "
        f"{percent('nearest_centroid', '5')} and a logistic regression "
        f"{percent('logistic_regression', '5')}."
    )


def _later_session(results: DatasetResults, scores: dict[str, dict[str, Row]]) -> str:
    text = _calibration(results, "later_session")
    if "cross_session" in scores:
        score = with_interval(scores["cross_session"]["ensemble"], _SCORE, 1)
        text = f"People whose first session was in training score {score}%. {text}"
    return text.strip()


def _flattery(scores: dict[str, dict[str, Row]]) -> str:
    if "paper" in scores and scores["paper"]["ensemble"]["test_subjects"] == "unseen":
        return "No. This data set's own test set holds only new people."
    if "paper" not in scores or "cross_subject" not in scores:
        return "Not measured. Run both of the protocols paper and cross_subject to find out."
    seen, unseen = (100 * number(scores[p]["ensemble"], _SCORE) for p in ("paper", "cross_subject"))
    answer = f"Yes, by {seen - unseen:.1f} points" if seen - unseen >= 0.05 else "No"
    return f"{answer}: {seen:.1f}% on people who were in training, and {unseen:.1f}% on new people."
