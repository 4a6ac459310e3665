"""What a run publishes, and where. A ``branch`` is a protocol, or ``hbnn``."""

import sys
from itertools import product
from pathlib import Path, PurePosixPath

from autobayes.errors import UserError
from autobayes.workflow import layout, targets
from autobayes.workflow.context import Job
from autobayes.workflow.run import Run

COMMITTED = Path("docs/results")
HBNN = "hbnn"
_BY_UNIT = {"comparison": "scores_by_split", "personalization": "personalization_by_subject"}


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
    return targets.per_protocol(job) + hbnn


def copied_files(branch: Job) -> list[str]:
    """Return one folder's score files and figures."""
    if branch.protocol == HBNN:
        stems = [_BY_UNIT[name] for name in branch.study.hbnn.experiments if name in _BY_UNIT]
        more = targets.hbnn_files(branch, "csv", "png")
    else:
        stems = ["scores", "controls"]
        # Paired intervals need them. QMNIST's hundreds of writers would fill megabytes.
        stems += ["subjects"] * (branch.study.source.kind != "image")
        more = [*targets.experiment_files(branch), branch.path(layout.VERDICT)]
    return branch.paths(layout.PROTOCOL + "/{stem}.csv", stem=stems) + more


def timing_files(branch: Job) -> dict[str, dict[str, str]]:
    """Return each graph model's ``timings.json``, with its model, repeat and fold."""
    folds = [] if branch.protocol == HBNN else branch.folds()
    return {
        f"{fold.path(layout.FOLD)}/{model}/timings.json": {"model": model, **fold.wildcards}
        for model, fold in product(branch.study.models, folds)
    }


def publish_inputs(run: Run) -> list[str]:
    """Return the run's final files, and all that is read to publish them."""
    try:
        variant_of(run.config.results_dir)
    except UserError as error:
        sys.exit(f"autobayes: {error}")
    files = list(targets.final_files(run))
    for dataset in run.available():
        for branch in branches(run, dataset):
            files += [branch.path(layout.MANIFEST), *copied_files(branch), *timing_files(branch)]
    return list(dict.fromkeys(files))
