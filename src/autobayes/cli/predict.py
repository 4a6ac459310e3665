"""``autobayes predict``: a row for each trial, or for each person."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.cli.apply import check_one_person, check_signals, position, read_input
from autobayes.cli.timeline import bouts, form_to_use, timeline_of
from autobayes.data.design import pool_by_person
from autobayes.data.scaling import groups_of
from autobayes.data.selection import class_balance
from autobayes.data.trials import MISSING, Trials, encode, levels_of
from autobayes.errors import UserError, some
from autobayes.features.measurement import numbers_of
from autobayes.files import write_csv
from autobayes.model.answers import answer_columns
from autobayes.model.applying import Applied
from autobayes.model.core import Model
from autobayes.model.folder import inner_folder
from autobayes.model.monitor.core import FAMILIAR
from autobayes.model.priors import shares_of
from autobayes.ownership import check_output
from autobayes.reading.new import NewInput

_UNEVEN = 1.25


@dataclass(frozen=True)
class _Answers(Applied):
    """An entry for each row of the output. ``places`` yields the columns that say what a row is."""

    places: Iterator[dict[str, Any]] = field(kw_only=True)
    label: np.ndarray = field(kw_only=True)


def predict(
    folder: Path,
    source: Path,
    out: Path,
    step: float | None,
    overwrite: bool,
    by: str = "trial",
    prior: str | None = None,
    person: str | None = None,
    context: str | None = None,
    timeline_file: Path | None = None,
) -> None:
    """Write a row per trial or subject, with its prediction and how sure that is."""
    outputs = [out, *filter(None, [timeline_file])]
    if len({file.resolve() for file in outputs}) < len(outputs):
        raise UserError(f"--out and --timeline are both {out}. Give each a file of its own.")
    for file in outputs:
        check_output(file, [inner_folder(folder), source], overwrite)
    model = Model.load(folder)
    model = model.for_subject(person) if person else model
    classes = model.spec.classes
    if (prior or timeline_file) and model.measurement:
        flag = "--prior" if prior else "--timeline"
        raise UserError(f"{flag} is for classes, and this model predicts a measurement.")
    shares = shares_of(prior, classes, model.shares)
    new, answers = _by_trial(model, source, step)
    for file in outputs:
        check_output(file, new.sources, overwrite)
    if model.calibration or model.reference:
        check_one_person(new, source)
    _warn(model, new, answers)
    timeline = timeline_of(new, answers.decided)
    # A person's one answer pools single windows, as the verdict's does.
    form = form_to_use(model, timeline, context or ("none" if by == "subject" else None))
    if model.context:
        answers = replace(answers, posterior=model.context(answers.posterior, timeline, form))
    if timeline_file:
        write_csv(timeline_file, bouts(model, new, timeline, answers.posterior), True)
        print(f"Wrote the timeline to {timeline_file}")
    if by == "subject":
        answers = _by_subject(new, answers)
    decided = answers.decided
    columns = answer_columns(model.target_with(form), answers.posterior, shares)
    columns |= ({"label": answers.label} if any(answers.label) else {}) | answers.remarks()
    rows = (
        place | {name: values[row] for name, values in columns.items()}
        for row, place in enumerate(answers.places)
    )
    write_csv(out, rows, same_columns=True)
    print(f"Wrote {decided.sum()} predictions{', one per subject,' * (by == 'subject')} to {out}")
    if not model.measurement and shares.max() > _UNEVEN * shares.min():
        named = some(f"{name} {share:.0%}" for name, share in zip(classes, shares, strict=True))
        print(
            f"The probabilities take the classes' shares to be {named}. "
            "`prediction` weighs the classes alike, so it is not always the likeliest."
        )
    _score(model, new, answers, columns)


def _by_trial(model: Model, source: Path, step: float | None) -> tuple[NewInput, _Answers]:
    pieces = []

    def classify(trials: Trials) -> np.ndarray:
        pieces.append(Applied.of(model, trials))
        return pieces[-1].posterior

    new = read_input(model, source, step, classify)
    applied = Applied.joined(pieces, np.flatnonzero(new.usable), len(new))
    if model.monitor and applied.screening:
        check_signals(applied.screening, model.monitor.names, new, source)
    places = (position(new, row) for row in range(len(new)))
    return new, _Answers(**vars(applied), places=places, label=new.label)


def _by_subject(new: NewInput, trials: _Answers) -> _Answers:
    """Pool each person's trials as the verdict does. One who is mostly bad gets no prediction."""
    if (unnamed := new.subject == MISSING).any():
        print(f"{unnamed.sum():,} trials name no subject, so each of their files counts as one.")
    subject = np.where(unnamed, new.file, new.subject)
    names, codes = np.unique(subject, return_inverse=True)
    posterior, decided = np.full((len(names), trials.posterior.shape[1]), np.nan), trials.decided
    pooled, values = pool_by_person(trials.posterior[decided], subject[decided])
    posterior[np.searchsorted(names, pooled)] = values
    counts = np.bincount(codes[decided], minlength=len(names))
    posterior[2 * counts < np.bincount(codes, new.usable)] = np.nan
    labels = [levels_of(new.label[rows]) for rows in groups_of(codes)]
    return _Answers(
        posterior,
        2 * np.bincount(codes, trials.unfamiliar) > counts,
        np.bincount(codes, trials.seen) > 0,
        np.full(len(names), ""),
        places=({"subject": name, "trials": n} for name, n in zip(names, counts, strict=True)),
        label=np.array([each[0] if len(each) == 1 else "" for each in labels]),
    )


