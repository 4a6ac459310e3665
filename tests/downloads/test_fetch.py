import gzip
import hashlib
import io
import sys
import threading
import zipfile
from urllib.parse import urlsplit

import pytest

from autobayes.config.downloads import DownloadSettings
from autobayes.datasets import download, stress, transfer
from autobayes.datasets.source import RemoteFile
from autobayes.errors import UserError
from autobayes.version import __version__


def zipped(name):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(name, "signal " * 99)
    return stream.getvalue()


GOOD = zipped("data/a.txt")
SHA256 = hashlib.sha256(GOOD).hexdigest()
PAGE = b"\n<!DOCTYPE html><html>Please sign in</html>"
FAULTS = {
    "500": (500, "answered 500"),
    "429": (429, "answered 429"),
    "cut connection": ((GOOD[:300], len(GOOD)), "was cut"),
    "cut with no length promised": ((GOOD[:300], None), "not a whole archive"),
    "changed bytes": ((GOOD.replace(b"signal", b"noises"), len(GOOD)), "again: .*is damaged"),
    "web page": ((PAGE, len(PAGE)), "again: .*a web page"),
    "nothing": ((b"", 0), "again: .*sent nothing"),
}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(transfer.time, "sleep", seconds.append)
    return seconds


@pytest.fixture
def folder(tmp_path, mirror):
    (mirror.folder / "set").mkdir()
    (mirror.folder / "set" / "a.zip").write_bytes(GOOD)
    return tmp_path / "raw" / "set"


def fetch(mirror, folder, /, checksum=SHA256, name="a.zip", **settings):
    file = RemoteFile(name, f"{mirror.url}/set/{name}", checksum)
    download.fetch_files([file], folder, DownloadSettings(**settings))


def content(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.stat().st_size}


