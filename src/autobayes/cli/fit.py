"""``autobayes fit``: from a user's data to a verdict, a report and a model."""

import hashlib
import json
import os
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from autobayes.cli.launch import run_workflow, with_profiles
from autobayes.cli.settings import fit_settings
from autobayes.config.schema import Config
from autobayes.data.splits import make_splits
from autobayes.data.trials import Trials, levels_of
from autobayes.errors import UserError, explain
from autobayes.features.alignment import align
from autobayes.files import copy_file, write_text
from autobayes.model.core import Model
from autobayes.model.folder import SUBFOLDER, read_description
from autobayes.pipeline.study import study_in_memory
from autobayes.reading.options import InputSpec
from autobayes.reading.summary import amplitude_of
from autobayes.reading.training import read_training
from autobayes.reporting.verdict import verdict
from autobayes.seeds import derive_seed
from autobayes.workflow import layout
from autobayes.workflow.context import Job
from autobayes.workflow.local import is_light, run_here
from autobayes.workflow.run import Run
from autobayes.workflow.targets import dataset_results, final_files
from autobayes.workflow.tidy import remove, remove_others

DATASET = "data"
_INPUT, _CONFIG = "results/input", "results/config.json"
_MOABB = "moabb:"
_COPIES = ("report.html", "verdict.json")
_FROM_THE_DATA = ("nuisances", "array_channels", "channel_types")
# Stored models hold digests without these, so they count only where they are set.
_PREPARATION = ("rename", "reader_options", "reference", "notch", "baseline", "max_peak_to_peak")
_NOT_IN_THE_MODEL = ("device", "learners", "learners_dir", "adaptation")


def fit(
    source: Path,
    out: Path,
    *,
    flags: Mapping[str, Any],
    reading_flags: Mapping[str, Any],
    config_file: Path | None,
    cores: str,
    profile: str | None,
    overwrite: bool,
    name: str | None = None,
) -> None:
    """Evaluate on ``source``, and leave a model, a report and ``results/`` in ``out``."""
    values, options = fit_settings(config_file, flags, reading_flags)
    _check_folder(out, overwrite)
    if str(source).startswith(_MOABB):
        from autobayes.datasets.moabb import read_moabb

        read = read_moabb(str(source), options, Config.parse(values).download)
        name = name or str(source).removeprefix(_MOABB)
    else:
        read = read_training(source, options)
    print("\n".join(read.summary), flush=True)
    values = _with_feasible_folds(values, read.trials)
    if read.spec.nuisances:
        values["nuisances"] = list(read.trials.nuisances)
    origin = _origin(read.trials, values, read.spec)
    guarded = (out / SUBFOLDER).exists() and not overwrite
    if guarded and read_description(out / SUBFOLDER).get("origin") != origin:
        raise UserError(
            f"{out} holds a model of other data or settings. Choose another --out, or add "
            "--overwrite."
        )
    values["about"] = {DATASET: {"title": name or out.absolute().name}}
    if "learners" in values:
        # The workflow runs in `out`.
        values["learners_dir"] = str(Path(values.get("learners_dir", "")).expanduser().absolute())
    values |= {
        "datasets": [DATASET],
        "data": {DATASET: {"trials": _INPUT}},
        "results_dir": "results",
    }
    _check_feasible(read.trials, values)
    profiles = with_profiles(["--profile", profile]) if profile else []
    (out / _INPUT).mkdir(parents=True, exist_ok=True)
    try:
        # Paths are relative to `out`, so that a moved folder goes on where it stopped, and its name
        # may hold the braces that Snakemake would take for wildcards.
        with FileLock(out.absolute() / "results/.lock", blocking=False), _inside(out):
            dataset = _run(read.trials, values, cores, profiles)
            final = Path(dataset.path(layout.FINAL_MODEL)).parent
            replace(Model.load(final), spec=read.spec, origin=origin).save(Path())
            copy_file(Path(dataset.path(layout.REPORT)), Path("report.html"))
            results = dataset_results(dataset)
            main = dataset.at(protocol=results.main_protocol)
            copy_file(Path(main.path(layout.VERDICT)), Path("verdict.json"))
            answers = verdict(results)
    except Timeout:
        raise UserError(f"Another `autobayes fit` is writing to {out}. Wait for it.") from None
    for question, answer in answers:
        print(f"\n{question}\n{textwrap.indent(textwrap.fill(answer, 88), '  ')}")
    print(f"\nReport: {out / 'report.html'}\nModel:  {out}")


