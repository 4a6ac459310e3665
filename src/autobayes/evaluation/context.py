"""What context gains on the test side, scored so that an experiment's script cannot help."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from autobayes import store
from autobayes.data.script import Script, states_of
from autobayes.data.target import Measurement
from autobayes.data.timeline import Timeline, changes
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.records import Record
from autobayes.model.context.fitting import fit_context
from autobayes.model.context.stacker import FORMS, Context
from autobayes.model.fold import Fold


@dataclass(frozen=True)
class ContextScores:
    """A protocol's results with context. They are empty where it has none.

    Attributes:
        verdict: What ``verdict.json`` holds under ``context``.
        contexts: Each fold's.
        timeline: The test trials as they were scored.
        said: For each form, the predicted label of each row of ``timeline``.
        ranking: The test subjects from the worst to the best, with ``both``.
    """

    verdict: Record | None = None
    contexts: Sequence[Context] = ()
    timeline: Timeline | None = None
    said: Mapping[str, np.ndarray] = field(default_factory=dict)
    ranking: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        cases: Cases,
        posteriors: Sequence[np.ndarray],
        contexts: Sequence[Context | None],
        seed: int = 0,
    ) -> "ContextScores":
        """Score each fold's context, given its posterior of single windows for every trial.

        There is nothing to score unless most folds kept a form, and single windows beat chance.
        """
        trials, fitted = cases.trials, [context for context in contexts if context]
        tested = Timeline.of_trials(trials, np.unique(cases.row))
        n_kept = sum(bool(context.stackers) for context in fitted)
        if len(fitted) < len(contexts) or 2 * n_kept <= len(fitted) or not tested.step:
            return cls()
        states = states_of(trials)
        scripted = Script.of(tested, states, cases.person).shared or any(c.scripted for c in fitted)
        timelines = [Timeline.of_trials(trials, rows) for rows in cases.rows]
        if scripted:
            timelines = [each.shuffled(states, cases.person, seed) for each in timelines]
        timeline = Timeline(*map(np.concatenate, zip(*map(astuple, timelines), strict=True)))
        cases = replace(cases, rows=[each.rows for each in timelines], single_trials=True)
        target, measured = cases.target, trials.values is not None
        scores, said, verdict = {}, {}, dict[str, Any](scripted=scripted)
        for form in FORMS:
            folds = [
                (context.target(form), context(posterior, own, form)[own.rows])
                for context, posterior, own in zip(fitted, posteriors, timelines, strict=True)
            ]
            answers = np.concatenate([own.answer(posterior) for own, posterior in folds])
            scores[form], said[form] = (
                cases.score(answers),
                answers if measured else target.decode(answers),
            )
            score = scores[form].score
            if measured:
                low, high = np.concatenate(
                    [cast(Measurement, own).interval(p) for own, p in folds]
                ).T
                coverage = float(np.mean((low <= cases.y) & (cases.y <= high)))
                entry = score.columns("mae") | {"coverage": coverage}
            else:
                entry = {target.metric.name: score.value, "low": score.low, "high": score.high}
                entry |= agreement(timeline.breaks, cases.y, said[form])
            gain = scores[form].merit - scores["none"].merit
            verdict[form] = entry | gain.columns("gain") | {"scripted": scripted}
        del verdict["none"]
        if not scores["none"].above_chance:
            return cls()
        if not measured:
            verdict["past"]["added_delay"] = _added_delay(timeline, trials.y, said)
        # The last answers are those of `both`.
        misses = np.abs(cases.by_subject(answers) - target.metric.perfect)
        ranking = np.unique(trials.subject[cases.row])[np.argsort(-misses)].tolist()
        return cls(verdict, fitted, timeline, said, ranking)


def write_context(trials: Trials, folds: list[Fold], seed: int, out: Path) -> None:
    """Fit each fold's context, score it, and store the ``ContextScores``."""
    ensembles = [fold.posteriors("ensemble") for fold in folds]
    splits = [fold.split for fold in folds]
    contexts = [fit_context(trials, *each, seed) for each in zip(splits, ensembles, strict=True)]
    posteriors = [ensemble.task for ensemble in ensembles]
    store.save(ContextScores.of(Cases.of(trials, splits), posteriors, contexts, seed), out, True)


def agreement(breaks: np.ndarray, y: np.ndarray, said: np.ndarray) -> Record:
    """Return Cohen's kappa and the changes of class, of labels in the order of time."""
    chance = np.bincount(y, minlength=said.max() + 1)[said].mean() / len(y)
    predicted, true = (int(np.sum(changes(each) & ~breaks)) for each in (said, y))
    kappa = (np.mean(said == y) - chance) / (1 - chance) if chance < 1 else None
    return {"kappa": kappa and float(kappa), "changes": predicted, "true_changes": true}


def _added_delay(timeline: Timeline, y: np.ndarray, said: Mapping[str, np.ndarray]) -> float | None:
    """Return the mean seconds by which ``past`` is first right later than single windows are.

    That is after the changes of class that both of them catch.
    """
    starts, places = np.flatnonzero(changes(timeline.bouts(y))), np.arange(len(timeline.rows))
    alone, past = (
        np.fmin.reduceat(np.where(said[form] == y[timeline.rows], places, np.nan), starts)
        for form in ("none", "past")
    )
    later = (past - alone)[~timeline.breaks[starts] & np.isfinite(past + alone)]
    return float(later.mean() * timeline.step) if len(later) else None
