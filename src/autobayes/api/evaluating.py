"""``evaluate``: does a fitted model hold in another study?"""

from collections.abc import Iterator
from dataclasses import astuple, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from autobayes import ownership
from autobayes.api.inputs import as_file
from autobayes.api.results import Result
from autobayes.data.posteriors import Posteriors
from autobayes.data.scaling import groups_of
from autobayes.data.trials import MISSING, WARNING, Trials, encode, levels_of
from autobayes.errors import UserError, naming, some
from autobayes.evaluation import predictions as held
from autobayes.evaluation.external import context_on, controls_on, counting_every_trial
from autobayes.evaluation.scores import ENSEMBLE, Scores
from autobayes.evaluation.verdict import VERDICT_FILE, Verdict
from autobayes.features.measurement import as_measurement, numbers_of
from autobayes.files import user_path
from autobayes.model.answers import answer_columns
from autobayes.model.applying import Applied
from autobayes.model.core import UNMONITORED, Model
from autobayes.model.inputs import fingerprints
from autobayes.model.priors import shares_of
from autobayes.reading.another import as_study
from autobayes.reading.new import read_new
from autobayes.reading.review import with_classes
from autobayes.reporting.external import summarise_external, write_external_report

PROTOCOL = "another_study"
_REPORT = "report.html"
# A model beside the verdict would seem to be the one that was judged.
_IN_THE_WAY = (_REPORT, held.TABLE_FILE, held.STORED_FILE, "model/model.json")


def evaluate(
    model: Model,
    data: Any,
    out: str | PathLike[str] | None = None,
    step: float | None = None,
    overwrite: bool = False,
    verbose: bool = False,
) -> Result:
    """Score ``model`` on labelled ``data``. ``Model.evaluate`` describes the parameters."""
    with as_file(data) as source:
        new = read_new(source, model.spec, step)
    if verbose:
        print(*new.summary, sep="\n", flush=True)
    every, recorded = as_study(new, model.spec)
    with naming(source):
        applied = _applied(model, every, new.usable)
        rows, trials = _labelled(model, every)
        said = [*_cautions(model, every, applied, rows)]
    posterior, places = applied.posterior[rows], held.taken(recorded.places, rows)
    columns = held.taken(recorded.columns, rows)
    checks = controls_on(trials, posterior, replace(recorded, columns=columns), model.ensemble)
    context = context_on(held.without_signals(trials), posterior, model.context)
    cases, posterior = counting_every_trial(held.without_signals(trials), posterior)
    folds = [Posteriors(posterior)] * len(cases.splits)
    scores = Scores.of(cases, [(ENSEMBLE, "combination", folds)])
    if model.personal or model.calibration:
        scores = replace(scores, test_subjects="seen")
    trials = cases.trials.with_provenance(notes=(*every.provenance.notes, *said))
    notes = (*(note for note in said if not note.startswith(WARNING)), *checks.notes)
    verdict = Verdict.of(trials, scores, replace(checks, notes=notes), PROTOCOL)
    verdict = replace(verdict, promised=scores.kind(*model.promised) if model.promised else None)
    verdict = replace(verdict, context=None if verdict.status == "chance" else context)
    summary = summarise_external(verdict, scores, trials, model.classes_)

    posteriors = [posterior[own] for own in cases.rows]
    shares = shares_of(None, model.spec.classes, model.shares)
    answers = answer_columns(model.target, applied.posterior, shares)
    for name, pooled in held.pooled_column(cases, posteriors).items():
        answers[name] = np.full(len(every), np.nan if model.measurement else "", pooled.dtype)
        answers[name][rows[np.concatenate(cases.rows)]] = pooled
    labels = numbers_of(new.label) if model.measurement else new.label
    table = held.table_of(every, recorded.places, labels, answers | applied.remarks())
    held_out = held.Predictions(cases, posteriors, places, table, _settings(model))
    folder = None if out is None else user_path(out)
    if folder:
        others = [folder / name for name in _IN_THE_WAY]
        with ownership.replacing(folder / VERDICT_FILE, others, "evaluate", overwrite):
            held_out.save(folder)
            write_external_report(summary, verdict, scores, trials, folder / _REPORT)
            verdict.save(folder)
    return Result(model, verdict, summary, held_out, folder)


def model_with_promise(folder: Path) -> Model:
    """Open a model. An earlier release's has its study's score only in the verdict beside it."""
    model = Model.load(folder)
    if model.promised or not (folder / VERDICT_FILE).is_file():
        return model
    return replace(model, promised=astuple(Verdict.load(folder).score))


