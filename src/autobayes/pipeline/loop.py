"""The stages of one fold, called in this process as the rules call them in jobs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from autobayes import store
from autobayes.config.base import Protocol
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.learners.protocol import WEIGHTS, Classifier, Fit
from autobayes.model.blend import Blend
from autobayes.model.ensemble import Ensemble
from autobayes.model.fold import Fold
from autobayes.pipeline.combining import combine, working
from autobayes.pipeline.fitting import fit_member, save_member
from autobayes.pipeline.member import Runtime
from autobayes.pipeline.study import Study
from autobayes.seeds import derive_seed


@dataclass(frozen=True)
class FittedFold:
    """A fold, with the fits of each member's rows by the member's name."""

    fold: Fold
    members: Mapping[str, Mapping[str, Fit]]

    def save(self, folder: Path) -> None:
        """Write what the jobs of the members and of ``ensemble`` would."""
        for name, fits in self.members.items():
            save_member(name, fits, folder)
        store.save(self.fold.ensemble().blend, folder / "ensemble" / WEIGHTS)
        self.fold.posteriors("ensemble").save(folder / "ensemble")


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
    blended: dict[str, Fit] = {}
    for kind, member in study.members(protocol, final).values():
        if member.blended or not final:
            own_seed = derive_seed(seed, member.seed_name or member.name, repeat, number)
            fits = fit_member(
                kind.module, member.name, member.options, trials, split, own_seed, runtime
            )
            members[member.name] = fits
            blended |= fits if member.blended else {}
    usable = working({row: fit.posteriors for row, fit in blended.items()})
    own_seed, n_folds = derive_seed(seed, "ensemble", repeat, number), study.stacking.inner_folds
    posteriors, blend = combine("ensemble", usable, trials, split, None, n_folds, own_seed)
    predictors = {row: cast(Classifier, blended[row].predictor) for row in usable}
    rows = {row: fit.posteriors for fits in members.values() for row, fit in fits.items()}
    ensemble = Ensemble(predictors, cast(Blend, blend))
    return FittedFold(Fold.of(split, rows | {"ensemble": posteriors}, ensemble), members)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep linear algebra to one thread, as in a job. More would add up in another order."""
    # Only the libraries that are loaded can be limited.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield
