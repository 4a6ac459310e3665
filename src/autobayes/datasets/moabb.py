"""MOABB's data sets, by name (Jayaram and Barachant 2018).

MOABB downloads a subject and marks the events. We save the runs as FIF files with a sample sheet,
and read that like any other. So only the local rule needs MOABB or a network, and a model prepares
new data as it did these.
"""

import hashlib
import json
import math
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar

from autobayes.config.data import ReadingSettings, SheetSettings
from autobayes.data.trials import Trials, levels_of
from autobayes.datasets import sheet
from autobayes.datasets.source import Part, Source
from autobayes.errors import UserError
from autobayes.files import read_csv, read_json, write_json
from autobayes.reading.options import InputOptions

if TYPE_CHECKING:
    from autobayes.reading.training import TrainingInput

FORMAT_VERSION = 1
PREFIX = "moabb:"
# The config spells a name so once it is read, since a colon is no part of a portable path.
FOLDER_PREFIX = "moabb-"
_DESCRIPTION = "dataset.json"
_HIGHEST_SFREQ = 256
_REST_SECONDS = 2
_ACROSS_CHANNELS = {"reference", "max_peak_to_peak"}
_Settings = TypeVar("_Settings", bound=ReadingSettings)


class MoabbSettings(SheetSettings):
    """``dataset`` is the name of MOABB's class, whose constructor gets ``reader_options``."""

    dataset: str


@dataclass(frozen=True)
class Description:
    """What MOABB knows of a data set before any download. ``band`` is its paradigm's.

    The constructor's arguments may have chosen ``subjects`` from among ``n_published``.
    """

    name: str
    paradigm: str
    subjects: list[str]
    events: list[str]
    interval: list[float]
    band: list[float]
    sfreq: float | None
    doi: str | None
    n_published: int = 0

    @property
    def frequencies(self) -> tuple[float, ...]:
        """The stimuli's frequencies, by which MOABB names the classes of SSVEP."""
        named = (event for event in self.events if event.replace(".", "", 1).isdecimal())
        return tuple(map(float, named)) if self.paradigm == "ssvep" else ()

    def completed(self, given: _Settings) -> _Settings:
        """Return the settings, with the paradigm's way of cutting for those that are not set."""
        values: dict[str, Any] = {"band": self.band, "window": self.interval}
        if self.paradigm == "rstate":
            # A state lasts up to a minute, and a person has only a few.
            start, end = given.window or (self.interval[0], self.interval[0] + _REST_SECONDS)
            values |= {"window": (start, end), "step": end - start}
        if self.sfreq:
            # Every paradigm's band lies far below half of this. A user's may not.
            lowered = self.sfreq / math.ceil(self.sfreq / _HIGHEST_SFREQ)
            high = (given.band or (0, math.inf))[1] if "band" in given.model_fields_set else 0
            values["sfreq"] = lowered if high is not None and high < lowered / 2 else self.sfreq
        values |= given.model_dump(exclude_unset=True)
        start, end = values["window"] or self.interval
        if values.get("step") and start < self.interval[0]:
            # The task begins with the interval, and a window before that has no class.
            values["window"] = (self.interval[0], self.interval[0] + end - start)
        values["nuisances"] = tuple(dict.fromkeys(("session", *given.nuisances)))
        return given.parse(values)

    def scope(self, n_subjects: int) -> str:
        """Return the words that stand beside the name in tables."""
        n_all = self.n_published or len(self.subjects)
        subset = f"subset: {n_subjects} of {n_all} subjects"
        words = {"simulated": self.name.startswith("Fake"), subset: n_subjects < n_all}
        return "; ".join(word for word, holds in words.items() if holds)


def resolve(
    name: str, values: Mapping[str, Any], raw_dir: Path | None
) -> tuple[Source, MoabbSettings]:
    """Return the source and settings of ``moabb-NAME``. Without ``raw_dir``, just check keys."""
    dataset = name.removeprefix(FOLDER_PREFIX)
    settings = MoabbSettings.parse({**values, "dataset": dataset}, f"data.{PREFIX}{dataset}")
    if raw_dir is None:
        return SOURCE, settings
    about = _description(raw_dir / name, settings)
    source = replace(
        SOURCE,
        title=dataset,
        credit=f"{about.doi or dataset}, through MOABB",
        frequencies=about.frequencies,
    )
    return source, about.completed(settings)


def locate(folder: Path, settings: MoabbSettings) -> list[Part]:
    """Return a part per subject. One that is still to be saved lists no files."""
    root, about = _recordings(folder, settings), _description(folder, settings)
    return [Part(name, _saved_files(root / name), (name,)) for name in _subjects(about, settings)]


