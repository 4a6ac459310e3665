"""Whole runs of Snakemake."""

import os
import shutil
import zipfile
from pathlib import Path

import pytest
from pipeline import TINY
from support import snakemake

from autobayes.datasets.stress import ARCHIVE as DOWNLOAD
from autobayes.features.views.catalogue import HEAD_VIEWS
from autobayes.files import read_csv
from autobayes.learners.catalogue import head_names

ARCHIVE = DOWNLOAD.name
REAL_STRESS = Path(os.environ.get("AUTOBAYES_RAW_DIR", "data/raw")).absolute() / "stress" / ARCHIVE


def test_a_run_from_simulated_recordings_to_the_report(tmp_path):
    results = tmp_path / "résultats $x 'y'"
    config = {
        "datasets": ["simulated", "stress"],
        "methods": ["autobayes"],
        "models": ["Ez-var"],
        "baselines": ["lda"],
        "training": TINY | {"epochs": 8},
        "alignment": True,
        "download": False,
        "results_dir": results,
    }
    done = snakemake(tmp_path, config=config, check=False)

    # The missing data set stops nothing else, and cannot pass unnoticed.
    assert done.returncode != 0
    assert "this run is partial" in done.stdout
    assert "Traceback" not in done.stdout
    assert "This run is partial" in (results / "tables/table2.md").read_text(encoding="utf-8")
    assert "transductive" in (results / "tables/table4.tex").read_text(encoding="utf-8")
    assert "ensemble_graphs" in done.stdout.split("steps (100%) done")[-1]
    scores = {row["model"]: row for row in read_csv(results / "simulated/paper/scores.csv")}
    assert list(scores) == [
        *("Ez-var", "best", "meta_lr", "meta_mlp", "ensemble_graphs", "ensemble", "lda"),
        *head_names(HEAD_VIEWS),
    ]
    assert float(scores["ensemble"]["accuracy"]) > 0.6
    model = results / "simulated/paper/repeat0/fold0/Ez-var"
    assert len(read_csv(model / "curve.csv")) == 8
    assert (results / "logs/simulated/paper/repeat0/fold0/Ez-var.log").read_text()

    config["datasets"] = ["simulated"]
    plan = snakemake(tmp_path, "--dry-run", config=config).stdout
    assert "rule tables:" in plan
    assert "rule train:" not in plan
    snakemake(tmp_path, "--report", "snakemake.zip", config=config)
    with zipfile.ZipFile(tmp_path / "snakemake.zip") as archive:
        assert any(name.endswith("table2.md") for name in archive.namelist())


@pytest.mark.parametrize(
    ("entry", "message"),
    [("model=core", "Did you mean 'models'?"), ("download=false", f"Unpack {ARCHIVE}")],
)
def test_a_mistake_stops_the_run_before_any_job(tmp_path, entry, message):
    done = snakemake(tmp_path, "--config", "datasets=[stress]", entry, check=False)
    assert done.returncode != 0
    assert done.stdout.count(message) == 1
    assert "Traceback" not in done.stdout
    assert not (tmp_path / "results").exists()


def test_the_demo_needs_no_raw_files_and_plans_both_papers(tmp_path):
    plan = snakemake(tmp_path, "demo", "--dry-run", "--config", "download=false").stdout
    assert plan.count("rule train:") == 3 * 37
    assert "results/demo/simulated/hbnn/personalization.csv" in plan
    assert "results/demo/report.html" in plan


@pytest.mark.skipif(not REAL_STRESS.exists(), reason="AUTOBAYES_RAW_DIR has no Stress archive")
@pytest.mark.slow
def test_real_stress_reaches_the_papers_figures(tmp_path):
    (tmp_path / "raw/stress").mkdir(parents=True)
    shutil.copy(REAL_STRESS, tmp_path / "raw/stress")
    settings = ["datasets=[stress]", "raw_dir=raw", "download=false", "baselines=[majority]"]
    settings += ["views=[]"]
    snakemake(tmp_path, "--config", *settings, "models=[A,Ez-var,Js]")
    rows = read_csv(tmp_path / "results/stress/paper/scores.csv")
    accuracy = {row["model"]: float(row["accuracy"]) for row in rows}
    assert accuracy.pop("majority") == pytest.approx(0.25, abs=0.001)
    assert min(accuracy.values()) > 0.98
    assert "(95.35)" in (tmp_path / "results/tables/table2.md").read_text(encoding="utf-8")
