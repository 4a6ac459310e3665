"""The jobs that train a search's candidates. Survivors go on from their checkpoints."""

import time
from dataclasses import replace
from pathlib import Path
from secrets import token_hex

from autobayes import store
from autobayes.config.base import Device
from autobayes.data.splits import read_split
from autobayes.data.target import Target
from autobayes.features.views.catalogue import load_with_views
from autobayes.graphs.plan import Plan
from autobayes.learners.checkpoints import Checkpoint, job_checkpoint
from autobayes.learners.device import claim_device
from autobayes.learners.graph import training
from autobayes.learners.graph.learner import fit_graph
from autobayes.learners.search.records import FINALIST_RECORD, Record, checkpoint_stem, ranking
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
    data = Target.of(data, split.known).binned(data)
    listed, ranked, records = store.load(candidates), ranking(below), []
    with claim_device(device, data.kind) as where:
        for rank in ranks:
            number, start = ranked[rank] if below else (rank, "")
            candidate, began = listed[number], time.perf_counter()
            recipe = candidate.recipe.for_signal(split.profile)
            _, curve, failure = training.fit(
                Plan.parse(**candidate.plan),
                data,
                split.train,
                split.validation,
                recipe,
                derive_seed(seed[0], candidate.label, *seed[1:]),
                where,
                # Its identity is never the same twice, so only the next rung goes on from it.
                Checkpoint(checkpoint_stem(out, number), 0, token_hex, start),
                until=max(1, round(share * recipe.n_epochs)),
            )
            seconds = time.perf_counter() - began
            records.append(Record.of(number, curve, recipe, failure, seconds))
    store.save(records, out)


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
    number, start = ranking(below)[rank]
    data, split = load_with_views(trials, views).with_nuisances(nuisances), read_split(splits, fold)
    data = Target.of(data, split.known).binned(data)
    candidate = store.load(candidates)[number]
    plan, recipe = Plan.parse(**candidate.plan), candidate.recipe
    own_seed = derive_seed(seed[0], candidate.label, *seed[1:])
    settings = [candidate, own_seed, nuisances, code]
    with job_checkpoint(out / "training", settings, trials, splits) as checkpoint:
        checkpoint = replace(checkpoint, start=start)
        fit = fit_graph(plan, recipe, data, split, own_seed, refit, device, checkpoint)
        seconds = fit.timings["training_seconds"]
        record = Record.of(number, fit.curve, recipe, fit.posteriors.failure, seconds)
        store.save([record], out / FINALIST_RECORD)
        replace(fit, posteriors=replace(fit.posteriors, choice=candidate.label)).save(out)
