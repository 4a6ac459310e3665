"""What a run publishes, and where: the inputs and call of the rule in ``publish.smk``."""

import sys
from itertools import product
from pathlib import Path, PurePosixPath

from autobayes.errors import UserError
from autobayes.workflow import hbnn
from autobayes.workflow.calls import call
from autobayes.workflow.data import manifest_file
from autobayes.workflow.final import calibration_file
from autobayes.workflow.folds import fold_wildcards
from autobayes.workflow.models import shares_file
from autobayes.workflow.run import Run
from autobayes.workflow.search import summary_files
from autobayes.workflow.study import Study
from autobayes.workflow.targets import final_files

COMMITTED = Path("docs/results")
HBNN = "hbnn"
_BY_UNIT = {
    "comparison": "scores_by_split.csv",
    "personalization": "personalization_by_subject.csv",
}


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


def branches(study: Study) -> list[str]:
    """Return the names of a data set's folders of scores: its protocols, and ``hbnn``."""
    protocols = study.protocols if "autobayes" in study.methods else ()
    return [*protocols, *([HBNN] if "hbnn" in study.methods else [])]


def copied_files(run: Run, dataset: str, branch: str) -> list[str]:
    """Return one folder's score files and figures."""
    study, folder = run.studies[dataset], run.layout.protocol(dataset, branch)
    if branch == HBNN:
        by_unit = (_BY_UNIT[name] for name in study.hbnn.experiments if name in _BY_UNIT)
        return [*hbnn.hbnn_targets(run, dataset), *(f"{folder}/{name}" for name in by_unit)]
    files = [f"{folder}/scores.csv"]
    if study.search:
        files += summary_files(run.layout, dataset, branch)
    if study.semi_supervised:
        files.append(shares_file(run.layout, dataset, branch))
    if study.calibration and branch == "cross_subject":
        files.append(calibration_file(run.layout, dataset))
    return files


def timing_files(run: Run, dataset: str, branch: str) -> dict[str, dict[str, str]]:
    """Return each graph model's ``timings.json``, with its model, repeat and fold."""
    folds = [] if branch == HBNN else fold_wildcards(run, dataset, branch)
    return {
        f"{run.layout.fold(**fold)}/{model}/timings.json": {"model": model, **fold}
        for model, fold in product(run.studies[dataset].models, folds)
    }


def publish_inputs(run: Run) -> list[str]:
    """Return the run's final files, and all that is read to publish them."""
    try:
        variant_of(run.config.results_dir)
    except UserError as error:
        sys.exit(f"autobayes: {error}")
    files = list(final_files(run))
    for dataset in run.available():
        files.append(manifest_file(run.layout, dataset))
        for branch in branches(run.studies[dataset]):
            files += [*copied_files(run, dataset, branch), *timing_files(run, dataset, branch)]
    return list(dict.fromkeys(files))


def publish_call(run: Run) -> str:
    """Encode the job that publishes the data sets whose raw files are there."""
    return call(
        "autobayes.publishing.copying:publish",
        # A mirror's address may hold a password, and calls are logged.
        config=run.config.model_dump(exclude={"downloads"}),
        datasets=run.available(),
    )
