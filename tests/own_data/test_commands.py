import csv
import shutil

import numpy as np
from support import make_trials

from autobayes import store
from autobayes.cli import main
from autobayes.files import read_csv

CLASSES = ("=rest", "007", "größer")
SETTINGS = "{baselines: [extra_trees], alignment: true, split: {folds: 2}, training: {epochs: 5}}"


def write_table(path, trials, labelled=True, order=slice(None), rooms=("1", "", "2", "4", "2")):
    columns = dict(zip(trials.channels, trials.x.T, strict=True)) | {"person": trials.subject}
    if labelled:
        columns["state"] = np.array(CLASSES)[trials.y]
        columns["Room no"] = np.resize(rooms, len(trials))
    with path.open("w", encoding="utf-8", newline="") as stream:
        names = list(columns)[order]
        csv.writer(stream).writerows([names, *zip(*(columns[n] for n in names), strict=True)])
    return path


def run(*words):
    return main([str(word) for word in words])


def fails_with(capsys, message, *words):
    assert run(*words) == 1
    assert message in capsys.readouterr().err


def test_from_a_table_to_a_calibrated_model(tmp_path, capsys):
    trials = make_trials(n_subjects=6, per_class=15, shift=3)
    person = trials.take(trials.subject == "p5")
    table = write_table(tmp_path / "my data é.csv", trials.take(trials.subject != "p5"))
    new = write_table(tmp_path / "new.csv", person, labelled=False, order=slice(None, None, -1))
    (tmp_path / "settings.yaml").write_text(SETTINGS)
    out = tmp_path / "my model"
    fit = ["fit", table, "--out", out, "--label", "state", "--subject", "person", "--models", "Cs"]
    fit += ["--nuisances", "room no", "--config", tmp_path / "settings.yaml", "--cores", "2"]

    assert run(*fit) == 0
    assert "Expected on a new person" in capsys.readouterr().out
    assert "transductive" in (out / "report.html").read_text(encoding="utf-8")
    weights = out / "results/data/final/repeat0/fold0/Cs/weights.npz"
    assert store.load(weights).levels["room no"] == ("1", "2", "4")
    written = weights.stat().st_mtime_ns
    assert run(*fit, "--device", "cpu") == 0
    assert weights.stat().st_mtime_ns == written
    fails_with(capsys, "add --overwrite", *fit, "--ignore", "ch0")
    write_table(table, trials.take(trials.subject != "p5"), rooms=("1", "", "2", "4", "4"))
    fails_with(capsys, "add --overwrite", *fit)

    shutil.rmtree(out / "results")
    model, mine = out.rename(tmp_path / "moved"), tmp_path / "mine"
    predictions, picks = tmp_path / "predictions.csv", tmp_path / "picks.csv"
    fails_with(capsys, "has no reference", "predict", model, new, "--out", predictions)
    one_state = write_table(tmp_path / "one.csv", person.take(person.y == 0))
    fails_with(
        capsys, "cannot be aligned to the recording", "calibrate", model, one_state, "--out", mine
    )
    fails_with(capsys, "one person", "suggest", model, table, "-n", 3, "--out", picks)

    assert run("suggest", model, new, "-n", 6, "--out", picks) == 0
    rows = read_csv(picks)
    assert len({row["trial"] for row in rows}) == 6
    assert {row["label"] for row in rows} == {""}
    filled = [f"{row['trial']};'{CLASSES[person.y[int(row['trial']) - 1]]}" for row in rows]
    picks.write_text("\r\n".join(["Trial;Label", *filled]), encoding="cp1252")
    assert run("calibrate", model, new, "--labels", picks, "--out", mine) == 0
    assert run("predict", mine, new, "--out", predictions) == 0
    rows = read_csv(predictions)
    assert list(rows[0])[:4] == ["trial", "file", "onset", "prediction"]
    assert [row["trial"] for row in rows] == [str(n + 1) for n in range(len(person))]
    assert (
        np.mean([row["prediction"] == CLASSES[y] for row, y in zip(rows, person.y, strict=True)])
        > 0.8
    )
    assert ",'=rest," in predictions.read_text(encoding="utf-8")

    fails_with(capsys, "add --overwrite", "predict", mine, new, "--out", predictions)
    fails_with(capsys, "is the input", "predict", mine, new, "--out", new, "--overwrite")
    fails_with(capsys, "add --overwrite", "calibrate", model, new, "--out", mine)
    picks.write_text("trial,label\n1,grosser\n")
    again = ["calibrate", model, new, "--labels", picks, "--out", tmp_path / "again"]
    fails_with(capsys, "line 2: Unknown class 'grosser'", *again)


def test_fit_leaves_a_folder_of_other_things_alone(tmp_path, capsys):
    table = write_table(tmp_path / "data.csv", make_trials())
    (tmp_path / "report.html").write_text("mine")
    columns = ["--label", "state", "--subject", "person"]
    fails_with(capsys, "report.html is in the way", "fit", table, "--out", tmp_path, *columns)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_second_file_is_told_how_to_join_the_first(tmp_path, capsys):
    files = [write_table(tmp_path / name, make_trials()) for name in ("a.csv", "b.csv")]
    fails_with(capsys, "give their folder", "calibrate", "study", *files, "--out", tmp_path / "o")


def test_too_few_subjects_are_refused_before_any_job(tmp_path, capsys):
    table = write_table(tmp_path / "data.csv", make_trials(n_subjects=2))
    words = ["fit", table, "--out", tmp_path / "out", "--label", "state", "--subject", "person"]
    fails_with(capsys, "cannot cut 2 subjects", *words)
    assert not (tmp_path / "out/results/data").exists()
