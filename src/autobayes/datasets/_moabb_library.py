"""All that we ask of MOABB. As a program, it prints the description of ``NAME ARGUMENTS``."""

import json
import logging
import socket
import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import mne
import moabb.datasets
import moabb.paradigms
from moabb.datasets.base import BaseDataset
from moabb.datasets.bids_interface import StepType
from moabb.datasets.preprocessing import (
    FixedPipeline,
    SetRawAnnotations,
    pick_channels_for_modalities,
)

from autobayes.errors import UserError, some, unknown
from autobayes.files import write_csv

_PARADIGMS = {
    "imagery": moabb.paradigms.MotorImagery,
    "p300": moabb.paradigms.P300,
    "ssvep": moabb.paradigms.SSVEP,
    "cvep": moabb.paradigms.CVEP,
    "rstate": moabb.paradigms.RestingStateToP300Adapter,
}

logger = logging.getLogger(__name__)
# The paradigms warn that they take all events, which is what we want.
logging.getLogger("moabb.paradigms").setLevel(logging.ERROR)


def open_dataset(name: str, arguments: str) -> BaseDataset:
    """Return the data set of this name, made with JSON ``arguments``. Nothing is downloaded."""
    if name not in moabb.datasets.dataset_dict:
        raise unknown("MOABB data set", name, moabb.datasets.dataset_dict)
    try:
        dataset = moabb.datasets.dataset_dict[name](**json.loads(arguments))
    except (TypeError, ValueError) as error:
        raise UserError(f"MOABB's {name} refuses `reader_options` {arguments}: {error}") from None
    if dataset.paradigm not in _PARADIGMS:
        raise UserError(
            f"MOABB's {name} has the paradigm '{dataset.paradigm}', and we know {some(_PARADIGMS)}."
        )
    return dataset


def describe(dataset: BaseDataset) -> dict[str, Any]:
    """Return the fields of ``autobayes.datasets.moabb.Description``."""
    (band,) = _PARADIGMS[dataset.paradigm]().filters
    return {
        "name": type(dataset).__name__,
        "paradigm": dataset.paradigm,
        "subjects": list(map(str, dataset.subject_list)),
        "events": list(dataset.event_id),
        "interval": list(map(float, dataset.interval)),
        "band": list(map(float, band)),
        "sfreq": dataset.metadata and float(dataset.metadata.acquisition.sampling_rate),
        "doi": dataset.doi,
        "n_published": len(dataset.all_subjects),
    }


def save_subject(dataset: BaseDataset, subject: str, sheet: Path, may_download: bool) -> None:
    """Write a subject's runs as FIF files and, last, the sheet that lists them in MOABB's order."""
    rows: list[dict[str, str]] = []
    # The sheet alone shows that the runs are whole. MNE splits a long one, so none can be renamed.
    sheet.unlink(missing_ok=True)
    sheet.parent.mkdir(parents=True, exist_ok=True)
    with mne.use_log_level("ERROR"):
        for session, runs in _load(dataset, subject, may_download).items():
            for run, raw in runs.items():
                if not set(raw.annotations.description) & set(dataset.event_id):
                    continue
                name = f"{subject}_{len(rows):03d}_session-{session}_run-{run}_raw.fif"
                _signals_and_events(raw, dataset).save(sheet.with_name(name), overwrite=True)
                rows.append({"file": name, "subject": subject, "session": session, "run": run})
    if not rows:
        raise UserError(
            f"MOABB finds no trial of subject {subject} in {type(dataset).__name__}. List the "
            "others under `subjects`."
        )
    write_csv(sheet, rows)


def _load(dataset: BaseDataset, subject: str, may_download: bool) -> dict[str, dict[str, Any]]:
    """Return the runs by session, each annotated from its events to the end of their trials."""
    number = next(each for each in dataset.subject_list if str(each) == subject)
    # MOABB's own annotations start with the trial, and our windows count from the event.
    marks = SetRawAnnotations(dataset.event_id, interval=(0, max(0, dataset.interval[1])))
    try:
        with _logging_warnings(), _network(may_download):
            pipeline = FixedPipeline([(StepType.RAW, marks)])
            return dict(dataset.get_data([number], process_pipeline=pipeline)[number])
    # Over a hundred loaders, and the libraries behind them, raise what they like.
    except Exception as error:
        logger.info("MOABB failed", exc_info=True)
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise UserError(
            f"MOABB could not load subject {subject} of {type(dataset).__name__}: {cause}. Run "
            "again where there is a network, set MNE_DATA to a folder that holds MOABB's files, or "
            "list other `subjects`."
        ) from None


def _network(may_download: bool) -> AbstractContextManager[object]:
    """Keep MOABB to its cache if it may not download, or if there is no network.

    It has no such switch, and asks a mirror for most of a minute before it looks at a subject's
    cached files. Its loaders use several HTTP clients, and none tries again after a ``UserError``.
    """
    real = socket.getaddrinfo

    def look_up(host: str, *arguments: Any, **keywords: Any) -> Any:
        if not may_download:
            raise UserError("a file is not in its cache, and download is false")
        try:
            return real(host, *arguments, **keywords)
        except socket.gaierror:
            raise UserError(f"a file is not in its cache, and {host} cannot be found") from None

    return patch("socket.getaddrinfo", look_up)


@contextmanager
def _logging_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: logger.info("MOABB: %s", message)
        yield


def _signals_and_events(raw: mne.io.BaseRaw, dataset: BaseDataset) -> mne.io.BaseRaw:
    """Keep the channels that MOABB's paradigms keep, and none of a header that FIF might refuse."""
    picks = pick_channels_for_modalities(raw.info, dataset.return_all_modalities)
    # A channel of no type would later be left out, though it was asked for.
    kinds = [kind.replace("misc", "bio") for kind in raw.get_channel_types(picks)]
    info = mne.create_info([raw.ch_names[n] for n in picks], raw.info["sfreq"], kinds)
    for ours, n in zip(info["chs"], picks, strict=True):
        ours["loc"][:] = raw.info["chs"][n]["loc"]
    # MOABB also keeps marks that neither are a class nor reject a trial.
    names = raw.annotations.description
    marks = raw.annotations[[n in dataset.event_id or n.lower().startswith("bad") for n in names]]
    return mne.io.RawArray(raw.get_data(picks), info).set_annotations(
        mne.Annotations(marks.onset - raw.first_time, marks.duration, marks.description.tolist())
    )


if __name__ == "__main__":
    try:
        print(json.dumps(describe(open_dataset(sys.argv[1], sys.argv[2]))))
    except UserError as refusal:
        sys.exit(" ".join(str(refusal).split()))
