"""Estimates the baselines' feature maps for signals, on the rows ``train`` alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autobayes.data.scaling import Scaler, chunks, sample_rows
from autobayes.data.trials import Trials
from autobayes.features import riemann
from autobayes.features.maps import Features

_SAMPLED_VALUES = 2**20
_FEWEST_SAMPLED, _MOST_SAMPLED = 64, 256
# Channels whose deviations lie within this factor of the median are taken to share a unit.
_SAME_UNIT = 10
# A direction with less of the strongest one's variance is empty, as after an average reference.
_EMPTY = 1e-9
# The cost of a linear model grows with the cube of its features.
_MOST_BINNED_FEATURES = 2048
_MOST_TANGENT_CHANNELS = 64
_MOST_CCA_CHANNELS = 32
_XDAWN_FILTERS = 8
_XDAWN_SHRINKAGE = 1e-6
_HARMONICS = (1, 2)


def binned_features(trials: Trials, train: np.ndarray, n_bins: int) -> Features:
    """Use each channel's means in time bins."""
    most = max(1, _MOST_BINNED_FEATURES // n_bins)
    return _on_few_channels("bins", trials, train, most, n_bins=np.array(n_bins))


def tangent_features(trials: Trials, train: np.ndarray, band: riemann.Band | None) -> Features:
    """Use the covariances in ``band``, or in all frequencies, in their tangent space."""
    shape, rate = trials.x.shape, trials.sfreq or 1
    filtering = {"gains": riemann.band_gains(shape[2], rate, [band])} if band else {}
    matrices = _on_few_channels(
        "oas_covariances", trials, train, _MOST_TANGENT_CHANNELS, **filtering
    )
    return _in_tangent_space(matrices, trials, train)


def xdawn_features(trials: Trials, train: np.ndarray) -> Features:
    """Use the covariances of xDAWN's sources with each class's evoked response (Barachant 2014)."""
    scaler, (_, n_chans, n_times) = unit_scaler(trials, train), trials.x.shape
    labels, y = np.unique(trials.y[train], return_inverse=True)
    evoked, total = np.zeros((len(labels), n_chans, n_times)), np.zeros((n_chans, n_chans))
    shares = (np.eye(len(labels))[y] / np.bincount(y)).astype(np.float32)
    for at in chunks(np.arange(len(train)), n_chans * n_times, _SAMPLED_VALUES):
        x = scaler(np.asarray(trials.x[train[at]]))
        evoked += np.tensordot(shares[at].T, x, 1)
        total += riemann.covariances(x).sum(axis=0)
    white = riemann.inverse_root(riemann.shrunk(total, _XDAWN_SHRINKAGE))
    n_filters = max(1, min(n_chans // 2, _XDAWN_FILTERS // len(labels)))
    directions = np.linalg.eigh(white @ riemann.covariances(evoked) @ white)[1]
    filters = directions.mT[:, -n_filters:] @ white
    filters /= np.linalg.norm(filters, axis=2, keepdims=True)
    arguments = {
        "mixing": np.vstack(list(filters), dtype=np.float32),
        "prototypes": np.vstack(list(filters @ evoked), dtype=np.float32),
    }
    return _in_tangent_space(Features("oas_covariances", scaler, arguments), trials, train)


def hudgins_features(trials: Trials, train: np.ndarray) -> Features:
    """Use the four time-domain features of Hudgins et al. (1993), the two sizes as logarithms."""
    return Features("hudgins", Scaler.fit(trials, sample_rows(train, 4 * _n_sampled(trials))))


def cca_features(trials: Trials, train: np.ndarray, frequencies: Sequence[float]) -> Features:
    """Use the canonical correlation with each frequency and its harmonic (Lin et al. 2007)."""
    cycles = np.outer(frequencies, _HARMONICS)[:, None] / (trials.sfreq or 1)
    phase = 2 * np.pi * cycles * np.arange(trials.x.shape[2])[:, None]
    waves = np.linalg.qr(np.concatenate([np.sin(phase), np.cos(phase)], axis=2))[0]
    references = waves.astype(np.float32)
    return _on_few_channels("cca", trials, train, _MOST_CCA_CHANNELS, references=references)


def sampled(trials: Trials, rows: np.ndarray) -> np.ndarray:
    """Return enough of ``rows`` to estimate a scale or a mean covariance."""
    return sample_rows(rows, _n_sampled(trials))


def unit_scaler(trials: Trials, train: np.ndarray) -> Scaler:
    """Return a scaler under which channels of one unit keep their relative sizes.

    A channel that is far larger or smaller than the others is standardised by itself.
    """
    own = Scaler.fit(trials, sampled(trials, train))
    usual = np.sort(own.deviation, axis=None)[own.deviation.size // 2]
    alike = np.abs(np.log(own.deviation / usual)) < np.log(_SAME_UNIT)
    return Scaler(own.mean, np.where(alike, usual, own.deviation))


def principal_components(matrices: np.ndarray, most: int) -> np.ndarray:
    """Return up to ``most`` rows that mix the channels, given some trials' covariances.

    Each trial counts alike, so that a few artefacts do not decide them.
    """
    scale = riemann.mean_variance(matrices)[:, None, None]
    values, vectors = np.linalg.eigh((matrices / np.where(scale > 0, scale, 1)).mean(axis=0))
    return vectors.T[values >= _EMPTY * values[-1]][-most:].astype(np.float32)


def _n_sampled(trials: Trials) -> int:
    return int(np.clip(_SAMPLED_VALUES // trials.x[0].size, _FEWEST_SAMPLED, _MOST_SAMPLED))


def _on_few_channels(
    name: str, trials: Trials, train: np.ndarray, most: int, **arguments: np.ndarray
) -> Features:
    """Replace more than ``most`` channels with their leading principal components."""
    scaler = unit_scaler(trials, train)
    if trials.x.shape[1] > most:
        x = scaler(np.asarray(trials.x[sampled(trials, train)]))
        arguments["mixing"] = principal_components(riemann.covariances(x), most)
    return Features(name, scaler, arguments)


def _in_tangent_space(matrices: Features, trials: Trials, train: np.ndarray) -> Features:
    """Take the tangent space at the Riemannian mean."""
    mean = riemann.riemannian_mean(matrices(trials.x, sampled(trials, train)))
    arguments = {**matrices.arguments, "white": riemann.inverse_root(mean)}
    return replace(matrices, name="oas_tangent", arguments=arguments)
