"""The profiles, and a cluster that is a local script."""

import json
import re
import shutil
import sys

import numpy as np
import pytest
import yaml
from snakemake.cli import parse_args
from support import REPOSITORY, snakemake
from tiny_run import CONFIG, FOLD, SCORES, jobs_in, start, write_config

from autobayes.errors import UserError
from autobayes.files import read_arrays
from autobayes.store import FORMAT_VERSION
from autobayes.workflow import launch

# Notes each request and runs it. It fails model A's first attempt. It also spoils the config file,
# which jobs must not read again.
SUBMIT = """
import json, re, subprocess, sys
from pathlib import Path

script = Path(sys.argv[1]).read_text()
job = json.loads(re.search("# properties = (.*)", script)[1])
with open("requests.jsonl", "a") as stream:
    print(json.dumps(job), file=stream)
Path("settings.yaml").write_text("seed: 99")
if job.get("wildcards", {}).get("model") == "A" and "--attempt 1" in script:
    script = script.replace("-m snakemake", "-c 'exit(1)'")
subprocess.run(["sh"], input=script, text=True, stdout=sys.stderr)
"""
# Lets one job finish, and kills the run before it hears of that.
ORPHAN = 'sh "$1" >&2; kill -9 0'


def on_cluster(folder, submit, *arguments):
    options = ["--cluster-generic-submit-cmd", submit, "--seconds-between-status-checks", "1"]
    return start(folder, *arguments, "--profile", "cluster", *options)


def test_a_cluster_groups_retries_and_gives_the_local_results(finished):
    targets = [f"results/{FOLD}/{name}/posteriors.npz" for name in ("best", "meta_lr")]
    expected = [read_arrays(finished / target, FORMAT_VERSION)["task"] for target in targets]
    shutil.rmtree(finished / "results/simulated")
    (finished / "submit.py").write_text(SUBMIT)
    # One setting comes from the file, one from the command line, and the rest are defaults.
    write_config(finished, training=CONFIG["training"] | {"epochs": 1})
    epochs = f"training={{epochs: {CONFIG['training']['epochs']}}}"
    done = on_cluster(finished, f"{sys.executable} submit.py", *targets, "--config", epochs)
    assert done.returncode == 0, done.stdout
    for target, local in zip(targets, expected, strict=True):
        np.testing.assert_array_equal(read_arrays(finished / target, FORMAT_VERSION)["task"], local)

    requests = list(map(json.loads, (finished / "requests.jsonl").read_text().splitlines()))
    assert sorted(job.get("rule") or job["groupid"] for job in requests) == [
        *("combine_simulated_paper_0_0", "prepare_simulated", "read_simulated"),
        *("train", "train", "train"),
    ]
    first, second = (j["resources"] for j in requests if j.get("wildcards", {}).get("model") == "A")
    assert (second["mem_mb"], second["runtime"]) == (2 * first["mem_mb"], 2 * first["runtime"])
    assert not any(job["resources"]["local_mem_mb"] for job in requests)
    assert max(job["threads"] for job in requests) == 2
    assert not list((finished / "results").rglob("parts/*/x.npy"))
    # The nodes made up no stamp of their own, so back on one machine all is up to date.
    write_config(finished)
    assert "Nothing to be done" in start(finished, *targets, "--dry-run").stdout


def test_a_job_that_outlives_its_run_does_not_pass_for_one_of_the_old_settings(finished):
    target = f"results/{FOLD}/majority/posteriors.npz"
    write_config(finished, refit=False)
    (finished / "submit.sh").write_text(ORPHAN)
    on_cluster(finished, "sh submit.sh", target)
    assert (finished / target).exists()
    write_config(finished)
    assert jobs_in(start(finished, target, "--dry-run").stdout) == {f"{FOLD}/majority"}


def test_the_cluster_profiles_agree_and_name_real_rules():
    slurm, cluster = (
        yaml.safe_load((REPOSITORY / "profiles" / name / "profile.yaml").read_text())
        for name in ("slurm", "cluster")
    )
    assert {key for key in cluster if cluster[key] != slurm[key]} == {"executor"}
    rules = "".join(file.read_text() for file in (REPOSITORY / "workflow").rglob("*.smk"))
    assert set(slurm["groups"]) <= set(re.findall(r"^rule (\w+):", rules, re.MULTILINE))
    assert set(slurm["group-components"]) <= set(slurm["groups"].values())


