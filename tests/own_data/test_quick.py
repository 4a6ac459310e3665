"""`fit --quick` with a user's own learners, through the workflow, on simulated EMG."""

import os
import subprocess
import sys

import numpy as np
import pytest
from own_data.people import CLASSES, person
from pipeline import Pipeline
from support import make_trials

import autobayes
from autobayes.errors import UserError
from autobayes.files import read_csv
from autobayes.workflow.context import Job
from autobayes.workflow.run import Runs
from autobayes.workflow.stage import with_needs
from autobayes.workflow.stages.report import new_people_table
from planning import Planner

MINE = """
from helper import features
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

def make():
    return make_pipeline(FunctionTransformer(features), LinearSVC())

def broken():
    raise RuntimeError("<no licence>")
"""
SETTINGS = "{learners: {mine: 'mine:make', bad: 'mine:broken'}, split: {folds: 2}}"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quick")
    x, y = map(np.concatenate, zip(*map(person, range(6)), strict=True))
    arrays = {"subject": np.arange(len(y)) // 120, "channels": ["C3", "C4", "Fz", "Pz"]}
    np.savez(folder / "emg.npz", x=x, y=np.array(CLASSES)[y], **arrays)
    (folder / "mine.py").write_text(MINE)
    (folder / "helper.py").write_text("import numpy\nfeatures = lambda x: numpy.log(x.std(axis=2))")
    (folder / "settings.yaml").write_text(SETTINGS)
    (folder / "blocked/torch").mkdir(parents=True)
    (folder / "blocked/torch/__init__.py").write_text("raise ImportError('torch is not installed')")

    def fit():
        command = [sys.executable, "-c", "import sys, autobayes.cli as c; sys.exit(c.main())"]
        command += ["fit", "emg.npz", "--quick", "--out", "Grip {study}", "--recorded-sfreq", "100"]
        command += ["--config", "settings.yaml", "--cores", "1"]
        paths = os.pathsep.join([str(folder / "blocked"), os.environ.get("PYTHONPATH", "")])
        environment = os.environ | {"PYTHONPATH": paths}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return " ".join(done.stdout.split())

    return folder / "Grip {study}", fit(), fit


def test_it_needs_no_torch_and_leaves_a_verdict_and_a_model(study):
    out, verdict, _ = study
    assert "Verdict: above chance" in verdict
    assert "Calibrating on a new person's earlier bouts" in verdict
    scores = {row["model"]: row for row in read_csv(out / "results/data/cross_subject/scores.csv")}
    assert scores["ridge_peaks"]["status"].startswith("not applicable: needs 64 samples")
    assert sum(float(row["weight"] or 0) for row in scores.values()) == pytest.approx(1, abs=1e-4)
    assert autobayes.load(out).spec.sfreq == 100


def test_a_users_learner_is_a_row_with_the_same_test_and_a_failure_stays_in_its_row(study):
    out, verdict, _ = study
    scores = {row["model"]: row for row in read_csv(out / "results/data/cross_subject/scores.csv")}
    lead = float(scores["mine"]["balanced_accuracy"]) - float(
        scores["ensemble"]["balanced_accuracy"]
    )
    assert float(scores["mine"]["balanced_accuracy"]) > 0.5
    assert float(scores["mine"]["vs_ensemble"]) == pytest.approx(lead, abs=1e-5)
    assert scores["mine"]["vs_baseline_p_holm"]
    assert "bad – failed: RuntimeError: <no licence>" in verdict
    assert "mine" not in autobayes.load(out).ensemble.members


def test_the_report_has_the_studys_name_its_methods_and_a_file_for_each_figure(study):
    page, figures = (study[0] / "report.html").read_text("utf-8"), study[0] / "results/figures"
    assert "<h1>Grip {study}: autobayes report" in page
    assert "comprised 720 trials of 3 classes from 6 subjects" in page
    assert "Dempster" in page
    assert "Lawhern" not in page
    assert (
        len(list(figures.rglob("*.svg"))) == page.count("<img") == len(list(figures.rglob("*.csv")))
    )
    assert len({r["channel"] for r in read_csv(figures / "data/cross_subject/patterns.csv")}) == 4
    assert (
        sum(int(r["trials"]) for r in read_csv(figures / "data/cross_subject/reliability.csv"))
        == 720
    )


def test_editing_what_a_learner_imports_reruns_it_alone(study):
    out, _, fit = study

    def times():
        return {f: f.stat().st_mtime_ns for f in out.rglob("posteriors.npz")}

    before = times()
    (out.parent / "helper.py").write_text("features = lambda x: x.std(axis=2)")
    fit()
    assert {f.parent.name for f, time in times().items() if time != before[f]} == {"mine", "bad"}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"learners": {"LDA": "a:b"}}, "name is taken"),
        ({"learners": {"mine": "mine.py:make"}}, "package.module:factory"),
        ({"datasets": ["mi"], "baselines": ["cca"]}, "needs the stimuli's `frequencies`"),
    ],
)
def test_bad_settings_get_a_message(config, message):
    with pytest.raises(UserError, match=message):
        Planner(config)


def test_importance_finds_the_one_column_that_carries_the_class(tmp_path):
    trials = make_trials(per_class=30)
    trials.x[:] = np.random.default_rng(0).normal(size=trials.x.shape)
    trials.x[:, 4] += 3 * trials.y
    pipeline = Pipeline(tmp_path, trials, quick=True).split().fit()
    pipeline.make("importance.csv")
    lost = [float(row["probability_lost"]) for row in read_csv(pipeline.folder / "importance.csv")]
    assert lost.pop(4) > 0.3 > 0.05 > max(lost)


def test_new_people_plans_six_data_sets_and_a_bare_run_none_of_the_new_ones():
    calls = with_needs([new_people_table(Job(Runs({"models": ["A"]}).new_people, {}))])
    scores = [call.outputs[0] for call in calls if call.stage.name == "score"]
    names = ("myo", "emg_gestures", "hapt", "ssvep_exo", "stress", "mi")
    assert scores == [f"results/{name}/cross_subject/scores.csv" for name in names]
    assert not any("cross_subject" in f for f in Planner({}).job("results/report.html").input)
    planner = Planner({"datasets": ["ssvep_exo"], "protocols": ["cross_subject"]})
    told = planner.job("results/ssvep_exo/cross_subject/repeat0/fold0/ensemble/posteriors.npz")
    assert any("/A/" in f for f in told.input)
    assert not any("/cca/" in f for f in told.input)
