"""``autobayes predict``: a row for each trial, or for each person."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.cli.apply import check_one_person, check_signals, position, read_input
from autobayes.data.design import pool_by_person
from autobayes.data.scaling import groups_of
from autobayes.data.selection import class_balance
from autobayes.data.trials import MISSING, Trials, encode, levels_of
from autobayes.errors import some
from autobayes.files import write_csv
from autobayes.model.core import Model
from autobayes.model.folder import inner_folder
from autobayes.model.inputs import fingerprints
from autobayes.model.monitor.core import FAMILIAR
from autobayes.model.monitor.screening import Screening
from autobayes.model.priors import shares_of, with_shares
from autobayes.ownership import check_output
from autobayes.reading.new import NewInput

_UNEVEN = 1.25


@dataclass(frozen=True)
class _Answers:
    """An entry for each row of the output. ``posterior`` is at equal priors, or NaN.

    ``places`` yields the columns that say what a row is. ``seen`` masks the rows that the model has
    learnt from, and ``left_out`` names a row's dead channels.
    """

    places: Iterator[dict[str, Any]]
    posterior: np.ndarray
    unfamiliar: np.ndarray
    seen: np.ndarray
    label: np.ndarray
    left_out: dict[int, str]

    @property
    def decided(self) -> np.ndarray:
        """Mask the rows that have a prediction."""
        return ~np.isnan(self.posterior[:, 0])


def predict(
    folder: Path,
    source: Path,
    out: Path,
    step: float | None,
    overwrite: bool,
    by: str = "trial",
    prior: str | None = None,
) -> None:
    """Write a row per trial or subject, with its predicted class and a probability for each."""
    check_output(out, [inner_folder(folder), source], overwrite)
    model = Model.load(folder)
    classes = model.spec.classes
    shares = shares_of(prior, classes, model.shares)
    new, answers = _by_trial(model, source, step)
    check_output(out, new.sources, overwrite)
    if model.calibration or model.reference:
        check_one_person(new, source)
    _warn(model, new, answers)
    if by == "subject":
        answers = _by_subject(new, answers)
    decided, has_labels = answers.decided, any(answers.label)
    predicted = np.where(decided, model.classes_[answers.posterior.argmax(axis=1)], "")
    notes = np.select([~decided, answers.unfamiliar], ["bad_signal", "unfamiliar"], "")
    probabilities = with_shares(answers.posterior, shares)
    rows = (
        place
        | {"prediction": predicted[row]}
        | {f"p_{name}": value for name, value in zip(classes, probabilities[row], strict=True)}
        | ({"label": answers.label[row]} if has_labels else {})
        | {"note": notes[row]}
        | ({"left_out": answers.left_out.get(row)} if answers.left_out else {})
        for row, place in enumerate(answers.places)
    )
    write_csv(out, rows, same_columns=True)
    print(f"Wrote {decided.sum()} predictions{', one per subject,' * (by == 'subject')} to {out}")
    if shares.max() > _UNEVEN * shares.min():
        named = some(f"{name} {share:.0%}" for name, share in zip(classes, shares, strict=True))
        print(
            f"The probabilities take the classes' shares to be {named}. "
            "`prediction` weighs the classes alike, so it is not always the likeliest."
        )
    _score(model, new, answers, predicted)


def _by_trial(model: Model, source: Path, step: float | None) -> tuple[NewInput, _Answers]:
    monitor, hashes, screenings, far = model.monitor, [], [], []

    def classify(trials: Trials) -> np.ndarray:
        hashes.append(fingerprints(trials.x))
        if monitor is None:
            return model.probabilities(trials)
        screening, x = monitor.screen(trials.x)
        posterior, good = np.full((len(x), len(model.classes_)), np.nan), ~screening.bad
        if good.any():
            posterior[good] = model.probabilities(Trials.from_arrays(x[good]))
        screenings.append(screening)
        far.append(monitor.is_unfamiliar(x, posterior.argmax(axis=1)) & good)
        return posterior

    new = read_input(model, source, step, classify)
    usable, left_out = np.flatnonzero(new.usable), {}
    unfamiliar, seen = np.zeros((2, len(new)), dtype=bool)
    seen[usable] = np.isin(np.concatenate(hashes), np.r_[model.seen, model.calibrated_on])
    if monitor:
        screening = Screening(*map(np.concatenate, zip(*screenings, strict=True)))
        check_signals(screening, monitor.names, new, source)
        unfamiliar[usable], dead = np.concatenate(far), screening.left_out
        for row in np.flatnonzero(dead.any(axis=1)):
            left_out[usable[row]] = ", ".join(np.array(monitor.names)[dead[row]])
    places = (position(new, row) for row in range(len(new)))
    posterior = np.where(new.usable[:, None], new.x, np.nan)
    return new, _Answers(places, posterior, unfamiliar, seen, new.label, left_out)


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
        ({"subject": name, "trials": n} for name, n in zip(names, counts, strict=True)),
        posterior,
        2 * np.bincount(codes, trials.unfamiliar) > counts,
        np.bincount(codes, trials.seen) > 0,
        np.array([each[0] if len(each) == 1 else "" for each in labels]),
        {},
    )


def _warn(model: Model, new: NewInput, answers: _Answers) -> None:
    owner, people = model.calibration and model.calibration.subject, levels_of(new.subject)
    if owner and people and owner not in people:
        print(
            f"Warning: this model was calibrated to subject {owner}, and the trials are of "
            f"{people[0]}. Use the fitted model, or calibrate it to {people[0]}."
        )
    if 2 * (share := answers.unfamiliar[answers.decided].mean()) > 1:
        known = "the calibration" if model.monitor and model.monitor.person else "training"
        print(
            f"Warning: {share:.0%} of the trials are unlike those of {known}, where "
            f"{1 - FAMILIAR:.0%} is usual. Their `note` says so, and their predictions are "
            "guesses. Check the sensors' places, the unit and the mains, or calibrate to a new "
            "recording of this person."
        )


def _score(model: Model, new: NewInput, answers: _Answers, predicted: np.ndarray) -> None:
    """Print the score of the labelled rows that are new to the model, and what limits it."""
    y = encode(answers.label, model.spec.classes)
    if n_seen := np.count_nonzero(answers.seen & (y >= 0)):
        print(f"{n_seen:,} with a label were in training or calibration, and get no score.")
    if not (scored := ~answers.seen & (y >= 0)).any():
        return
    y, right = y[scored], (predicted == answers.label)[scored]
    print(
        f"On the {len(y):,} {'others ' * bool(n_seen)}with a label: {right.mean():.1%} accuracy, "
        f"and {class_balance(y) @ right:.1%} balanced accuracy."
    )
    if n_blank := np.count_nonzero(scored & ~answers.decided):
        print(f"{n_blank:,} of them have no prediction, and count as wrong.")
    if len(covered := model.classes_[np.unique(y)]) < len(model.classes_):
        print(
            f"That covers {len(covered)} of the {len(model.classes_)} classes ({some(covered)}), "
            "so it cannot be set beside the verdict's score."
        )
    if known := np.intersect1d(new.subject, model.subjects).tolist():
        print(
            f"Training had subjects named {some(known)}. If these are the same, they are not new."
        )
