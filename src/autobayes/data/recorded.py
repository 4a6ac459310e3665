"""What the user's files hold beyond the trials that are learnt from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from autobayes.data.trials import Trials


@dataclass(frozen=True)
class Recorded:
    """What the controls may see and the learners may not, with a row for each trial.

    Leaving a channel out, or filtering it, hides an artefact from a control more surely than from
    a decoder. So the controls look at the recording as it was read.

    Attributes:
        signals: The trials before any channel was left out or filtered. None if none was.
        columns: The unused columns, as text with blanks or as numbers with NaN.
        places: The ``file`` of each trial, its number there as ``trial``, and its ``onset``.
    """

    signals: Trials | None = None
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    places: Mapping[str, np.ndarray] = field(default_factory=dict)
