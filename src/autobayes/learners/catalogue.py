"""Which baselines and heads there are. A baseline's module is imported by name, in its own jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from autobayes.config.base import Kind, Preset
from autobayes.config.schema import StudyKeys
from autobayes.config.views import ALL_VIEWS
from autobayes.errors import UserError, unknown

JOINT = "joint"
# Linear models are cheap, so they are cross-fitted in more folds than networks and trees.
LINEAR_INNER_FOLDS = 4


@dataclass(frozen=True)
class BaselineEntry:
    """``module`` has a function of the baseline's name, which takes data of these ``kinds``.

    It runs under ``quick`` on the kinds listed there. A ``slow`` one is tuned on the validation
    trials alone, and cross-fitted in fewer folds.
    """

    module: str
    kinds: tuple[Kind, ...] = ("signal",)
    quick: tuple[Kind, ...] = ("signal",)
    slow: bool = False


_GENERAL, _SIGNALS, _EEGNET = (
    f"autobayes.learners.baselines.{name}" for name in ("general", "signals", "eegnet")
)
BASELINES = {
    "majority": BaselineEntry(_GENERAL, get_args(Kind), get_args(Kind)),
    "logistic_regression": BaselineEntry(_GENERAL, get_args(Kind), ("table", "image"), slow=True),
    "extra_trees": BaselineEntry(_GENERAL, get_args(Kind), (), slow=True),
    "lda": BaselineEntry(_SIGNALS),
    "tangent_space": BaselineEntry(_SIGNALS),
    "eegnet": BaselineEntry(_EEGNET, quick=(), slow=True),
    "hudgins": BaselineEntry(_SIGNALS),
    "xdawn": BaselineEntry(_SIGNALS),
    "cca": BaselineEntry(_SIGNALS),
}


def baselines_for(kind: Kind, has_frequencies: bool = False) -> tuple[str, ...]:
    """Return the baselines that take this kind of data."""
    suited = (name for name, baseline in BASELINES.items() if kind in baseline.kinds)
    return tuple(name for name in suited if name != "cca" or has_frequencies)


def chosen_baselines(keys: StudyKeys, kind: Kind, has_frequencies: bool) -> tuple[str, ...]:
    """Return those of the key ``baselines`` that suit the data."""
    for name in keys.baselines or ():
        if name not in BASELINES:
            raise unknown("baseline", name, BASELINES)
    if "cca" in (keys.baselines or ()) and kind == "signal" and not has_frequencies:
        raise UserError("The baseline cca needs the stimuli's `frequencies`, in Hz. Set them.")
    usual = [name for name, each in BASELINES.items() if kind in each.quick or not keys.quick]
    wanted = usual if keys.baselines is None else keys.baselines
    return tuple(name for name in baselines_for(kind, has_frequencies) if name in wanted)


def views_for(kind: Kind, preset: Preset, wanted: Sequence[str] | None = None) -> tuple[str, ...]:
    """Return the views that get a head. A table's one view is its columns."""
    offered: Sequence[str] = {"signal": ALL_VIEWS, "table": ("stats",), "image": ()}[kind]
    if wanted is None:
        wanted = offered if preset == "fast" else ()
    return tuple(view for view in offered if view in wanted)


def head_name(view: str) -> str:
    """Return the row of a view's head."""
    return f"ridge_{view}"


def head_names(views: Sequence[str]) -> tuple[str, ...]:
    """Return the rows of the heads on ``views``, and last the joint one."""
    return tuple(map(head_name, (*views, JOINT))) if views else ()
