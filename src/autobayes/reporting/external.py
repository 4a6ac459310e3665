"""The verdict on a fitted model in another study: in words, and as a report."""

from collections.abc import Sized
from dataclasses import replace
from pathlib import Path

from autobayes.data.trials import Trials
from autobayes.evaluation.scores import Scores
from autobayes.evaluation.verdict import Verdict
from autobayes.files import write_text
from autobayes.reporting.results import DatasetResults
from autobayes.reporting.summary import Figure, Summary
from autobayes.reporting.verdict import clearly_apart, summarise

# Those of the page's charts that need no fold's files.
_CHARTS = ("controls", "subjects", "agreement", "bland_altman", "coverage")
_DOES_NOT_HOLD = (
    "check that the sensors' places, the unit and the labels' timing are as in the model's study. "
    "If they are, calibrate the model to each person, or fit again on both studies together."
)


def summarise_external(found: Verdict, scores: Scores, trials: Trials, classes: Sized) -> Summary:
    """Return the usual summary, with the score of the model's own study beside the new one."""
    summary, metric = summarise(found, scores, trials), scores.target.metric
    worse = found.status == "chance"
    if not (promised := found.promised):
        remark = "not stored with this model"
    elif not found.agreement and len(found.classes) < len(classes):
        remark = f"not comparable: of {len(classes)} classes"
    elif clearly_apart(found.score, promised):
        worse |= (lower := metric.lead(found.score.value, promised.value) < 0)
        remark = f"clearly {'worse' if lower else 'better'} here"
    else:
        remark = "no clear difference"
    score, *others = summary.status.figures
    figures = [score, Figure("In the model's own study", promised, remark), *others]
    next_step = summary.next_step
    if worse and not found.confounds:
        next_step = _DOES_NOT_HOLD
    elif found.test_subjects == "seen" and not (found.confounds or found.partial_confounds):
        next_step = "report the score with its interval, as one of people whom the model knows."
    return replace(summary, status=replace(summary.status, figures=figures), next_step=next_step)


def write_external_report(
    summary: Summary, found: Verdict, scores: Scores, trials: Trials, out: Path
) -> None:
    """Write one page that needs no other file, and its figures beside it."""
    # Matplotlib is slow to import, and an evaluation in memory needs none.
    from autobayes.reporting import experiments, page
    from autobayes.reporting.gallery import Gallery

    results = DatasetResults.in_memory(out.resolve().parent.name, trials, scores, found)
    gallery, drawn = Gallery(out.with_name("figures")), dict.fromkeys(page.CHARTS, "")
    for name in _CHARTS:
        drawn[name] = gallery.chart(name, page.CHARTS[name](results, found.protocol))
    text = page.template("evaluation").render(
        title=results.title,
        results=results,
        summary=summary,
        charts=drawn | {"confusions": experiments.confusions(scores)},
        versions=page.software_versions(),
    )
    write_text(out, text)
