"""We delete or replace only what we can show that we made.

The record of a folder is its receipts. A receipt is a hidden JSON file beside a result, such as
``.scores.csv.made_by``, and lists each file that was written for that result, with a fingerprint of
its content. A file is entered before it gets its name, so the record holds after any crash. Each
receipt has one writer, so a cluster's jobs need no lock for it, and it moves with its folder.

A file that no receipt lists, or that was edited since, is the user's. So is every link.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from autobayes.errors import UserError, some
from autobayes.files import BEFORE_NAMING, file_hash, read_json, remove_scratch, write_json
from autobayes.store import FORMAT_VERSION

LOCK = ".autobayes.lock"
RECEIPTS = ".*.made_by"
# With a file's size, its first megabyte tells it from another, and large trials are not read again.
_HEAD_BYTES = 1_000_000
# A log grows as its job runs, so it is known by its first line.
_LOG = re.compile(rb"\S+ \S+ INFO [\w.]+:\w+ --|$")
_OUR_TABLE = re.compile(rb"trial,file,|subject,trials,|recording,onset,duration,label,conf|$")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep every other writer out of a folder. The lock ends with the process, even on a kill."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give a folder.")
    try:
        with FileLock(folder.resolve() / LOCK, blocking=False, is_singleton=True):
            yield
    except Timeout:
        raise UserError(
            f"Another run is writing to {folder}. Wait for it, or choose another folder."
        ) from None


def is_ours(path: Path) -> bool:
    """Tell whether we wrote a file, and nobody has changed it since."""
    if path.is_symlink() or not path.is_file():
        return False
    if path.suffix == ".log":
        return bool(_LOG.match(_head(path)))
    path, fingerprint = path.absolute(), _fingerprint(path)
    return any(
        [path.relative_to(folder).as_posix(), fingerprint] in _read(receipt).get("files", ())
        for folder in path.parents
        for receipt in folder.glob(RECEIPTS)
    )


def refuse_foreign(paths: Iterable[Path], inside: Path | None = None) -> None:
    """Refuse if anything of the user's lies where ``paths`` are to be written.

    A link to a folder is in the way too, if it would lead a path out of the folder ``inside``.
    """
    in_the_way = set()
    for path in paths:
        top = inside or path.parent
        folders = (top / folder for folder in path.relative_to(top).parents[:-1])
        in_the_way |= {folder for folder in folders if folder.is_symlink() or folder.is_file()}
        if os.path.lexists(path) and not is_ours(path):
            in_the_way.add(path)
    if in_the_way:
        raise UserError(
            f"{some(sorted(in_the_way), 3)} is in the way: autobayes did not make it, or it "
            "was changed since. Move it, or choose another folder."
        )


def receipt_of(result: Path) -> dict[str, Any]:
    """Return a result's receipt, which is empty if there is none. ``whole`` says if it was done."""
    return _read(_receipt_file(result))


def files_of(result: Path) -> list[Path]:
    """Return the files that were written for a result."""
    return [result.parent / name for name, _ in receipt_of(result).get("files", ())]


def results_in(folder: Path) -> set[Path]:
    """Return the results that were made in a folder, and lie where they were made."""
    found = ((file, Path(_read(file).get("result", file))) for file in folder.rglob(RECEIPTS))
    # A copy that the user keeps of a result, receipt and all, is the user's.
    return {result for file, result in found if _receipt_file(result) == file}


@contextmanager
def making(result: Path, about: Mapping[str, Any]) -> Iterator[None]:
    """Record each file that the block writes beside or below ``result``, and replace only ours.

    If the block succeeds, what was written for this result before, and not again, is deleted.
    """
    earlier, made = receipt_of(result).get("files", []), {}

    def enter(scratch: Path, path: Path) -> None:
        if path.is_relative_to(result.parent) and not path.match(RECEIPTS):
            refuse_foreign([path], result.parent)
            made[path.relative_to(result.parent).as_posix()] = _fingerprint(scratch)
            _write(result, about, earlier + list(made.items()), whole=False)

    _write(result, about, earlier, whole=False)
    outer = BEFORE_NAMING.set(enter)
    try:
        yield
    finally:
        BEFORE_NAMING.reset(outer)
    _delete(result, [entry for entry in earlier if entry[0] not in made])
    kept = [entry for entry in made.items() if (result.parent / entry[0]).exists()]
    _write(result, about, kept, whole=True)


def adopt(result: Path, files: Iterable[Path], about: Mapping[str, Any]) -> None:
    """Enter files into a result's receipt that are known in another way to be ours."""
    entries = [(f.relative_to(result.parent).as_posix(), _fingerprint(f)) for f in files]
    _write(result, about, receipt_of(result).get("files", []) + entries, whole=True)


def remove(result: Path) -> None:
    """Delete a result's files and its receipt, and the folders that this leaves empty."""
    if receipt := receipt_of(result):
        _write(result, {}, receipt.get("files", []), whole=False)
        _delete(result, receipt.get("files", []))
        _unlink(_receipt_file(result))


