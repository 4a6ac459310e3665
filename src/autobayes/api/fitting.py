"""``autobayes fit``: from a user's data to a verdict, a report and a model."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from autobayes import ownership
from autobayes.api.inputs import as_file
from autobayes.api.results import Result
from autobayes.api.settings import fit_settings
from autobayes.config.profile import Profile
from autobayes.config.schema import Config
from autobayes.data.profile import find_profile
from autobayes.data.protocols import make_splits
from autobayes.data.recorded import Recorded
from autobayes.data.trials import Trials, levels_of
from autobayes.errors import UserError, explain
from autobayes.features.alignment import align
from autobayes.files import user_path
from autobayes.pipeline.study import Study, study_in_memory
from autobayes.reading.options import InputOptions, InputSpec
from autobayes.reading.summary import amplitude_of
from autobayes.reading.training import TrainingInput, read_training
from autobayes.reporting.verdict import verdict
from autobayes.seeds import derive_seed
from autobayes.workflow import study_folder
from autobayes.workflow.launch import run_workflow, with_profiles
from autobayes.workflow.local import run_here
from autobayes.workflow.stage import outputs_of
from autobayes.workflow.stages.report import results_of

_MOABB = "moabb:"
_FROM_THE_DATA = ("nuisances", "array_channels", "channel_types", "roles", "offsets", "as_mne")
# Stored models hold digests without these, so they count only where they are set.
_PREPARATION = (
    *("rename", "reader_options", "reference", "notch", "baseline", "max_peak_to_peak", "dialect"),
    *("target", "label_at"),
)
_NOT_IN_THE_MODEL = ("device", "learners", "learners_dir", "adaptation")


def fit(
    data: Any,
    out: str | PathLike[str],
    *,
    quick: bool = False,
    protocol: str | Sequence[str] | None = None,
    models: str | Sequence[str] | None = None,
    search: bool = False,
    device: str | None = None,
    config: str | PathLike[str] | Mapping[str, Any] | None = None,
    name: str | None = None,
    cores: int | None = None,
    profile: str | None = None,
    overwrite: bool = False,
    verbose: bool = False,
    **reading: Any,
) -> Result:
    """Run a whole study, as ``autobayes fit`` does, and return its verdict and its model.

    With ``quick`` it all runs in this process. Networks are trained by the workflow's jobs.

    Parameters
    ----------
    data : path, dict, DataFrame or mne.Epochs
        Any input of ``autobayes fit``. A dict holds the arrays of an ``.npz`` file: ``x``, ``y``
        and ``subject``, and any ``sfreq``, ``channels`` and nuisances.
    out : path
        The folder for the model, the report, the verdict and the predictions.
    quick : bool, default False
        Fit the linear models and the cheap baselines alone, with no network.
    protocol : str or list, default "cross_subject"
        What to test on: also "within_subject", "cross_session", "blocked" or "paper".
    models : str or list, default "core"
        The graph models by name, or the sets "core", "paper" and "all".
    search : bool, default False
        Spend a fixed budget on the models and their settings.
    device : {"auto", "cpu", "cuda"}, optional
    config : path or dict, optional
        Further settings, such as ``{"seed": 1, "split": {"folds": 10}}``.
    name : str, optional
        What the report calls the study. By default, the folder's name.
    cores : int, optional
        How many jobs run at once. By default, one for each core.
    profile : str, optional
        A Snakemake profile, such as "slurm".
    overwrite : bool, default False
        Replace another study in ``out``. No file that autobayes did not make is ever replaced.
    verbose : bool, default False
        Print what was read.
    reading : keywords
        How to read and prepare the data, named as the command's flags are: ``label``, ``subject``,
        ``window=(0, 2)``, ``band=(8, 30)``, ``channels``, ``target`` and so on.

    Returns
    -------
    Result

    Examples
    --------
    >>> result = autobayes.fit({"x": X, "y": y, "subject": subject}, folder, quick=True)
    >>> result.verdict.status, len(result.predictions)
    ('above_chance', 1080)
    >>> result.model.predict(X_new[20:22]).tolist()
    ['rest', 'rest']
    """
    flags = {"protocols": protocol, "models": models, "device": device}
    switches: dict[str, Any] = {"quick": quick or None, "search": {} if search else None}
    values, options = fit_settings(config, _given({**flags, **switches}), _given(reading))
    out = user_path(out)
    read = _read(data, out, options, values)
    if verbose:
        print(*read.summary, sep="\n", flush=True)
    title = name or (str(data).removeprefix(_MOABB) if _is_moabb(data) else out.absolute().name)
    values = _for_these_trials(values, read)
    origin = _origin(read.trials, values, read.spec)
    if "learners" in values:
        values["learners_dir"] = str(user_path(values.get("learners_dir", "")).absolute())
    values |= study_folder.config_keys(title, read.spec.target)
    study = study_in_memory(parsed := Config.parse(values), read.trials.kind, read.spec.target)
    signal = find_profile(read.trials, np.arange(len(read.trials)), study.signal_profile)
    _check_feasible(read.trials, study, signal, parsed.seed)
    if verbose and read.trials.kind == "signal":
        print(f"Signal: {signal}")
    profiles = with_profiles(["--profile", profile]) if profile else []
    # A network, or the user's code, deserves a job of its own.
    members = study.members(study.protocols[0]).values()
    here = not profiles and not any(m.network or m.user_module for _, m in members)
    with ownership.locked(out), _inside(out):
        planned = study_folder.planned_calls(values, study, read.trials)
        study_folder.check(planned, origin, overwrite)
        # Snakemake takes this lock itself, and may outlive a `fit` that was killed.
        with ownership.locked(study_folder.RESULTS):
            study_folder.clear(planned, keep=not here)
            recorded, spec = Recorded(read.as_read, read.columns, read.places), read.spec
            dataset = study_folder.store_input(read.trials, recorded, values, origin)
            # The jobs map the stored trials, so these would be a second copy in memory.
            del read, recorded
            if here:
                run_here(study_folder.targets(dataset), cores)
        if not here:
            files = outputs_of(study_folder.targets(dataset))
            run_workflow([*files, "--configfile", str(study_folder.CONFIG), *profiles], cores)
        with ownership.locked(study_folder.RESULTS):
            model, found, held_out = study_folder.publish(dataset, spec, origin)
            return Result(model, found, verdict(results_of(dataset)), held_out, out)


def _read(data: Any, out: Path, options: InputOptions, values: Mapping[str, Any]) -> TrainingInput:
    if _is_moabb(data):
        from autobayes.datasets.moabb import read_moabb

        return read_moabb(str(data), options, Config.parse(values).download)
    with as_file(data) as source:
        if ownership.is_ours(source) and source.resolve().is_relative_to(out.resolve()):
            raise UserError(
                f"{source} is part of the study that would be replaced. Choose another --out."
            )
        return read_training(source, options)


def _is_moabb(data: Any) -> bool:
    return isinstance(data, str | Path) and str(data).startswith(_MOABB)


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _for_these_trials(values: Mapping[str, Any], read: TrainingInput) -> dict[str, Any]:
    """Name the nuisances that were read, and leave one subject out if they are too few to fold."""
    values, split = dict(values), values.get("split") or {}
    if "folds" not in split and len(levels_of(read.trials.subject)) < int(Config().split.folds):
        values["split"] = {**split, "folds": "each"}
    if read.spec.nuisances:
        values["nuisances"] = list(read.trials.nuisances)
    return values


def _origin(trials: Trials, values: Mapping[str, Any], spec: InputSpec) -> str:
    """Digest what a model depends on. It may be begun on one device, and finished on another."""
    science = {key: value for key, value in values.items() if key not in _NOT_IN_THE_MODEL}
    unset = {name for name in _PREPARATION if getattr(spec, name, None) is None}
    reading = spec.model_dump(mode="json", exclude={*_FROM_THE_DATA, *unset})
    reading["amplitude"] = amplitude_of(trials.x) if spec.kind == "signal" else None
    digest = hashlib.sha256(json.dumps([science, reading], sort_keys=True, default=str).encode())
    for array in (trials.x, trials.labels, *trials.nuisances.values()):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _check_feasible(trials: Trials, study: Study, signal: Profile, seed: int) -> None:
    """Say now, and once, what would fail in the first jobs, before anything is replaced."""
    for protocol in study.protocols:
        make_splits(trials, protocol, study.split, derive_seed(seed, "split", "0"), signal)
    if study.alignment:
        align(trials)


@contextmanager
def _inside(out: Path) -> Iterator[None]:
    """Work in ``out``, and name it in any message, whose paths are relative to it.

    So a moved folder goes on where it stopped, and its name may hold the braces that Snakemake
    would take for wildcards.
    """
    try:
        with chdir(out):
            yield
    except (UserError, OSError) as error:
        raise UserError(f"In {out}: {explain(error)}") from None
