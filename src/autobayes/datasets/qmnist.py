"""QMNIST: MNIST's digits with the writer of each (Yadav and Bottou 2019).

The test set is the first 10,000 test images, whose writers are not among the training set's.
"""

import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.config.data import DataSettings
from autobayes.data.trials import Trials, concatenate
from autobayes.datasets.archives import find_files, published
from autobayes.datasets.source import Download, Part, RemoteFile, Source, rows_of
from autobayes.errors import UserError, some

_URL = "https://raw.githubusercontent.com/facebookresearch/qmnist/master"
_MD5 = {
    "qmnist-train-images-idx3-ubyte": "ed72d4157d28c017586c42bc6afe6370",
    "qmnist-train-labels-idx2-int": "0058f8dd561b90ffdd0f734c6a30e5e4",
    "qmnist-test-images-idx3-ubyte": "1394631089c404de565df7b7aeaf9412",
    "qmnist-test-labels-idx2-int": "5b5b05890a5e13444e108efe57b788aa",
}
_STAND_INS = {
    "qmnist-train-images-idx3-ubyte": "train-images-idx3-ubyte",
    "qmnist-test-images-idx3-ubyte": "t10k-images-idx3-ubyte",
}
_CLASSES = tuple("0123456789")
_N_TEST = 10_000
_DIGIT, _WRITER = 0, 2
# An IDX file opens with two zero bytes, a type code and its number of axes, and then their sizes.
_TYPES = {b"\0\0\x08\x03": "u1", b"\0\0\x0c\x02": ">i4"}
_WORD = 4
_NOTE = (
    "MNIST's images (LeCun et al.) stand in for QMNIST's reconstructions of them. They show the "
    "same digits in the same order."
)


def locate(folder: Path, settings: DataSettings) -> list[Part]:
    """Find the images and labels of the training and the test set."""
    if lacking := download(folder, settings).files:
        raise UserError(f"QMNIST needs {some(f.name for f in lacking)}. Put that in {folder}.")
    return [Part("all", tuple(filter(None, _find(folder).values())), ())]


def download(folder: Path, settings: DataSettings) -> Download:
    """List the files that are not there, and that MNIST's do not stand in for."""
    lacking = (name for name, path in _find(folder).items() if not path)
    remote = [RemoteFile(f"{name}.gz", f"{_URL}/{name}.gz", _MD5[name]) for name in lacking]
    return Download(remote, [Part("all", (), ())])


def read(part: Part, settings: DataSettings) -> Trials:
    """Read both sets, with pixels from 0 to 1."""
    trials = concatenate([_read_set("train", *part.files[:2]), _read_set("test", *part.files[2:])])
    if all(file.name.lower().startswith("qmnist") for file in part.files):
        return trials
    return trials.with_provenance(scope="MNIST's images", notes=(_NOTE,))


def _find(folder: Path) -> dict[str, Path | None]:
    found = find_files(folder, r".*-idx\d-(ubyte|int)(\.gz)?")
    present = {name.removesuffix(".gz"): path for name, path in reversed(found.items())}
    return {name: present.get(name) or present.get(_STAND_INS.get(name, "")) for name in _MD5}


def _read_set(name: str, image_file: Path, label_file: Path) -> Trials:
    rows = slice(_N_TEST if name == "test" else None)
    images, labels = _read_idx(image_file)[rows], _read_idx(label_file)[rows]
    y, writers, place = (
        labels[:, _DIGIT],
        labels[:, _WRITER].astype(str),
        np.arange(0.0, len(images)),
    )
    if y.shape != place.shape or y.max() >= len(_CLASSES):
        raise UserError(
            f"{label_file} does not hold a digit for each of the {len(images)} images in "
            f"{image_file}. Move both away and fetch them again."
        )
    trials = rows_of(images / np.float32(255), y, _CLASSES, writers, name, place, place + 1)
    return replace(trials, kind="image", reserved=trials.recording == "test")


def _read_idx(path: Path) -> np.ndarray:
    content = path.read_bytes()
    with published(path):
        # Browsers sometimes unpack a file and keep its name.
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
        magic = content[:_WORD]
        shape = np.frombuffer(content, ">i4", magic[-1], _WORD)
        return np.frombuffer(content, _TYPES[magic], offset=_WORD + shape.nbytes).reshape(shape)


SOURCE = Source(
    title="QMNIST",
    kind="image",
    modality="Image",
    credit="Yadav and Bottou (2019)",
    settings=DataSettings,
    locate=locate,
    read=read,
    download=download,
    n_subjects=836,
)
