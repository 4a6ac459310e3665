"""What a model says about every trial, and its stored form."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from autobayes.data.splits import Split
from autobayes.data.target import Measurement, Target
from autobayes.data.trials import Trials
from autobayes.files import read_arrays, with_prefix, write_arrays
from autobayes.store import FORMAT_VERSION

FILE_NAME = "posteriors.npz"
_MOST_LEVELS_IN_FULL = 32
_LEVELS_KEPT = 8


@dataclass(frozen=True)
class NuisancePosterior:
    """Each trial's likeliest ``levels``, best first: all of up to 32, or else the top 8."""

    levels: tuple[str, ...]
    index: np.ndarray
    probability: np.ndarray

    @classmethod
    def compress(cls, levels: tuple[str, ...], dense: np.ndarray) -> "NuisancePosterior":
        """Keep the likeliest columns of a (trials, levels) array."""
        kept = len(levels) if len(levels) <= _MOST_LEVELS_IN_FULL else _LEVELS_KEPT
        index = np.argsort(-dense, axis=1)[:, :kept]
        probability = np.take_along_axis(dense, index, axis=1)
        return cls(levels, index.astype(np.int32), probability.astype(np.float16))

    @classmethod
    def join(cls, pieces: list["NuisancePosterior"]) -> "NuisancePosterior":
        """Join the posteriors of consecutive trials."""
        index = np.concatenate([piece.index for piece in pieces])
        return cls(pieces[0].levels, index, np.concatenate([p.probability for p in pieces]))

    def dense(self, rows: np.ndarray) -> np.ndarray:
        """Return a (rows, levels) array, with zero for the levels that were not kept."""
        dense = np.zeros((len(rows), len(self.levels)), dtype=np.float32)
        np.put_along_axis(dense, self.index[rows], self.probability[rows], axis=1)
        return dense


@dataclass(frozen=True)
class Posteriors:
    """Arrays with a row for each trial of the data set, whichever side of the split it is on.

    ``task`` is (trials, classes). ``error`` is the mean squared error of the reconstructed,
    standardised trial. ``choice`` says what a baseline or ensemble chose on validation data.
    ``failure`` says why a model has no predictions, and then ``task`` is NaN. It is
    ``not_applicable`` if it does not suit the data.
    ``cross_fitted`` lists the training rows whose ``task`` comes from a fit without their subject.
    ``inputs`` names what a network was shown.
    """

    task: np.ndarray
    nuisances: Mapping[str, NuisancePosterior] = field(default_factory=dict)
    latents: Mapping[str, np.ndarray] = field(default_factory=dict)
    error: np.ndarray | None = None
    choice: str = ""
    failure: str = ""
    cross_fitted: np.ndarray = field(default_factory=lambda: np.arange(0))
    not_applicable: bool = False
    inputs: tuple[str, ...] = ()

    @classmethod
    def of_failure(cls, trials: Trials, failure: str, not_applicable: bool = False) -> "Posteriors":
        """Return those of a model that has no predictions."""
        blank = np.full((len(trials), len(trials.classes)), np.nan)
        return cls(blank, failure=failure, not_applicable=not_applicable)

    @property
    def status(self) -> str:
        """``ok``, or else what happened."""
        verb = "not applicable" if self.not_applicable else "failed"
        return f"{verb}: {self.failure}" if self.failure else "ok"

    def with_task(self, rows: np.ndarray, task: np.ndarray, split: Split) -> "Posteriors":
        """Return a copy in which ``rows`` have the ``task`` of a fit that did not see them."""
        cross_fitted = np.union1d(self.cross_fitted, np.intersect1d(rows, split.train))
        return replace(self, task=_patched(self.task, rows, task), cross_fitted=cross_fitted)

    def held_out(self, split: Split) -> np.ndarray:
        """Return the known rows whose ``task`` is out of fold."""
        return np.union1d(split.validation, self.cross_fitted)

    def with_rows(self, rows: np.ndarray, other: "Posteriors") -> "Posteriors":
        """Return a copy in which ``other`` speaks for ``rows``.

        The nuisance posteriors stay, since the other model may know more subjects.
        """
        latents = {node: _patched(z, rows, other.latents[node]) for node, z in self.latents.items()}
        error = None if self.error is None else _patched(self.error, rows, other.error)
        task = _patched(self.task, rows, other.task)
        return replace(self, task=task, latents=latents, error=error)

    def save(self, folder: Path) -> None:
        """Write ``posteriors.npz``."""
        arrays = {
            "task": self.task.astype(np.float32),
            "choice": self.choice,
            "failure": self.failure,
            "cross_fitted": self.cross_fitted,
            "inputs": np.array(self.inputs, dtype=str),
            "stood_down": self.not_applicable,
        }
        if self.error is not None:
            arrays["error"] = self.error
        for name, nuisance in self.nuisances.items():
            arrays[f"levels:{name}"] = np.array(nuisance.levels)
            arrays[f"index:{name}"] = nuisance.index
            arrays[f"probability:{name}"] = nuisance.probability
        arrays.update({f"latent:{name}": values for name, values in self.latents.items()})
        write_arrays(folder / FILE_NAME, arrays, FORMAT_VERSION, compress=bool(self.nuisances))

    @classmethod
    def load(cls, folder: Path) -> "Posteriors":
        """Open stored posteriors."""
        arrays = read_arrays(folder / FILE_NAME, FORMAT_VERSION)
        nuisances = {
            name: NuisancePosterior(
                tuple(levels.tolist()), arrays[f"index:{name}"], arrays[f"probability:{name}"]
            )
            for name, levels in with_prefix(arrays, "levels:").items()
        }
        return cls(
            task=arrays["task"],
            nuisances=nuisances,
            latents=with_prefix(arrays, "latent:"),
            error=arrays.get("error"),
            choice=str(arrays["choice"]),
            failure=str(arrays["failure"]),
            cross_fitted=arrays.get("cross_fitted", np.arange(0)),
            inputs=tuple(map(str, arrays.get("inputs", ()))),
            not_applicable=bool(arrays.get("stood_down", False)),
        )


def with_intervals(trials: Trials, split: Split, fold: Posteriors) -> Target:
    """Return a fold's target. A measurement's intervals are set on out-of-fold predictions."""
    target, held_out = Target.of(trials, split.known), fold.held_out(split)
    if not isinstance(target, Measurement):
        return target
    return target.conformal(fold.task[held_out], trials.labels[held_out])


def _patched(old: np.ndarray, rows: np.ndarray, new: np.ndarray | None) -> np.ndarray:
    copy = old.copy()
    copy[rows] = new
    return copy
