"""Which baselines and heads there are. A baseline's module is imported by name, in its own jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from autobayes.config.base import Kind, Preset
from autobayes.config.schema import StudyKeys
from autobayes.errors import UserError, unknown
from autobayes.features.views.catalogue import VIEWS

JOINT = "joint"
# Linear models are cheap, so they are cross-fitted in more folds than networks and trees.
LINEAR_INNER_FOLDS = 4


@dataclass(frozen=True)
class BaselineEntry:
    """``module`` has a function of the baseline's name, which takes data of these ``kinds``.

    It runs under ``quick`` on the kinds listed there. A ``slow`` one is tuned on the validation
    trials alone, and cross-fitted in fewer folds. A ``linear`` one learns what a head would.
    """

    module: str = "autobayes.learners.baselines.classic"
    kinds: tuple[Kind, ...] = ("signal",)
    quick: tuple[Kind, ...] = ("signal",)
    slow: bool = False
    linear: bool = True


_ALL = get_args(Kind)
BASELINES = {
    "majority": BaselineEntry(kinds=_ALL, quick=_ALL),
    "logistic_regression": BaselineEntry(kinds=_ALL, quick=("table", "image"), slow=True),
    "extra_trees": BaselineEntry(kinds=_ALL, quick=(), slow=True, linear=False),
    "lda": BaselineEntry(),
    "tangent_space": BaselineEntry(),
    "eegnet": BaselineEntry(
        "autobayes.learners.baselines.eegnet", quick=(), slow=True, linear=False
    ),
    "hudgins": BaselineEntry(),
    "xdawn": BaselineEntry(),
    "cca": BaselineEntry(),
}
# A measurement has these in their place. The classifiers can be named too, and learn its bins.
REGRESSORS = ("median", "ridge", "boosted_trees")
BASELINES |= dict.fromkeys(REGRESSORS, BaselineEntry("autobayes.learners.baselines.regressors", ()))


def baselines_for(kind: Kind, has_frequencies: bool = False) -> tuple[str, ...]:
    """Return the baselines that take this kind of data."""
    suited = (name for name, baseline in BASELINES.items() if kind in baseline.kinds)
    return tuple(name for name in suited if name != "cca" or has_frequencies)


def chosen_baselines(
    keys: StudyKeys, kind: Kind, has_frequencies: bool, continuous: bool = False
) -> tuple[str, ...]:
    """Return those of the key ``baselines`` that suit the data."""
    for name in keys.baselines or ():
        if name not in BASELINES:
            raise unknown("baseline", name, BASELINES)
    if "cca" in (keys.baselines or ()) and kind == "signal" and not has_frequencies:
        raise UserError("The baseline cca needs the stimuli's `frequencies`, in Hz. Set them.")
    usual = [name for name, each in BASELINES.items() if kind in each.quick or not keys.quick]
    regressors = REGRESSORS if continuous else ()
    wanted = (regressors or usual) if keys.baselines is None else keys.baselines
    return tuple(n for n in (*regressors, *baselines_for(kind, has_frequencies)) if n in wanted)


def views_for(kind: Kind, preset: Preset, wanted: Sequence[str] | None = None) -> tuple[str, ...]:
    """Return the views that get a head. A table's one view is its columns."""
    heads = [name for name, view in VIEWS.items() if view.head]
    for name in set(wanted or ()).difference(heads):
        raise unknown("view", name, heads)
    offered = {"signal": heads, "table": ["stats"], "image": []}[kind]
    if wanted is None:
        wanted = offered if preset == "fast" else ()
    return tuple(view for view in offered if view in wanted)


def head_name(view: str) -> str:
    """Return the row of a view's head."""
    return f"ridge_{view}"


def head_names(views: Sequence[str]) -> tuple[str, ...]:
    """Return the rows of the heads on ``views``, and last the joint one."""
    return tuple(map(head_name, (*views, JOINT))) if views else ()
