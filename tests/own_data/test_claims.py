"""What `predict`, `calibrate` and `suggest` claim. All data is simulated."""

import json
from dataclasses import replace

import mne
import numpy as np
import pytest
from own_data.people import CLASSES, person

import autobayes
from autobayes.cli import main
from autobayes.errors import UserError
from autobayes.files import read_csv

NAMES = np.array(CLASSES)


@pytest.fixture
def run(capsys):
    def run(*words, status=0):
        assert main([str(word) for word in words]) == status
        printed = capsys.readouterr()
        return " ".join((printed.out + printed.err).split())

    return run


def saved(path, x, y=None, **more):
    path.parent.mkdir(exist_ok=True)
    np.savez(path, x=x, **({} if y is None else {"y": y}), **more)
    return path


def study(folder, people, *flags, **more):
    x, y = map(np.concatenate, zip(*people, strict=True))
    subject = np.repeat([f"s{n}" for n in range(len(people))], len(people[0][1]))
    source = saved(folder / "all.npz", x, y, subject=subject, **more)
    words = ["fit", source, "--quick", "--cores", 1, "--out", folder / "study", *flags]
    assert main([str(word) for word in words]) == 0
    return folder / "study"


def weak(seed, effect=1.3):
    """Two interleaved classes that overlap, as in EEG, under an offset of the person's own."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(120) % 2
    x = rng.normal(size=(120, 3)) * rng.uniform(0.7, 1.4) + (-1) ** seed * rng.uniform(0.5, 1.5)
    return x + effect * np.outer(y, [1, 0, 0]), np.array([-1, 1])[y]


def gestures(seed):
    x, y = person(seed)
    return x, NAMES[y]


@pytest.fixture(scope="module")
def emg(tmp_path_factory):
    return study(tmp_path_factory.mktemp("emg"), [*map(gestures, range(10))], sfreq=100)


@pytest.fixture(scope="module")
def eeg(tmp_path_factory):
    return study(tmp_path_factory.mktemp("eeg"), [*map(weak, range(14))])


@pytest.mark.parametrize("adaptation", [True, False])
def test_a_model_at_chance_says_so_and_scores_none_of_its_own_trials(adaptation, tmp_path, run):
    (config := tmp_path / "config.yaml").write_text(f"adaptation: {adaptation}")
    noise = study(tmp_path, [weak(seed, 0) for seed in range(6)], "--config", config)
    assert autobayes.load(noise).status == "chance"
    said = run("predict", noise, tmp_path / "all.npz", "--out", tmp_path / "out.csv")
    assert "verdict is chance" in said
    assert "720 with a label were in training or calibration, and get no score" in said
    assert "accuracy" not in said.partition("Wrote")[2]
    said = run("calibrate", noise, saved(tmp_path / "new.npz", *weak(50)), "--out", tmp_path / "o")
    assert "verdict is chance" in said
    assert "held-out people by" not in said


def test_a_confounded_model_says_so_and_promises_no_gain(emg, tmp_path, run):
    new, model = saved(tmp_path / "new.npz", *gestures(50), sfreq=100), autobayes.load(emg)
    assert model.status == json.loads((emg / "verdict.json").read_text())["status"]
    assert "verdict is" not in run("predict", emg, new, "--out", tmp_path / "clean.csv")
    replace(model, status="confounded").save(tmp_path)
    said = run("calibrate", tmp_path, new, "--out", tmp_path / "mine")
    assert "verdict is confounded" in said
    assert "No gain is promised" in said
    assert "held-out people by" not in said
    assert "verdict is confounded" in run(
        "predict", tmp_path / "mine", new, "--out", tmp_path / "o"
    )


def test_only_trials_that_are_new_are_scored(emg, tmp_path, run):
    (x, y), (old_x, old_y), out = gestures(50), gestures(3), tmp_path / "out.csv"
    earlier = saved(tmp_path / "earlier.npz", x[:60], sfreq=100)
    run("calibrate", emg, earlier, "--out", tmp_path / "mine")
    mixed = saved(tmp_path / "mixed.npz", np.r_[old_x[:7], x], np.r_[old_y[:7], y], sfreq=100)
    said = run("predict", tmp_path / "mine", mixed, "--out", out)
    right = np.mean([row["prediction"] == row["label"] for row in read_csv(out)[67:]])
    assert "67 with a label were in training or calibration" in said
    assert f"On the 60 others with a label: {right:.1%} accuracy" in said
    same_person = saved(tmp_path / "s3.npz", x, y, subject=["s3"] * len(y), sfreq=100)
    assert "subjects named s3" in run("predict", emg, same_person, "--out", out, "--overwrite")


def test_training_trials_are_known_when_they_are_cut_from_filtered_recordings(tmp_path, run):
    rng, info = np.random.default_rng(0), mne.create_info(["C3", "C4"], 100.0, "eeg")
    for n in range(4):
        raw = mne.io.RawArray(1e-5 * rng.normal(size=(2, 4400)), info, verbose="error")
        raw.set_annotations(mne.Annotations(np.arange(2, 42, 2), 0, rng.permutation([*"ab" * 10])))
        raw.save(tmp_path / f"s{n}_raw.fif", verbose="error")
    rows = (f"s{n}_raw.fif,s{n}\n" for n in range(4))
    (sheet := tmp_path / "sheet.csv").write_text("file,subject\n" + "".join(rows))
    flags = ["--band", 8, 30, "--window", 0, 1, "--quick", "--cores", 1]
    run("fit", sheet, "--out", tmp_path / "study", *flags)
    said = run("predict", tmp_path / "study", tmp_path / "s1_raw.fif", "--out", tmp_path / "o.csv")
    assert "20 with a label were in training" in said
    words = ["predict", tmp_path / "study", sheet, "--overwrite", "--out"]
    for taken in ("s2_raw.fif", "study/model/model.json"):
        before = (tmp_path / taken).read_bytes()
        assert "Choose another --out" in run(*words, tmp_path / taken, status=1)
        assert (tmp_path / taken).read_bytes() == before


def test_the_score_counts_trials_without_a_prediction_and_names_its_classes(emg, tmp_path, run):
    x, y = gestures(50)
    x, y = x[y != "open"], y[y != "open"]
    x[:10], x[10, 0, 0] = 0, np.nan
    out, new = tmp_path / "out.csv", saved(tmp_path / "new.npz", x, y, sfreq=100)
    said = run("predict", emg, new, "--out", out)
    right = np.mean([row["prediction"] == row["label"] for row in read_csv(out)])
    assert f"On the 80 with a label: {right:.1%} accuracy" in said
    assert "11 of them have no prediction, and count as wrong" in said
    assert "covers 2 of the 3 classes (fist, rest)" in said


def test_a_gain_is_quoted_only_for_the_case_that_was_measured(emg):
    model, (x, y) = autobayes.load(emg), gestures(50)

    def said(x, labels=None):
        mine = model.calibrate(x, labels)
        assert mine.calibration.method != "none"
        return str(mine.calibration)

    assert "With no labels, on a recording of every class" in said(x)
    assert "With 5 labels per class" in said(x, y)
    assert "With 1 label per class" in said(
        x, np.where((y == "fist") | (np.arange(120) < 21), y, None)
    )
    assert "held-out people by" not in said(x, np.where(y == "fist", y, None))
    assert "was in training" in said(*gestures(3))
    assert "held-out people by" not in said(*gestures(3))


def test_a_gain_from_too_few_trials_is_not_quoted(tmp_path):
    rng, y = np.random.default_rng(0), np.arange(12) % 2
    people = [(4 * np.eye(2)[y] + rng.normal(size=(12, 2)), y) for _ in range(6)]
    folder = study(tmp_path, people[:5])
    assert json.loads((folder / "verdict.json").read_text())["calibration_gain"] is None
    assert "held-out people by" not in str(autobayes.load(folder).calibrate(*people[5]).calibration)


def test_where_the_guard_is_blind_it_takes_the_users_word_to_adapt(eeg, emg, tmp_path, run):
    model, gains = autobayes.load(eeg), []
    for x, y in map(weak, range(50, 58)):
        for recording in (x[y == 1], x[:60]):
            held_back = model.calibrate(recording)
            np.testing.assert_array_equal(held_back.predict_proba(x), model.predict_proba(x))
            assert "`--covers-classes`" in str(held_back.calibration)
        mine = model.calibrate(x[:60], covers_classes=True)
        gains.append(
            np.diff([np.mean(m.predict(x[60:]) == y[60:].astype(str)) for m in (model, mine)])
        )
    assert np.mean(gains) > 0.02
    words = ["calibrate", eeg, saved(tmp_path / "new.npz", x), "--out", tmp_path, "--overwrite"]
    assert "Not adapted" in run(*words)
    gain = json.loads((eeg / "verdict.json").read_text())["calibration_gain"]
    assert f"people by {100 * gain:+.1f}" in run(*words, "--covers-classes")
    assert "--covers-classes" in (eeg / "report.html").read_text("utf-8")
    assert "--covers-classes" not in (emg / "report.html").read_text("utf-8")


def test_an_array_that_was_never_filtered_is_refused_and_can_be_prepared(tmp_path, run):
    def rhythms(seed):
        rng, y = np.random.default_rng(seed), np.arange(20) % 2
        mu = np.sin(2 * np.pi * (12 * np.arange(200) / 100 + rng.random((20, 2, 1))))
        return (1 + y[:, None, None]) * mu + rng.normal(size=mu.shape).cumsum(axis=2), y

    folder = study(tmp_path, [*map(rhythms, range(5))], "--band", 8, 30, sfreq=100)
    model, (x, y) = autobayes.load(folder), rhythms(50)
    for call in (
        model.predict,
        model.predict_proba,
        model.calibrate,
        lambda x: model.suggest(x, 2),
    ):
        with pytest.raises(UserError, match=r"not filtered as in training.*model\.prepare\(X\)"):
            call(x)
    run("predict", folder, saved(tmp_path / "new.npz", x, sfreq=100), "--out", tmp_path / "o.csv")
    written = [float(row["p_1"]) for row in read_csv(tmp_path / "o.csv")]
    np.testing.assert_allclose(model.predict_proba(model.prepare(x))[:, 1], written, atol=1e-4)
    assert np.mean(model.predict(model.prepare(x)) == y.astype(str)) > 0.9


def test_suggestions_are_refused_for_another_file_of_the_same_name(eeg, tmp_path, run):
    (x, y), picks = weak(50), tmp_path / "picks.csv"
    first, second = saved(tmp_path / "u1/day.npz", x), saved(tmp_path / "u2/day.npz", weak(51)[0])
    run("suggest", eeg, first, "-n", 4, "--out", picks)
    rows = [row | {"label": str(y[int(row["trial"]) - 1])} for row in read_csv(picks)]
    picks.write_text("\n".join(map(",".join, [rows[0], *(row.values() for row in rows)])))
    rest = ["--labels", picks, "--out", tmp_path / "mine"]
    assert "Give the same input" in run("calibrate", eeg, second, *rest, status=1)
    run("calibrate", eeg, first, *rest)
    assert autobayes.load(tmp_path / "mine").n_labels == 4


def test_a_label_that_is_a_number_is_written_as_one(eeg, tmp_path, run):
    run("predict", eeg, saved(tmp_path / "new.npz", *weak(50)), "--out", tmp_path / "out.csv")
    written = (tmp_path / "out.csv").read_text()
    assert ",-1," in written
    assert "'" not in written
