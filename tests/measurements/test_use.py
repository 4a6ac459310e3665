"""A measurement's way through the commands, the model and the estimator."""

import json

import numpy as np
import pytest
from harness import measured
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import snakemake

import autobayes
from autobayes import AutoBayesRegressor
from autobayes.cli import main
from autobayes.errors import UserError
from autobayes.files import read_csv, write_csv


@parametrize_with_checks([AutoBayesRegressor(quick=True, random_state=0)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def run(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A study of people whose columns have large offsets, and one more, whose offset is large."""
    folder, trials = tmp_path_factory.mktemp("force"), measured.force(0, at_rest=0, offsets=0.6)
    np.savez(folder / "lab.npz", x=trials.x, y=trials.values, subject=trials.subject)
    person = measured.force(1, n_people=1, each=120, at_rest=0, offsets=0)
    np.savez(folder / "new.npz", x=person.x + 1.2, y=person.values)
    assert run("fit", folder / "lab.npz", "--quick", "--out", folder / "study", "--cores", 1) == 0
    return folder


def test_a_fit_leaves_a_verdict_tables_and_figures_in_the_labels_unit(folder):
    found = json.loads((folder / "study/verdict.json").read_text())
    results = folder / "study/results/data/cross_subject"
    scores = {row["model"]: float(row["mae"]) for row in read_csv(results / "scores.csv")}
    assert (found["target"], found["status"]) == ("continuous", "above_chance")
    assert scores["ensemble"] == pytest.approx(found["mae"], rel=1e-4)
    assert scores["median"] == pytest.approx(found["mae_chance"], rel=0.01)
    assert max(scores["ridge"], scores["boosted_trees"]) < 0.9 * scores["median"]
    people = [row for row in read_csv(results / "subjects.csv") if row["model"] == "ensemble"]
    assert np.mean([float(row["coverage"]) for row in people]) == pytest.approx(
        found["coverage"], abs=1e-4
    )
    page = (folder / "study/report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("Bland-Altman", "Predicted against true", "R²"))
    assert f">{found['mae']:.1f} <" in page


def test_predict_writes_what_the_model_gives(folder, tmp_path, capsys):
    assert run("predict", folder / "study", folder / "new.npz", "--out", tmp_path / "p.csv") == 0
    assert "mean absolute error of" in capsys.readouterr().out
    model, x = autobayes.load(folder / "study"), np.load(folder / "new.npz")["x"]
    rows = [
        [float(r[n]) for n in ("prediction", "low", "high")] for r in read_csv(tmp_path / "p.csv")
    ]
    np.testing.assert_allclose(rows, np.c_[model.predict(x), model.predict_interval(x)], rtol=1e-4)
    assert (np.ptp(model.predict_interval(x, 0.5), 1) < np.ptp(model.predict_interval(x), 1)).all()
    assert np.isnan(model.predict([1e9 + x[0]])).all()
    with pytest.raises(UserError, match="between 0 and 1"):
        model.predict_interval(x, 90)


def test_a_few_suggested_labels_take_off_a_persons_offset(folder, tmp_path, capsys):
    study, new, labels = folder / "study", folder / "new.npz", tmp_path / "labels.csv"
    x, y = (np.load(new)[name] for name in "xy")
    assert run("suggest", study, new, "-n", 5, "--out", labels) == 0
    rows = [row | {"label": y[int(row["trial"]) - 1]} for row in read_csv(labels)]
    write_csv(labels, [rows[0] | {"label": "a lot"}])
    assert run("calibrate", study, new, "--labels", labels, "--out", tmp_path / "mine") == 1
    assert "line 2: the label is 'a lot'. Give a number" in capsys.readouterr().err
    write_csv(labels, rows)
    assert run("calibrate", study, new, "--labels", labels, "--out", tmp_path / "mine") == 0
    before, after = (
        abs(autobayes.load(f).predict(x) - y).mean() for f in (study, tmp_path / "mine")
    )
    assert after < 0.7 * before


def test_without_labels_it_adapts_only_where_that_gained_and_the_recording_varies(folder):
    model, x = autobayes.load(folder / "study"), np.load(folder / "new.npz")["x"]
    assert model.calibrate(x).calibration.method == "person"
    assert model.calibrate(x[np.argsort(x.mean(axis=1))[:20]]).calibration.method == "none"
    # Here the people's own levels are real, so moving them to the usual one would do harm.
    rng = np.random.default_rng(0)
    y = np.repeat(rng.normal(size=10), 40) + rng.normal(size=400)
    x = y[:, None] + rng.normal(0, 0.5, (400, 4))
    model = AutoBayesRegressor(quick=True, random_state=0).fit(x, y, np.arange(400) // 40).model_
    held_back = model.calibrate(x[:40] + 0.01)
    assert held_back.calibration.method == "none"
    np.testing.assert_array_equal(held_back.predict(x), model.predict(x))


def test_a_stream_gives_values():
    rng = np.random.default_rng(0)
    y = rng.uniform(1, 3, 300)
    x = y[:, None, None] * rng.normal(size=(300, 2, 40))
    regressor = AutoBayesRegressor(quick=True, views=["stats"], sfreq=100.0, random_state=0)
    model = regressor.fit(x, y, np.arange(300) // 50).model_
    decisions = model.stream(step=0.4, familiar=None).push(np.hstack([*x[:5], np.nan * x[0]]))
    np.testing.assert_allclose([d.value for d in decisions[:5]], model.predict(x[:5]), rtol=1e-4)
    assert {d.label for d in decisions} == {None}
    assert (decisions[-1].value, decisions[-1].reason) == (None, "bad_signal")
    np.testing.assert_allclose(regressor.predict(x[:5]), model.predict(x[:5]), rtol=1e-4)


def test_each_person_may_have_a_model_of_their_own(tmp_path):
    trials = measured.force(0, n_people=3, each=150, offsets=2)
    study = {"x": trials.x, "y": trials.values, "subject": trials.subject}
    result = autobayes.fit(study, tmp_path, quick=True, protocol="within_subject")
    found = json.loads((tmp_path / "verdict.json").read_text())
    assert found["mae"] < found["mae_chance"] / 3
    predicted = result.model.for_subject("p00").predict(trials.x[:150])
    assert abs(predicted - trials.values[:150]).mean() < found["mae_chance"] / 3


@pytest.mark.slow
def test_the_workflow_trains_graphs_on_the_simulated_measurement(tmp_path):
    config = {
        "datasets": ["simulated"],
        "data": {"simulated": {"target": "continuous", "n_subjects": 5, "trials_per_class": 16}},
        "methods": ["autobayes"],
        "protocols": ["cross_subject"],
        "models": ["A"],
        "baselines": ["median"],
        "split": {"folds": 2},
        "training": {"epochs": 2, "width": 8},
    }
    assert "mean absolute error" in snakemake(tmp_path, config=config).stdout
    results = tmp_path / "results/simulated/cross_subject"
    scores = {row["model"]: row["mae"] for row in read_csv(results / "scores.csv")}
    assert all(float(scores[name]) < 60 for name in ("A", "best", "meta_lr", "meta_mlp"))
    assert float(scores["ensemble"]) < float(scores["median"])
    assert "mean absolute error" in (tmp_path / "results/tables/table2.md").read_text("utf-8")
