"""The inputs and calls of the rules in ``final.smk``."""

from autobayes.data.posteriors import FILE_NAME
from autobayes.learners.catalogue import BASELINES
from autobayes.seeds import derive_seed
from autobayes.workflow.calls import call, code_digest
from autobayes.workflow.folds import model_trials, planned_folds
from autobayes.workflow.layout import Layout
from autobayes.workflow.models import blended_baselines
from autobayes.workflow.run import Run

_UNSEEN = "cross_subject"


def final_folder(layout: Layout, dataset: str = "{dataset}") -> str:
    """Return the folder of the model that learns from every trial."""
    return f"{layout.dataset(dataset)}/final"


def calibration_file(layout: Layout, dataset: str = "{dataset}") -> str:
    """Return the file of the calibration curves."""
    return f"{layout.protocol(dataset, _UNSEEN)}/calibration.csv"


def first_curve(run: Run, dataset: str, model: str) -> list[str]:
    """Return the first fold's learning curve and model, which a final model follows."""
    folder = f"{_folds(run, dataset)[0][2]}/{model}"
    return [f"{folder}/curve.csv", f"{folder}/weights.safetensors"]


def train_call(run: Run, dataset: str, model: str) -> str:
    """Encode the job that trains a graph model on every trial."""
    curve, weights = first_curve(run, dataset, model)
    return call(
        "autobayes.learners.graph.jobs:train_final_model",
        model=weights,
        trials=model_trials(run, dataset),
        curve=curve,
        code=code_digest("autobayes.learners.graph.jobs"),
        seed=derive_seed(run.config.seed, model, "final"),
        out=f"{final_folder(run.layout, dataset)}/{model}.safetensors",
    )


def fold_posteriors(run: Run, dataset: str, baseline: str) -> list[str]:
    """Return the files that say what a baseline chose in each fold."""
    return [f"{folder}/{baseline}/{FILE_NAME}" for _, _, folder in _folds(run, dataset)]


def baseline_call(run: Run, dataset: str, baseline: str) -> str:
    """Encode the job that fits a baseline on every trial."""
    module, _ = BASELINES[baseline]
    return call(
        "autobayes.learners.baselines.tuning:write_final_baseline",
        also=[module],
        module=module,
        name=baseline,
        trials=model_trials(run, dataset),
        folds=[f"{folder}/{baseline}" for _, _, folder in _folds(run, dataset)],
        seed=derive_seed(run.config.seed, baseline, "final"),
        out=f"{final_folder(run.layout, dataset)}/{baseline}.npz",
    )


def member_files(run: Run, dataset: str) -> list[str]:
    """Return the final members, and their predictions in each fold."""
    files = [splits for splits, _, _ in _folds(run, dataset)]
    for name, file in _members(run, dataset).items():
        files += [
            f"{final_folder(run.layout, dataset)}/{file}",
            *fold_posteriors(run, dataset, name),
        ]
    return list(dict.fromkeys(files))


def ensemble_call(run: Run, dataset: str) -> str:
    """Encode the job that blends the final members and fits the head."""
    return call(
        "autobayes.model.final:write_final",
        trials=model_trials(run, dataset),
        folds=_folds(run, dataset),
        files=_members(run, dataset),
        baselines=blended_baselines(run, dataset, "ensemble"),
        inner_folds=run.studies[dataset].stacking.inner_folds,
        seed=derive_seed(run.config.seed, "final"),
        out=final_folder(run.layout, dataset),
    )


def calibrated_files(run: Run, **fold: str) -> list[str]:
    """Return the ensemble of one fold, and the graph models that may give its representation."""
    folder, names = run.layout.fold(**fold), run.studies[fold["dataset"]].models
    files = [f"{folder}/{name}/{FILE_NAME}" for name in ("ensemble", *names)]
    return files + [f"{folder}/{name}/weights.safetensors" for name in names]


def fold_curves_call(run: Run, dataset: str, protocol: str, repeat: str, fold: str) -> str:
    """Encode the job that calibrates one fold's ensemble to its test subjects."""
    folder = run.layout.fold(dataset, protocol, repeat, fold)
    return call(
        "autobayes.evaluation.calibration:write_fold_curves",
        trials=model_trials(run, dataset),
        splits=run.layout.splits(dataset, protocol, repeat),
        fold=int(fold),
        folder=folder,
        models=run.studies[dataset].models,
        settings=run.studies[dataset].calibration,
        seed=derive_seed(run.config.seed, "calibration", repeat, fold),
        out=f"{folder}/calibration.csv",
    )


def fold_curve_files(run: Run, dataset: str) -> list[str]:
    """Return each fold's calibration scores."""
    folds = planned_folds(run, dataset, _UNSEEN)
    return [f"{folder}/calibration.csv" for _, _, folder in folds]


def curves_call(run: Run, dataset: str) -> str:
    """Encode the job that averages the calibration curves."""
    study = run.studies[dataset]
    return call(
        "autobayes.evaluation.calibration:write_curves",
        trials=model_trials(run, dataset),
        folds=fold_curve_files(run, dataset),
        tuning_subjects=study.source.tuning_subjects,
        labels={"dataset": dataset, "protocol": _UNSEEN, "preset": study.preset},
        out=calibration_file(run.layout, dataset),
    )


def _folds(run: Run, dataset: str) -> list[tuple[str, int, str]]:
    """Return the folds of the strictest protocol that is run."""
    return planned_folds(run, dataset, run.studies[dataset].protocols[-1])


def _members(run: Run, dataset: str) -> dict[str, str]:
    graphs = {name: f"{name}.safetensors" for name in run.studies[dataset].models}
    return graphs | {b: f"{b}.npz" for b in blended_baselines(run, dataset, "ensemble")}
