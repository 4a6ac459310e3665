"""The names of the views. They stand apart, so that a new one does not rerun every job."""

from typing import Literal, get_args

# Functions of one trial, computed once for all folds. Graph models can read them too.
FixedView = Literal["stats", "waves", "spectrum", "covariance", "kernels", "peaks"]
VIEWS: tuple[str, ...] = get_args(FixedView)
# With those that are estimated in each fold, for a head alone.
View = Literal[FixedView, "tangent", "evoked"]
ALL_VIEWS: tuple[str, ...] = get_args(View)
