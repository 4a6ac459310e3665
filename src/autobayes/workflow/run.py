"""One results folder with its config, and the raw files that it finds."""

import re
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autobayes.config.schema import NEW_PEOPLE, OPEN_DATASETS, Config
from autobayes.datasets.manifest import current_stamp
from autobayes.datasets.source import Part
from autobayes.errors import UserError
from autobayes.pipeline.registry import KINDS
from autobayes.pipeline.study import Study, resolve_studies
from autobayes.workflow.layout import DATASET, FINAL_PROTOCOL

MANIFEST = DATASET + "/raw.json"
_ACROSS_PEOPLE = ("search", "semi_supervised", "alignment")


class Run:
    """A checked config. What it learns of the raw files holds for the whole run.

    ``failed`` are the data sets whose jobs failed, each with its cause.
    """

    def __init__(
        self,
        config: Config,
        studies: Mapping[str, Study] | None = None,
        failed: Mapping[str, str] | None = None,
    ) -> None:
        self.config = config
        self.root = config.results_dir.as_posix()
        self.studies = studies or resolve_studies(config)
        for study in self.studies.values():
            for key in _ACROSS_PEOPLE if "within_subject" in study.protocols else ():
                if getattr(study, key):
                    raise UserError(f"within_subject fits each person alone. Leave out `{key}`.")
        self.known_parts: dict[str, dict[str, Part]] = {}
        self.calls: dict[tuple[Any, ...], Any] = {}
        self._failed = failed or {}
        self._stamps: dict[str, str] = {}

    def parts(self, dataset: str) -> dict[str, Part]:
        """Return a data set's parts by name, or raise a ``UserError`` if its files are missing."""
        if dataset not in self.known_parts:
            self.known_parts[dataset] = {part.name: part for part in self._plan_parts(dataset)}
        return self.known_parts[dataset]

    def subjects(self, dataset: str) -> tuple[str, ...]:
        """Return the subjects that a data set's files hold and its settings keep."""
        in_files = (subject for part in self.parts(dataset).values() for subject in part.subjects)
        return tuple(dict.fromkeys(self.studies[dataset].data.subjects or in_files))

    def stamp(self, dataset: str) -> str:
        """Return the manifest's stamp while the raw files are as it lists them, else a new one.

        Raw files cannot be a rule's inputs before they are downloaded, nor its outputs, which
        Snakemake deletes. The stamp stands in for them: it changes when they do, and only then.
        """
        if dataset not in self._stamps:
            parts = self.parts(dataset).values()
            awaited = self.studies[dataset].source.download and not any(p.files for p in parts)
            manifest = Path(MANIFEST.format(root=self.root, dataset=dataset))
            stamp = not awaited and current_stamp(manifest, parts, self.config.raw_dir / dataset)
            self._stamps[dataset] = stamp or uuid.uuid4().hex
        return self._stamps[dataset]

    def unavailable(self) -> dict[str, str]:
        """Return the reason for each data set that cannot be run."""
        reasons = dict(self._failed)
        for dataset in self.studies:
            try:
                self.parts(dataset)
            except UserError as error:
                reasons[dataset] = str(error)
        return reasons

    def available(self) -> list[str]:
        """Return the data sets that can be run."""
        unavailable = self.unavailable()
        return [dataset for dataset in self.studies if dataset not in unavailable]

    def _plan_parts(self, dataset: str) -> list[Part]:
        """List a data set's preprocessing jobs. While files are still to come, parts list none."""
        folder, study = self.config.raw_dir / dataset, self.studies[dataset]
        if self.config.download and study.source.download:
            download = study.source.download(folder, study.data)
            if download.files:
                return list(download.parts)
        try:
            return study.source.locate(folder, study.data)
        except UserError as error:
            if self.config.download or not study.source.download or folder.exists():
                raise
            raise UserError(f"{error} Or set download=true.") from None


def check_system() -> None:
    """Refuse native Windows, whose shell cannot read the commands of the jobs."""
    if sys.platform == "win32":
        raise UserError(
            "The workflow does not run on native Windows. Install autobayes inside WSL (`wsl "
            "--install`), and run the same command there."
        )


class Runs:
    """The user's run, the demo, and the run on new people, which shares the user's folder."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        config = Config.parse(values)
        self.main = Run(config)
        if config.calibration and not any(s.calibration for s in self.main.studies.values()):
            raise UserError("Config key 'calibration' needs cross_subject among `protocols`.")
        self.demo = Run(_demo(config))
        self.new_people = Run(_on_new_people(config))
        runs = (self.main, self.demo, self.new_people)
        studies = [study for run in runs for study in run.studies.values()]
        names: dict[str, set[str]] = {
            "root": {run.root for run in runs},
            "dataset": {study.dataset for study in studies},
            "protocol": {FINAL_PROTOCOL, *(name for study in studies for name in study.protocols)},
            "with_picks": {study.dataset for study in studies if study.calibration},
            **{kind.rule: set() for kind in KINDS},
        }
        for study in studies:
            for name, (kind, _) in study.members(study.protocols[0]).items():
                names[kind.rule].add(name)
        # An empty constraint would match anything.
        self.constraints = {k: "|".join(map(re.escape, sorted(v))) or "-" for k, v in names.items()}

    def of(self, wildcards: Mapping[str, str]) -> Run:
        """Return the run that a job belongs to. Where two have the job, they agree on it."""
        if wildcards["root"] == self.demo.root:
            return self.demo
        study = self.main.studies.get(wildcards.get("dataset", self.main.config.datasets[0]))
        protocol = wildcards.get("protocol", FINAL_PROTOCOL)
        is_main = study and protocol in (*study.protocols, FINAL_PROTOCOL)
        return self.main if is_main else self.new_people


def _demo(config: Config) -> Config:
    """Run simulated data under the paper's split and, in two folds, on new people."""
    changes: dict[str, Any] = {
        "datasets": ("simulated",),
        "results_dir": config.results_dir / "demo",
    }
    if config.protocols is None:
        changes["protocols"] = ("paper", "cross_subject")
        changes["split"] = config.split.updated({"folds": 2})
    return config.model_copy(update=changes)


def _on_new_people(config: Config) -> Config:
    """Test on unseen subjects: those of six data sets, unless the user has named some."""
    fixed = {"protocols": ("cross_subject",), "methods": ("autobayes",)}
    per_dataset = {name: keys | fixed for name, keys in config.per_dataset.items()}
    datasets = NEW_PEOPLE if config.datasets == OPEN_DATASETS else config.datasets
    return config.model_copy(update=fixed | {"datasets": datasets, "per_dataset": per_dataset})
