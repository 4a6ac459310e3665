"""Data in memory is read as the file that would hold it, so that there is one way to read it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from autobayes.errors import UserError
from autobayes.files import user_path


@contextmanager
def as_file(data: Any) -> Iterator[Path]:
    """Yield a path as it is, or a temporary file of named arrays, a data frame or epochs."""
    if isinstance(data, str | os.PathLike):
        yield user_path(data)
        return
    with TemporaryDirectory() as scratch:
        if isinstance(data, Mapping):
            arrays = {name: _plain(np.asarray(values)) for name, values in data.items()}
            np.savez(path := Path(scratch, "arrays.npz"), allow_pickle=False, **arrays)
        elif hasattr(data, "to_csv"):
            data.to_csv(path := Path(scratch, "frame.csv"), index=False)
        elif hasattr(data, "event_id"):
            data.save(path := Path(scratch, "epochs-epo.fif"), fmt="double", verbose="error")
        else:
            raise UserError(
                f"The data is of type {type(data).__name__}. Give a path, a data frame, "
                "mne.Epochs, or arrays by name, as in {'x': X, 'y': y, 'subject': subject}."
            )
        yield path


def _plain(values: np.ndarray) -> np.ndarray:
    """Turn Python objects, such as a data frame's text, into text. None is a missing value."""
    if values.dtype != object:
        return values
    return np.where(np.equal(values, np.array(None)), "", values).astype(str)
