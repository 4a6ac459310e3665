"""What ``fit``, ``Model.evaluate`` and ``compare`` return."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from autobayes.evaluation.comparison import Pair
from autobayes.evaluation.predictions import Predictions
from autobayes.evaluation.verdict import Verdict
from autobayes.reporting.summary import Summary

if TYPE_CHECKING:
    import pandas as pd

    from autobayes.model.core import Model


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A model with its verdict, from ``fit`` or ``Model.evaluate``. Print it for the details.

    Attributes
    ----------
    model : Model
    verdict : Verdict
        It has an attribute for each key of ``verdict.json``, and the main ``score``.
    predictions : pandas.DataFrame
        What ``predictions.csv`` holds.
    folder : Path or None
        Where the files are, if any were written.

    Examples
    --------
    >>> result = model.evaluate({"x": X_new, "y": y_new})
    >>> result.verdict.status
    'above_chance'
    >>> result.predictions[["trial", "label"]].head(1).to_dict("records")
    [{'trial': 1, 'label': 'fist'}]
    """

    model: "Model"
    verdict: Verdict
    summary: Summary
    held_out: Predictions
    folder: Path | None

    def __repr__(self) -> str:
        return self.summary.text(brief=True)

    def __str__(self) -> str:
        return self.summary.text()

    @property
    def predictions(self) -> "pd.DataFrame":
        """A row for each held-out trial."""
        import pandas as pd

        return pd.DataFrame(self.held_out.table)


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Studies in pairs, from ``compare``.

    Attributes
    ----------
    pairs : tuple of Pair
        Each has ``first``, ``second``, their ``difference`` with its ``low`` and ``high``,
        ``p_holm``, the name of the ``better`` or None, each person's two scores as ``people``, and
        the ``settings`` that differ.
    table : pandas.DataFrame
        What the CSV file holds.

    Examples
    --------
    >>> new = {"x": X_new, "y": y_new}
    >>> comparison = autobayes.compare(model.evaluate(new), model.evaluate(new))
    >>> comparison.table[["difference", "p_holm"]].to_dict("records")
    [{'difference': 0.0, 'p_holm': 1.0}]
    """

    pairs: tuple[Pair, ...]
    text: str

    def __repr__(self) -> str:
        return self.text

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each pair."""
        import pandas as pd

        return pd.DataFrame([pair.columns() for pair in self.pairs])
