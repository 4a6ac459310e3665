"""What a run says and does at its end."""

import sys
from collections.abc import Mapping, Sequence

from autobayes.errors import UserError, explain, some
from autobayes.learners.plans import COMBINATIONS
from autobayes.reporting.results import shown
from autobayes.reporting.verdict import verdict
from autobayes.workflow.context import Job
from autobayes.workflow.job import logged_error, run_job
from autobayes.workflow.run import Run
from autobayes.workflow.stage import Call
from autobayes.workflow.stages.report import html_report, new_people_table, results_of, tables


def conclude(target: str, run: Run) -> None:
    """Print a target's headline scores. A run that left out a data set ends as a failure."""
    print(_headline(run), *(f"{k}: {call.out}" for k, call in _made(target, run).items()), sep="\n")
    if reasons := run.unavailable():
        sys.exit(
            f"autobayes: this run is partial. It lacks {some(reasons)}, as the tables explain."
        )


def salvage(target: str, run: Run, unfinished: Sequence[tuple[Mapping[str, str], str]]) -> None:
    """Make a target's summaries from the data sets that have finished, and conclude.

    ``unfinished`` are the wildcards and logs of the other jobs. The summaries' receipts name what
    is missing, so the next whole run makes them anew.
    """
    causes: dict[str, str] = {}
    for wildcards, log in unfinished:
        if wildcards.get("root") == run.root and (dataset := wildcards.get("dataset")):
            causes[dataset] = causes.get(dataset) or logged_error(log)
    rest = Run(run.config, failed=causes)
    # Without a cause for each, the run was stopped, and nothing more is wanted.
    if causes and all(causes.values()) and rest.available():
        try:
            for call in _made(target, rest).values():
                run_job(call.command())
        except (UserError, OSError) as error:
            sys.exit(f"autobayes: The other data sets' tables failed: {explain(error)}")
        conclude(target, rest)


def _made(target: str, run: Run) -> dict[str, Call]:
    job = Job(run, {})
    if target == "new_people":
        return {"Tables": new_people_table(job)}
    return {"Tables": tables(job), "Report": html_report(job)}


def _headline(run: Run) -> str:
    """Return the main scores, and the verdict in short."""
    lines = []
    for results in map(results_of, Job(run, {}).datasets()):
        for protocol, scores in results.scores.items():
            lines += ["", f"{results.label}, protocol {protocol}, preset {results.preset}"]
            metrics, heading = scores.target.metrics, f"{scores.kind.unit} on test data [95%]"
            rows = {heading.strip(): [metric.title.lower() for metric in metrics]}
            for model in filter(
                None, map(scores.models.get, (*COMBINATIONS, scores.best_baseline or ""))
            ):
                rows[model.name] = [shown(model.scores.get(m.name), 2) for m in metrics]
            for name, cells in rows.items():
                lines.append(f"  {name:<22}{''.join(f'{cell:<26}' for cell in cells)}".rstrip())
        if results.protocols:
            lines += ["", verdict(results).text(brief=True)]
        if "hbnn" in run.studies[results.name].methods:
            lines += ["", f"{results.label}, hierarchical networks: {results.folder}/hbnn/"]
    return "\n".join([*lines, ""])
