"""EEGLAB's ``.set`` files, continuous or epoched."""

from dataclasses import replace
from typing import Any

import numpy as np

from autobayes.reading.formats.mne_files import from_epochs, read_by_mne, read_continuous
from autobayes.reading.formats.suffixes import in_lower_case
from autobayes.reading.options import InputOptions
from autobayes.reading.recording import Events, Recording
from autobayes.reading.sheet import Row
from autobayes.reading.text import as_names


def read_eeglab(row: Row, options: InputOptions) -> Recording:
    """An epoch's label is the event that it is locked to. MNE would join all the events in it."""
    import mne
    from pymatreader import read_mat

    with read_by_mne(row.file), in_lower_case(row.file) as path:
        fields = read_mat(path, variable_names=["EEG", "trials", "epoch"])
        fields = fields.get("EEG", fields)
        if fields["trials"] == 1:
            return read_continuous(row, options)
        recording = from_epochs(
            mne.read_epochs_eeglab(path, verbose="warning", **options.reader_options or {}),
            row.file,
        )
        epochs = fields["epoch"]
        names = map(_locking_event, epochs["eventtype"], epochs["eventlatency"])
        return replace(recording, events=Events.of(as_names(names)))


def _locking_event(types: Any, latencies: Any) -> Any:
    at = np.abs(np.ravel(latencies).astype(float)).argmin()
    return np.ravel(np.array(types, dtype=object))[at]
