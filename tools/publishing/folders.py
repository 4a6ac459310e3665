"""What a run publishes, and where. A ``branch`` is a protocol, or ``hbnn``."""

import sys
from itertools import product
from pathlib import Path, PurePosixPath

from autobayes.errors import UserError
from autobayes.workflow.context import Job
from autobayes.workflow.layout import FOLD, PROTOCOL
from autobayes.workflow.run import MANIFEST, Run
from autobayes.workflow.stage import outputs_of
from autobayes.workflow.stages.evaluation import experiments, verdict
from autobayes.workflow.stages.hbnn import figures

COMMITTED = Path("docs/results")
HBNN = "hbnn"


def variant_of(results_dir: Path) -> PurePosixPath:
    """Return what follows ``results`` in the path: nothing, or a variant's name."""
    if results_dir.name == "results":
        return PurePosixPath()
    if results_dir.parent.name == "results" and results_dir.name != "..":
        return PurePosixPath(results_dir.name)
    raise UserError(
        f"Config key 'results_dir' is {results_dir}, which has no place in {COMMITTED}. To publish "
        "a run, its path must end in results or results/<variant>."
    )


def branches(run: Run, dataset: str) -> list[Job]:
    """Return a data set's folders of scores, each as the wildcard ``protocol``."""
    job = Job(run, {"dataset": dataset})
    hbnn = [job.at(protocol=HBNN)] if "hbnn" in job.study.methods else []
    return job.protocols() + hbnn


def copied_files(branch: Job) -> list[str]:
    """Return one folder's score files and figures."""
    if branch.protocol == HBNN:
        return [file for each in figures(branch) for file in outputs_of([*each.needs, each])]
    # Paired intervals need the subjects. QMNIST's hundreds of writers would fill megabytes.
    stems = ["scores", "controls"] + ["subjects"] * (branch.study.source.kind != "image")
    more = outputs_of([*experiments(branch), verdict(branch)])
    return [branch.path(f"{PROTOCOL}/{stem}.csv") for stem in stems] + more


def timing_files(branch: Job) -> dict[str, dict[str, str]]:
    """Return each graph model's ``timings.json``, with its model, repeat and fold."""
    folds = [] if branch.protocol == HBNN else branch.folds()
    return {
        f"{fold.path(FOLD)}/{model}/timings.json": {"model": model, **fold.wildcards}
        for model, fold in product(branch.study.models, folds)
    }


def publish_inputs(run: Run) -> list[str]:
    """Return all that is read to publish a run."""
    try:
        variant_of(run.config.results_dir)
    except UserError as error:
        sys.exit(f"autobayes: {error}")
    files = []
    for dataset in run.available():
        for branch in branches(run, dataset):
            files += [branch.path(MANIFEST), *copied_files(branch), *timing_files(branch)]
    return list(dict.fromkeys(files))