def _check_folder(out: Path, overwrite: bool) -> None:
    """Refuse to write over what ``fit`` did not make."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give --out a folder.")
    if (out / SUBFOLDER).exists() and not (out / SUBFOLDER / "model.json").is_file():
        raise UserError(f"{out / SUBFOLDER} is not a model of ours. Choose another --out.")
    ours = (out / _INPUT).is_dir() or (out / SUBFOLDER).exists()
    for name in ("results", *_COPIES):
        if (out / name).exists() and not ours and not overwrite:
            raise UserError(f"{out / name} exists. Choose another --out, or add --overwrite.")


def _with_feasible_folds(values: dict[str, Any], trials: Trials) -> dict[str, Any]:
    """Leave one subject out if they are too few for the default folds."""
    split = values.get("split") or {}
    if "folds" not in split and len(levels_of(trials.subject)) < int(Config().split.folds):
        return {**values, "split": {**split, "folds": "each"}}
    return values


def _origin(trials: Trials, values: Mapping[str, Any], spec: InputSpec) -> str:
    """Digest what a model depends on. It may be begun on one device, and finished on another."""
    science = {key: value for key, value in values.items() if key not in _NOT_IN_THE_MODEL}
    unset = {name for name in _PREPARATION if getattr(spec, name) is None}
    reading = spec.model_dump(mode="json", exclude={*_FROM_THE_DATA, *unset})
    reading["amplitude"] = amplitude_of(trials.x) if spec.kind == "signal" else None
    digest = hashlib.sha256(json.dumps([science, reading], sort_keys=True, default=str).encode())
    for array in (trials.x, trials.y, *trials.nuisances.values()):
        digest.update(array.tobytes())
    return digest.hexdigest()


def _check_feasible(trials: Trials, values: Mapping[str, Any]) -> None:
    """Say now, and once, what would fail in the first jobs, before anything is replaced."""
    config = Config.parse(values)
    study = study_in_memory(config, trials.kind)
    for protocol in study.protocols:
        make_splits(trials, protocol, study.split, derive_seed(config.seed, "split", "0"))
    if study.alignment:
        align(trials)


@contextmanager
def _inside(out: Path) -> Iterator[None]:
    """Work in ``out``, and name it in any message, whose paths are relative to it."""
    try:
        with chdir(out):
            yield
    except (UserError, OSError) as error:
        raise UserError(f"In {out}: {explain(error)}") from None


def _run(trials: Trials, values: Mapping[str, Any], cores: str, profiles: list[str]) -> Job:
    """Bring ``results/`` up to date, in this process if the study is light and local."""
    # Whatever happens next, an old verdict must not pass for this run's.
    for name in _COPIES:
        remove(Path(name))
    # The workflow compares the files' content, so the same trials rerun nothing.
    trials.save(Path(_INPUT))
    write_text(Path(_CONFIG), json.dumps(values, indent=1, default=str))
    dataset = Job(Run(Config.parse(values)), {"dataset": DATASET})
    if is_light(dataset.study) and not profiles:
        for pattern in (layout.DATASET, layout.LOGS, layout.REPORT, "{root}/tables"):
            remove(Path(dataset.path(pattern)))
        run_here(dataset, (os.cpu_count() or 1) if cores == "all" else int(cores))
    else:
        files = [*final_files(dataset.run), dataset.path(layout.FINAL_MODEL)]
        run_workflow([*files, "--cores", cores, "--configfile", _CONFIG, *profiles])
        remove_others(dataset)
    return dataset
