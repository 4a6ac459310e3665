"""Which baselines there are. Their modules are imported by name, in their own jobs alone."""

from autobayes.config.base import Kind

_ANY: tuple[Kind, ...] = ("table", "signal", "image")
_SIGNAL: tuple[Kind, ...] = ("signal",)

# The module that has a function of the baseline's name, and the kinds of data that it takes.
BASELINES = {
    "majority": ("autobayes.learners.baselines.general", _ANY),
    "logistic_regression": ("autobayes.learners.baselines.general", _ANY),
    "extra_trees": ("autobayes.learners.baselines.general", _ANY),
    "lda": ("autobayes.learners.baselines.signals", _SIGNAL),
    "tangent_space": ("autobayes.learners.baselines.signals", _SIGNAL),
    "eegnet": ("autobayes.learners.baselines.eegnet", _SIGNAL),
}


def baselines_for(kind: Kind) -> tuple[str, ...]:
    """Return the baselines that take this kind of data."""
    return tuple(name for name, (_, kinds) in BASELINES.items() if kind in kinds)
