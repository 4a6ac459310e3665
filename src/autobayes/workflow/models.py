"""The inputs and calls of the rules in ``autobayes.smk``."""

from autobayes.data.posteriors import FILE_NAME
from autobayes.learners.catalogue import BASELINES
from autobayes.learners.plans import COMBINATIONS
from autobayes.seeds import derive_seed
from autobayes.workflow.calls import call, code_digest
from autobayes.workflow.folds import model_trial_files, model_trials, n_folds, places, planned_folds
from autobayes.workflow.layout import Layout
from autobayes.workflow.run import Run
from autobayes.workflow.search import finalist_call


def align_call(run: Run, dataset: str) -> str:
    """Encode the job that aligns each subject."""
    return call(
        "autobayes.features.alignment:write_aligned",
        trials=run.layout.trials(dataset),
        out=run.layout.aligned(dataset),
    )


def split_call(run: Run, dataset: str, protocol: str, repeat: str) -> str:
    """Encode the job that cuts one repeat's folds. It gets just the settings of its protocol."""
    used = {
        "paper": {"test_fraction", "validation_fraction"},
        "blocked": {"test_fraction", "validation_fraction", "gap"},
        "cross_subject": {"folds", "validation_fraction"},
    }[protocol]
    return call(
        "autobayes.data.splits:write_splits",
        trials=model_trials(run, dataset),
        protocol=protocol,
        settings=run.studies[dataset].split.model_dump(include=used),
        seed=derive_seed(run.config.seed, "split", repeat),
        n_folds=n_folds(run, dataset, protocol),
        out=run.layout.splits(dataset, protocol, repeat),
    )


def train_call(run: Run, model: str, **fold: str) -> str:
    """Encode the job that trains one graph model."""
    study = run.studies[fold["dataset"]]
    if model in study.finalists:
        return finalist_call(run, model, **fold)
    name, share = study.partly_labelled.get(model, (model, None))
    recipe = study.recipes[fold["protocol"], name]
    return call(
        "autobayes.learners.graph.jobs:train_model",
        plan=study.plans[name].as_text(),
        recipe=recipe if share is None else recipe.updated({"known_nuisances": share}),
        nuisances=study.nuisances,
        refit=study.refit[fold["protocol"]],
        seed=_seed(run, name, fold),
        code=code_digest("autobayes.learners.graph.jobs"),
        **places(run, model, fold),
    )


def baseline_call(run: Run, baseline: str, **fold: str) -> str:
    """Encode the job that tunes one baseline."""
    module, _ = BASELINES[baseline]
    return call(
        "autobayes.learners.baselines.tuning:write_baseline",
        also=[module],
        module=module,
        name=baseline,
        refit=run.studies[fold["dataset"]].refit[fold["protocol"]],
        seed=_seed(run, baseline, fold),
        **places(run, baseline, fold),
    )


def member_files(run: Run, combination: str, **fold: str) -> list[str]:
    """Return the posteriors that a combination reads."""
    dataset = fold["dataset"]
    names = (*run.studies[dataset].models, *blended_baselines(run, dataset, combination))
    return [f"{run.layout.fold(**fold)}/{name}/{FILE_NAME}" for name in names]


def combine_call(run: Run, combination: str, **fold: str) -> str:
    """Encode the job that picks, stacks or blends the models of one fold."""
    study = run.studies[fold["dataset"]]
    shared = places(run, combination, fold)
    shared |= {"folder": run.layout.fold(**fold), "models": study.models}
    if combination == "best":
        return call("autobayes.model.jobs:write_best", **shared)
    shared["seed"] = _seed(run, combination, fold)
    if combination.startswith("meta_"):
        shared |= {"learner": combination, "settings": study.stacking}
        return call("autobayes.model.jobs:write_stack", **shared)
    return call(
        "autobayes.model.jobs:write_blend",
        baselines=blended_baselines(run, study.dataset, combination),
        inner_folds=study.stacking.inner_folds,
        **shared,
    )


def scored_files(run: Run, dataset: str, protocol: str) -> list[str]:
    """Return all that a protocol's scores are computed from."""
    return _pooled_files(run, dataset, protocol, [name for name, _ in _rows(run, dataset)])


def scores_call(run: Run, dataset: str, protocol: str) -> str:
    """Encode the job that scores a protocol."""
    study = run.studies[dataset]
    labels = {"dataset": dataset, "protocol": protocol, "preset": study.preset}
    return call(
        "autobayes.evaluation.scores:write_scores",
        trials=model_trials(run, dataset),
        folds=planned_folds(run, dataset, protocol),
        models=_rows(run, dataset),
        nuisances=study.nuisances,
        tuning_subjects=study.source.tuning_subjects if protocol == "cross_subject" else (),
        labels=labels | {"seed": str(run.config.seed), "data_settings": study.data_changes},
        out=run.layout.protocol(dataset, protocol),
    )


def shares_file(layout: Layout, dataset: str = "{dataset}", protocol: str = "{protocol}") -> str:
    """Return the file of the semi-supervised experiment."""
    return f"{layout.protocol(dataset, protocol)}/semi_supervised.csv"


def partly_labelled_files(run: Run, dataset: str, protocol: str) -> list[str]:
    """Return all that the semi-supervised experiment is scored from."""
    study = run.studies[dataset]
    return _pooled_files(run, dataset, protocol, [*study.plans, *study.partly_labelled])


def shares_call(run: Run, dataset: str, protocol: str) -> str:
    """Encode the job that scores the semi-supervised experiment."""
    study = run.studies[dataset]
    runs = {name: [(study.recipes[protocol, name].known_nuisances, name)] for name in study.plans}
    for name, (model, share) in study.partly_labelled.items():
        runs[model].append((share, name))
    return call(
        "autobayes.evaluation.semi_supervised:write_shares",
        trials=model_trials(run, dataset),
        folds=planned_folds(run, dataset, protocol),
        runs=runs,
        labels={"dataset": dataset, "protocol": protocol, "preset": study.preset},
        out=shares_file(run.layout, dataset, protocol),
    )


def blended_baselines(run: Run, dataset: str, combination: str) -> list[str]:
    """Return the baselines that a combination may use."""
    baselines = run.studies[dataset].baselines if combination == "ensemble" else ()
    return [name for name in baselines if name != "majority"]


def _rows(run: Run, dataset: str) -> list[tuple[str, str]]:
    study = run.studies[dataset]
    roles = {"graph": study.models, "combination": COMBINATIONS, "baseline": study.baselines}
    return [(name, role) for role, names in roles.items() for name in names]


def _pooled_files(run: Run, dataset: str, protocol: str, names: list[str]) -> list[str]:
    files = model_trial_files(run, dataset)
    for splits, _, folder in planned_folds(run, dataset, protocol):
        files += [splits, *(f"{folder}/{name}/{FILE_NAME}" for name in names)]
    return list(dict.fromkeys(files))


def _seed(run: Run, name: str, fold: dict[str, str]) -> int:
    return derive_seed(run.config.seed, name, fold["repeat"], fold["fold"])
