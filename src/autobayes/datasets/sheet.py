"""Recordings that a sample sheet lists: a user's own, and the presets ``asl`` and ``rsvp``."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.config.data import ReadingSettings, SheetSettings
from autobayes.data.trials import Trials, encode
from autobayes.datasets.source import Part, Source, chosen_subjects
from autobayes.errors import UserError, some
from autobayes.reading.channels import join
from autobayes.reading.copies import noting_copies
from autobayes.reading.sheet import check_distinct, read_sheet

DEFAULT_SHEET = "samples.csv"


def locate(folder: Path, settings: SheetSettings) -> list[Part]:
    """Return a part per subject. Its first file is the sheet."""
    sheet = settings.sheet.expanduser() if settings.sheet else folder / DEFAULT_SHEET
    if not sheet.is_file():
        raise UserError(
            f"The sample sheet {sheet} does not exist. Its path starts at the folder that you run "
            "from, and config/examples/ has sheets to copy."
        )
    files: dict[str, list[Path]] = {}
    for sample in read_sheet(sheet, settings.nuisances):
        files.setdefault(sample.subject, [sheet]).extend(sample.raw_files())
    # A part names a folder, and a subject may be called anything.
    return [
        Part(
            f"{number}-{re.sub(r'[^A-Za-z0-9]+', '_', subject)[:32]}",
            tuple(dict.fromkeys(files[subject])),
            (subject,),
        )
        for number, subject in enumerate(chosen_subjects(settings, sorted(files)), start=1)
    ]


def read(part: Part, settings: SheetSettings) -> Trials:
    """Read one subject's rows, in the sheet's order."""
    from autobayes.reading.samples import read_sample

    samples = [
        s for s in read_sheet(part.files[0], settings.nuisances) if s.subject in part.subjects
    ]
    trials = join([read_sample(sample, settings) for sample in samples])
    if not len(trials):
        reasons = some(f"{count} {reason}" for reason, count in trials.provenance.dropped.items())
        raise UserError(
            f"{samples[0].place}: subject {part.subjects[0]} is left with no trial. Dropped: "
            f"{reasons}. Check `classes` and `window`, or remove the subject's rows."
        )
    return trials


def review(trials: Trials, settings: ReadingSettings) -> Trials:
    """Put the classes in an order that does not depend on the rows', and check the trials."""
    classes = tuple(sorted(trials.classes[label] for label in np.unique(trials.y)))
    if len(classes) < 2:
        raise UserError(
            f"Every trial has the class '{classes[0]}'. Check the labels, and `classes`."
        )
    if settings.classes is None:
        check_distinct(classes, "The classes", " Or map each under `classes`.")
    elif absent := sorted(set(settings.classes.values()) - set(classes)):
        note = f"No trial was found of these classes: {some(absent)}."
        trials = trials.with_provenance(notes=(*trials.provenance.notes, note))
    trials = noting_copies(trials)
    return replace(trials, y=encode(np.array(trials.classes), classes)[trials.y], classes=classes)


def preset(
    name: str,
    modality: str,
    credit: str,
    settings: type[SheetSettings],
    *,
    shape: tuple[int, int],
    n_classes: int,
    n_subjects: int,
) -> Source:
    """Return the source of one of the paper's data sets whose layout is not known."""
    title = name.upper()

    def locate_preset(folder: Path, chosen: SheetSettings) -> list[Part]:
        if chosen.sheet is None and not (folder / DEFAULT_SHEET).is_file():
            raise UserError(
                f"{title} has no known layout, so it is not downloaded. The paper points to "
                f"http://hdl.handle.net/2047/D20294523. List your copy's files in "
                f"{folder / DEFAULT_SHEET}, as config/examples/{name}.csv does."
            )
        return locate(folder, chosen)

    def review_preset(trials: Trials, chosen: SheetSettings) -> Trials:
        trials = review(trials, chosen)
        told = trials.provenance
        notes = [f"{title} is read from a sample sheet, and may be cut otherwise than the paper's."]
        found = (*trials.x.shape[1:], len(trials.classes))
        if found == (*shape, n_classes):
            return trials.with_provenance(notes=(*told.notes, *notes))
        sizes = "{} channels × {} samples in {} classes".format
        notes.append(
            f"{title} has {sizes(*found)} here, and {sizes(*shape, n_classes)} in the paper."
        )
        scope = "; ".join(filter(None, (told.scope, "not the paper's shape")))
        return trials.with_provenance(scope=scope, notes=(*told.notes, *notes))

    return Source(
        title=title,
        kind="signal",
        modality=modality,
        credit=credit,
        settings=settings,
        locate=locate_preset,
        read=read,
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
