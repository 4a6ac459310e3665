"""QMNIST: MNIST's digits with the writer of each (Yadav and Bottou 2019)."""

import gzip
from pathlib import Path

import numpy as np

from autobayes.config.data import DataSettings
from autobayes.data.source import Part, Source
from autobayes.data.trials import Provenance, Trials, concatenate
from autobayes.errors import UserError

_MNIST = {"train": "train-images-idx3-ubyte.gz", "test": "t10k-images-idx3-ubyte.gz"}
_NOTE = (
    "MNIST's images (LeCun et al.) stand in for QMNIST's reconstructions of them. They show the "
    "same digits in the same order."
)


def locate(folder: Path, settings: DataSettings) -> list[Part]:
    """Find the labels and images of both sets."""
    files = []
    for half, mnist in _MNIST.items():
        for names in (
            [f"qmnist-{half}-labels-idx2-int.gz"],
            [f"qmnist-{half}-images-idx3-ubyte.gz", mnist],
        ):
            found = [folder / name for name in names if (folder / name).is_file()]
            if not found:
                raise UserError(f"QMNIST needs {names[0]}. Put it in {folder}.")
            files.append(found[0])
    return [Part("all", tuple(files), ())]


def read(part: Part, settings: DataSettings) -> Trials:
    """Read the training set and the first 10,000 test images."""
    halves = []
    for reserved, (labels, images) in enumerate((part.files[:2], part.files[2:])):
        rows = slice(10_000 if reserved else None)
        table = np.frombuffer(gzip.decompress(labels.read_bytes()), ">i4", offset=12).reshape(
            -1, 8
        )[rows]
        x = np.frombuffer(gzip.decompress(images.read_bytes()), "u1", offset=16).reshape(
            -1, 28, 28
        )[rows]
        start = np.arange(len(x), dtype=float)
        halves.append(
            Trials(
                kind="image",
                x=x.astype(np.float32) / 255,
                y=table[:, 0].astype(np.int64),
                classes=tuple("0123456789"),
                nuisances={"subject": table[:, 2].astype(str)},
                recording=np.full(len(x), "test" if reserved else "train"),
                start=start,
                end=start + 1,
                reserved=np.full(len(x), bool(reserved)),
                provenance=Provenance("MNIST's images", (_NOTE,))
                if images.name in _MNIST.values()
                else Provenance(),
            )
        )
    return concatenate(halves)


SOURCE = Source(
    title="QMNIST",
    kind="image",
    modality="Image",
    credit="Yadav and Bottou (2019)",
    settings=DataSettings,
    locate=locate,
    read=read,
    n_subjects=836,
)
