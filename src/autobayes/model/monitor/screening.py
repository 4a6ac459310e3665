"""What a monitor found in some trials, and how to tell the user."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from autobayes.errors import UserError, some
from autobayes.model.monitor.ranges import Fault, typical_level

_MOST_NAMED = 8
# A smaller factor is no other unit, and may be the mix of classes.
_ODD_FACTOR = 3.0
# A column about zero may be tiny in any one row. In this many, by this factor, it is no chance.
_FEWEST_ROWS, _TINY = 20, 0.01


class Screening(NamedTuple):
    """``faults`` holds a ``Fault`` for each of (trials, channels), and ``factors`` each level over
    that channel's usual one in training. A trial is ``bad`` if a fault cannot be mended.
    """

    faults: np.ndarray
    factors: np.ndarray
    bad: np.ndarray

    @property
    def left_out(self) -> np.ndarray:
        """Mask the (trials, channels) that are dead, in trials that can do without them."""
        return (self.faults == Fault.DEAD) & ~self.bad[:, None]

    def require_mostly_good(self, names: Sequence[str]) -> None:
        """Refuse a recording that is mostly bad, or that has a channel in another unit."""
        factors = self.factors
        tiny = (factors.max(axis=0) < _TINY) & (np.ptp(factors, axis=0) > 0)
        tiny &= ~self.left_out.any(axis=0) & (len(factors) >= _FEWEST_ROWS)
        if 2 * self.bad.mean() > 1:
            cause = self.describe(names)
        elif tiny.any():
            cause = f"{channels_are(names, tiny)} {_off_by(typical_level(factors)[tiny])}."
        else:
            return
        raise UserError(
            f"{cause} If the unit differs, convert the data to that of training. Otherwise check "
            "the sensors and the amplifier, or fit again without those channels."
        )

    def describe(self, names: Sequence[str]) -> str:
        """Say how many trials are bad, in which channels, and by what factor."""
        faults = self.faults[self.bad]
        counts = np.count_nonzero(faults, axis=0)
        often = 2 * counts > counts.max()
        factor = typical_level(self.factors[self.bad] * (faults > 0))
        larger, smaller = factor > _ODD_FACTOR, (factor > 0) & (factor < 1 / _ODD_FACTOR)
        kinds = {
            "flat": factor == 0,
            "saturated": 2 * (faults == Fault.SATURATED).sum(axis=0) > counts,
            **{
                _off_by(factor[kind]): kind
                for kind in (larger & often, smaller & often)
                if kind.any()
            },
        }
        causes = [
            f"{channels_are(names, kind & often)} {words}"
            for words, kind in kinds.items()
            if (kind & often).any()
        ]
        said = "; ".join(causes) or f"{channels_are(names, often)} far from the range of training"
        return f"{len(faults):,} of {len(self.bad):,} trials have a bad signal: {said}."


def channels_are(names: Sequence[str], mask: np.ndarray) -> str:
    """Start a sentence on the channels in a mask, as in "C3, C4 are" or "channel 3 is"."""
    distinct = dict.fromkeys(np.array(names)[mask].tolist())
    noun, verb = ("channel ", "is") if len(distinct) == 1 else ("channels ", "are")
    return f"{noun * all(map(str.isdecimal, distinct))}{some(distinct, _MOST_NAMED)} {verb}"


def _off_by(factors: np.ndarray) -> str:
    """Give one digit or, where it is near, the power of ten that another unit would give."""
    factor = np.median(factors)
    times = max(factor, 1 / factor)
    power = float(f"1e{np.log10(times):.0f}")
    times = power if power < 2 * times and times < 2 * power else float(f"{times:.1g}")
    return f"about {times:,.0f} times {'larger' if factor > 1 else 'smaller'} than in training"
