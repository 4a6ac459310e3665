"""Which baselines and heads there are. A baseline's module is imported by name, in its own jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from autobayes.config.base import Kind, Preset
from autobayes.config.schema import StudyKeys
from autobayes.config.views import VIEWS
from autobayes.errors import UserError, unknown

JOINT = "joint"


@dataclass(frozen=True)
class BaselineEntry:
    """``module`` has a function of the baseline's name.

    A ``quick`` one runs under ``quick``. One that is too slow to ``cross_fit`` meets the blend on
    the validation people alone.
    """

    module: str
    kinds: tuple[Kind, ...] = ("signal",)
    quick: tuple[Kind, ...] = ()
    cross_fit: bool = True


_GENERAL, _SIGNALS = (f"autobayes.learners.baselines.{name}" for name in ("general", "signals"))
BASELINES = {
    "majority": BaselineEntry(_GENERAL, get_args(Kind), get_args(Kind), cross_fit=False),
    "logistic_regression": BaselineEntry(_GENERAL, get_args(Kind), ("table", "image")),
    "extra_trees": BaselineEntry(_GENERAL, get_args(Kind)),
    "lda": BaselineEntry(_SIGNALS, quick=("signal",)),
    "tangent_space": BaselineEntry(_SIGNALS),
    "eegnet": BaselineEntry("autobayes.learners.baselines.eegnet", cross_fit=False),
    "hudgins": BaselineEntry(_SIGNALS, quick=("signal",)),
    "xdawn": BaselineEntry(_SIGNALS),
    "cca": BaselineEntry(_SIGNALS, quick=("signal",)),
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
    offered: Sequence[str] = {"signal": VIEWS, "table": VIEWS[:1], "image": ()}[kind]
    if wanted is None:
        wanted = offered if preset == "fast" else ()
    return tuple(view for view in offered if view in wanted)


def head_name(view: str) -> str:
    """Return the row of a view's head."""
    return f"ridge_{view}"


def head_names(views: Sequence[str]) -> tuple[str, ...]:
    """Return the rows of the heads on ``views``, and last the joint one."""
    return tuple(map(head_name, (*views, JOINT))) if views else ()
