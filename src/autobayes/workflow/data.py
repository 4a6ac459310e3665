"""The inputs and calls of the rules in ``data.smk``."""

from typing import TYPE_CHECKING

from autobayes.config.schema import Config
from autobayes.config.study import Study
from autobayes.data.source import Part, source_module
from autobayes.workflow.calls import call
from autobayes.workflow.layout import trial_files

if TYPE_CHECKING:
    from autobayes.workflow.run import Run


def plan_parts(config: Config, study: Study) -> list[Part]:
    """List a data set's preprocessing jobs."""
    return study.source.locate(config.raw_dir / study.dataset, study.data)


def raw_files(run: "Run", dataset: str, part: str) -> list[str]:
    """Return the files that a part is read from."""
    return [str(file) for file in run.parts(dataset)[part].files]


def preprocess_call(run: "Run", dataset: str, part: str) -> str:
    """Encode the job that reads one part."""
    study = run.studies[dataset]
    return call(
        "autobayes.data.preprocess:read_part",
        also=[source_module(study.source_name)],
        source_name=study.source_name,
        part=run.parts(dataset)[part],
        settings=study.data.model_dump(exclude={"subjects"}),
        out=_part_folder(run, dataset, part),
    )


def part_files(run: "Run", dataset: str) -> list[str]:
    """Return the files of all of a data set's parts."""
    folders = (_part_folder(run, dataset, part) for part in run.parts(dataset))
    return [file for folder in folders for file in trial_files(folder)]


def merge_call(run: "Run", dataset: str) -> str:
    """Encode the job that joins the parts."""
    study = run.studies[dataset]
    return call(
        "autobayes.data.preprocess:merge_parts",
        parts=[_part_folder(run, dataset, part) for part in run.parts(dataset)],
        subjects=study.data.subjects,
        n_subjects=study.source.n_subjects,
        out=run.layout.trials(dataset),
    )


def _part_folder(run: "Run", dataset: str, part: str) -> str:
    return f"{run.layout.dataset(dataset)}/parts/{part}"
