"""The jobs that train a search's candidates. Survivors go on from their checkpoints."""

import time
from dataclasses import replace
from pathlib import Path

from autobayes.config.base import Device
from autobayes.data.splits import read_split
from autobayes.features.views.catalogue import load_with_views
from autobayes.learners.checkpoints import Checkpoint, job_checkpoints
from autobayes.learners.device import claim_device
from autobayes.learners.graph import training
from autobayes.learners.graph.learner import GraphLearner
from autobayes.learners.schedules import kept_epoch
from autobayes.learners.search.candidates import read_candidates
from autobayes.learners.search.records import Record, checkpoint_file, ranking, write_records
from autobayes.seeds import derive_seed


def run_rung(
    candidates: Path,
    below: list[Path],
    ranks: list[int],
    share: float,
    trials: Path,
    views: list[Path],
    nuisances: list[str],
    splits: Path,
    fold: int,
    seed: tuple[int, str, str],
    out: Path,
    device: Device = "cpu",
) -> None:
    """Train those at ``ranks`` in the ranking of the rung ``below``, to a share of their epochs.

    ``seed`` is the run's, the repeat and the fold. A candidate with no drawn values then trains
    exactly as its model does outside a search.
    """
    data, split = load_with_views(trials, views).with_nuisances(nuisances), read_split(splits, fold)
    listed, ranked, records = read_candidates(candidates), ranking(below), []
    out.with_suffix("").mkdir(parents=True, exist_ok=True)
    with claim_device(device, data.kind) as where:
        for rank in ranks:
            number, start = (ranked[rank][0].candidate, ranked[rank][1]) if below else (rank, None)
            candidate, began = listed[number], time.perf_counter()
            fitted = training.fit(
                candidate.plan,
                data,
                split.train,
                split.validation,
                candidate.recipe,
                derive_seed(seed[0], candidate.label, *seed[1:]),
                device=where,
                checkpoint=Checkpoint(checkpoint_file(out, number), start=start),
                until=max(1, round(share * candidate.recipe.epochs)),
            )
            kept = kept_epoch(fitted.curve, candidate.recipe)
            loss, accuracy = (
                (None, None) if fitted.failure else (kept["val_task_loss"], kept["val_accuracy"])
            )
            records.append(
                Record(number, len(fitted.curve), loss, accuracy, time.perf_counter() - began)
            )
    write_records(out, records)


def train_finalist(
    candidates: Path,
    below: list[Path],
    rank: int,
    trials: Path,
    views: list[Path],
    nuisances: list[str],
    splits: Path,
    fold: int,
    refit: bool,
    seed: tuple[int, str, str],
    out: Path,
    code: str = "",
    device: Device = "cpu",
) -> None:
    """Finish training the candidate at ``rank``, and store it as any graph model."""
    record, start = ranking(below)[rank]
    candidate = read_candidates(candidates)[record.candidate]
    data = load_with_views(trials, views).with_nuisances(nuisances)
    own_seed = derive_seed(seed[0], candidate.label, *seed[1:])
    learner = GraphLearner(candidate.plan, candidate.recipe, refit, device)
    settings = [candidate.plan.as_text(), candidate.recipe, own_seed, nuisances, code]
    with job_checkpoints(out, "", settings, trials, splits) as named:
        fit = learner.resumable(named, start).fit(data, read_split(splits, fold), own_seed)
        replace(fit, posteriors=replace(fit.posteriors, choice=candidate.label)).save(out)
