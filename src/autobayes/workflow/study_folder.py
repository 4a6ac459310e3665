"""The folder of a ``fit``, which holds one study alone. Paths are relative to that folder.

A fit first checks that it may write everything, and then takes the earlier model and verdict away.
The new ones come last. So a folder never holds a model or a verdict beside another run's results.
"""

import json
from collections.abc import Collection, Mapping
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from autobayes import ownership, store
from autobayes.config.schema import Config
from autobayes.data.recorded import Recorded
from autobayes.data.trials import Trials, levels_of
from autobayes.datasets.source import Part
from autobayes.errors import UserError
from autobayes.evaluation.predictions import READING, STORED_FILE, TABLE_FILE, Predictions
from autobayes.evaluation.verdict import Verdict
from autobayes.files import copy_file, remove_scratch, write_text
from autobayes.model.core import Model
from autobayes.pipeline.study import Study
from autobayes.reading.options import InputSpec
from autobayes.workflow.context import Job
from autobayes.workflow.earlier import adopt_earlier
from autobayes.workflow.run import Run
from autobayes.workflow.stage import Call, with_needs
from autobayes.workflow.stages.data import TRIAL_FILES
from autobayes.workflow.stages.evaluation import RECORDED, predictions, verdict
from autobayes.workflow.stages.final import final_model
from autobayes.workflow.stages.report import html_report, results_of, summaries

DATASET = "data"
RESULTS = Path("results")
CONFIG, _INPUT = RESULTS / "config.json", RESULTS / "input"
_MODEL, _REPORT, _VERDICT = Path("model"), Path("report.html"), Path("verdict.json")
# With one path in each folder that a fit writes to beside the stages' own.
_OWN_FILES = [
    *(CONFIG, _REPORT, _VERDICT, _MODEL / "model.json", _MODEL / "model.npz"),
    *map(Path, (STORED_FILE, TABLE_FILE)),
    *(_INPUT / name for name in (*TRIAL_FILES, RECORDED)),
    *(RESULTS / name / DATASET / "-" for name in ("figures", "logs")),
]


def config_keys(title: str, target: str | None) -> dict[str, Any]:
    """Return the keys that make the workflow read and write in the folder."""
    return {
        "about": {DATASET: {"title": title}},
        "datasets": [DATASET],
        "data": {DATASET: {"trials": _INPUT.as_posix(), "target": target}},
        "results_dir": RESULTS.name,
    }


def targets(dataset: Job) -> list[Call]:
    """Return the calls that a fit ends with."""
    return [*summaries(dataset), final_model(dataset)]


def planned_calls(values: Mapping[str, Any], study: Study, trials: Trials) -> list[Call]:
    """Return every call of a fit, before its trials are stored."""
    run = Run(Config.parse(values), {DATASET: study})
    run.known_parts[DATASET] = {"all": Part("all", (), levels_of(trials.subject))}
    return list(with_needs(targets(Job(run, {"dataset": DATASET}))))


def check(planned: Collection[Call], origin: str, overwrite: bool) -> None:
    """Refuse to replace a file of the user's, and without ``overwrite`` another study."""
    model = ownership.adopt_model(_MODEL)
    if not RESULTS.is_symlink():
        _adopt_earlier_study()
    files = [*_OWN_FILES, *ownership.files_of(_MODEL)]
    for call in planned:
        files += [*map(Path, call.outputs), *ownership.files_of(call.result)]
    ownership.refuse_foreign(files, Path())
    origins = {ownership.receipt_of(_INPUT).get("origin"), model.get("origin")} - {None}
    # `calibrate` may have put a person's model in the place of the study's own.
    is_same = origins == {origin} and not ownership.receipt_of(_MODEL).get("saved")
    if not (overwrite or is_same) and (origins or any(map(Path.exists, files))):
        raise UserError(
            "There is a study or a model of other data or settings. Choose another --out, or add "
            "--overwrite."
        )


def clear(planned: Collection[Call], keep: bool) -> None:
    """Delete the model, the verdict and all results, but to ``keep`` those that are planned."""
    for result in (_MODEL, _VERDICT, RESULTS / f"earlier_{DATASET}"):
        ownership.remove(result)
    results = {call.result for call in planned}
    stale = ownership.results_in(RESULTS / DATASET) | results
    for result in stale - results if keep else stale:
        log = Path(ownership.receipt_of(result).get("log") or "")
        if log.is_relative_to(RESULTS) and ownership.is_ours(log):
            log.unlink()
        ownership.remove(result)
    for folder in {file.parent for file in (*results, *_OWN_FILES)}:
        remove_scratch(folder)


def store_input(trials: Trials, recorded: Recorded, values: Mapping[str, Any], origin: str) -> Job:
    """Store what the workflow starts from. The same trials as before rerun nothing."""
    with ownership.making(_INPUT, {"origin": origin}):
        trials.save(_INPUT)
        store.save(recorded, _INPUT / RECORDED)
        write_text(CONFIG, json.dumps(values, indent=1, default=str))
    return Job(Run(Config.parse(values)), {"dataset": DATASET})


def publish(dataset: Job, spec: InputSpec, origin: str) -> tuple[Model, Verdict, Predictions]:
    """Put the results of the main protocol at the top, with the model, which can now read data."""
    main = dataset.at(protocol=results_of(dataset).main_protocol)
    held_out = store.load(Path(predictions(main).out, STORED_FILE))
    settings = {**held_out.settings, **spec.model_dump(include=READING)}
    model = Model.load(final_model(dataset).out)
    with ownership.making(_VERDICT, {}):
        copy_file(html_report(dataset).result, _REPORT)
        copy_file(predictions(main).result, Path(TABLE_FILE))
        store.save(
            held_out := replace(held_out, settings=settings), Path(STORED_FILE), compress=True
        )
        copy_file(verdict(main).result, _VERDICT)
    with ownership.making(_MODEL, {}):
        found = Verdict.load(_VERDICT.parent)
        model = replace(model.reading(spec), origin=origin, status=found.status)
        (model := replace(model, promised=astuple(found.score))).save(Path())
    return model, found, held_out


def _adopt_earlier_study() -> None:
    """Earlier releases left the report and the verdict at the top as plain copies."""
    if adopt_earlier(RESULTS, DATASET):
        originals = [RESULTS / _REPORT, *RESULTS.glob(f"{DATASET}/*/{_VERDICT}")]
        contents = [file.read_bytes() for file in originals if file.is_file()]
        copies = (f for f in (_REPORT, _VERDICT) if f.is_file() and f.read_bytes() in contents)
        ownership.adopt(_VERDICT, copies, {})
