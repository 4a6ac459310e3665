"""The baselines, as members."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from autobayes.config.base import Protocol
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.learners.catalogue import BASELINES, REGRESSORS
from autobayes.learners.protocol import Fit
from autobayes.pipeline.member import Member, Runtime

if TYPE_CHECKING:
    from autobayes.pipeline.study import Study


def members(study: "Study", protocol: Protocol, refit: bool) -> list[Member]:
    """Return the study's baselines.

    Beside the heads, a linear baseline adds nothing to the blend, and would slow each prediction.
    On signals the others add nothing either, once there are graph models too. They are then not
    cross-fitted, which would double their time and change no prediction of the test side.
    ``cca`` knows more than they do, and is blended if the config gives its frequencies.
    """
    has_graphs = study.models and study.source.kind == "signal"
    blended = {
        name: not (study.views and (has_graphs or BASELINES[name].linear))
        for name in study.baselines
    }
    blended |= dict.fromkeys(("majority", *REGRESSORS), False) | {"cca": bool(study.frequencies)}
    frequencies = study.frequencies or study.source.frequencies
    return [
        Member(
            name,
            {
                "refit": refit,
                "cross_fit": blended[name] or BASELINES[name].linear,
                "frequencies": frequencies if name == "cca" else (),
            },
            blended=blended[name],
            code=(BASELINES[name].module,),
            reads_views=name in REGRESSORS and study.reads_views,
            network=name == "eegnet",
        )
        for name in study.baselines
    ]


def fit(
    name: str,
    trials: Trials,
    split: Split,
    seed: int,
    runtime: Runtime,
    *,
    refit: bool,
    cross_fit: bool,
    frequencies: Sequence[float],
) -> dict[str, Fit]:
    """Tune one baseline."""
    from autobayes.learners.baselines.regressors import fit_regressor
    from autobayes.learners.baselines.tuning import fit_baseline

    if name in REGRESSORS:
        return {name: fit_regressor(name, trials, split, refit, seed)}
    options = {"seed": seed, "device": runtime.device, "frequencies": frequencies}
    return {name: fit_baseline(name, trials, split, refit, cross_fit, **options)}
