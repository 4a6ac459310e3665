"""What a release stored opens whole in every later one. The fixtures are of simulated signals.

`calibrated_v1` is an aligned and calibrated model. `study_v1` is the folder of a `fit`, with one
fold of its results. `calibrated_v2` has a member on every view, and was adapted to `labelled.npz`.
`make_v3.py` made those of format 3. A calibrated one lies within the one that it came from, and
holds just the files that differ.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from autobayes import load
from autobayes.api import fitting as fit
from autobayes.cli import main
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import read_split
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.verdict import Verdict
from autobayes.files import read_csv
from autobayes.model import legacy

FIXTURES = Path(__file__).parent
STUDY = FIXTURES / "study_v1"


def run(*words):
    return main([str(word) for word in words])


def fails_with(capsys, message, *words):
    assert run(*words) == 1
    assert message in capsys.readouterr().err


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FIXTURES / "calibrated_v1", tmp_path / "stored")


def predicts_as_it_did(model, folder, out):
    assert run("predict", model, folder / "trials.npz", "--out", out) == 0
    for now, then in zip(read_csv(out), read_csv(folder / "expected.csv"), strict=True):
        assert list(now)[: len(then)] == list(then)
        assert now["prediction"] == then["prediction"]
        for column in (name for name in then if name.startswith("p_")):
            assert float(now[column]) == pytest.approx(float(then[column]), abs=1e-3)


def holding(pattern):
    return sorted(path.parent.relative_to(FIXTURES).as_posix() for path in FIXTURES.glob(pattern))


@pytest.mark.parametrize("name", holding("*/expected.csv"))
def test_a_stored_model_predicts_what_it_always_did(name, tmp_path):
    predicts_as_it_did(FIXTURES / name, FIXTURES / name, tmp_path / "now.csv")


@pytest.mark.parametrize("name", holding("*/members.npz"))
def test_each_stored_member_predicts_what_it_always_did(name):
    model = load(FIXTURES / name)
    with np.load(FIXTURES / name / "trials.npz") as stored:
        trials = Trials.from_arrays(stored["x"], sfreq=model.spec.sfreq)
    with np.load(FIXTURES / name / "members.npz") as expected:
        assert list(model.ensemble.members) == list(expected)
        for row, member in model.ensemble.members.items():
            now = member.predict_proba(trials)
            np.testing.assert_allclose(now, expected[row], atol=1e-3, err_msg=row)


@pytest.mark.parametrize("name", holding("*/*/expected.csv"))
def test_a_model_that_was_calibrated_predicts_what_it_always_did(name, tmp_path):
    folder = FIXTURES / name
    shutil.copytree(folder.parent / "model", tmp_path / "model")
    shutil.copy(folder.parent / "trials.npz", tmp_path)
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    predicts_as_it_did(tmp_path, tmp_path, tmp_path / "now.csv")


def test_a_study_folder_of_version_3_can_be_fitted_again(tmp_path):
    study = shutil.copytree(FIXTURES / "study_v3", tmp_path / "study")
    with np.load(study / "trials.npz") as then:
        np.savez(tmp_path / "new.npz", **{**then, "y": np.char.upper(then["y"])})
    words = ["fit", tmp_path / "new.npz", "--out", study, "--quick", "--cores", 1]
    assert run(*words, "--overwrite") == 0
    assert list(load(study).classes_) == ["HIGH", "LOW"]
    assert (study / "trials.npz").read_bytes() == (FIXTURES / "study_v3/trials.npz").read_bytes()


@pytest.mark.parametrize("name", ["calibrated_v2", "emg_v3", "eeg_v3"])
def test_a_stored_population_still_adapts_to_labels(name):
    model = load(FIXTURES / name)
    with np.load(FIXTURES / name / "trials.npz") as person:
        x, y = person.get("x", person.get("X")), np.searchsorted(model.classes_, person["y"])
    y = np.roll(model.classes_, 1)[y]
    mine = model.calibrate(x, y)
    assert np.mean(model.predict(x) == y) < 0.5 <= np.mean(mine.predict(x) == y)
    assert "no gain is promised" in str(mine.calibration).lower()


@pytest.mark.parametrize("name", ["calibrated_v1", "calibrated_v2", "graph_v3", "hbnn_v3"])
def test_a_converted_model_can_be_saved_in_todays_format(name, tmp_path):
    load(FIXTURES / name).save(tmp_path)
    predicts_as_it_did(tmp_path, FIXTURES / name, tmp_path / "now.csv")


def test_a_model_of_version_1_can_still_be_calibrated(tmp_path):
    trials, mine = STUDY / "trials.npz", tmp_path / "mine"
    assert run("suggest", STUDY, trials, "-n", 3, "--out", tmp_path / "picks.csv") == 0
    assert run("calibrate", STUDY, trials, "--out", mine) == 0
    assert run("predict", mine, trials, "--out", tmp_path / "now.csv") == 0
    now, then = read_csv(tmp_path / "now.csv"), read_csv(STUDY / "expected.csv")
    assert [row["p_left"] for row in now] != [row["p_left"] for row in then]
    with np.load(trials) as person:
        assert np.mean([row["prediction"] for row in now] == person["y"]) > 0.8


def test_the_trials_splits_weights_and_posteriors_of_version_1_agree():
    trials, protocol = Trials.load(STUDY / "results/input"), STUDY / "results/data/cross_subject"
    assert (trials.x.shape, trials.sfreq) == ((180, 4, 32), 64)
    split, fold = read_split(protocol / "repeat0/splits.npz", 0), protocol / "repeat0/fold0"
    assert split.is_unseen(trials, split.test)
    now = legacy.graph_model(fold / "A/weights.safetensors", None).predict_proba(
        trials.take(split.test)
    )
    np.testing.assert_allclose(now, Posteriors.load(fold / "A").task[split.test], atol=1e-3)


def test_the_posteriors_of_version_1_give_their_scores():
    trials, protocol = Trials.load(STUDY / "results/input"), STUDY / "results/data/cross_subject"
    cases = Cases.of(trials, [read_split(protocol / "repeat0/splits.npz", 0)])
    answers = cases.pick([Posteriors.load(protocol / "repeat0/fold0/ensemble").task])
    then = {
        r["subject"]: r for r in read_csv(protocol / "subjects.csv") if r["model"] == "ensemble"
    }
    scores = [
        float(then[name]["balanced_accuracy"]) for name in np.unique(trials.subject[cases.row])
    ]
    np.testing.assert_allclose(cases.by_subject(answers), scores, atol=1e-5)


def test_the_verdict_of_version_3_opens():
    stored = json.loads((FIXTURES / "study_v3/verdict.json").read_text())
    found = Verdict.load(FIXTURES / "study_v3")
    assert (found.status, found.score.low) == (stored["status"], stored["low"])
    assert [each.alone.value for each in found.controls] == [
        each["alone"]["value"] for each in stored["controls"]
    ]


def test_fit_goes_on_in_a_copied_study_folder_of_version_1(tmp_path, monkeypatch, capsys):
    def stop(*_):
        raise OSError("the workflow was reached")

    trials, out = Trials.load(STUDY / "results/input"), shutil.copytree(STUDY, tmp_path / "study")
    y, source = np.array(trials.classes)[trials.y], tmp_path / "small.npz"
    np.savez(source, X=trials.x, y=y, subject=trials.subject, sfreq=64.0)
    with monkeypatch.context() as patched:
        patched.setattr(fit, "run_workflow", stop)
        fails_with(capsys, "was reached", "fit", source, "--out", out, "--models", "A,Ez")
    fails_with(capsys, "add --overwrite", "fit", source, "--out", out, "--models", "A")

    small = "{training: {epochs: 1}, baselines: [lda], views: [], split: {folds: 2}}"
    (config := tmp_path / "small.yaml").write_text(small)
    assert run("fit", source, "--out", out, "--models", "A", "--config", config, "--overwrite") == 0
    assert list(load(out).ensemble.members) == ["A", "lda"]
    assert (out / "report.html").read_bytes() == (out / "results/report.html").read_bytes()


@pytest.mark.parametrize("file", ["model.json", "A.safetensors", "lda.npz", "head.safetensors"])
def test_a_cut_off_model_gets_a_message(stored, file, capsys):
    path = stored / "model" / file
    path.write_bytes(path.read_bytes()[:-40])
    words = ["predict", stored, stored / "trials.npz", "--out", stored / "now.csv"]
    fails_with(capsys, f"{file} is missing", *words)


def test_a_newer_model_gets_a_message(stored, capsys):
    (stored / "model/model.json").write_text(json.dumps({"format_version": 99}))
    words = ["predict", stored, stored / "trials.npz", "--out", stored / "now.csv"]
    fails_with(capsys, "Upgrade autobayes", *words)
