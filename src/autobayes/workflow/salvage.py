"""After a run in which some data sets failed, makes the tables and the report from the others."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from autobayes.workflow import recovery
from autobayes.workflow.conclusion import headline
from autobayes.workflow.job import logged_error
from autobayes.workflow.run import FAILED_VARIABLE, Runs

_SUMMARIES = ("tables", "new_people_table", "html_report")


def summarise_the_rest(workflow: Any, runs: Runs, config: Mapping[str, Any]) -> None:
    """Run just the summaries' rules again, in a Snakemake that leaves the failed data sets out.

    Their params then name what is missing, so the next whole run makes them anew.
    """
    unfinished = list(workflow.dag.needrun_jobs())
    summaries = [job for job in unfinished if job.name in _SUMMARIES]
    causes = _causes(unfinished)
    # Without a cause for each, the run was stopped, and nothing more is wanted.
    if not (summaries and causes and all(causes.values())):
        return
    os.environ[FAILED_VARIABLE] = json.dumps(causes)
    run = runs.new_people if summaries[0].name == "new_people_table" else runs.main
    if summaries[0].wildcards.root != run.root or not run.available():
        return
    recovery.release()
    with TemporaryDirectory() as scratch:
        settings = Path(scratch, "config.json")
        settings.write_text(json.dumps(config, default=str), encoding="utf-8")
        files = [str(file) for job in summaries for file in job.output]
        command = [sys.executable, "-m", "snakemake", *files, "--quiet", "all", "--cores", "1"]
        command += ["--snakefile", str(workflow.main_snakefile), "--profile", "none", "--nolock"]
        command += ["--configfile", str(settings), "--allowed-rules", *_SUMMARIES]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        print(f"autobayes: The other data sets' tables failed:\n{done.stderr}", file=sys.stderr)
    else:
        print(headline(run, with_report=run is runs.main), flush=True)
        print(f"\nautobayes: this run is partial. It lacks: {', '.join(causes)}.", file=sys.stderr)


def _causes(unfinished: list[Any]) -> dict[str, str]:
    """Return the error that stopped each unfinished data set, which is blank if none is logged."""
    causes: dict[str, str] = {}
    # A job that never started may have the log of an earlier run.
    outputs = {file for job in unfinished for file in job.output}
    for job in unfinished:
        if (dataset := job.wildcards.get("dataset")) and not causes.get(dataset):
            started = job.log and outputs.isdisjoint(job.input)
            causes[dataset] = logged_error(job.log[0]) if started else ""
    return causes
