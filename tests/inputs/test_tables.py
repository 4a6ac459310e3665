"""Tables with a row per trial, as people save them."""

import re
import zipfile

import numpy as np
import openpyxl
import pytest
from inputs.helpers import new, save, told, train
from sources.publishers import labels
from sources.test_saved_forms import FORMS

from autobayes.errors import UserError

X = np.random.default_rng(0).normal(0, 50, (24, 2)).round(2)
LABELS = ["détente", "=task", "None"] * 8
SUBJECTS = ["007"] * 12 + ["Zoë"] * 12
ROWS = [[s, y, a, b] for s, y, (a, b) in zip(SUBJECTS, LABELS, X.tolist(), strict=True)]
HEADER = ["subject", "label", "heart rate", "EDA"]


def text(header=HEADER, rows=ROWS):
    return "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])


def with_column(name, values):
    return text([name, *HEADER], [[value, *row] for value, row in zip(values, ROWS, strict=True)])


def assert_clean(trials):
    np.testing.assert_array_equal(trials.x, X.astype(np.float32))
    assert (labels(trials), trials.subject.tolist()) == (LABELS, SUBJECTS)


@pytest.fixture
def fitted(tmp_path):
    return train(save(tmp_path / "clean.csv", text()))


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_reads_as_the_clean_one(tmp_path, fitted, form):
    path = save(tmp_path / "mes données" / "été 1.CSV", FORMS[form](text()))
    assert_clean(train(path).trials)
    again = new(path, fitted)
    np.testing.assert_array_equal(again.x, fitted.trials.x)
    assert (again.label.tolist(), again.subject.tolist()) == (LABELS, SUBJECTS)


@pytest.mark.parametrize("form", FORMS)
def test_a_long_table_reads_as_a_short_one(tmp_path, form):
    x = np.random.default_rng(1).normal(0, 50, (480, 2)).round(2)
    rows = [[*row[:2], *values] for row, values in zip(ROWS * 20, x.tolist(), strict=True)]
    rows[450][2] = "NULL"
    trials = train(save(tmp_path / "t.csv", FORMS[form](text(rows=rows)))).trials
    np.testing.assert_array_equal(trials.x, np.delete(x, 450, axis=0).astype(np.float32))
    assert (labels(trials)[:24], trials.subject[:24].tolist()) == (LABELS, SUBJECTS)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["#DIV/0!", 1], "line 482: heart rate is"),
        (['"1,250"', 1], "thousands"),
        ([1, 2, 3], "more"),
    ],
)
def test_a_slip_far_down_a_long_table_is_named(tmp_path, cells, message):
    with pytest.raises(UserError, match=message):
        train(save(tmp_path / "t.csv", text(rows=[*ROWS * 20, ["007", "None", *cells]])))


def test_a_column_may_give_the_order_of_the_trials(tmp_path):
    trials = train(save(tmp_path / "t.csv", with_column("Order", range(24, 0, -1)))).trials
    assert_clean(trials)
    assert trials.start.tolist() == [*range(11, -1, -1)] * 2


