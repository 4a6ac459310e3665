"""The two papers' claims, each with their figure, our paired difference, and whether it held."""

from collections.abc import Iterator
from statistics import mean

from autobayes.graphs.catalogue import PAPER_PLANS, VARIATIONAL_SUFFIX
from autobayes.reporting.paper_tables import published
from autobayes.reporting.results import Row, number
from publishing import hbnn_tables
from publishing.committed import Committed, Result
from publishing.markdown import NOT_RUN, interval, table

_TWINS = [name for name in PAPER_PLANS if name.endswith(VARIATIONAL_SUFFIX)]
_PLAIN = [name.removesuffix(VARIATIONAL_SUFFIX) for name in _TWINS]
_BALD_BUDGET = "3"


def claims(results: Committed) -> str:
    """Return the table."""
    rows = [
        [claim, theirs, f"{result.label()}, `{result.protocol}`", *_judged(gain)]
        for claim, theirs, result, gain in _claims(results)
    ]
    note = (
        "Points of accuracy or F1 for the papers, and of balanced accuracy or F1 for us, "
        "with preset `fast`. A claim holds when our paired 95% interval lies above zero."
    )
    return table(["Claim", "The paper's gain", "Our data", "Our gain", "Held"], rows, note)


def _claims(results: Committed) -> Iterator[tuple[str, str, Result, Row]]:
    stress, mi = results["stress/paper"], results["mi/paper"]
    claim = "The best graph beats the standard classifier, A"
    yield claim, _theirs("stress", ["best"], ["A"]), stress, stress.lead(["best"], ["A"])
    for result in (stress, mi):
        theirs = _theirs(result.dataset, ["meta_mlp"], ["best"])
        yield "Stacking beats the best graph", theirs, result, result.lead(["meta_mlp"], ["best"])
    censored = results["censoring/myo/cross_subject"]
    theirs = f"{_theirs('stress', ['B'], ['A'])}, B over A"
    yield "Censoring helps", theirs, censored, censored.lead(["B"], ["B_off"])
    for result in (stress, mi):
        theirs = ", ".join(_theirs(name, _TWINS, _PLAIN) for name in ("qmnist", "stress"))
        yield "Variational twins help, on average", theirs, result, result.lead(_TWINS, _PLAIN)
    hbnn, reference = results[hbnn_tables.RESULT], hbnn_tables.reference()
    budgets = hbnn_tables.by_budget(hbnn.rows("personalization.csv"))
    for claim, key, other, ours in (
        ("The hierarchy beats pooling", ("hbnn", ""), "hbnn_pooled", hbnn.scores.get("hbnn")),
        (
            f"BALD beats random picks, at {_BALD_BUDGET} per class",
            ("bald", _BALD_BUDGET),
            "random",
            budgets.get(("bald", _BALD_BUDGET)),
        ),
    ):
        gain = number(reference[key], "f1") - number(reference[other, key[1]], "f1")
        yield claim, f"{100 * gain:+.1f} on MSRC-12", hbnn, ours or {}


def _theirs(dataset: str, models: list[str], others: list[str]) -> str:
    rows = published(4, "dataset", "model") | published(2, "dataset", "method")
    ours, theirs = (
        mean(number(rows[dataset, name], "task_accuracy_pct") for name in side)
        for side in (models, others)
    )
    title = {"stress": "Stress"}.get(dataset, dataset.upper())
    return f"{ours - theirs:+.1f} on {title}".replace("-", "−")


def _judged(gain: Row) -> list[str]:
    if not gain:
        return [NOT_RUN, ""]
    held = "Yes" if number(gain, "gain_low") > 0 else "No: within the noise"
    return [
        interval(gain, "gain", 2, "+"),
        "No: reversed" if number(gain, "gain_high") < 0 else held,
    ]
