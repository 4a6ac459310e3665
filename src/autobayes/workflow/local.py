"""Runs a study of light members in this process, and leaves the folder that the rules would.

Starting Snakemake and a process for each job takes longer than ``fit --quick`` itself.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tqdm import tqdm

from autobayes.data.splits import read_split
from autobayes.data.trials import Trials
from autobayes.features.views.catalogue import load_with_views
from autobayes.learners.logistic import quietly
from autobayes.pipeline.loop import fit_fold, one_thread
from autobayes.pipeline.member import Runtime
from autobayes.pipeline.study import Study
from autobayes.workflow import layout, targets
from autobayes.workflow.call import Call
from autobayes.workflow.calls import autobayes as stages
from autobayes.workflow.calls import data, final, report
from autobayes.workflow.context import Job
from autobayes.workflow.job import run_job


def is_light(study: Study) -> bool:
    """Tell whether no member trains a network or runs the user's code, which deserve a job each."""
    members = study.members(study.protocols[0]).values()
    return not any(member.network or member.user_module for _, member in members)


def run_here(dataset: Job, cores: int) -> None:
    """Make a data set's results, its final model, the tables and the report, all anew."""
    # The warning filters are shared by the threads, so they are set once for all of them.
    with one_thread(), quietly():
        trials = _prepared(dataset)
        protocols = targets.per_protocol(dataset)
        jobs = [*(job for each in protocols for job in each.folds()), dataset.final_fold()]
        for job in jobs:
            if job.fold == 0:
                _call(stages.split, _without_fold(job), trials=trials)
        _fit_folds(jobs, trials, cores)
        for protocol in protocols:
            _evaluate(protocol, trials)
        _call(final.final_model, dataset, trials=trials)
        _call(report.dataset_tables, dataset)
        _call(report.tables, Job(dataset.run, {}))
        _call(report.html_report, Job(dataset.run, {}))


def _prepared(dataset: Job) -> Trials:
    _call(data.raw_files, dataset)
    for part in dataset.run.parts(dataset.dataset):
        _call(data.preprocess, dataset.at(part=part))
    _call(data.merge, dataset)
    for folder in data.part_folders(dataset):
        for file in layout.trial_files(folder):
            Path(file).unlink()
    if dataset.study.alignment:
        _call(data.align, dataset)
    if views := dataset.views():
        _call(data.views, dataset)
    return load_with_views(Path(dataset.trials_folder()), map(Path, views))


def _fit_folds(jobs: list[Job], trials: Trials, cores: int) -> None:
    """Fit and store the folds side by side, which NumPy lets threads do."""
    pool = ThreadPoolExecutor(cores)
    try:
        folds = pool.map(lambda job: _fold(job, trials), jobs)
        list(tqdm(folds, total=len(jobs), unit="fold", disable=None, leave=False))
    finally:
        pool.shutdown(cancel_futures=True)


def _fold(job: Job, trials: Trials) -> None:
    config, (splits, number, folder) = job.run.config, job.stored_fold()
    fitted = fit_fold(
        job.study,
        trials,
        read_split(Path(splits), number),
        job.protocol,
        Runtime(config.device),
        config.seed,
        repeat=job.repeat,
        number=number,
        final=job.is_final(),
    )
    fitted.save(Path(folder))
    for name in fitted.members:
        stages.member(job.at(model=name)).record()
    stages.combine(job.at(combination="ensemble")).record()
    if job.adapts():
        _call(final.adapt_fold, job, trials=trials, fold=fitted.fold)


def _evaluate(protocol: Job, trials: Trials) -> None:
    for stage in (stages.score, stages.importance, stages.physiology, stages.controls):
        _call(stage, protocol, trials=trials)
    if protocol.adapts():
        _call(final.adaptation_curves, protocol, trials=trials)
    if protocol.streams():
        _call(final.live, protocol, trials=trials)
    _call(stages.verdict, protocol, trials=trials)


def _without_fold(job: Job) -> Job:
    return Job(job.run, {name: value for name, value in job.wildcards.items() if name != "fold"})


def _call(call: Callable[[Job], Call], job: Job, **at_hand: Any) -> None:
    run_job(call(job).command(), **at_hand)
