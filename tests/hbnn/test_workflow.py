from pathlib import Path

import pytest
import yaml
from matplotlib.figure import Figure
from support import REPOSITORY, make_trials, snakemake

from autobayes.config.schema import Config
from autobayes.files import read_csv
from autobayes.workflow.context import Job
from autobayes.workflow.job import run_job
from autobayes.workflow.run import Run
from autobayes.workflow.stages.hbnn import figures
from planning import Planner

TINY = {"epochs": 4, "hidden": [8], "learning_rate": 0.2, "examples_per_class": [2, 1]}


def plan(folder, **settings):
    return Planner({"datasets": ["simulated"], "results_dir": folder, "hbnn": TINY | settings})


def commands(planner):
    files = ("comparison/split0", "reparameterization/split0", "personalization/fold0")
    return {
        file.split("/")[0]: planner.job(f"results/simulated/hbnn/{file}.json").command
        for file in files
    }


def targets(planner):
    drawn = figures(Job(planner.run, {"dataset": "simulated"}))
    return [call.outputs[0] for figure in drawn for call in (*figure.needs, figure)]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The branch's jobs, run in this process to spare their start-up."""
    folder = tmp_path_factory.mktemp("results")
    planner = plan(folder)
    make_trials().with_provenance(scope="made up").save(folder / "simulated/trials")
    for job in planner.jobs(targets(planner)):
        if job.rule.startswith("hbnn"):
            run_job(job.command)
    return planner


def scores(planner, stem):
    return read_csv(Path(planner.run.root, f"simulated/hbnn/{stem}.csv"))


def test_the_jobs_make_the_targets_which_say_what_made_them(finished):
    assert [Path(path).is_file() for path in targets(finished)] == [True] * 6
    for stem, protocol, n in [
        ("scores", "random 75/25 splits", "2"),
        ("log_likelihood", "random 75/25 splits", "2"),
        ("personalization", "2 folds of subjects", "4"),
    ]:
        labels = {(r["scope"], r["protocol"], r["preset"], r["n"]) for r in scores(finished, stem)}
        assert labels == {("made up", protocol, "fast", n)}


def test_score_files_have_the_columns_and_methods_of_the_reference(finished):
    paper = read_csv(REPOSITORY / "src/autobayes/reporting/reference/hbnn_figure1.csv")
    ours = scores(finished, "scores") + scores(finished, "personalization")
    assert all({*paper[0], "f1_low", "f1_high", "val_f1"} <= set(row) for row in ours)
    differing = {row["method"] for row in paper} ^ {row["method"] for row in ours}
    assert differing == {"yao_portfolio", "logistic_regression"}


def test_the_log_likelihood_rises_under_both_estimators(finished):
    rows = scores(finished, "log_likelihood")
    local, sampled = (
        [float(row["log_likelihood"]) for row in rows if row["method"] == method]
        for method in ("local", "weight_sampling")
    )
    assert local[0] < local[-1] < 0
    assert sampled[0] < sampled[-1] < 0
    assert local != sampled


@pytest.mark.parametrize("stem", ["scores", "personalization"])
def test_the_paper_is_drawn_only_beside_its_own_data(finished, stem, tmp_path, monkeypatch):
    legends = []

    def save(figure, path, **_):
        texts = (text.get_text() for legend in figure.legends for text in legend.get_texts())
        legends.append(" ".join(texts).lower())
        path.touch()

    monkeypatch.setattr(Figure, "savefig", save)
    command = finished.job(f"{finished.run.root}/simulated/hbnn/{stem}.png").command
    for changes in ([], ["--with-paper", "true"]):
        run_job([*command, "--out", str(tmp_path / "figure.png"), *changes])
    assert ["paper" in legend for legend in legends] == [False, True]


@pytest.mark.parametrize(
    ("change", "rerun"),
    [
        ({"repeats": 3}, {"personalization"}),
        ({"weight_samples": 3}, {"reparameterization"}),
        ({"pooled_kl_weight": 0.5}, {"comparison"}),
        ({"splits": 4}, set()),
        ({"epochs": 9}, {"comparison", "reparameterization", "personalization"}),
    ],
)
def test_a_setting_reruns_just_the_jobs_that_use_it(change, rerun):
    before, after = commands(plan("results")), commands(plan("results", **change))
    assert {job for job in before if before[job] != after[job]} == rerun


def test_the_rules_plan_a_job_per_split_and_subject(tmp_path):
    settings = {"splits": 3, "folds": "each"}
    config = {"datasets": ["simulated"], "methods": ["hbnn"], "hbnn": settings}
    plan = " ".join(snakemake(tmp_path, "--dry-run", config=config).stdout.split())
    for jobs in ("comparison 3", "reparameterization 3", "personalization 8", "figure 3"):
        assert f"hbnn_{jobs}" in plan


def test_the_paper_preset_variant_has_one_split_under_the_true_elbo():
    values = yaml.safe_load((REPOSITORY / "config/variants/paper_preset.yaml").read_text())
    settings = Run(Config.parse(values)).studies["msrc12"].hbnn
    assert (settings.splits, settings.kl_weight, settings.weight_samples) == (1, 1, 20)
