import zipfile

import pytest
from sources.publishers import load, missing, pack
from sources.test_msrc12 import write_sequence

from autobayes.datasets.archives import find_files, unpacked
from autobayes.errors import UserError


def write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def texts(folder):
    found = find_files(folder, r"\w\.txt")
    with unpacked(list(found.values())) as files:
        return {name: file.read_text() for name, file in zip(found, files, strict=True)}


def test_an_unpacked_file_wins_and_nothing_is_written_beside_the_archive(tmp_path):
    members = {"top/a.txt": "packed", "top/B.TXT": "packed", "__MACOSX/top/._a.txt": ""}
    write_zip(tmp_path / "all.zip", members)
    (tmp_path / "a.txt").write_text("mine")
    assert texts(tmp_path) == {"a.txt": "mine", "b.txt": "packed"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.txt", "all.zip"]


def test_linked_folders_are_followed_once(tmp_path):
    (tmp_path / "store").mkdir()
    (tmp_path / "store" / "a.txt").write_text("linked")
    (tmp_path / "raw").mkdir()
    (tmp_path / "raw" / "link").symlink_to(tmp_path / "store")
    (tmp_path / "raw" / "loop").symlink_to(tmp_path / "raw")
    assert texts(tmp_path / "raw") == {"a.txt": "linked"}


@pytest.mark.parametrize("name", ["../a.txt", "top/../../a.txt", "..\\a.txt", "/a.txt", "C:a.txt"])
def test_a_member_that_would_land_outside_its_folder_is_refused(tmp_path, name):
    write_zip(tmp_path / "all.zip", {name: "out"})
    with pytest.raises(UserError, match=r"all\.zip cannot be read.*outside its folder"):
        texts(tmp_path)


@pytest.mark.parametrize(
    "damage", [lambda content: content[:-30], lambda content: content.replace(b"text", b"test")]
)
def test_a_damaged_archive_is_named_and_kept(tmp_path, damage):
    path = write_zip(tmp_path / "all.zip", {"a.txt": "text"})
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match=r"all\.zip cannot be read as the publisher's file"):
        texts(tmp_path)
    assert path.exists()


def test_msrc12_reads_the_same_from_its_archive(tmp_path):
    write_sequence(tmp_path)
    loose = load("msrc12", tmp_path)
    assert missing("msrc12", tmp_path) == ["MicrosoftGestureDataset.zip"]
    assert missing("msrc12", tmp_path, subjects=["p12"]) == []
    pack(tmp_path, "MicrosoftGestureDataset.zip")
    assert load("msrc12", tmp_path).x.tolist() == loose.x.tolist()
