"""What a run has to make, and what it says at its start and end."""

import sys
from collections.abc import Collection
from functools import cache

from autobayes.learners.plans import COMBINATIONS
from autobayes.reporting.results import with_interval
from autobayes.workflow.final import calibration_file
from autobayes.workflow.hbnn import hbnn_targets
from autobayes.workflow.layout import table_files
from autobayes.workflow.report import dataset_results
from autobayes.workflow.run import Run, Runs


@cache
def final_files(run: Run) -> list[str]:
    """Return the files that a run ends with. Say which data sets it lacks, and stop if all."""
    for reason in run.unavailable().values():
        print(f"autobayes: {reason}", file=sys.stderr)
    if not run.available():
        sys.exit(1)
    files = [*table_files(run.layout.root), run.layout.report()]
    for dataset in run.available():
        files.extend(table_files(run.layout.dataset(dataset)))
        if run.studies[dataset].calibration and "autobayes" in run.studies[dataset].methods:
            files.append(calibration_file(run.layout, dataset))
        if "hbnn" in run.studies[dataset].methods:
            files.extend(hbnn_targets(run, dataset))
    return files


def conclude(runs: Runs, targets: Collection[str]) -> None:
    """Print the headline scores. A run that had to leave out a data set ends as a failure."""
    for target, run in (("demo", runs.demo), ("all", runs.main), ("publish", runs.main)):
        if target in (targets or ["all"]):
            print(headline(run), flush=True)
            if reasons := run.unavailable():
                sys.exit("\n".join(["autobayes: this run is partial.", *reasons.values()]))


def headline(run: Run) -> str:
    """Return the main scores, and where the tables are."""
    lines = []
    for results in dataset_results(run):
        for protocol in results.protocols:
            scores = results.scores(protocol)
            lines += ["", f"{results.label}, protocol {protocol}, preset {results.preset}"]
            lines.append(f"  {'% on test data [95%]':<22}{'accuracy':<26}balanced accuracy")
            for name in filter(None, (*COMBINATIONS, scores["best"].get("best_baseline"))):
                plain, balanced = (
                    with_interval(scores[name], score)
                    for score in ("accuracy", "balanced_accuracy")
                )
                lines.append(f"  {name:<22}{plain:<26}{balanced}")
        if "hbnn" in run.studies[results.name].methods:
            lines += ["", f"{results.label}, hierarchical networks: {results.folder}/hbnn/"]
    return "\n".join(
        [*lines, "", f"Tables: {run.layout.root}/tables/", f"Report: {run.layout.report()}"]
    )