@pytest.mark.parametrize("checksum", [SHA256, None], ids=["checksum", "none"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_ends_in_a_good_file(mirror, folder, fault, checksum):
    mirror.faults.append(FAULTS[fault][0])
    fetch(mirror, folder, checksum)
    assert (content(folder), len(mirror.requests)) == ({"a.zip": GOOD}, 2)


@pytest.mark.parametrize("checksum", [SHA256, None], ids=["checksum", "none"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_ends_in_a_message_and_no_file(mirror, folder, waits, fault, checksum):
    mirror.faults.extend([FAULTS[fault][0]] * 9)
    with pytest.raises(UserError, match=rf"{mirror.url}/set/a\.zip: .*({FAULTS[fault][1]})"):
        fetch(mirror, folder, checksum, retries=2)
    assert not (folder / "a.zip").exists()
    if FAULTS[fault][1].startswith("again"):
        assert len(mirror.requests) == 2
    else:
        assert len(mirror.requests) == 3 + fault.startswith("cut")
        assert sum(waits) >= 2
    mirror.faults.clear()
    fetch(mirror, folder, checksum)
    assert content(folder) == {"a.zip": GOOD}


def test_a_404_is_not_tried_again(mirror, folder):
    with pytest.raises(UserError, match=r"answered 404.*put the file at .*b\.zip yourself"):
        fetch(mirror, folder, name="b.zip")
    assert (content(folder), len(mirror.requests)) == ({}, 1)


@pytest.mark.parametrize(("name", "message"), [("a.gz", "no checksum"), ("a.edf", "no checksum")])
def test_other_files_without_a_checksum_are_not_taken_on_trust(mirror, folder, name, message):
    (mirror.folder / "set" / name).write_bytes(gzip.compress(GOOD)[:-9])
    with pytest.raises(UserError, match=message):
        fetch(mirror, folder, None, name, retries=0)


def test_a_file_that_is_there_is_left_as_it_is(mirror, folder):
    folder.mkdir(parents=True)
    (folder / "a.zip").write_bytes(b"mine")
    fetch(mirror, folder)
    assert (content(folder), mirror.requests) == ({"a.zip": b"mine"}, [])


def test_a_mirror_and_a_checksum_list_replace_the_built_in_ones(mirror, folder, tmp_path):
    listed = tmp_path / "MD5SUMS"
    listed.write_bytes(f"# ours\r\n{hashlib.md5(GOOD).hexdigest()} *./set/a.zip\r\n".encode())
    file = RemoteFile("a.zip", f"{mirror.url}/publisher/a.zip", "0" * 64)
    download.fetch_files(
        [file], folder, DownloadSettings(mirror=f"{mirror.url}/", checksums=listed)
    )
    assert (content(folder), mirror.requests) == ({"a.zip": GOOD}, ["/set/a.zip"])
    listed.write_text("set/a.zip 1234")
    with pytest.raises(UserError, match="MD5SUMS, line 1"):
        fetch(mirror, folder, checksums=listed)


def test_a_terminal_shows_progress(mirror, folder, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    fetch(mirror, folder)
    assert "set, 1/1 files" in terminal.getvalue()


def test_a_raw_dir_that_cannot_be_written_points_to_download_false(mirror, folder):
    folder.parent.write_text("a file, not a folder")
    with pytest.raises(UserError, match=r"cannot be written.*download=false"):
        fetch(mirror, folder)


def test_a_cut_transfer_resumes_and_progress_renews_the_retries(mirror, folder, waits):
    mirror.cut_after = 100
    fetch(mirror, folder, retries=0)
    assert (content(folder), waits) == ({"a.zip": GOOD}, [0] * (len(GOOD) // 100))
    assert mirror.offsets == list(range(0, len(GOOD), 100))


@pytest.mark.parametrize("framing", ["close", "chunks"])
@pytest.mark.parametrize("totals", [True, False])
@pytest.mark.parametrize(("name", "checksum"), [("a.zip", None), ("a.zip", SHA256), ("a", SHA256)])
def test_an_answer_that_ends_early_with_no_length_is_continued(
    mirror, folder, framing, totals, name, checksum
):
    (mirror.folder / "set" / name).write_bytes(GOOD)
    mirror.framing, mirror.totals, mirror.cut_after = framing, totals, 300
    fetch(mirror, folder, checksum, name, retries=0)
    assert (content(folder), mirror.offsets) == ({name: GOOD}, [0, 300, 600])


@pytest.mark.parametrize(("framing", "offsets"), [(None, [0, 0]), ("close", [0, 3, 0, 3])])
def test_another_file_is_fetched_twice_and_no_more(mirror, folder, framing, offsets):
    (mirror.folder / "set/a.edf").write_bytes(b"new")
    mirror.framing = framing
    digest = hashlib.sha256(b"new").hexdigest()
    with pytest.raises(UserError, match=f"came again: its checksum is {digest}.*you trust"):
        fetch(mirror, folder, name="a.edf", retries=9)
    assert (content(folder), mirror.offsets) == ({}, offsets)


@pytest.mark.parametrize("retries", [0, 9])
@pytest.mark.parametrize(("name", "length"), [("a.edf", None), ("a.zip", None), ("a.zip", 300)])
def test_a_cut_files_checksum_is_never_offered(mirror, folder, caplog, name, length, retries):
    mirror.faults.extend([(GOOD[:300], length)] * 20)
    with pytest.raises(UserError, match=r"may be cut|not a whole archive") as refusal:
        fetch(mirror, folder, name=name, retries=retries)
    said = str(refusal.value) + caplog.text
    assert "trust" not in said
    assert hashlib.sha256(GOOD[:300]).hexdigest() not in said


@pytest.mark.parametrize("gone", [0, 1])
def test_stress_comes_from_either_address_and_we_name_ourselves(mirror, folder, gone):
    urls = (stress.ARCHIVE.url, *stress.ARCHIVE.fallbacks)
    paths = [urlsplit(url).path for url in urls]
    assert paths[0] == "/content/noneeg/get-zip/1.0.0/"
    first, *others = (mirror.url + path for path in paths)
    mirror.faults.extend([404] * gone + [(GOOD, len(GOOD))])
    file = RemoteFile("a.zip", first, SHA256, tuple(others))
    download.fetch_files([file], folder, DownloadSettings())
    assert (content(folder), mirror.requests) == ({"a.zip": GOOD}, paths[: gone + 1])
    assert mirror.agents == {f"autobayes/{__version__}"}


def test_the_next_run_goes_on_where_the_last_stopped(mirror, folder):
    mirror.cut_after, mirror.faults = 300, [None, 503]
    with pytest.raises(UserError, match="Run again to go on from where it stopped"):
        fetch(mirror, folder, retries=0)
    assert all(name.startswith(".") for name in content(folder))
    fetch(mirror, folder, retries=0)
    assert (content(folder), mirror.offsets) == ({"a.zip": GOOD}, [0, 300, 600])


def test_a_server_that_ignores_ranges_is_read_afresh_and_not_for_ever(mirror, folder):
    mirror.ranges, mirror.cut_after = False, 300
    with pytest.raises(UserError, match="was cut"):
        fetch(mirror, folder)
    mirror.cut_after = None
    fetch(mirror, folder)
    assert content(folder) == {"a.zip": GOOD}


@pytest.mark.parametrize("name", ["data/b.txt", "data/longer.txt"])
def test_a_file_that_changes_midway_is_never_spliced(mirror, folder, name):
    # An archive holds the time at which it was made.
    changed = zipped(name)

    def change():
        if len(mirror.requests) == 2:
            (mirror.folder / "set/a.zip").write_bytes(changed)

    mirror.cut_after, mirror.on_request = 100, change
    fetch(mirror, folder, None, retries=1)
    assert content(folder) == {"a.zip": changed}


@pytest.mark.parametrize("left", [GOOD, GOOD + b"more", b"junk" * 9])
def test_whatever_a_killed_run_left_ends_in_a_good_file(mirror, folder, left):
    folder.mkdir(parents=True)
    (folder / ".a.zip.partial").write_bytes(left)
    fetch(mirror, folder, retries=0)
    assert content(folder) == {"a.zip": GOOD}


def test_retry_after_is_obeyed(mirror, folder, waits):
    mirror.faults, mirror.retry_after = [429, 503], 17
    fetch(mirror, folder)
    assert waits == [17, 17]


def test_a_later_address_is_used_and_a_password_is_in_no_message(mirror, folder):
    lacking = mirror.url.replace("//", "//ann:secret@") + "/old"
    with pytest.raises(UserError, match=f"{mirror.url}/old/set/a.zip: .*404") as refusal:
        fetch(mirror, folder, mirror=[lacking])
    assert "secret" not in str(refusal.value)
    fetch(mirror, folder, mirror=[lacking, mirror.url])
    assert content(folder) == {"a.zip": GOOD}


def test_a_few_files_come_at_a_time(mirror, folder):
    names = [f"{n}.zip" for n in range(6)]
    for name in names:
        (mirror.folder / "set" / name).write_bytes(GOOD)
    together = threading.Barrier(3, timeout=20)
    mirror.on_request = together.wait
    files = [RemoteFile(name, f"{mirror.url}/set/{name}") for name in names]
    download.fetch_files(files, folder, DownloadSettings(parallel=3, retries=0))
    assert content(folder) == dict.fromkeys(names, GOOD)
