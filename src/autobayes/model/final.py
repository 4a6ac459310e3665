"""The jobs that assemble the final model, which is one more fold with no test side."""

from dataclasses import replace
from pathlib import Path

from autobayes.errors import UserError
from autobayes.features.views.catalogue import load_with_views
from autobayes.files import copy_file
from autobayes.model.assembly import assemble
from autobayes.model.fold import Fold


def write_model(
    trials: Path, views: list[Path], splits: Path, folder: Path, aligned: bool, seed: int, out: Path
) -> None:
    """Store the model of the fold in ``folder``. ``out`` is its ``model.json``."""
    model = assemble(Fold.open(splits, 0, folder), load_with_views(trials, views), seed)
    replace(model, aligned=aligned).save(out.parents[1])


def copy_ensemble(model: Path, out: Path) -> None:
    """Put beside the copies of the graph models and baselines what else their ensemble needs."""
    if not model.with_name("head.npz").is_file():
        raise UserError(f"{model.parent} has no graph model, and so no head. Use it as it is.")
    for pattern in ("*.ridge", "head.*", "ensemble.json"):
        for file in model.parent.glob(pattern):
            copy_file(file, out / file.name)