def _applied(model: Model, every: Trials, usable: np.ndarray) -> Applied:
    """Predict the usable trials. Refuse those of training, and signals that are mostly bad."""
    if (model.calibration or model.reference) and len(people := levels_of(every.subject)) > 1:
        raise UserError(
            f"This model is calibrated to one person, and there are {len(people)} "
            f"({some(people)}). Give that person's trials, or the model as it was fitted."
        )
    rows = np.flatnonzero(usable)
    # A study that aligns scores each person on their own reference, which reads no label.
    aligns = model.aligned and not model.reference
    groups = [rows[own] for own in groups_of(every.subject[rows])] if aligns else [rows]
    pieces = [
        Applied.of(model.aligned_on(own) if aligns else model, own)
        for own in map(every.take, groups)
    ]
    applied = Applied.joined(pieces, np.concatenate(groups), len(every))
    # Rows of a few discrete values recur by chance, about as often as they do within this study.
    by_chance = len(rows) - len(np.unique(fingerprints(every.x)[rows]))
    if (n_seen := applied.seen.sum()) > by_chance or applied.seen[rows].all():
        whose = some(levels_of(every.subject[applied.seen])) or "with no name"
        raise UserError(
            f"{n_seen:,} of its {len(every):,} trials were in this model's training or calibration "
            f"(subjects {whose}), so a score would flatter it. Leave those recordings out."
        )
    if model.monitor and applied.screening:
        applied.screening.require_mostly_good(model.monitor.names)
    return applied


def _labelled(model: Model, every: Trials) -> tuple[np.ndarray, Trials]:
    """Return the rows whose label the model could give, and those trials in the model's terms."""
    if model.measurement:
        known = np.isfinite(numbers_of(every.classes))
    else:
        known = encode(np.array(every.classes), model.spec.classes) >= 0
    if known.sum() < 2:
        wanted = "numbers" if model.measurement else f"the classes {some(model.spec.classes)}"
        raise UserError(
            f"A score needs two different labels that the model knows, which are {wanted}. It has: "
            f"{some(filter(None, every.classes)) or 'none'}. Label the trials so, or use `predict`."
        )
    trials = every.take(rows := np.flatnonzero(known[every.y]))
    if model.measurement:
        return rows, replace(as_measurement(trials), binned_by=model.measurement)
    return rows, with_classes(trials, model.spec.classes)


def _cautions(model: Model, every: Trials, applied: Applied, scored: np.ndarray) -> Iterator[str]:
    """Yield what was not scored, and what else a reader must know. The gravest are warnings."""
    if model.doubt:
        yield f"{WARNING}{model.doubt}"
    if not model.personal and (same := sorted({*levels_of(every.subject)} & {*model.subjects})):
        yield (
            f"{WARNING}training also had subjects named {some(same)}. If they are the same people, "
            "they are not new, and the score may flatter the model."
        )
    if model.personal and (others := sorted({*levels_of(every.subject)} - {*model.subjects})):
        yield f"{WARNING}this is the model of {model.subjects[0]}, used on {some(others)}."
    if n_blank := np.count_nonzero(~applied.decided[scored]):
        how = "the error of a guess" if model.measurement else "wrong"
        yield (
            f"{WARNING}{n_blank:,} of {len(scored):,} trials have a bad signal and no prediction. "
            f"They count as {how}."
        )
    unscored = np.delete(every.y, scored)
    names = [name for name in np.array(every.classes)[np.unique(unscored)] if name]
    absent = [] if model.measurement else [c for c in model.spec.classes if c not in every.classes]
    unfamiliar = applied.unfamiliar[applied.decided].mean()
    sentences = {
        f"Not scored: {len(unscored):,} trials without a label that the model knows.": len(
            unscored
        ),
        f"Only this study has the labels {some(names)}.": names,
        f"Only the model has the classes {some(absent)}.": absent,
        f"{applied.seen.sum():,} trials equal some of training, as rows of few values may by "
        "chance.": applied.seen.any(),
        f"{unfamiliar:.0%} of the trials are unlike those of training.": 2 * unfamiliar > 1,
        "Trials that name no subject count as one person.": MISSING in every.subject,
        "Each person was aligned on all of their unlabelled trials, so the score is "
        "transductive.": model.aligned and not model.reference,
        UNMONITORED: not model.monitor,
    }
    yield from filter(sentences.get, sentences)


def _settings(model: Model) -> dict[str, Any]:
    """Return what tells one evaluation from another of the same trials."""
    return {
        "protocol": PROTOCOL,
        "model": model.origin[:8],
        "members": tuple(model.ensemble.members),
        "calibration": model.calibration and model.calibration.method,
        **model.spec.model_dump(include=held.READING),
    }
