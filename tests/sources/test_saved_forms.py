"""Files as people save them give the trials that clean ones give."""

import codecs
import re

import numpy as np
import openpyxl
import pytest
from sources.publishers import labels, load, write_edf

from autobayes.errors import UserError

SIGNAL = np.random.default_rng(0).normal(0, 50, (2, 300)).round(2)
CLEAN = {
    "samples.csv": "file,subject,events\ndonnées 1/eeg.csv,007,events.csv\n",
    "events.csv": "onset,label\n0.5,détente\n1.75,=task\n",
    "données 1/eeg.csv": "C3,C4\n" + "".join(f"{a},{b}\n" for a, b in SIGNAL.T),
}


def european(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";"))


def in_header(change):
    return lambda text: change(text.split("\n", 1)[0]) + "\n" + text.split("\n", 1)[1]


FORMS = {
    "clean": lambda text: text,
    "semicolons and decimal commas": european,
    "declared delimiter": lambda text: "sep=;\n" + european(text),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "Windows": lambda text: text.replace("\n", "\r\n").replace("/", "\\").encode("cp1252"),
    "UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "title": lambda text: "Pilot study, March\n\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n", 2) + ",\n,\n",
    "letter case": in_header(str.swapcase),
    "stray spaces": lambda text: text.replace(",", " , "),
    "quotes": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "trailing delimiter": lambda text: text.replace("\n", ",\n"),
}


def read(folder, files, sheet="samples.csv", **settings):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    settings = {"recorded_sfreq": 100, "window": [0, 1]} | settings
    return load("mine", folder, sheet=folder / sheet, **settings)


def assert_clean(trials, scale=1):
    expected = [SIGNAL[:, 50:150], SIGNAL[:, 175:275]]
    np.testing.assert_allclose(trials.x / scale, expected, atol=0.02)
    assert labels(trials) == ["détente", "=task"]
    assert set(trials.subject) == {"007"}


@pytest.mark.parametrize("form", FORMS)
def test_a_sheet_its_events_and_its_signal(tmp_path, form):
    files = {name: FORMS[form](text) for name, text in CLEAN.items()}
    assert_clean(read(tmp_path, files, channels=["C3", "C4"]))


def test_a_workbook_keeps_the_zeros_that_it_shows(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (
        ["Pilot"],
        [],
        ["File", "Subject", "Events"],
        ["données 1/eeg.csv", 7, "events.csv"],
    ):
        workbook.active.append(row)
    workbook.active["B4"].number_format = "000"
    workbook.save(tmp_path / "samples.xlsx")
    assert_clean(read(tmp_path, CLEAN, "samples.xlsx"))


def test_columns_of_row_numbers_times_and_markers_are_no_channels(tmp_path):
    rows = (f"{n},{n / 100},{a},{b},0\n" for n, (a, b) in enumerate(SIGNAL.T))
    trials = read(
        tmp_path, CLEAN | {"données 1/eeg.csv": ",Time (s),C3,C4,Marker\n" + "".join(rows)}
    )
    assert_clean(trials)
    notes = " ".join(trials.provenance.notes)
    assert "(clocks): Time (s)." in notes
    assert "(markers): Marker." in notes


@pytest.mark.parametrize(
    ("header", "row"),
    [("When,C3,C4", "2024-03-01T10:00:{s:06.3f},{a},{b}"), (",0,1", "{n},{a},{b}")],
    ids=["a column of text", "pandas' defaults"],
)
def test_exports_with_other_columns(tmp_path, header, row):
    rows = (row.format(n=n, s=n / 100, a=a, b=b) for n, (a, b) in enumerate(SIGNAL.T))
    assert_clean(read(tmp_path, CLEAN | {"données 1/eeg.csv": "\n".join([header, *rows])}))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("events.csv", "onset;label\n0,5;a\n1.250;b", "line 3: in onset '1.250'"),
        ("events.csv", "onset;label\n950;a\n1.250;b", "decimals or for thousands"),
        ("events.csv", 'onset,label\n"1,250",a', "decimals or for thousands"),
        ("events.csv", "onset,label\n0,5,a", "line 2 has more cells"),
        ("events.csv", "onset,label\n00:01,a", "Write a plain number"),
        ("events.csv", "onset,label\n,a", "line 2 has no onset"),
        ("données 1/eeg.csv", "C3\n1,5\n2,5", "must name each of the 2 columns"),
        ("données 1/eeg.csv", "C3,C4\n1,2\n3,lost\n5,6", "line 3: column 2 has 'lost' among"),
        ("données 1/eeg.csv", "C3,C4\n#DIV/0!,2\n3,4", "column 1 has '#DIV/0!' among"),
        ("données 1/eeg.csv", "C3,C4\n1,2\n3,4,5\n6,7\n8,9", "equally many cells"),
        ("données 1/eeg.csv", "C3,C3\n1,2\n3,4", "two columns named 'C3'"),
        ("samples.csv", b"PK\x03\x04\0\0", "not a text file"),
    ],
)
def test_an_ambiguous_file_gets_a_message(tmp_path, name, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, CLEAN | {name: text})


def read_edf(folder, channels=("C3", "C4"), unit="uV", per_microvolt=1, more=(), edit=None):
    events = [(0.5, 0, "détente"), (1.75, 0, "=task"), *more]
    limit = 1000 * per_microvolt
    path = write_edf(folder / "a.EDF", SIGNAL * per_microvolt, channels, 100, events, unit, limit)
    if edit:
        path.write_bytes(edit(path.read_bytes()))
    return read(folder, {"samples.csv": "file,subject\na.EDF,007"})


@pytest.mark.parametrize(("unit", "factor"), [("uV", 1), ("uv", 1), ("mV", 1e-3), ("nV", 1e3)])
def test_an_edf_file_in_any_unit_gives_volts(tmp_path, unit, factor):
    assert_clean(read_edf(tmp_path, unit=unit, per_microvolt=factor), scale=1e-6)


def test_an_edf_file_with_one_name_twice_keeps_both_channels(tmp_path):
    trials = read_edf(tmp_path, channels=("EEG", "EEG"))
    assert_clean(trials, scale=1e-6)
    assert trials.channels == ("EEG-0", "EEG-1")


def test_an_edf_files_annotations_past_its_end_are_counted(tmp_path):
    trials = read_edf(tmp_path, more=[(9, 0, "=task")])
    assert_clean(trials, scale=1e-6)
    assert trials.provenance.dropped == {"events outside their recording": 1}


def test_an_edf_files_annotations_may_be_in_latin_1(tmp_path):
    def in_latin_1(content):
        return content.replace("détente\x14\0".encode(), "détente\x14\0\0".encode("latin-1"))

    assert_clean(read_edf(tmp_path, edit=in_latin_1), scale=1e-6)
