"""QMNIST: MNIST's digits with the writer of each (Yadav and Bottou 2019).

The test set is the first 10,000 test images, whose writers are not among the training set's.
"""

import gzip
import math
from pathlib import Path

import numpy as np

from autobayes.config.data import DataSettings
from autobayes.data.trials import Trials, concatenate
from autobayes.datasets.archives import find_files
from autobayes.datasets.source import Download, Part, RemoteFile, Source
from autobayes.errors import UserError
from autobayes.reading.text import parsing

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
_N_TEST = 10_000
_DIGIT, _WRITER = 0, 2
# An IDX file opens with two zero bytes, a type code and its number of axes.
_IMAGES = (b"\0\0\x08\x03", "u1", (28, 28))
_LABELS = (b"\0\0\x0c\x02", ">i4", (8,))
_NOTE = (
    "MNIST's images (LeCun et al.) stand in for QMNIST's reconstructions of them. They show the "
    "same digits in the same order."
)


def locate(folder: Path, settings: DataSettings) -> list[Part]:
    """Find the images and labels of the training and the test set."""
    files = _find(folder)
    if lacking := [f"{name}.gz" for name in _MD5 if name not in files]:
        raise UserError(f"QMNIST needs {', '.join(lacking)}. Put what is missing in {folder}.")
    return [Part("all", tuple(files.values()), ())]


def download(folder: Path, settings: DataSettings) -> Download:
    """List the files that are not there, and that MNIST's do not stand in for."""
    files = _find(folder)
    lacking = {f"{name}.gz": md5 for name, md5 in _MD5.items() if name not in files}
    remote = [RemoteFile(name, f"{_URL}/{name}", md5) for name, md5 in lacking.items()]
    return Download(remote, [Part("all", (), ())])


def read(part: Part, settings: DataSettings) -> Trials:
    """Read both sets, with pixels from 0 to 1."""
    train_images, train_labels, test_images, test_labels = part.files
    trials = concatenate(
        [_read_set(train_images, train_labels, False), _read_set(test_images, test_labels, True)]
    )
    if all(file.name.lower().startswith("qmnist") for file in part.files):
        return trials
    return trials.with_provenance(scope="MNIST's images", notes=(_NOTE,))


def _find(folder: Path) -> dict[str, Path]:
    present = find_files(folder, r".*-idx\d-(ubyte|int)(\.gz)?")
    files = {}
    for name in _MD5:
        stems = (name, _STAND_INS.get(name, name))
        spellings = (stem + suffix for stem in stems for suffix in ("", ".gz"))
        if path := next((present[one] for one in spellings if one in present), None):
            files[name] = path
    return files


def _read_set(image_file: Path, label_file: Path, reserved: bool) -> Trials:
    rows = slice(_N_TEST if reserved else None)
    images, labels = _read_idx(image_file, *_IMAGES)[rows], _read_idx(label_file, *_LABELS)[rows]
    if len(images) != len(labels) or not np.isin(labels[:, _DIGIT], range(10)).all():
        raise UserError(
            f"{label_file} does not hold a digit for each of the {len(images)} images in "
            f"{image_file}. Move both away and fetch them again."
        )
    position = np.arange(len(images), dtype=float)
    return Trials(
        kind="image",
        x=images.astype(np.float32) / 255,
        y=labels[:, _DIGIT].astype(np.int64),
        classes=tuple("0123456789"),
        nuisances={"subject": labels[:, _WRITER].astype(str)},
        recording=np.full(len(images), "test" if reserved else "train"),
        start=position,
        end=position + 1,
        reserved=np.full(len(images), reserved),
    )


def _read_idx(path: Path, magic: bytes, dtype: str, item: tuple[int, ...]) -> np.ndarray:
    content = path.read_bytes()
    with parsing(path, "an IDX file", "It is cut off or damaged: move it away and fetch it again."):
        # Browsers sometimes unpack a file and keep its name.
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
        shape = np.frombuffer(content, ">i4", count=1 + len(item), offset=len(magic)).tolist()
        if not content.startswith(magic) or tuple(shape[1:]) != item:
            raise ValueError("its header is another file's")
        offset = len(magic) + 4 * len(shape)
        return np.frombuffer(content, dtype, math.prod(shape), offset).reshape(shape)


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
