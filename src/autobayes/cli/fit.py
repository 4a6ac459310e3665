"""``autobayes fit``: from a user's data to a verdict, a report and a model."""

import hashlib
import json
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from autobayes.cli.progress import run_with_progress
from autobayes.cli.settings import fit_settings
from autobayes.config.schema import Config
from autobayes.data.splits import make_splits
from autobayes.data.trials import Trials, levels_of
from autobayes.errors import UserError
from autobayes.features.alignment import align
from autobayes.files import copy_file, write_text
from autobayes.model.core import Model
from autobayes.model.folder import SUBFOLDER, read_description
from autobayes.reading.options import InputSpec
from autobayes.reading.training import read_training
from autobayes.reporting.methods import preparation
from autobayes.reporting.verdict import verdict
from autobayes.seeds import derive_seed
from autobayes.workflow.layout import FINAL, FINAL_MODEL, REPORT
from autobayes.workflow.run import Run
from autobayes.workflow.targets import dataset_results, final_files, per_dataset

DATASET = "data"
_INPUT = "results/input"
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
    window = read.spec.window if read.spec.sfreq else None
    about = {
        "title": name or out.absolute().name,
        "preparation": preparation(read.spec.band, window),
    }
    values["about"] = {DATASET: about}
    if "learners" in values:
        # The workflow runs in `out`.
        values["learners_dir"] = str(Path(values.get("learners_dir", "")).expanduser().absolute())
    (out / _INPUT).mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / "results" / ".lock", blocking=False):
            run = _run_workflow(read.trials, values, out, cores, profile)
            final = Path(FINAL.format(root=run.root, dataset=DATASET))
            replace(Model.load(final), spec=read.spec, origin=origin).save(out)
            copy_file(Path(REPORT.format(root=run.root)), out / "report.html")
    except Timeout:
        raise UserError(f"Another `autobayes fit` is writing to {out}. Wait for it.") from None
    for question, answer in verdict(dataset_results(per_dataset(run)[0])):
        print(f"\n{question}\n{textwrap.indent(textwrap.fill(answer, 88), '  ')}")
    print(f"\nReport: {out / 'report.html'}\nModel:  {out}")


def _check_folder(out: Path, overwrite: bool) -> None:
    """Refuse to write over what ``fit`` did not make."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give --out a folder.")
    if (out / SUBFOLDER).exists() and not (out / SUBFOLDER / "model.json").is_file():
        raise UserError(f"{out / SUBFOLDER} is not a model of ours. Choose another --out.")
    ours = (out / _INPUT).is_dir() or (out / SUBFOLDER).exists()
    for name in ("results", "report.html"):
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
    settings = [science, spec.model_dump(mode="json", exclude={"nuisances"})]
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode())
    for array in (trials.x, trials.y, *trials.nuisances.values()):
        digest.update(array.tobytes())
    return digest.hexdigest()


def _run_workflow(
    trials: Trials, values: dict[str, Any], out: Path, cores: str, profile: str | None
) -> Run:
    # The workflow compares the files' content, so the same trials rerun nothing.
    trials.save(out / _INPUT)

    def config(base: Path) -> dict[str, Any]:
        data = {DATASET: {"trials": (base / _INPUT).as_posix()}}
        return values | {"datasets": [DATASET], "data": data, "results_dir": "results"}

    # Snakemake never sees `out`, so it may hold the braces that `results_dir` may not.
    run = Run(Config.parse(config(out)).model_copy(update={"results_dir": out / "results"}))
    study = run.studies[DATASET]
    # What would fail in the first jobs is said now, once.
    for protocol in study.protocols:
        make_splits(trials, protocol, study.split, derive_seed(run.config.seed, "split", "0"))
    if study.alignment:
        align(trials)
    # Paths are relative to `out`, so that a moved folder goes on where it stopped.
    write_text(out / "results/config.json", json.dumps(config(Path()), indent=1, default=str))
    final = f"{FINAL}/ensemble.json" if study.plans else FINAL_MODEL
    files = [*final_files(run), final.format(root=run.root, dataset=DATASET)]
    arguments = [Path(file).relative_to(out).as_posix() for file in files]
    # Our own lock ends with the process, where Snakemake's would outlast a kill.
    arguments += ["--cores", cores, "--nolock", "--configfile", "results/config.json"]
    if profile:
        arguments += [
            "--profile",
            str(Path(profile).absolute()) if Path(profile).exists() else profile,
        ]
    run_with_progress(arguments, out, out / "results/logs/snakemake.log")
    return run
