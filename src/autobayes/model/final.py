"""The job that joins the members that were trained on every trial into the final model."""

import logging
from pathlib import Path

import numpy as np

from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import overlap_groups, read_split
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.model.blend import Evidence, choose_blend, number_families
from autobayes.model.ensemble import Ensemble, load_member, write_description
from autobayes.model.head import Head, sample_rows

logger = logging.getLogger(__name__)


def write_final(
    trials: Path,
    folds: list[tuple[Path, int, Path]],
    files: dict[str, str],
    baselines: list[str],
    inner_folds: int,
    seed: int,
    out: Path,
) -> None:
    """Blend the members, whose ``files`` lie in ``out``, and fit the head.

    The blend learns from the folds' test predictions, which cover every subject. That cannot touch
    the reported scores, which are those of the folds' own ensembles.
    """
    data = Trials.load(trials)
    splits = [read_split(path, number) for path, number, _ in folds]
    rows = np.concatenate([split.test for split in splits])
    sample = sample_rows(data.subject, np.arange(len(data)), seed)
    members, held_out = {}, []
    for name, file in files.items():
        found = [Posteriors.load(folder / name).task for _, _, folder in folds]
        task = np.concatenate([own[split.test] for own, split in zip(found, splits, strict=True)])
        member = load_member(out / file)
        if np.isfinite(task).all() and np.isfinite(member.probabilities(data.x[sample[:8]])).all():
            members[name] = member
            held_out.append(task)
        else:
            logger.warning("Going on without %s, which diverged", name)
    if not set(members) - set(baselines):
        raise UserError("Every graph model diverged. Lower `training.learning_rate`.")
    unseen = not np.isin(data.subject[splits[0].test], data.subject[splits[0].train]).any()
    units = (data.subject if unseen else overlap_groups(data))[rows]
    evidence = Evidence(
        np.stack(held_out), number_families(members, baselines), data.y[rows], units
    )
    ensemble = Ensemble(members, choose_blend(evidence, inner_folds, seed))
    x = data.x[sample]
    seen = ensemble.representation(x), ensemble.probabilities(x)
    Head.fit(*seen, data.y[sample], data.subject[sample], seed).save(out)
    write_description(out, [files[name] for name in members], ensemble.blend)
