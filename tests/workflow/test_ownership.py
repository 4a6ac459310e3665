"""The record of what we made in a folder."""

import json

import pytest

from autobayes import ownership
from autobayes.errors import UserError
from autobayes.files import read_csv, write_csv, write_text


def make(result, *names, text="ours"):
    with ownership.making(result, {}):
        for name in names:
            write_text(result / name, text)


def names_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*")}


def test_remaking_and_removing_touch_only_what_was_made(tmp_path):
    result = tmp_path / "result"
    make(result, "a", "edited", "deep/b")
    (result / "mine").write_text("ours")
    (result / "edited").write_text("mine")
    make(result, "a", "c")
    assert names_in(result) == {"a", "c", "edited", "mine"}
    with pytest.raises(UserError, match="mine is in the way"):
        make(result, "mine")
    ownership.remove(result)
    assert names_in(tmp_path) == {"result", "result/edited", "result/mine"}


def test_the_files_of_an_interrupted_writer_are_still_ours(tmp_path):
    result = tmp_path / "result"
    make(result, "a", "b")
    (tmp_path / "other").touch()
    with pytest.raises(IsADirectoryError), ownership.making(result, {}):  # noqa: PT012
        write_text(result / "a", "newer")
        result.read_text()
    assert not ownership.receipt_of(result)["whole"]
    ownership.remove(result)
    assert names_in(tmp_path) == {"other"}


@pytest.mark.parametrize("name", ["../elsewhere/a", "link/a", "{outside}/a"])
def test_a_receipt_deletes_nothing_outside_its_folder(tmp_path, name):
    outside, result = tmp_path / "elsewhere", tmp_path / "study/result"
    make(outside, "a")
    make(result, "a")
    (tmp_path / "study/link").symlink_to(outside)
    file = tmp_path / "study/.result.made_by"
    receipt = json.loads(file.read_text())
    receipt["files"][0][0] = name.format(outside=outside)
    file.write_text(json.dumps(receipt))
    ownership.remove(result)
    assert (outside / "a").read_text() == "ours"


def test_a_number_is_no_formula(tmp_path):
    cells = ["-1", "+2.5", "-1e-3", "-1+A1", "=1", "-", "'x"]
    write_csv(tmp_path / "t.csv", [{"label": cell} for cell in cells])
    lines = (tmp_path / "t.csv").read_text().split()[1:]
    assert lines == [*cells[:3], *(f"'{cell}" for cell in cells[3:])]
    assert [row["label"] for row in read_csv(tmp_path / "t.csv")] == cells
