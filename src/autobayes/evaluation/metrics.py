"""Scores of predictions. Those that take a confusion matrix can be pooled over subjects."""

import math

import numpy as np

_CALIBRATION_BINS = 10
_PAPER_BATCH = 32


def confusion_by_subject(
    y: np.ndarray, posterior: np.ndarray, subject: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the subjects, and counts of shape (subjects, true class, predicted class)."""
    names, codes = np.unique(subject, return_inverse=True)
    counts = np.zeros((len(names), posterior.shape[1], posterior.shape[1]), dtype=np.int64)
    np.add.at(counts, (codes, y, posterior.argmax(axis=1)), 1)
    return names, counts


def accuracy(confusion: np.ndarray) -> float:
    """Return the share of trials that are right."""
    return float(confusion.trace() / confusion.sum())


def balanced_accuracy(confusion: np.ndarray) -> float:
    """Return the mean recall of the classes that are present."""
    present = confusion.sum(axis=1) > 0
    return float(np.mean(confusion.diagonal()[present] / confusion.sum(axis=1)[present]))


def confidence_bins(posterior: np.ndarray) -> np.ndarray:
    """Return which tenth each trial's highest probability lies in."""
    return (posterior.max(axis=1) * _CALIBRATION_BINS).astype(int).clip(max=_CALIBRATION_BINS - 1)


def calibration_error(y: np.ndarray, posterior: np.ndarray) -> float:
    """Return the expected gap between confidence and accuracy, over ten bins of confidence."""
    confidence, right = posterior.max(axis=1), posterior.argmax(axis=1) == y
    return float(np.abs(np.bincount(confidence_bins(posterior), confidence - right)).sum() / len(y))


def task_scores(y: np.ndarray, posterior: np.ndarray) -> dict[str, float]:
    """Return every task score. With several classes, AUC is the mean of each against the rest."""
    from sklearn.metrics import roc_auc_score

    confusion = confusion_by_subject(y, posterior, np.zeros(len(y)))[1][0]
    present, kept = np.unique(y), posterior.astype(np.float64).clip(min=1e-7)
    ranked = present[1:] if posterior.shape[1] == 2 or len(present) == 1 else present
    areas = [roc_auc_score(y == label, posterior[:, label]) for label in ranked]
    had_or_named = (confusion.sum(axis=0) + confusion.sum(axis=1))[present]
    return {
        "accuracy": accuracy(confusion),
        "balanced_accuracy": balanced_accuracy(confusion),
        "f1_macro": float(np.mean(2 * confusion.diagonal()[present] / had_or_named)),
        "auc": float(np.mean(areas)) if areas else math.nan,
        "log_loss": float(-np.log(kept[np.arange(len(y)), y] / kept.sum(axis=1)).mean()),
        "calibration_error": calibration_error(y, posterior),
    }


def reconstruction_scores(error: np.ndarray) -> dict[str, float]:
    """Return the mean squared error of standardised trials in dB, where 0 is predicting the mean.

    The paper's scale seems to be 20 log10(MSE / 32), since its collapsed models sit at -30.10.
    """
    mse = max(float(error.mean(dtype=np.float64)), 1e-12)
    return {
        "reconstruction_db": 10 * math.log10(mse),
        "reconstruction_paper_scale_db": 20 * math.log10(mse / _PAPER_BATCH),
    }
