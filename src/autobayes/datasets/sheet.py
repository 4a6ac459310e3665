"""Recordings that a sample sheet lists: a user's own, and the presets ``asl`` and ``rsvp``."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from autobayes.config.data import AVERAGE, SheetSettings
from autobayes.data.trials import Trials
from autobayes.datasets.source import Part, Source
from autobayes.errors import UserError
from autobayes.files import user_path
from autobayes.reading.cutting import with_dropped
from autobayes.reading.formats.bids import sidecars
from autobayes.reading.joining import UNSHARED, join
from autobayes.reading.labelled import read_alike, read_rows
from autobayes.reading.options import InputOptions
from autobayes.reading.review import review_classes
from autobayes.reading.sheet import read_sheet

DEFAULT_SHEET = "samples.csv"


def locate(folder: Path, settings: SheetSettings) -> list[Part]:
    """Return a part per subject. Its first file is the sheet."""
    sheet = user_path(settings.sheet) if settings.sheet else folder / DEFAULT_SHEET
    if not sheet.is_file():
        raise UserError(
            f"The sample sheet {sheet} does not exist. Its path starts at the folder that you run "
            "from, and config/examples/ has sheets to copy."
        )
    files: dict[str, list[Path]] = {}
    for row in read_sheet(sheet, _options(settings)):
        needed = [*row.raw_files(), *sidecars(row.file).values()]
        files.setdefault(row.subject, [sheet]).extend(needed)
    # A part names a folder, and a subject may be called anything.
    return [
        Part(
            f"{number}-{re.sub(r'[^A-Za-z0-9]+', '_', subject)[:32]}",
            tuple(dict.fromkeys(files[subject])),
            (subject,),
        )
        for number, subject in enumerate(settings.chosen_subjects(sorted(files)), start=1)
    ]


def read(part: Part, settings: SheetSettings, span: tuple[float, float] | None = None) -> Trials:
    """Read one subject's rows, in the sheet's order.

    A labelled row with no start and end of its own covers ``span``.
    """
    options = _options(settings)
    rows = [row for row in read_sheet(part.files[0], options) if row.subject in part.subjects]
    if span:
        rows = [
            replace(row, start=span[0], end=span[1]) if row.label and row.is_whole else row
            for row in rows
        ]
    files, _ = read_alike(partial(read_rows, rows), options, is_whole=False)
    return join([file.trials for file in files])


def review(trials: Trials, settings: SheetSettings) -> Trials:
    """Check the joined trials, which were prepared before the shared channels were known."""
    across_channels = settings.reference == (AVERAGE,) or settings.max_peak_to_peak
    if across_channels and any(UNSHARED in note for note in trials.provenance.notes):
        raise UserError(
            "The recordings differ in their channels, on which an average `reference` and "
            "`max_peak_to_peak` depend. List the shared ones under `channels`: "
            f"{', '.join(trials.channels)}."
        )
    trials = review_classes(trials, settings)
    # The jobs were planned before any label was read.
    if trials.values is not None and not settings.target:
        raise UserError(
            "The labels look like a measurement. Set the data set's `target` to continuous, or to "
            "classes if they are none."
        )
    return trials


def _options(settings: SheetSettings) -> InputOptions:
    return InputOptions.parse(settings.model_dump(include=set(InputOptions.model_fields)))


def preset(
    name: str,
    modality: str,
    credit: str,
    settings: type[SheetSettings],
    *,
    shape: tuple[int, int],
    n_classes: int,
    n_subjects: int,
    span: tuple[float, float] | None = None,
    where: str = "",
) -> Source:
    """Return the source of one of the paper's data sets whose layout is not known."""
    title = name.upper()

    def locate_preset(folder: Path, chosen: SheetSettings) -> list[Part]:
        if chosen.sheet is None and not (folder / DEFAULT_SHEET).is_file():
            raise UserError(
                f"{title} has no known layout, so it is not downloaded. {where} "
                f"List your copy's files in "
                f"{folder / DEFAULT_SHEET}, as config/examples/{name}.csv does."
            )
        return locate(folder, chosen)

    def review_preset(trials: Trials, chosen: SheetSettings) -> Trials:
        trials = review(trials, chosen)
        note = f"{title} is read from a sample sheet, and may be cut otherwise than the paper's."
        actual = (*trials.x.shape[1:], len(trials.classes))
        if actual == (*shape, n_classes):
            return with_dropped(trials, {}, [note])
        sizes = "{} channels × {} samples in {} classes".format
        differs = f"{title} has {sizes(*actual)} here, and {sizes(*shape, n_classes)} in the paper."
        scope = "; ".join(filter(None, (trials.provenance.scope, "not the paper's shape")))
        return with_dropped(trials, {}, [note, differs]).with_provenance(scope=scope)

    return Source(
        title=title,
        kind="signal",
        modality=modality,
        credit=credit,
        settings=settings,
        locate=locate_preset,
        read=partial(read, span=span),
        review=review_preset,
        n_subjects=n_subjects,
    )


SOURCE = Source(
    title="the sample sheet",
    kind="signal",
    modality="Signals",
    credit="Own recordings",
    settings=SheetSettings,
    locate=locate,
    read=read,
    review=review,
    protocols=("cross_subject",),
)
