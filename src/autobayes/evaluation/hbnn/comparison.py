"""The two experiments on random splits: the models' F1, and local reparameterisation."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from autobayes.config.base import Device
from autobayes.config.hbnn import HbnnRecipe
from autobayes.data.splits import Split
from autobayes.data.trials import Trials, encode
from autobayes.evaluation.hbnn.scoring import (
    Trainers,
    logistic_regression,
    macro_f1,
    resumable,
    training_groups,
)
from autobayes.evaluation.hbnn.splits import random_split
from autobayes.evaluation.records import Record, write_records
from autobayes.features.vectors import feature_vectors, standardise
from autobayes.learners.hbnn.posterior import Posterior
from autobayes.learners.hbnn.prediction import predict, predict_mixture
from autobayes.learners.hbnn.training import fit
from autobayes.seeds import derive_seed

_CURVE_SAMPLES = 10


def compare_models(
    trials: Path,
    split: int,
    recipe: HbnnRecipe,
    pooled_kl_weight: float,
    seed: int,
    out: Path,
    code: str = "",
    device: Device = "cpu",
) -> None:
    """Score each model on one split: Figure 1, bottom left."""
    data, x, rows = _prepare(trials, split, seed)
    held_out = np.concatenate([rows.validation, rows.test])
    with resumable(out, [split, recipe, pooled_kl_weight, seed, code], trials, device) as trainers:
        predictions = predict_with_each_model(
            x[rows.train],
            data.y[rows.train],
            data.subject[rows.train],
            x[held_out],
            data.subject[held_out],
            recipe,
            pooled_kl_weight,
            derive_seed(seed, "hbnn", "comparison", split),
            trainers,
        )
    cut = len(rows.validation)
    records = [
        {
            "split": split,
            "method": method,
            "f1": macro_f1(data.y[rows.test], predicted[cut:]),
            "val_f1": macro_f1(data.y[rows.validation], predicted[:cut]),
        }
        for method, predicted in predictions.items()
    ]
    write_records(out, records)


def predict_with_each_model(
    x: np.ndarray,
    y: np.ndarray,
    subjects: np.ndarray,
    new: np.ndarray,
    new_subjects: np.ndarray,
    recipe: HbnnRecipe,
    pooled_kl_weight: float,
    seed: int,
    trainers: Trainers = lambda _: fit,
) -> dict[str, np.ndarray]:
    """Fit the models, and return each one's classes for the rows of ``new``."""
    groups, levels = training_groups(subjects)
    linear = recipe.updated({"hidden": ()})
    # With one group, nothing but the likelihood holds its scale down. Under the hierarchy's KL
    # weight the pooled model would drown in its own noise, and be too easy to beat.
    single = recipe.updated({"kl_weight": pooled_kl_weight})

    def fitted(
        name: str, target: np.ndarray, grouping: np.ndarray, recipe: HbnnRecipe
    ) -> Posterior:
        n_classes = int(target.max()) + 1
        return trainers(name)(x, target, grouping, n_classes, recipe, derive_seed(seed, name))

    def pooled(name: str, target: np.ndarray) -> np.ndarray:
        posterior = fitted(name, target, np.zeros_like(groups), single)
        return predict(posterior, posterior.groups[0], new, seed)

    # The inference network is the pooled model with the group as its label.
    inferred = pooled("inference_network", groups)
    known = _membership(encode(new_subjects, levels), inferred)
    hbnn = fitted("hbnn", y, groups, recipe)
    probabilities = {
        "hbmr": predict_mixture(fitted("hbmr", y, groups, linear), new, known, seed),
        "hbnn_pooled": pooled("hbnn_pooled", y),
        "hbnn": predict_mixture(hbnn, new, known, seed),
        "hbnn_unknown_subject": predict_mixture(hbnn, new, inferred, seed),
    }
    classes = {method: values.argmax(axis=1) for method, values in probabilities.items()}
    return classes | {"logistic_regression": logistic_regression(x, y, new)}


def trace_likelihood(
    trials: Path,
    split: int,
    recipe: HbnnRecipe,
    weight_samples: int,
    seed: int,
    out: Path,
    code: str = "",
    device: Device = "cpu",
) -> None:
    """Follow the held-out log likelihood under both gradient estimators: Figure 1, top right."""
    data, x, rows = _prepare(trials, split, seed)
    # One seed gives both runs the same initial weights.
    seed = derive_seed(seed, "hbnn", "reparameterization", split)
    with resumable(out, [split, recipe, weight_samples, seed, code], trials, device) as trainers:
        records = [
            {"split": split, "method": method, "samples": samples or 1, **point}
            for method, samples in (("local", None), ("weight_sampling", weight_samples))
            for point in _curve(trainers(method), data, x, rows, recipe, samples, seed)
        ]
    write_records(out, records)


def _curve(
    train: Callable[..., Posterior],
    data: Trials,
    x: np.ndarray,
    rows: Split,
    recipe: HbnnRecipe,
    samples: int | None,
    seed: int,
) -> list[Record]:
    groups, levels = training_groups(data.subject[rows.train])
    anyone = np.ones((len(rows.test), groups.max() + 1))
    known = _membership(encode(data.subject[rows.test], levels), anyone)
    points: list[Record] = []

    def measure(iteration: int, posterior: Posterior) -> Record:
        predictive = predict_mixture(posterior, x[rows.test], known, seed, _CURVE_SAMPLES)
        of_truth = predictive[np.arange(len(rows.test)), data.y[rows.test]]
        log_likelihood = np.log(np.maximum(of_truth, np.finfo(np.float32).tiny)).mean()
        return {"iteration": iteration, "log_likelihood": float(log_likelihood)}

    task = x[rows.train], data.y[rows.train], groups, len(data.classes)
    train(*task, recipe, seed, weight_samples=samples, measure=measure, curve=points)
    return points


def _prepare(trials: Path, split: int, seed: int) -> tuple[Trials, np.ndarray, Split]:
    data = Trials.load(trials)
    rows = random_split(len(data), derive_seed(seed, "hbnn", "split", split))
    return data, standardise(feature_vectors(data), rows.train), rows


def _membership(groups: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """Return one-hot rows, or ``fallback``'s where a subject is missing or was not trained on."""
    known = groups[:, None] == np.arange(fallback.shape[1])
    return np.where(groups[:, None] < 0, fallback, known)