def test_a_workbook_with_a_title_and_a_far_formatted_cell(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for row in (["Pilot", "March"], [], HEADER, *ROWS):
        sheet.append(row)
    for subject, label, *_ in sheet.iter_rows(min_row=4):
        label.data_type = "s"
        if subject.value == "007":
            subject.value, subject.number_format = 7, "000"
    sheet["XFD20000"].number_format = "0.0"
    workbook.save(tmp_path / "t.xlsx")
    assert_clean(train(tmp_path / "t.xlsx").trials)


def test_the_summary_the_spec_and_the_order_of_rows(tmp_path, fitted):
    assert "Classes (3), from 'label': =task (8), None (8), détente (8)." in fitted.summary
    assert "Subjects (2), from 'subject': 007 (12), Zoë (12)." in fitted.summary
    assert fitted.spec.channels == ("heart rate", "EDA")
    assert tmp_path.name not in fitted.spec.model_dump_json()
    assert fitted.trials.start.tolist() == [*range(12)] * 2
    assert fitted.trials.end.tolist() == [*range(1, 13)] * 2
    assert len(set(fitted.trials.recording)) == 2


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("notes", ["ok", "moved"] * 12, "text"),
        ("when", [f"01.02.20{n:02d}" for n in range(24)], "text"),
        ("gain", [2] * 24, "constant"),
        ("spare", [1.5, 2.5] + [""] * 22, "mostly empty"),
        ("", range(24), "no name"),
        ("Trial_ID", X[:, 0], "named like an id"),
        ("Time (s)", X[:, 0], "named like an id"),
        ("k", [*range(12)] * 2, "counts rows"),
        ("k", [7 * n % 24 for n in range(24)], "counts rows"),
        ("elapsed", np.cumsum(abs(X[:, 0])), "counts rows"),
        ("code", [5, 9, 2] * 8, "the label in another form"),
    ],
)
def test_a_column_that_is_no_measurement_is_left_out(tmp_path, name, values, reason):
    result = train(save(tmp_path / "t.csv", with_column(name, values)))
    assert_clean(result.trials)
    assert re.search(rf"left out \({reason}.*: {re.escape(name)}", told(result))


def test_options_choose_the_columns(tmp_path):
    path = save(tmp_path / "t.csv", text(["Who", "State", "t", "EDA"]))
    named = {"label": "state", "subject": " WHO"}
    assert train(path, **named).spec.channels == ("EDA",)
    assert_clean(train(path, channels="t,eda", **named).trials)
    path = save(path, with_column("Age", X[:, 1]))
    assert_clean(train(path, ignore="age").trials)
    assert set(train(path, subjects="007").trials.subject) == {"007"}


def test_y_is_an_axis_beside_a_label(tmp_path):
    result = train(save(tmp_path / "t.csv", text(["Participant", "Class", "x", "y"])))
    assert_clean(result.trials)


def test_classes_rename_and_choose_labels_in_new_data_too(tmp_path):
    path = save(tmp_path / "t.csv", text())
    result = train(path, classes={"détente": "rest", "=task": "work"})
    assert labels(result.trials) == ["rest", "work"] * 8
    again = new(path, result)
    assert again.label.tolist() == ["rest", "work", "None"] * 8
    assert "does not know: None (8)" in told(again)


def test_incomplete_rows_are_dropped_in_training_and_keep_their_place_later(tmp_path, fitted):
    rows = [row.copy() for row in ROWS]
    rows[1][2], rows[2][3], rows[3][3], rows[4][1], rows[5][0] = "", "NaN", "1e99", "n/a", ""
    path = save(tmp_path / "t.csv", text(rows=rows))
    result = train(path)
    np.testing.assert_array_equal(result.trials.x, np.delete(fitted.trials.x, range(1, 6), 0))
    for line in ("missing values: 3, dropped", "label: 1, dropped", "1 trials without a subject"):
        assert line in told(result)
    again = new(path, fitted)
    assert np.flatnonzero(~again.usable).tolist() == [1, 2, 3]
    np.testing.assert_array_equal(again.x, fitted.trials.x * again.usable[:, None])
    assert "heart rate (1), EDA (2)" in told(again)


def test_new_columns_are_matched_by_name_and_need_no_label(tmp_path, fitted):
    rows = [[b, "note", a] for a, b in X]
    again = new(save(tmp_path / "t.csv", text([" eda", "notes", "Heart  Rate"], rows)), fitted)
    np.testing.assert_array_equal(again.x, fitted.trials.x)
    assert set(again.label) == set(again.subject) == {""}
    assert np.isnan(again.onset).all()
    with pytest.raises(UserError, match="lacks 2 of the model's 2 columns: heart rate, EDA"):
        new(save(tmp_path / "t.csv", "hr,gsr\n1,2"), fitted)


