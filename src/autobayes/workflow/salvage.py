"""After a run in which some data sets failed, makes the tables and the report from the others."""

import sys
from collections.abc import Mapping, Sequence

from autobayes.errors import UserError, explain
from autobayes.workflow.calls import report
from autobayes.workflow.conclusion import headline
from autobayes.workflow.context import Job
from autobayes.workflow.internals import PendingJob
from autobayes.workflow.job import logged_error, run_job
from autobayes.workflow.run import Run


def summarise_the_rest(asked: Mapping[str, Run], unfinished: Sequence[PendingJob]) -> None:
    """Write the summaries of each target that was ``asked`` for, without the failed data sets.

    Their receipts then name what is missing, so the next whole run makes them anew.
    """
    for target, run in asked.items():
        causes = _causes([job for job in unfinished if job.wildcards.get("root") == run.root])
        # Without a cause for each, the run was stopped, and nothing more is wanted.
        if not (causes and all(causes.values())):
            continue
        run.failed = causes
        if not run.available():
            continue
        whole = target != "new_people"
        try:
            for call in (
                (report.tables, report.html_report) if whole else (report.new_people_table,)
            ):
                run_job(call(Job(run, {})).command())
        except (UserError, OSError) as error:
            print(
                f"autobayes: The other data sets' tables failed: {explain(error)}", file=sys.stderr
            )
            continue
        print(headline(run, with_report=whole), flush=True)
        print(f"\nautobayes: this run is partial. It lacks: {', '.join(causes)}.", file=sys.stderr)


def _causes(unfinished: Sequence[PendingJob]) -> dict[str, str]:
    """Return the error that stopped each unfinished data set, which is blank if none is logged."""
    causes: dict[str, str] = {}
    # A job that never started may have the log of an earlier run.
    outputs = {file for job in unfinished for file in job.outputs}
    for job in unfinished:
        if (dataset := job.wildcards.get("dataset")) and not causes.get(dataset):
            started = job.log and outputs.isdisjoint(job.inputs)
            causes[dataset] = logged_error(job.log) if started else ""
    return causes
