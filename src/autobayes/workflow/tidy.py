"""Deletes what earlier settings left in the folder of a ``fit``, which holds one study alone.

The workflow never does this: there, a run of a few models must not cost the others' results.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

from autobayes.workflow import layout, targets
from autobayes.workflow.context import Job
from autobayes.workflow.receipts import receipt_file


def remove_others(dataset: Job) -> None:
    """Delete the results, with their logs, that the data set's present settings do not make."""
    kept = set(map(Path, _made(dataset)))
    kept |= set(map(receipt_file, kept))
    results, logs = (Path(dataset.path(pattern)) for pattern in (layout.DATASET, layout.LOGS))
    holding = {folder for path in kept for folder in path.parents if folder.is_relative_to(results)}
    for folder in sorted(holding - kept):
        for path in folder.iterdir() if folder.is_dir() and kept.isdisjoint(folder.parents) else ():
            if path not in kept and path not in holding:
                log = logs / path.relative_to(results)
                for each in (path, log, log.with_name(f"{log.name}.log")):
                    remove(each)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _made(dataset: Job) -> Iterator[str]:
    """Yield files, and folders whose whole content counts."""
    yield from (dataset.path(f"{layout.DATASET}/{name}") for name in ("parts", "tables", "trials"))
    yield from (*targets.reported_files(dataset), *targets.all_experiment_files(dataset))
    yield from (dataset.trials_folder(), str(Path(dataset.path(layout.FINAL_MODEL)).parent))
    yield from (str(Path(index).parent) for index in dataset.views())
    folds = [fold for protocol in targets.per_protocol(dataset) for fold in protocol.folds()]
    for fold in (*folds, dataset.final_fold()):
        study, folder = fold.study, fold.path(layout.FOLD)
        rows = [*study.blended, "ensemble"] if fold.is_final() else [*dict(study.rows)]
        rows += [] if fold.is_final() else study.partly_labelled
        yield from (fold.path(layout.SPLITS), *fold.row_files(rows))
        yield from (f"{folder}/{row}" for row in rows)
        if fold.adapts():
            yield fold.path(layout.ADAPTATION)
        if study.search:
            yield from (fold.path(layout.CANDIDATES), f"{folder}/search")