def test_a_table_may_name_each_rows_file(tmp_path):
    assert_clean(train(save(tmp_path / "t.csv", with_column("file", ["a.edf"] * 24))).trials)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (text(rows=[]), {}, "no rows under its header"),
        (text(["subject", "state", "a", "b"]), {}, "--label. It has: subject, state, a, b"),
        (text(["who", "label", "a", "b"]), {}, "plainly holds the subject"),
        (text(["subject", "x", "y", "z"]), {}, "plainly holds the label"),
        (text(["subject", "label", "class", "b"]), {}, "could be in label or class"),
        (text(["subject", "label", "a", "A"]), {}, "two columns named 'a'"),
        (text(), {"label": "lable"}, "Did you mean 'label'"),
        (text(), {"label": "EDA", "target": "classes"}, "24 different labels in 24 trials"),
        (text(), {"band": [1, 40]}, "`band` does not apply"),
        (text(), {"ignore": "eda,heart rate"}, "no column of measurements"),
        (text(), {"classes": "a,b"}, "No trial of .* is left"),
        (text() + "7,None,1,2", {}, "'007' and '7'"),
        (text() + "007,Détente,1,2", {}, "'Détente' and 'détente'"),
        (text() + "007,None,#DIV/0!,2", {}, "line 26: heart rate is '#DIV/0!'"),
        (text() + '007,None,"1,250",2', {}, "decimals or for thousands"),
        (with_column("a", ["(1.5)", "2.5-", "3"] * 8), {}, r"line 2: a is '\(1.5\)'"),
        (with_column("a", ['"1,234.5"'] * 24), {}, "Write a plain number"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_an_unclear_table_gets_a_message(tmp_path, content, options, message):
    with pytest.raises(UserError, match=message):
        train(save(tmp_path / "t.csv", content), **options)


def test_too_large_a_table_is_refused_unread(tmp_path):
    with (tmp_path / "t.csv").open("wb") as stream:
        stream.truncate(250_000_001)
    with pytest.raises(UserError, match="is over 250 MB"):
        train(tmp_path / "t.csv")


@pytest.mark.parametrize(("name", "limit"), [("t.xlsx", "250 MB"), ("t.npz", "16 GB")])
def test_an_archive_counts_as_it_would_be_unpacked(tmp_path, name, limit):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("x.npy", "0")
        archive.filelist[0].file_size = 17 * 10**9
    with pytest.raises(UserError, match=f"unpacked, is over {limit}"):
        train(tmp_path / name)


def test_a_workbook_may_hold_notes_beside_one_table(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Exported in March"])
    sheet = workbook.create_sheet("Trials")
    for row in (HEADER, *ROWS):
        sheet.append(row)
    for cell in sheet["B"]:
        cell.data_type = "s"
    workbook.save(tmp_path / "t.xlsx")
    assert_clean(train(tmp_path / "t.xlsx").trials)
    workbook.active.append(["Ann", 31])
    workbook.save(tmp_path / "t.xlsx")
    with pytest.raises(UserError, match="several sheets: Sheet, Trials"):
        train(tmp_path / "t.xlsx")


def test_a_no_break_space_is_a_space(tmp_path):
    content = text().replace("détente", "at rest").replace("at rest", "at\xa0rest", 2)
    assert train(save(tmp_path / "t.csv", content)).trials.classes == ("=task", "None", "at rest")


def test_a_row_of_totals_is_no_trial_and_no_subject(tmp_path, fitted):
    total = ["Total", "", *X.sum(axis=0).round(2)]
    read = new(save(tmp_path / "new.csv", text(rows=[*ROWS, total])), fitted)
    assert read.usable.tolist() == [True] * 24 + [False]
    assert set(read.subject) == {"007", "Zoë", ""}
    assert "Not usable: 1 row of totals." in read.summary


@pytest.mark.parametrize(
    "values", [[[1, 2], [1, 2]], [[0, 0], [0, 0], [1, 2], [1, 2]], [[1, 2]] * 3 + [[3, 7]]]
)
def test_a_last_trial_that_only_resembles_a_total_is_kept(tmp_path, fitted, values):
    assert new(save(tmp_path / "new.csv", text(HEADER[2:], values)), fitted).usable.all()