def _warn(model: Model, new: NewInput, answers: _Answers) -> None:
    owner, people = model.calibration and model.calibration.subject, levels_of(new.subject)
    if owner and people and owner not in people:
        print(
            f"Warning: this model was calibrated to subject {owner}, and the trials are of "
            f"{people[0]}. Use the fitted model, or calibrate it to {people[0]}."
        )
    if model.personal and (others := sorted({*people} - {*model.subjects})):
        print(
            f"Warning: this is the model of {model.subjects[0]}, used on trials of {some(others)}."
        )
    if 2 * (share := answers.unfamiliar[answers.decided].mean()) > 1:
        known = "the calibration" if model.monitor and model.monitor.person else "training"
        print(
            f"Warning: {share:.0%} of the trials are unlike those of {known}, where "
            f"{1 - FAMILIAR:.0%} is usual. Their `note` says so, and their predictions are "
            "guesses. Check the sensors' places, the unit and the mains, or calibrate to a new "
            "recording of this person."
        )


def _score(model: Model, new: NewInput, answers: _Answers, columns: dict[str, np.ndarray]) -> None:
    """Print the score of the labelled rows that are new to the model, and what limits it."""
    y, values = encode(answers.label, model.spec.classes), numbers_of(answers.label)
    labelled = np.isfinite(values) & answers.decided if model.measurement else y >= 0
    if n_seen := np.count_nonzero(answers.seen & labelled):
        print(f"{n_seen:,} with a label were in training or calibration, and get no score.")
    if not (scored := ~answers.seen & labelled).any():
        return
    which = f"On the {scored.sum():,} {'others ' * bool(n_seen)}with a label"
    if model.measurement:
        true, (predicted, low, high) = (
            values[scored],
            (columns[name][scored] for name in ("prediction", "low", "high")),
        )
        print(
            f"{which}: a mean absolute error of {np.abs(predicted - true).mean():.3g}, and "
            f"{np.mean((low <= true) & (true <= high)):.0%} lie from `low` to `high`."
        )
    else:
        y, right = y[scored], (columns["prediction"] == answers.label)[scored]
        print(
            f"{which}: {right.mean():.1%} accuracy, and {class_balance(y) @ right:.1%} balanced "
            "accuracy."
        )
        if n_blank := np.count_nonzero(scored & ~answers.decided):
            print(f"{n_blank:,} of them have no prediction, and count as wrong.")
        if len(covered := model.classes_[np.unique(y)]) < len(model.classes_):
            print(
                f"That covers {len(covered)} of the {len(model.classes_)} classes "
                f"({some(covered)}), so it cannot be set beside the verdict's score."
            )
    if not model.personal and (known := np.intersect1d(new.subject, model.subjects).tolist()):
        print(
            f"Training had subjects named {some(known)}. If these are the same, they are not new."
        )
