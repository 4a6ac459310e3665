"""What a run says at its end."""

import sys
import textwrap
from collections.abc import Mapping

from autobayes.learners.plans import COMBINATIONS
from autobayes.reporting.results import with_interval
from autobayes.reporting.verdict import HEADLINE_QUESTIONS, verdict
from autobayes.workflow import layout
from autobayes.workflow.run import Run
from autobayes.workflow.targets import dataset_results, per_dataset


def conclude(asked: Mapping[str, Run]) -> None:
    """Print each target's headline scores. A run that left out a data set ends as a failure."""
    for target, run in asked.items():
        print(headline(run, with_report=target != "new_people"), flush=True)
        if reasons := run.unavailable():
            sys.exit("\n".join(["autobayes: this run is partial.", *reasons.values()]))


def headline(run: Run, with_report: bool = True) -> str:
    """Return the main scores, the verdict in short, and where the tables are."""
    lines = []
    for results in map(dataset_results, per_dataset(run)):
        for protocol in results.protocols:
            scores = results.scores(protocol)
            lines += ["", f"{results.label}, protocol {protocol}, preset {results.preset}"]
            lines.append(f"  {'% on test data [95%]':<22}{'accuracy':<26}balanced accuracy")
            for name in filter(
                scores.get, (*COMBINATIONS, scores["ensemble"].get("best_baseline", ""))
            ):
                plain = with_interval(scores[name], "accuracy")
                balanced = with_interval(scores[name], "balanced_accuracy")
                lines.append(f"  {name:<22}{plain:<26}{balanced}")
        for question, answer in verdict(results):
            if question in HEADLINE_QUESTIONS:
                lines += textwrap.wrap(f"{question}: {answer}", 98, subsequent_indent="  ")
        if "hbnn" in run.studies[results.name].methods:
            lines += ["", f"{results.label}, hierarchical networks: {results.folder}/hbnn/"]
    lines += ["", f"Tables: {run.root}/tables/"]
    lines += [f"Report: {layout.REPORT.format(root=run.root)}"] * with_report
    return "\n".join(lines)
