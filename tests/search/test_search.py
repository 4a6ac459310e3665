import random
from dataclasses import replace

import numpy as np
import pytest
from pipeline import TINY, Pipeline
from support import make_trials, snakemake

from autobayes.config.search import SearchSettings
from autobayes.data.splits import read_split
from autobayes.errors import UserError
from autobayes.files import read_csv
from autobayes.learners.graph.training import Trainer
from autobayes.learners.search.rungs import plan_rungs

MODELS = ["A", "B", "Cs", "Ez-var", "Sy_Xs-s", "Sz_Zy_Xz-zs"]
SETTINGS = {"models": MODELS, "baselines": [], "training": TINY | {"epochs": 9}}
GRAPHS_ALONE = {"finalists": 2, "min_epochs": 1, "vary": {}}


def tried(pipeline):
    pipeline.make("search.csv")
    return read_csv(pipeline.folder / "search.csv")


def test_rungs_fit_their_budget_and_use_most_of_it():
    rng = random.Random(0)
    for _ in range(200):
        finalists, epochs = rng.randint(1, 4), rng.randint(1, 200)
        budget = finalists + rng.uniform(2, 40)
        settings = SearchSettings(budget=budget, finalists=finalists, reduction=rng.randint(2, 4))
        rungs = plan_rungs(settings, 8, epochs)
        assert budget - 1.5 < sum(rung.cost for rung in rungs) <= budget
        assert (rungs[0].begun, rungs[-1].reached, rungs[-1].size) == (0, 1, finalists)
        assert [rung.size for rung in rungs] == sorted((rung.size for rung in rungs), reverse=True)
        assert all(rung.n_jobs for rung in rungs)


def test_a_budget_below_the_finalists_is_refused():
    with pytest.raises(UserError, match=r"search\.budget"):
        plan_rungs(SearchSettings(budget=2), 8, 20)


def test_survivors_go_on_and_end_as_if_trained_in_full(tmp_path, monkeypatch):
    epochs, run_epoch = [], Trainer.run_epoch
    monkeypatch.setattr(Trainer, "run_epoch", lambda t, e: epochs.append(len(e)) or run_epoch(t, e))
    searched = Pipeline(tmp_path / "search", make_trials(), search=GRAPHS_ALONE, **SETTINGS)
    rows = tried(searched.split().fit(order=lambda jobs: list(jobs)[::-1]))
    assert [int(row["epochs"]) for row in rows] == [9, 9, 3, 1, 1, 1]
    assert len(epochs) == sum(int(row["epochs"]) for row in rows)
    assert {row["model"] for row in rows} == set(MODELS)
    scores = searched.scores()
    full = Pipeline(tmp_path / "full", make_trials(), **SETTINGS).split().fit()
    for row in rows[:2]:
        assert scores[row["finalist"]]["choice"] == row["model"]
        found = searched.posteriors()[row["finalist"]].task
        np.testing.assert_array_equal(found, full.posteriors()[row["model"]].task)

    def loss(row, epoch):
        curve = read_csv(full.folder / "repeat0/fold0" / row["model"] / "curve.csv")
        return float(curve[epoch]["val_task_loss"])

    assert max(loss(row, 0) for row in rows[:3]) <= min(loss(row, 0) for row in rows[3:])
    assert max(loss(row, 2) for row in rows[:2]) <= loss(rows[2], 2)
    edges = {row["edge"]: row for row in read_csv(searched.folder / "search_edges.csv")}
    assert (edges["Y->X"]["runs_with"], edges["Y->X"]["runs_without"]) == ("2", "4")
    firsts = [float(row["first_val_accuracy"]) for row in rows if row["model"] in ("A", "Cs")]
    assert float(edges["Y->X"]["val_accuracy_with"]) == pytest.approx(np.mean(firsts), abs=1e-5)


def test_the_search_never_reads_test_trials(tmp_path):
    def run(name, trials):
        settings = SETTINGS | {"search": {"budget": 4, "finalists": 1}}
        pipeline = Pipeline(tmp_path / name, trials, **settings).split().fit()
        return pipeline, [row | {"training_seconds": ""} for row in tried(pipeline)]

    trials = make_trials()
    pipeline, rows = run("clean", trials)
    assert any("learning_rate=" in row["changes"] for row in rows)
    assert not any("lambda_a" in row["changes"] for row in rows if row["model"] == "A")
    x = trials.x.copy()
    x[read_split(pipeline.folder / "repeat0/splits.npz", 0).test] *= -50
    assert run("spoiled", replace(trials, x=x))[1] == rows


def test_a_candidate_that_diverges_is_cut(tmp_path):
    settings = SETTINGS | {"per_model": {"B": {"learning_rate": 1e30}}, "search": GRAPHS_ALONE}
    rows = tried(Pipeline(tmp_path, make_trials(), **settings).split().fit())
    assert (rows[-1]["model"], rows[-1]["val_task_loss"]) == ("B", "")


@pytest.mark.slow
def test_the_workflow_searches_reports_and_makes_a_final_model(tmp_path):
    make_trials().save(tmp_path / "trials")
    config = {
        "datasets": ["mine"],
        "data": {"mine": {"trials": "trials"}},
        "protocols": ["paper"],
        "graphs": {"own": {"edges": "Y->Z->X S->Z", "order": "S Z Y"}},
        "models": ["own", "Xyz-zs"],
        "search": {"budget": 1.4, "finalists": 1, "min_epochs": 1},
        "baselines": [],
        "training": TINY,
    }
    targets = ("all", "results/mine/final/model/model.json")
    snakemake(tmp_path, *targets, config=config)
    assert (tmp_path / "results/mine/final/model/model.npz").is_file()
    page = (tmp_path / "results/report.html").read_text(encoding="utf-8")
    for text in ("Which edges went with better scores", "S-&gt;Z", "Xyz-zs"):
        assert text in page
    assert "Nothing to be done" in snakemake(tmp_path, *targets, "--dry-run", config=config).stdout
    defaults = snakemake(tmp_path, "--dry-run", config=config | {"search": {}}).stdout
    assert "fold0/search3/" in defaults
