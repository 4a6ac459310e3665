"""The two experiments on random splits: the models' F1, and local reparameterisation."""

from pathlib import Path

import numpy as np

from autobayes.config.base import Device
from autobayes.config.hbnn import HbnnRecipe
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.evaluation.hbnn.scoring import (
    logistic_regression,
    macro_f1,
    resumable,
    training_groups,
)
from autobayes.evaluation.hbnn.splits import random_split
from autobayes.evaluation.records import write_records
from autobayes.features.vectors import feature_vectors, standardise
from autobayes.learners.hbnn.posterior import Posterior
from autobayes.learners.hbnn.prediction import predict_mixture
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
    x, y, groups, rows = _prepare(trials, split, seed)
    held_out, seed = (
        np.r_[rows.validation, rows.test],
        derive_seed(seed, "hbnn", "comparison", split),
    )
    new, one_group = x[held_out], np.zeros_like(groups)
    # With one group, nothing but the likelihood holds its scale down. Under the hierarchy's KL
    # weight the pooled model would drown in its own noise, and be too easy to beat.
    pooled = recipe.updated({"kl_weight": pooled_kl_weight})
    networks = {
        # It is the pooled model with the group as its label.
        "inference_network": (groups, one_group, pooled),
        "hbmr": (y, groups, recipe.updated({"hidden": ()})),
        "hbnn_pooled": (y, one_group, pooled),
        "hbnn": (y, groups, recipe),
    }
    fitted = {}
    with resumable(out, [recipe, pooled, seed, code], trials, device) as train:
        for name, (labels, grouping, own) in networks.items():
            task = x[rows.train], labels[rows.train], grouping[rows.train]
            fitted[name], _ = train(name, *task, task[1].max() + 1, own, derive_seed(seed, name))
    anyone = np.ones((len(new), 1))
    inferred = predict_mixture(fitted["inference_network"], new, anyone, seed)
    known = _membership(groups[held_out], inferred)
    classes = {
        method: predict_mixture(fitted[name], new, membership, seed).argmax(axis=1)
        for method, name, membership in (
            ("hbmr", "hbmr", known),
            ("hbnn_pooled", "hbnn_pooled", anyone),
            ("hbnn", "hbnn", known),
            ("hbnn_unknown_subject", "hbnn", inferred),
        )
    }
    classes["logistic_regression"] = logistic_regression(x[rows.train], y[rows.train], new)
    records = [
        {
            "split": split,
            "method": method,
            "f1": macro_f1(y[rows.test], predicted[len(rows.validation) :]),
            "val_f1": macro_f1(y[rows.validation], predicted[: len(rows.validation)]),
        }
        for method, predicted in classes.items()
    ]
    write_records(out, records)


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
    x, y, groups, rows = _prepare(trials, split, seed)
    # One seed gives both runs the same initial weights.
    seed = derive_seed(seed, "hbnn", "reparameterization", split)
    known = _membership(groups[rows.test], np.ones(groups.max() + 1))

    def measure(posterior: Posterior) -> dict[str, float]:
        predictive = predict_mixture(posterior, x[rows.test], known, seed, _CURVE_SAMPLES)
        of_truth = predictive[np.arange(len(rows.test)), y[rows.test]]
        return {"log_likelihood": np.log(of_truth.clip(np.finfo(np.float32).tiny)).mean()}

    task, records = (x[rows.train], y[rows.train], groups[rows.train], y.max() + 1), []
    with resumable(out, [recipe, weight_samples, seed, code], trials, device) as train:
        for method, samples in (("local", None), ("weight_sampling", weight_samples)):
            _, curve = train(method, *task, recipe, seed, weight_samples=samples, measure=measure)
            for point in curve:
                del point["elbo"]
                records.append({"split": split, "method": method, "samples": samples or 1, **point})
    write_records(out, records)


def _prepare(
    trials: Path, split: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Split]:
    """Return every trial's features, class and group, and the split."""
    data = Trials.load(trials)
    rows = random_split(len(data), derive_seed(seed, "hbnn", "split", split))
    x = standardise(feature_vectors(data), rows.train)
    return x, data.y, training_groups(data.subject, rows.train), rows


def _membership(groups: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """Return one-hot rows, or ``fallback``'s where a subject is missing or was not trained on."""
    known = groups[:, None] == np.arange(fallback.shape[-1])
    return np.where(groups[:, None] < 0, fallback, known)
