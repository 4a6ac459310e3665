"""The figures of a model that have no interval: of the task, the nuisances and the latents."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from autobayes.data.logits import SMALLEST_PROBABILITY
from autobayes.data.posteriors import Posteriors
from autobayes.data.trials import encode
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.statistics import TINY

_CALIBRATION_BINS = 10
_PAPER_BATCH = 32


def figures(cases: Cases, folds: Sequence[Posteriors]) -> dict[str, float]:
    """Return the task, nuisance and reconstruction scores of a model's posteriors in each fold."""
    answers, errors = cases.pick(fold.task for fold in folds), []
    scores = {metric.name: cases.score(answers, metric).value for metric in cases.target.metrics}
    hits: dict[str, list[bool]] = {name: [] for name in cases.trials.nuisances}
    for fold, rows in zip(folds, cases.rows, strict=True):
        errors += [] if fold.error is None else [fold.error[rows]]
        for name in hits.keys() & fold.nuisances:
            truth = encode(cases.trials.nuisances[name][rows], fold.nuisances[name].levels)
            # A value that training lacked, such as a new subject, has no right answer.
            hits[name].extend((fold.nuisances[name].index[rows, 0] == truth)[truth >= 0])
    scores |= (class_scores if cases.trials.values is None else value_scores)(cases.y, answers)
    scores |= {f"nuisance_accuracy{_suffix(name)}": _mean(each) for name, each in hits.items()}
    return scores | (reconstruction_scores(np.concatenate(errors)) if errors else {})


def class_scores(y: np.ndarray, posterior: np.ndarray) -> dict[str, float]:
    """Return the further scores of classes. With several, AUC is the mean of each against all."""
    present, kept = np.unique(y), posterior.astype(float).clip(min=SMALLEST_PROBABILITY)
    ranked = present[1:] if posterior.shape[1] == 2 or len(present) == 1 else present
    confidence, accuracy, counts = reliability(y, posterior)
    had, said = y[:, None] == present, posterior.argmax(axis=1)[:, None] == present
    return {
        "f1_macro": np.mean(2 * (had & said).sum(axis=0) / (had.sum(axis=0) + said.sum(axis=0))),
        "auc": _mean([_auc(y == label, posterior[:, label]) for label in ranked]),
        "log_loss": -np.log(kept[np.arange(len(y)), y] / kept.sum(axis=1)).mean(),
        "calibration_error": np.average(abs(confidence - accuracy), weights=counts),
    }


def value_scores(y: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Return the further scores of a measurement."""
    squares = np.square(predicted - y).mean()
    return {"rmse": np.sqrt(squares), "r2": 1 - squares / (y.var() or math.nan)}


def reliability(y: np.ndarray, posterior: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean confidence, the accuracy and the cases of each tenth of confidence."""
    confidence, right = posterior.max(axis=1), posterior.argmax(axis=1) == y
    tenth = (confidence * _CALIBRATION_BINS).astype(int).clip(max=_CALIBRATION_BINS - 1)
    _, bins, counts = np.unique(tenth, return_inverse=True, return_counts=True)
    return np.bincount(bins, confidence) / counts, np.bincount(bins, right) / counts, counts


def reconstruction_scores(error: np.ndarray) -> dict[str, float]:
    """Return the mean squared error of standardised trials in dB, where 0 is predicting the mean.

    The paper's scale seems to be 20 log10(MSE / 32), since its collapsed models sit at -30.10.
    """
    mse = max(error.mean(dtype=float), TINY)
    return {
        "reconstruction_db": decibels(mse),
        "reconstruction_paper_scale_db": 2 * decibels(mse / _PAPER_BATCH),
    }


def decibels(power: Any) -> Any:
    """Return a power in dB."""
    return 10 * np.log10(power)


def probes(cases: Cases, folds: Sequence[Posteriors]) -> dict[str, float]:
    """Return how well fresh classifiers find each nuisance in each latent, as means over folds."""
    if not any(fold.latents for fold in folds):
        return {}
    # Importing scikit-learn would take a good part of a quick fit, which has no latents.
    from autobayes.evaluation.probe import probe_nonlinearly, probe_subject

    trials, found = cases.trials, dict[str, list[float]]()
    for fold, rows in zip(folds, cases.rows, strict=True):
        # A search's finalist may have other latents in another fold.
        for (node, latent), (name, values) in product(
            fold.latents.items(), trials.nuisances.items()
        ):
            columns = (f"probe_{what}{_suffix(name)}" for what in (node.lower(), "chance"))
            scores = dict(zip(columns, probe_subject(latent[rows], values[rows]), strict=True))
            if name == "subject":
                kernel = probe_nonlinearly(latent[rows], values[rows], trials.y[rows])
                scores[f"kernel_probe_{node.lower()}"] = kernel
            for column, score in scores.items():
                if not math.isnan(score):
                    found.setdefault(column, []).append(score)
    return {column: _mean(scores) for column, scores in found.items()}


def _auc(positive: np.ndarray, scores: np.ndarray) -> float:
    """Return the share of pairs in which the positive scores higher. A tie counts half."""
    negatives = np.sort(scores[~positive])
    below = sum(negatives.searchsorted(scores[positive], side) for side in ("left", "right"))
    return float(np.mean(below) / 2 / len(negatives))


def _mean(values: Sequence[float]) -> float:
    return float(np.mean(values)) if values else math.nan


def _suffix(nuisance: str) -> str:
    return "" if nuisance == "subject" else f"_{nuisance}"
