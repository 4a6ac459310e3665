"""What a monitor found in some trials, and how to tell the user."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from autobayes.errors import UserError, some
from autobayes.model.monitor.ranges import Fault, typical_level

_MOST_NAMED = 8
# A smaller factor is no other unit, and may be the mix of classes.
_ODD_FACTOR = 3.0
# A column about zero may be tiny in any one row. In this many, by this factor, it is no chance.
_FEWEST_ROWS, _TINY = 20, 0.01


@dataclass(frozen=True)
class Screening:
    """``faults`` holds a ``Fault`` for each of (trials, channels), and ``factors`` each level over
    that channel's usual one in training. A trial is ``bad`` if a fault cannot be mended.
    """

    faults: np.ndarray
    factors: np.ndarray
    bad: np.ndarray

    @classmethod
    def join(cls, pieces: Sequence["Screening"]) -> "Screening":
        """Join those of consecutive trials."""
        return cls(*(np.concatenate([vars(p)[f.name] for p in pieces]) for f in fields(cls)))

    def take(self, rows: np.ndarray) -> "Screening":
        """Return that of some of the trials."""
        return Screening(self.faults[rows], self.factors[rows], self.bad[rows])

    @property
    def left_out(self) -> np.ndarray:
        """Mask the (trials, channels) that are dead, in trials that can do without them."""
        return (self.faults == Fault.DEAD) & ~self.bad[:, None]

    def require_mostly_good(self, names: Sequence[str]) -> None:
        """Refuse a recording that is mostly bad, or that has a channel in another unit."""
        factors = self.factors
        tiny = (factors.max(axis=0) < _TINY) & (np.ptp(factors, axis=0) > 0)
        tiny &= ~self.left_out.any(axis=0) & (len(factors) >= _FEWEST_ROWS)
        if self.bad.mean() > 0.5:
            cause = self.describe(names)
        elif tiny.any():
            cause = f"{_off_by(np.array(names)[tiny], typical_level(factors[:, tiny]))}."
        else:
            return
        raise UserError(
            f"{cause} If the unit differs, convert the data to that of training. Otherwise check "
            "the sensors and the amplifier, or fit again without those channels."
        )

    def describe(self, names: Sequence[str]) -> str:
        """Say how many trials are bad, in which channels, and by what factor."""
        faults, factors, channels = self.faults[self.bad], self.factors[self.bad], np.array(names)
        counts = (faults > 0).sum(axis=0)
        often = counts >= counts.max() / 4

        def mostly(found: np.ndarray) -> np.ndarray:
            return often & (2 * found.sum(axis=0) >= counts)

        flat = mostly((faults > 0) & (factors == 0))
        saturated = mostly(faults == Fault.SATURATED) & ~flat
        factor, others = typical_level(factors * (faults > 0)), often & ~flat & ~saturated
        kinds = others & (factor > _ODD_FACTOR), others & (factor < 1 / _ODD_FACTOR)
        causes = [_off_by(channels[kind], factor[kind]) for kind in kinds if kind.any()]
        shifted = others & (not causes and not (flat | saturated).any())
        words = {"flat": flat, "saturated": saturated, "far from the range of training": shifted}
        causes += [f"{_are(channels[kind])} {word}" for word, kind in words.items() if kind.any()]
        return (
            f"{len(faults):,} of {len(self.bad):,} trials have a bad signal: {'; '.join(causes)}."
        )

    def describe_left_out(self, names: Sequence[str]) -> str:
        """Say which channels were left out, and in how many trials."""
        left_out = self.left_out
        channels = np.array(names)[left_out.any(axis=0)]
        return (
            f"{_are(channels)} flat, or all but flat, in {left_out.any(axis=1).sum():,} of "
            f"{len(left_out):,} trials, which were classified from the other channels."
        )


def _are(names: np.ndarray) -> str:
    distinct = dict.fromkeys(names.tolist())
    noun, verb = ("channel ", "is") if len(distinct) == 1 else ("channels ", "are")
    return f"{noun * all(map(str.isdecimal, distinct))}{some(distinct, _MOST_NAMED)} {verb}"


def _off_by(names: np.ndarray, factors: np.ndarray) -> str:
    """Say how much larger or smaller some channels are, which all err in one direction."""
    is_larger = factors[0] > 1
    times = np.sort(factors if is_larger else 1 / factors.astype(np.float64))
    ends = times[[0, -1]] if times[-1] > 10 * times[0] else [np.exp(np.log(times).mean())]
    amount = " to ".join(f"{_rounded(each):,.9g}" for each in ends)
    direction = "larger" if is_larger else "smaller"
    return f"{_are(names)} about {amount} times {direction} than in training"


def _rounded(factor: float) -> float:
    """Return one digit or, where it is near, the power of ten that another unit would give."""
    power = 10.0 ** np.round(np.log10(factor))
    return float(power if 0.5 < factor / power < 2 else f"{factor:.1g}")