def test_a_refused_submission_of_a_group_is_told_as_that(finished, monkeypatch):
    monkeypatch.delenv("AUTOBAYES_CONSOLE")
    (finished / "submit.sh").write_text("echo Invalid account; exit 1")
    write_config(finished, stacking={"penalty": 2})
    done = on_cluster(finished, "sh submit.sh", SCORES, "--retries", "0")
    assert done.returncode == 1
    assert done.stdout.count("Invalid account") == 1
    assert "memory" not in done.stdout


def test_a_sites_profile_goes_on_top_of_ours_and_a_stray_default_is_not_taken(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name, text in {"profiles/default": "retries: 9", "site": "keep-going: false"}.items():
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "profile.yaml").write_text(text)

    def settings(*words):
        parsed = parse_args(launch.snakemake_command(words)[3:])[1]
        return parsed.keep_going, parsed.scheduler, parsed.nolock, parsed.retries, parsed.targets

    assert settings("demo") == (True, "greedy", True, 0, ["demo"])
    assert settings("demo", "--profile", "site") == (False, "greedy", True, 0, ["demo"])
    assert settings("--scheduler", "ilp", "--workflow-profile", "profiles/default")[1::2] == (
        "ilp",
        9,
    )
    monkeypatch.setenv("SNAKEMAKE_PROFILE", "site")
    assert settings()[0] is False


def test_a_sites_model_of_gpu_is_asked_for_by_networks_alone(tmp_path):
    config = {
        "datasets": ["simulated"],
        "methods": ["autobayes"],
        "models": ["A"],
        "device": "cuda",
    }
    site = ["--default-resources", "gpu_model=h100"]
    plan = snakemake(tmp_path, *site, "--dry-run", config=config).stdout
    asked = re.findall(r"log: \S+/(\w+)\.log\n(?: .+\n)*? +resources: (.+)", plan)
    with_gpu = {name for name, text in asked if "gpu_model" in text or "gpu=0" not in text}
    assert with_gpu == {"A", "eegnet"}
    assert all("gpu_model=h100" in text for name, text in asked if name in with_gpu)
    assert {"report", "lda", "score"} < dict(asked).keys()


def test_profiles_are_found_by_name_and_the_users_own_come_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setattr(launch, "find_spec", lambda plugin: True)
    (tmp_path / "snakemake/gpu").mkdir(parents=True)
    (tmp_path / "snakemake/gpu/config.yaml").write_text("retries: 1")
    assert launch.snakemake_command(["--profile=slurm,gpu"])[-4:] == [
        *("--profile", str(REPOSITORY / "profiles/slurm/profile.yaml")),
        *("--profile", str(tmp_path / "snakemake/gpu/config.yaml")),
    ]
    with pytest.raises(UserError, match="Did you mean 'slurm'"):
        launch.snakemake_command(["--profile", "slrum"])


def test_fit_takes_the_profiles_cores_and_tells_why_a_job_failed_on_a_node(
    finished, monkeypatch, capfd
):
    monkeypatch.chdir(finished)
    (finished / "site").mkdir()
    (finished / "site/profile.yaml").write_text(
        "cluster-generic-submit-cmd: sh submit.sh {threads}\n"
        "seconds-between-status-checks: 1\nretries: 0\ncores: 7\n"
    )
    (finished / "submit.sh").write_text('cp "$2" job.sh; sh "$2" >node.log 2>&1; true')
    write_config(finished, protocols=["cross_subject"], split={"folds": 4})
    arguments = ["results/simulated/cross_subject/repeat0/splits.npz"]
    arguments += ["--configfile", "settings.yaml", "--profile", "cluster,site"]
    with pytest.raises(UserError, match="Finished jobs are kept"):
        launch.run_workflow(arguments)
    assert "autobayes: cross_subject cannot cut 3 subjects" in capfd.readouterr().err
    assert "--cores 7" in (finished / "job.sh").read_text()
