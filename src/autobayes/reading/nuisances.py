"""The nuisances besides the subject: where they are, and whether a model can use them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from autobayes.data.trials import MISSING, Trials, levels_of
from autobayes.errors import UserError, some
from autobayes.reading.names import find_column
from autobayes.reading.sheet import check_distinct

_MANY_LEVELS = 20


def nuisance_columns(
    columns: Sequence[str], names: Sequence[str], label: str | None, path: Path
) -> dict[str, str]:
    """Return each nuisance's column."""
    found = {name: find_column(columns, name, path, "nuisances") for name in names}
    if label in found.values():
        raise UserError(f"{path}: '{label}' is the label, so take it out of `nuisances`.")
    return found


def review_nuisances(trials: Trials, path: Path) -> Trials:
    """Refuse a nuisance that forms no groups, and warn of one that tells the class."""
    for name, values in trials.nuisances.items():
        check_distinct(levels_of(values), f"{path}: the values of {name}")
    # The subject's own column may be listed among them.
    further = {n: v for n, v in trials.nuisances.items() if (v != trials.subject).any()}
    notes = []
    for name, values in further.items():
        levels, known = levels_of(values), values != MISSING
        if len(levels) < 2:
            found = f"only the value '{levels[0]}'" if levels else "no value"
            raise UserError(f"{path}: {name} has {found}. Take it out of `nuisances`.")
        if len(levels) > max(_MANY_LEVELS, known.sum() / 2):
            raise UserError(
                f"{path}: {name} has {len(levels):,} different values in {known.sum():,} trials, "
                f"such as {some(levels, 3)}. A nuisance names groups of trials: bin it, or take it "
                "out of `nuisances`."
            )
        pairs = set(zip(values[known].tolist(), trials.y[known].tolist(), strict=True))
        if len(pairs) == len(levels):
            notes.append(
                f"Warning: each value of {name} has one class, so a model that censors it loses "
                "the class too."
            )
    trials = replace(trials, nuisances={"subject": trials.subject, **further})
    return trials.with_provenance(notes=(*trials.provenance.notes, *notes))
