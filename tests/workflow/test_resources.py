"""What rules ask for, what jobs then use, and Snakemake's linter."""

import os
import re
import subprocess
import sys

import pytest
from support import REPOSITORY, snakemake

from autobayes.pipeline.member import READING
from autobayes.pipeline.registry import KINDS
from autobayes.workflow import resources
from autobayes.workflow.context import Job
from autobayes.workflow.run import Runs
from autobayes.workflow.stages import data, fitting, search

PROBE = """
def count() -> None:
    import scipy.linalg, sklearn.ensemble, threadpoolctl, torch

    pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    print(pools | {torch.get_num_threads()})
"""
JOB = {"dataset": "mi", "protocol": "paper", "repeat": 0, "fold": 0, "model": "A"}


def request(tmp_path, megabytes, attempt=1, stage=None, wildcards=JOB, **config):
    with (tmp_path / "x.npy").open("wb") as stream:
        stream.truncate(megabytes * 10**6)
    job, files = Job(Runs(config).main, wildcards), [tmp_path / "x.npy", tmp_path / "not-made-yet"]
    call = (stage or fitting.member(KINDS[0]))(job)
    return resources.request(call, files, attempt, workflow=None)


def test_training_asks_by_its_data_its_recipe_and_its_device(tmp_path):
    small, large = request(tmp_path, 10), request(tmp_path, 1200)
    assert large["mem_mb"] - small["mem_mb"] > 1190
    assert small["runtime"] < large["runtime"]
    assert large["runtime"] < request(tmp_path, 1200, per_model={"A": {"epochs": 200}})["runtime"]
    assert (large["gpu"], large["threads"]) == (0, 1)
    paper = request(tmp_path, 1200, attempt=3, preset="paper")
    assert (paper["threads"], paper["runtime"]) == (4, 24 * 60)
    on_gpu = request(tmp_path, 1200, preset="paper", device="cuda")
    assert (on_gpu["gpu"], on_gpu["threads"]) == (1, 1)


def test_a_searchs_jobs_ask_for_the_time_of_their_candidates(tmp_path):
    job_minutes = request(tmp_path, 0)["runtime"]
    for stage in (search.search_rung, search.search_finalist):
        asked = request(tmp_path, 1000, 1, stage, JOB | {"rung": 0, "job": 0}, search={})
        assert asked["runtime"] > job_minutes


def test_preprocessing_asks_by_its_share_of_the_raw_files(tmp_path):
    for subject, megabytes in (("S001", 1), ("S002", 30)):
        (tmp_path / "mi" / subject).mkdir(parents=True)
        for run in range(1, 15):
            with (tmp_path / f"mi/{subject}/{subject}R{run:02d}.edf").open("wb") as stream:
                stream.truncate(megabytes * 10**6)
    job = Job(Runs({"raw_dir": tmp_path, "download": False}).main, {"dataset": "mi"})
    small, large = (
        data.preprocess(job, part=part).cost.mem_mb(0, 1) - READING.memory
        for part in ("S001", "S002")
    )
    assert large == 30 * small > 0


@pytest.mark.skipif(os.cpu_count() == 1, reason="one core allows just one thread")
def test_torch_and_blas_keep_to_a_jobs_threads(tmp_path):
    (tmp_path / "probe.py").write_text(PROBE)
    wider = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "2")
    command = [sys.executable, "-m", "autobayes.workflow.job", "probe:count", "--threads", "1"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | wider, text=True)
    assert printed.strip() == "{1}"


def test_the_docs_give_a_reason_for_each_lint(tmp_path):
    report = snakemake(tmp_path, "--lint", check=False).stdout
    manual = (REPOSITORY / "docs/clusters.md").read_text(encoding="utf-8")
    section = manual.split("## Snakemake's linter")[1].split("\n## ")[0]
    _heading, *explained = re.findall(r"^\| (.+?) \|", section, re.MULTILINE)
    assert set(re.findall(r"^ +\* (.+):$", report, re.MULTILINE)) == set(explained)


def test_of_the_baselines_only_eegnet_asks_for_a_gpu_and_counts_as_a_training(tmp_path):
    config = {"datasets": ["simulated"], "device": "cuda"}
    fold = "results/simulated/paper/repeat0/fold0"
    targets = [f"{fold}/{name}/posteriors.npz" for name in ("eegnet", "lda")]
    text = snakemake(tmp_path, *targets, "--dry-run", config=config).stdout
    asked = re.findall(r"model=(\w+)\n\s*resources:.*\bgpu=(\d).*trainings=(\d)", text)
    assert sorted(asked) == [("eegnet", "1", "1"), ("lda", "0", "0")]
