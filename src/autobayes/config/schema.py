"""The top-level keys, as users write them."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, field_validator

from autobayes.config.base import Device, Names, Preset, Settings, Share, as_list
from autobayes.config.calibration import CalibrationSettings
from autobayes.config.downloads import DownloadSettings
from autobayes.config.graphs import EnumerationSettings, UserGraph
from autobayes.config.profile import Profile
from autobayes.config.search import SearchSettings
from autobayes.config.split import SplitSettings
from autobayes.files import user_path

OPEN_DATASETS = ("stress", "mi", "qmnist", "msrc12", "faces_basic", "faces_noisy")
NEW_PEOPLE = ("myo", "emg_gestures", "hapt", "ssvep_exo", "stress", "mi")

# A YAML key with nothing under it is None.
Overrides = Annotated[dict[str, Any], BeforeValidator(lambda value: value or {})]
# A colon is no part of a portable path, so folders and wildcards see `moabb-NAME`.
DatasetName = Annotated[str, AfterValidator(lambda name: re.sub("^moabb:", "moabb-", name))]
OverridesByDataset = Annotated[dict[DatasetName, Overrides], BeforeValidator(lambda v: v or {})]
OverridesByName = Annotated[dict[str, Overrides], BeforeValidator(lambda value: value or {})]


class StudyKeys(Settings):
    """The keys that ``per_dataset`` can also set for one data set."""

    methods: Names | None = None
    models: Names = ("paper",)
    quick: bool = False
    views: Names | None = None
    signal_profile: Profile = Field(default_factory=Profile)
    frequencies: Annotated[tuple[PositiveFloat, ...], BeforeValidator(as_list)] = ()
    nuisances: Names = ("subject",)
    enumeration: EnumerationSettings = Field(default_factory=EnumerationSettings)
    search: SearchSettings | None = None
    semi_supervised: Annotated[tuple[Share, ...], BeforeValidator(as_list)] = ()
    protocols: Names | None = None
    baselines: Names | None = None
    learners: Annotated[dict[str, str], BeforeValidator(lambda value: value or {})] = Field(
        default_factory=dict
    )
    alignment: bool = False
    refit: bool | None = None
    split: SplitSettings = Field(default_factory=SplitSettings)
    training: Overrides = Field(default_factory=dict)
    per_model: OverridesByName = Field(default_factory=dict)
    calibration: CalibrationSettings | None = None
    adaptation: bool = True
    stacking: Overrides = Field(default_factory=dict)
    hbnn: Overrides = Field(default_factory=dict)


class About(Settings):
    """What the report calls a data set, and a sentence on how its trials were made."""

    title: str | None = None
    preparation: str | None = None


class Config(StudyKeys):
    """The whole config. ``autobayes.pipeline.study`` resolves it for each data set."""

    datasets: Annotated[tuple[DatasetName, ...], BeforeValidator(as_list)] = OPEN_DATASETS
    preset: Preset = "fast"
    seed: int = 0
    device: Device = "auto"
    graphs: Annotated[dict[str, UserGraph], BeforeValidator(lambda value: value or {})] = Field(
        default_factory=dict
    )
    raw_dir: Path = Path("data/raw")
    results_dir: Path = Path("results")
    learners_dir: Path = Path()
    about: dict[DatasetName, About] = Field(default_factory=dict)
    download: bool = True
    downloads: DownloadSettings = Field(default_factory=DownloadSettings)
    data: OverridesByDataset = Field(default_factory=dict)
    per_dataset: OverridesByDataset = Field(default_factory=dict)

    @field_validator("raw_dir", "results_dir", mode="before")
    @classmethod
    def _as_folder(cls, value: Any) -> Any:
        if not isinstance(value, str | int | Path):
            return value
        if {"{", "}"} & set(str(value)):
            raise ValueError("Snakemake reads braces as wildcards. Choose a path without them.")
        return user_path(str(value))
