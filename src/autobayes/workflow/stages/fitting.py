"""From a split to a fold's members and their combinations."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from autobayes.pipeline.member import COMBINING, Cost
from autobayes.pipeline.registry import MemberKind
from autobayes.workflow.context import Job
from autobayes.workflow.digest import user_digest
from autobayes.workflow.layout import FOLD
from autobayes.workflow.stage import Call, Given, Stage, given, stage
from autobayes.workflow.stages.data import split, stored_fold, trials, with_views
from autobayes.workflow.stages.search import search_finalist


def _member(job: Job) -> Given:
    """Fit the member ``model``, of whatever kind."""
    (kind, member), config = job.members()[job.model], job.run.config
    runtime = {
        "device": config.device,
        "learners_dir": config.learners_dir,
        "folder": job.path(FOLD + "/{model}"),
        "trials": trials(job),
        "splits": split(job),
    }
    return given(
        code=(kind.module, *member.code),
        reruns_with=member.user_module and user_digest(member.user_module, config.learners_dir),
        where={"module": kind.module, "name": job.model, "fold": job.fold, "runtime": runtime},
        options=member.options,
        seed=job.seed(member.seed_name or job.model),
        **with_views(job, member.reads_views),
    )


def _member_cost(job: Job) -> Cost:
    return job.members()[job.model][1].demands


@cache
def member(kind: MemberKind) -> Stage:
    """Return the stage of a kind of member: ``train``, ``baseline``, ``heads`` or ``learner``."""
    function = "pipeline.fitting:write_member"
    return stage(function, FOLD, *kind.outputs, cost=_member_cost, name=kind.rule)(_member)


@stage(
    "pipeline.combining:write_combination",
    FOLD + "/{combination}",
    "posteriors.npz",
    cost=COMBINING,
)
def combine(job: Job) -> Given:
    """Make the row ``combination``. All but ``ensemble`` read just the graph models."""
    name, study = job.combination, job.study
    rows = study.blended if name == "ensemble" else study.models
    return given(
        *making_rows(job, rows),
        name=name,
        trials=trials(job),
        fold=stored_fold(job),
        rows=rows,
        stacking=study.stacking if "meta" in name else None,
        inner_folds=study.stacking.inner_folds if "ensemble" in name else None,
        seed=job.seed(name),
    )


def making_rows(fold: Job, rows: Iterable[str]) -> list[Call]:
    """Return the calls that make these rows of the scores in a fold."""
    wanted = set(rows)
    members = [
        (search_finalist if name in fold.study.finalists else member(kind))(fold, model=name)
        for name, (kind, each) in fold.members().items()
        if not wanted.isdisjoint(each.row_names)
    ]
    return members + [combine(fold, combination=c) for c in fold.study.combinations if c in wanted]


def on_fold(fold: Job, **arguments: Any) -> Given:
    """Give a stage the trials, and a ``fold`` whose ensemble is fitted."""
    needs = making_rows(fold, [*fold.study.blended, "ensemble"])
    return given(*needs, fold=stored_fold(fold), **with_views(fold), **arguments)


def over_folds(job: Job, rows: Iterable[str] = ("ensemble",), **arguments: Any) -> Given:
    """Give a stage the trials, and the protocol's ``folds`` with these ``rows`` in them."""
    needs = (call for fold in job.folds() for call in making_rows(fold, rows))
    return given(*needs, folds=list(map(stored_fold, job.folds())), **with_views(job), **arguments)