def prepare(folder: Path, settings: MoabbSettings, may_download: bool) -> None:
    """Have MOABB load the subjects that ``folder`` lacks, and save their runs there."""
    from filelock import FileLock

    about, root = _description(folder, settings), _recordings(folder, settings)
    try:
        if not (root / _DESCRIPTION).exists():
            write_json(root / _DESCRIPTION, asdict(about), FORMAT_VERSION)
        for subject in (part.name for part in locate(folder, settings) if not part.files):
            # Runs with other results may share one `raw_dir`.
            with FileLock(root / f".{subject}.lock"):
                if not _saved_files(root / subject):
                    dataset = _library().open_dataset(settings.dataset, _arguments(settings))
                    path = root / subject / sheet.DEFAULT_SHEET
                    _library().save_subject(dataset, subject, path, may_download)
    except OSError as error:
        raise UserError(
            f"MOABB's runs cannot be saved in {folder}: {error.__cause__ or error}. Check the "
            "free space and the permissions there, or choose another raw_dir."
        ) from None


def read(part: Part, settings: MoabbSettings) -> Trials:
    """Read one subject's saved runs."""
    if not part.files:
        raise UserError(f"The runs of subject {part.name} are gone. Run again to save them anew.")
    about = _read_description(part.files[0].parents[1])
    scope = about.scope(len(_subjects(about, settings)))
    plain = settings.but(reader_options=None)
    return sheet.read(part, plain).with_provenance(scope=scope)


def read_moabb(name: str, options: InputOptions, may_download: bool = True) -> "TrainingInput":
    """Return what ``read_training`` would for ``moabb:NAME``, and keep no copy of the runs."""
    from autobayes.reading.training import sheet_files, training_input

    library = _library()
    dataset = library.open_dataset(name.removeprefix(PREFIX), _arguments(options))
    about = Description(**library.describe(dataset))
    subjects, named = _subjects(about, options), options.nuisances
    options = about.completed(options).but(subjects=None, reader_options=None)
    files = []
    for subject in subjects:
        with TemporaryDirectory(prefix=f"{FOLDER_PREFIX}{about.name}-") as scratch:
            path = Path(scratch, sheet.DEFAULT_SHEET)
            library.save_subject(dataset, subject, path, may_download)
            files += sheet_files(path, options)
    sessions = {level for file in files for level in levels_of(file.trials.nuisances["session"])}
    if len(sessions) < 2 and "session" not in named:
        files = [replace(f, trials=f.trials.with_nuisances(["subject", *named])) for f in files]
    read = training_input(files, Path(name), f"MOABB's paradigm {about.paradigm}", options)
    if options.reference or options.max_peak_to_peak:
        # This refuses subjects who were prepared on different channels.
        sheet.review(read.trials, SheetSettings.parse(options.model_dump(include=_ACROSS_CHANNELS)))
    # Sessions go with the trials, but are modelled and asked of new data only if the user says so.
    return replace(
        read,
        trials=read.trials.with_provenance(scope=about.scope(len(subjects))),
        spec=read.spec.model_copy(update={"nuisances": named}),
    )


def _subjects(about: Description, settings: ReadingSettings) -> tuple[str, ...]:
    return settings.chosen_subjects(sorted(about.subjects))


def _arguments(settings: ReadingSettings) -> str:
    """Return the constructor's arguments as JSON, in one spelling."""
    return json.dumps(settings.reader_options or {}, sort_keys=True, default=str)


def _recordings(folder: Path, settings: MoabbSettings) -> Path:
    """Other arguments give other runs, so each set of them has a folder."""
    digest = hashlib.sha256(_arguments(settings).encode()).hexdigest()
    return folder / ("recordings" + f"-{digest[:8]}" * bool(settings.reader_options))


def _saved_files(folder: Path) -> tuple[Path, ...]:
    """Return a subject's sheet and runs, or nothing unless all are there."""
    path = folder / sheet.DEFAULT_SHEET
    files = (path, *(folder / row["file"] for row in read_csv(path))) if path.exists() else ()
    return files if all(file.exists() for file in files) else ()


def _read_description(root: Path) -> Description:
    return Description(**read_json(root / _DESCRIPTION, FORMAT_VERSION))


def _description(folder: Path, settings: MoabbSettings) -> Description:
    if ((root := _recordings(folder, settings)) / _DESCRIPTION).exists():
        return _read_description(root)
    return _ask_moabb(settings.dataset, _arguments(settings))


@cache
def _ask_moabb(name: str, arguments: str) -> Description:
    """Ask in another process, which keeps MOABB, MNE and their settings out of Snakemake's."""
    _check_installed()
    command = [sys.executable, "-m", "autobayes.datasets._moabb_library", name, arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise UserError(done.stderr.strip().rpartition("\n")[2])
    return Description(**json.loads(done.stdout.splitlines()[-1]))


def _check_installed() -> None:
    if find_spec("moabb") is None:
        raise UserError(
            "MOABB's data sets need the extra `moabb`. Install it with `pip install '.[moabb]'` in "
            "a clone of autobayes, or with `pip install moabb`."
        )


def _library() -> Any:
    _check_installed()
    from autobayes.datasets import _moabb_library

    return _moabb_library


SOURCE = Source(
    title="MOABB's data set",
    kind="signal",
    modality="EEG",
    credit="MOABB",
    settings=MoabbSettings,
    locate=locate,
    read=read,
    prepare=prepare,
    review=sheet.review,
    protocols=("cross_subject",),
)
