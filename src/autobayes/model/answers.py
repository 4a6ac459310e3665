"""What a model says of each trial, as the columns of a table."""

import numpy as np

from autobayes.data.target import Measurement, Target
from autobayes.model.priors import with_shares


def answer_columns(
    target: Target, posterior: np.ndarray, shares: np.ndarray
) -> dict[str, np.ndarray]:
    """Return ``prediction``, and each class's probability or a measurement's ``low`` and ``high``.

    ``posterior`` is at equal priors, and NaN in the rows that are to stay blank. The probabilities
    take the classes' ``shares``.
    """
    if isinstance(target, Measurement):
        low, high = target.interval(posterior).T
        return {"prediction": target.decode(posterior), "low": low, "high": high}
    named = np.array(target.classes)[target.decode(posterior)]
    columns = zip(target.classes, with_shares(posterior, shares).T, strict=True)
    prediction = np.where(np.isnan(posterior[:, 0]), "", named)
    return {"prediction": prediction} | {f"p_{name}": values for name, values in columns}
