"""The inputs and calls of the rules in ``data.smk``."""

import uuid
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from autobayes.config.schema import Config
from autobayes.datasets.manifest import current_stamp
from autobayes.datasets.source import Part, source_module
from autobayes.errors import UserError
from autobayes.workflow.calls import call
from autobayes.workflow.layout import Layout, trial_files
from autobayes.workflow.study import Study

if TYPE_CHECKING:
    from autobayes.workflow.run import Run


def manifest_file(layout: Layout, dataset: str = "{dataset}") -> str:
    """Return the file that holds the hashes of a data set's raw files."""
    return f"{layout.dataset(dataset)}/raw.json"


def part_folder(layout: Layout, dataset: str = "{dataset}", part: str = "{part}") -> str:
    """Return the folder that holds one part's trials until they are merged."""
    return f"{layout.dataset(dataset)}/parts/{part}"


def plan_parts(config: Config, study: Study) -> list[Part]:
    """List a data set's preprocessing jobs. While files are still to come, parts list none."""
    folder, source = config.raw_dir / study.dataset, study.source
    if config.download and source.download:
        download = source.download(folder, study.data)
        if download.files:
            return list(download.parts)
    try:
        return source.locate(folder, study.data)
    except UserError as error:
        if config.download or not source.download or folder.exists():
            raise
        raise UserError(f"{error} Or set download=true.") from None


def raw_stamp(run: "Run", dataset: str) -> str:
    """Return the manifest's stamp while the raw files are as it lists them, and else a new one.

    Raw files cannot be a rule's inputs before they are downloaded, nor its outputs, which
    Snakemake deletes. This param stands in for them: it changes when they do, and only then.
    """
    return _stamp(run, dataset)


@cache
def _stamp(run: "Run", dataset: str, /) -> str:
    """Decide once in a run, since the param and the manifest must get the same stamp."""
    parts = run.parts(dataset).values()
    awaited = run.studies[dataset].source.download and not any(part.files for part in parts)
    manifest = Path(manifest_file(run.layout, dataset))
    stamp = None if awaited else current_stamp(manifest, parts, _raw_folder(run, dataset))
    return stamp or uuid.uuid4().hex


def collect_call(run: "Run", dataset: str) -> str:
    """Encode the job that downloads what is missing and lists the raw files."""
    study = run.studies[dataset]
    return call(
        "autobayes.datasets.manifest:collect_files",
        source_name=study.source_name,
        folder=_raw_folder(run, dataset),
        settings=study.data,
        downloads=run.config.downloads if run.config.download else None,
        stamp=raw_stamp(run, dataset),
        out=manifest_file(run.layout, dataset),
    )


def preprocess_call(run: "Run", dataset: str, part: str) -> str:
    """Encode the job that reads one part."""
    study = run.studies[dataset]
    return call(
        "autobayes.datasets.preprocess:read_part",
        also=[source_module(study.source_name)],
        source_name=study.source_name,
        folder=_raw_folder(run, dataset),
        part=part,
        settings=study.data,
        out=part_folder(run.layout, dataset, part),
    )


def part_files(run: "Run", dataset: str) -> list[str]:
    """Return the files of all of a data set's parts."""
    folders = (part_folder(run.layout, dataset, part) for part in run.parts(dataset))
    return [file for folder in folders for file in trial_files(folder)]


def merge_call(run: "Run", dataset: str) -> str:
    """Encode the job that joins the parts."""
    study = run.studies[dataset]
    return call(
        "autobayes.datasets.preprocess:merge_parts",
        also=[source_module(study.source_name)],
        source_name=study.source_name,
        parts=[part_folder(run.layout, dataset, part) for part in run.parts(dataset)],
        settings=study.data,
        out=run.layout.trials(dataset),
    )


def _raw_folder(run: "Run", dataset: str) -> Path:
    return run.config.raw_dir / dataset
