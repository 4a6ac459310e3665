"""The stages of one fold in memory, for the estimators, which store nothing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from autobayes.config.base import Protocol
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.learners.protocol import Fit
from autobayes.model.ensemble import Ensemble
from autobayes.model.fold import Fold
from autobayes.pipeline.combining import combine, working
from autobayes.pipeline.fitting import fit_member
from autobayes.pipeline.member import Runtime
from autobayes.pipeline.study import Study
from autobayes.seeds import derive_seed


@dataclass(frozen=True)
class FittedFold:
    """A fold, with the fits of each member's rows by the member's name."""

    fold: Fold
    members: Mapping[str, Mapping[str, Fit]]


def fit_fold(
    study: Study,
    trials: Trials,
    split: Split,
    protocol: Protocol,
    runtime: Runtime,
    seed: int,
    *,
    repeat: int = 0,
    number: int = 0,
    final: bool = False,
) -> FittedFold:
    """Fit the members on fold ``number`` of a repeat, and blend them. ``seed`` is the run's.

    The ``final`` fold is not scored, so it fits just the members that are blended.
    """
    members = {}
    for name, (kind, member) in study.members(protocol, final).items():
        if member.blended or not final:
            own = derive_seed(seed, member.seed_name or name, repeat, number)
            members[name] = fit_member(
                kind.module, name, member.options, trials, split, own, runtime
            )
    fits: dict[str, Any] = {row: fit for rows in members.values() for row, fit in rows.items()}
    rows = {row: fit.posteriors for row, fit in fits.items()}
    usable = working({row: rows[row] for row in study.blended})
    own, n_folds = derive_seed(seed, "ensemble", repeat, number), study.stacking.inner_folds
    rows["ensemble"], blend = combine("ensemble", usable, trials, split, None, n_folds, own)
    assert blend
    ensemble = Ensemble({row: fits[row].predictor for row in usable}, blend)
    return FittedFold(Fold.of(split, rows, ensemble), members)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep linear algebra to one thread, as in a job. More would add up in another order."""
    # Only the libraries that are loaded can be limited.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield
