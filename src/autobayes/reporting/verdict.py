"""What the scores mean, in plain words."""

import math

from autobayes.reporting.results import DatasetResults, Row, number, with_interval

_SCORE = "balanced_accuracy"


def verdict(results: DatasetResults) -> list[tuple[str, str]]:
    """Answer a researcher's questions about one data set, as (question, answer) pairs."""
    if not results.protocols:
        return []
    scores = {protocol: results.scores(protocol) for protocol in results.protocols}
    unseen = [p for p, rows in scores.items() if rows["ensemble"]["test_subjects"] == "unseen"]
    # The last protocol is the strictest.
    protocol = (unseen or results.protocols)[-1]
    rows = scores[protocol]
    return [
        ("What to use", _what_to_use(rows, protocol)),
        ("On a new person", _new_person(results, protocol, rows["ensemble"])),
        ("Against the baselines", _against_baselines(rows)),
        ("Does the paper's split flatter it?", _flattery(scores)),
    ]


def _what_to_use(rows: dict[str, Row], protocol: str) -> str:
    roles = [row["role"] for name, row in rows.items() if row.get("weight") and name != "majority"]
    # The first release wrote no weights.
    roles = roles or [row["role"] for row in rows.values() if row["status"] == "ok"]
    names = {"graph": "graph model", "head": "linear head", "baseline": "baseline"}
    counts = [
        f"{n} {name}{'s' * (n > 1)}" for role, name in names.items() if (n := roles.count(role))
    ]
    return (
        f"The ensemble, which blends {', '.join(counts)}. Its weights, and every other choice, are "
        f"made without the test data. It is judged here under the protocol {protocol}."
    )


def _new_person(results: DatasetResults, protocol: str, ensemble: Row) -> str:
    score = f"{with_interval(ensemble, _SCORE, 1)}% balanced accuracy"
    if ensemble["test_subjects"] != "unseen":
        return (
            f"Not measured: every test subject was also in training. On them it scores {score}. "
            "Run the protocol cross_subject to find out."
        )
    each = [100 * number(row, _SCORE) for row in results.subjects(protocol, "ensemble")]
    text = (
        f"Expect {score}, where chance is {100 / len(results.trials.classes):.1f}%. "
        f"The {len(each)} test subjects range from {min(each):.0f}% to {max(each):.0f}%."
    )
    if not math.isnan(untuned := number(ensemble, f"untuned_{_SCORE}")):
        text += f" The subjects on whom no recipe was tuned score {100 * untuned:.1f}%."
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


def _standing(row: Row) -> str:
    """Say "beats" only when the paired interval excludes zero."""
    points = f"{with_interval(row, 'vs_baseline', 1, '+')} points"
    if math.isnan(number(row, "vs_baseline_low")):
        return f"differs from it by {points}, and one test subject allows no interval"
    corrected = f"{points}, p = {number(row, 'vs_baseline_p_holm'):.2g} corrected for all models"
    if number(row, "vs_baseline_low") > 0:
        return f"beats it ({corrected})"
    if number(row, "vs_baseline_high") < 0:
        return f"loses to it ({corrected})"
    return f"does not beat it ({points}, which is within the noise)"


def _flattery(scores: dict[str, dict[str, Row]]) -> str:
    if "paper" in scores and scores["paper"]["ensemble"]["test_subjects"] == "unseen":
        return "No. This data set's own test set holds only new people."
    if "paper" not in scores or "cross_subject" not in scores:
        return "Not measured. Run both of the protocols paper and cross_subject to find out."
    seen, unseen = (100 * number(scores[p]["ensemble"], _SCORE) for p in ("paper", "cross_subject"))
    answer = f"Yes, by {seen - unseen:.1f} points" if seen - unseen >= 0.05 else "No"
    return f"{answer}: {seen:.1f}% on subjects seen in training, and {unseen:.1f}% on new people."
