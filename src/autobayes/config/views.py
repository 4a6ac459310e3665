"""The names of the views. They stand apart, so that a new one does not rerun every job."""

from typing import Literal, get_args

View = Literal["stats", "waves", "spectrum", "covariance", "kernels", "peaks"]
VIEWS: tuple[str, ...] = get_args(View)
