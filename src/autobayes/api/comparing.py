"""``compare``: is one study better than another, on the people and trials that they share?"""

from os import PathLike
from pathlib import Path

from autobayes import ownership, store
from autobayes.api.results import Comparison, Result
from autobayes.errors import UserError
from autobayes.evaluation.comparison import compare_pairs
from autobayes.evaluation.predictions import STORED_FILE, Predictions
from autobayes.files import atomic, user_path, write_csv
from autobayes.reporting.comparison import draw_pairs, pairs_in_words


def compare(
    *studies: Result | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Compare studies or evaluations in pairs, as ``autobayes compare`` does. Nothing is trained.

    Each pair is scored on the trials that both have held out, and tested with the person as the
    unit. The p values are corrected for the number of pairs by Holm's method.

    Parameters
    ----------
    studies : Result or path
        Two or more: what ``fit`` or ``Model.evaluate`` returned, their folders, or a protocol's
        folder among the workflow's results.
    out : path, optional
        A CSV file for the table. Each person's pair is drawn beside it, as SVG.
    overwrite : bool, default False
        Replace an earlier comparison there. No other file is ever replaced.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> later, mine = {"x": X_new[60:], "y": y_new[60:]}, model.calibrate(X_new[:60], y_new[:60])
    >>> (pair,) = autobayes.compare(mine.evaluate(later), model.evaluate(later)).pairs
    >>> pair.n_trials, list(pair.settings), pair.difference.value >= 0
    (60, ['calibration'], True)
    """
    if len(studies) < 2:
        raise UserError("A comparison needs two studies or more.")
    folders = [each.folder if isinstance(each, Result) else user_path(each) for each in studies]
    names = [folder.resolve().name if folder else "" for folder in folders]
    if len(set(names)) < len(names) or "" in names:
        names = [f"{n} ({folder or 'in memory'})" for n, folder in enumerate(folders, 1)]
    pairs = compare_pairs(dict(zip(names, map(_held_out, studies), strict=True)))
    if out is not None:
        table = user_path(out)
        if table.suffix.lower() != ".csv":
            raise UserError(f"{table} is no CSV file. Give --out a name that ends in .csv.")
        figure, drawn = table.with_suffix(".svg"), draw_pairs(pairs)
        with ownership.replacing(table, [figure], "compare", overwrite):
            with atomic(figure) as scratch:
                scratch.write_bytes(drawn)
            write_csv(table, [pair.columns() for pair in pairs])
    return Comparison(pairs, pairs_in_words(pairs))


def _held_out(study: Result | str | PathLike[str]) -> Predictions:
    if isinstance(study, Result):
        return study.held_out
    if not (file := Path(user_path(study), STORED_FILE)).is_file():
        raise UserError(
            f"{study} holds no {STORED_FILE}. Give the folder of a finished `fit` or `evaluate`, "
            "or a protocol's folder of the workflow. If an earlier release made it, run that again."
        )
    return store.load(file)
