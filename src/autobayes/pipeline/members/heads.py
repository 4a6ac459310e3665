"""The linear heads, as one member: they share their inner folds, and take a second together."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from autobayes.config.base import Protocol
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.learners.catalogue import head_names
from autobayes.learners.protocol import Fit
from autobayes.pipeline.member import Member, Runtime

if TYPE_CHECKING:
    from autobayes.pipeline.study import Study


def members(study: "Study", protocol: Protocol, refit: bool) -> list[Member]:
    """Return the member that gives a row for each view and a joint one, if there is any view."""
    options = {"views": study.views, "refit": refit}
    heads = Member("heads", options, head_names(study.views), reads_views=True)
    return [heads] if study.views else []


def fit(
    name: str,
    trials: Trials,
    split: Split,
    seed: int,
    runtime: Runtime,
    *,
    views: Sequence[str],
    refit: bool,
) -> dict[str, Fit]:
    """Fit the heads. One whose view does not suit the trials says why."""
    from autobayes.learners.linear.heads import fit_heads

    return fit_heads(trials, split, views, refit)