def adopt_model(folder: Path) -> dict[str, Any]:
    """Enter the files that a ``model.json`` of ours vouches for, and return what it says.

    A model needs no receipt, so it may have been copied alone or saved by an earlier release.
    """
    description = folder / "model.json"
    about = {} if folder.is_symlink() else _read(description)
    if "autobayes" not in about or not isinstance(about.get("files"), dict):
        return {}
    if not is_ours(description):
        listed = [file for file in folder.iterdir() if file.name in about["files"]]
        intact = [f for f in listed if f.is_file() and file_hash(f) == about["files"][f.name]]
        adopt(folder, [*intact, description], {})
    return about


@contextmanager
def replacing_model(folder: Path, origin: str, overwrite: bool) -> Iterator[None]:
    """Let the block write ``folder/model/``, in place of any model of ours there.

    ``origin`` names the study that the new model comes from. One of another study is replaced only
    with ``overwrite``, and never while its verdict lies beside it.
    """
    if BEFORE_NAMING.get():  # The job that saves this model keeps the record.
        yield
        return
    with locked(folder):
        model = folder / "model"
        earlier = adopt_model(model).get("origin") or origin
        refuse_foreign([model / "model.json", *files_of(model)], folder)
        judged = earlier if (folder / "verdict.json").exists() else origin
        if receipt_of(folder / "results/input").get("origin", judged) != origin:
            raise UserError(
                f"{folder} holds another study, whose verdict would not be this model's. Choose "
                "another folder."
            )
        if earlier != origin and not overwrite:
            raise UserError(
                f"{folder} holds the model of another study. Choose another folder, or "
                "save with overwrite=True."
            )
        remove_scratch(model)
        with making(model, {"saved": True}):
            yield


@contextmanager
def replacing(
    result: Path, others: Iterable[Path], command: str, overwrite: bool
) -> Iterator[None]:
    """Let the block write ``result``, and ``others`` beside it, for a command that is no study.

    Only what the same command wrote there before is replaced, and only with ``overwrite``. It goes
    first, so that a block that fails leaves nothing old beside anything new.
    """
    with locked(result.parent):
        own = files_of(result) if receipt_of(result).get("command") == command else []
        refuse_foreign(paths := [result, *others, *own], result.parent)
        if taken := [path for path in paths if path.exists() and path not in own]:
            raise UserError(f"{taken[0]} belongs to a study or a model. Choose another --out.")
        if result.exists() and not overwrite:
            raise UserError(f"{result} exists. Choose another --out, or add --overwrite.")
        _delete(result, receipt_of(result)["files"] if own else [])
        with making(result, {"command": command}):
            yield


def check_output(out: Path, read: Iterable[Path], overwrite: bool) -> None:
    """Refuse a file ``out`` that would replace something unasked, or anything that is ``read``.

    ``read`` are the files and folders of the input and of the model.
    """
    if out.is_dir():
        raise UserError(f"{out} is a folder. Give --out the name of a .csv file.")
    if not os.path.lexists(out):
        return
    # A folder may hold a link to the file, or the file may be a link into the folder.
    places = out.resolve(), out.parent.resolve()
    for source in read:
        if any(place.is_relative_to(source.resolve()) for place in places):
            raise UserError(f"{out} is the input or a part of it ({source}). Choose another --out.")
    if is_ours(out):
        raise UserError(f"{out} belongs to a study or a model. Choose another --out.")
    # A recording has companions that no sheet names, such as BrainVision's markers.
    if out.suffix != ".csv" and out.is_file() and not _OUR_TABLE.match(_head(out)):
        raise UserError(f"{out} is no table that autobayes wrote. Choose another --out.")
    if not overwrite:
        raise UserError(f"{out} exists. Choose another --out, or add --overwrite.")


def _receipt_file(result: Path) -> Path:
    return result.with_name(f".{result.name}.made_by")


def _read(file: Path) -> dict[str, Any]:
    with suppress(UserError):
        return read_json(file, FORMAT_VERSION)
    return {}


def _write(result: Path, about: Mapping[str, Any], files: list[Any], whole: bool) -> None:
    receipt = {**about, "result": result.as_posix(), "files": files, "whole": whole}
    write_json(_receipt_file(result), receipt, FORMAT_VERSION)


def _delete(result: Path, entries: Iterable[list[str]]) -> None:
    for name, fingerprint in entries:
        path = result.parent / name
        # A receipt is a file that anyone may have edited, so it is trusted with its folder alone.
        inside = path.resolve() == result.parent.resolve() / name and not Path(name).is_absolute()
        if inside and path.is_file() and _fingerprint(path) == fingerprint:
            _unlink(path)


def _unlink(path: Path) -> None:
    path.unlink()
    with suppress(OSError):
        os.removedirs(path.parent)


def _head(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(_HEAD_BYTES)


def _fingerprint(path: Path) -> str:
    return f"{path.stat().st_size}:{hashlib.sha1(_head(path)).hexdigest()}"
