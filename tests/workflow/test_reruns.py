"""A change reruns all that it affects, and nothing else."""

import multiprocessing
import re
import shutil
import subprocess

from support import REPOSITORY
from tiny_run import CONFIG, FOLD, jobs_in, start, write_config


def in_fold(*names):
    return {f"{FOLD}/{name}" for name in names}


RENDERING = {"tables", "report"}
SCORING = {"simulated/paper/score", "simulated/paper/verdict", "simulated/tables", *RENDERING}
STACKERS = in_fold("meta_lr", "meta_mlp")
COMBINING = STACKERS | in_fold("best", "ensemble_graphs", "ensemble") | SCORING
COMBINING |= {
    "simulated/paper/importance",
    "simulated/paper/physiology",
    "simulated/paper/controls",
    "simulated/paper/predictions",
}
TRAINING = in_fold("A", "Ez") | COMBINING
SPLITTING = {"simulated/paper/repeat0/split"} | in_fold("majority", "heads") | TRAINING
READING = {"simulated/preprocess/all", "simulated/merge", "simulated/views"} | SPLITTING
HBNN = {"other/hbnn/comparison/split0", "other/hbnn/scores", "other/hbnn/scores_figure"}

FILTERED = CONFIG["data"] | {"simulated": CONFIG["data"]["simulated"] | {"band": [2, 20]}}
SETTINGS = {
    "nothing": ({}, set()),
    "one more model": ({"models": ["A", "B", "Ez"]}, in_fold("B") | COMBINING),
    "one model's lambda": ({"per_model": {"Ez": {"lambda_a": 0.5}}}, in_fold("Ez") | COMBINING),
    "a stacking setting": ({"stacking": {"use_subjects": True}}, STACKERS | SCORING),
    "one data set's filter": ({"data": FILTERED}, READING),
    "the seed": ({"seed": 1}, SPLITTING | HBNN),
}
EDITS = {
    "learners/graph/objective.py": TRAINING,
    "reporting/page.py": {"report"},
}
# Forks of one process spare importing Snakemake nine times. Each imports the copy afresh.
FORKS = multiprocessing.get_context("forkserver")
DRY_RUN = """
import os, sys, snakemake.cli

os.chdir(folder)
for stream in (1, 2):
    os.dup2(os.open("plan.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND), stream)
sys.path.insert(0, f"{copy}/src")
snakemake.cli.main(["-s", f"{copy}/Snakefile", "--dry-run", "--configfile", "settings.yaml"])
"""


def test_each_of_nine_changes_reruns_its_own_jobs(finished, tmp_path):
    # The results themselves say what made them.
    shutil.rmtree(finished / ".snakemake")
    copy = tmp_path / "copy"
    for name in ("src", "config", "profiles", "workflow"):
        shutil.copytree(REPOSITORY / name, copy / name)
    shutil.copy(REPOSITORY / "Snakefile", copy)
    FORKS.set_forkserver_preload(["snakemake.cli", "snakemake.workflow", "smart_open", "numpy"])

    def planned():
        process = FORKS.Process(target=exec, args=(DRY_RUN, {"folder": finished, "copy": copy}))
        process.start()
        process.join()
        plan = (finished / "plan.txt").read_text()
        assert process.exitcode == 0, plan
        return jobs_in(plan)

    found, expected = {}, dict(EDITS)
    for change, (settings, expected[change]) in SETTINGS.items():
        write_config(finished, **settings)
        found[change] = planned()

    write_config(finished)
    for file in [finished / "settings.yaml", copy / "config/config.yaml", *copy.rglob("*.smk")]:
        file.write_text("# A comment.\n" + file.read_text())
    for file in copy.rglob("*.py"):
        file.touch()
    found["comments and touched files"], expected["comments and touched files"] = planned(), set()

    for name in EDITS:
        file = copy / "src/autobayes" / name
        original = file.read_bytes()
        file.write_bytes(original + b"EDIT = 1\n")
        found[name] = planned()
        file.write_bytes(original)
    assert found == expected


def test_a_printed_command_can_be_pasted(finished):
    target = f"results/{FOLD}/meta_lr/posteriors.npz"
    expected = (finished / target).read_bytes()
    (finished / target).unlink()
    plan = start(finished, target, "--dry-run", "--printshellcmds").stdout
    (command,) = re.findall(r"^Shell command: (.+)", plan, re.MULTILINE)
    subprocess.run(command, shell=True, cwd=finished, check=True)
    assert (finished / target).read_bytes() == expected


def test_results_that_were_moved_rerun_what_has_changed_since(finished):
    (finished / "results").rename(finished / "moved")
    write_config(finished, results_dir="moved", per_model={"Ez": {"lambda_a": 0.5}})
    plan = start(finished, "--dry-run").stdout.replace("moved/logs", "results/logs")
    assert jobs_in(plan) == in_fold("Ez") | COMBINING | {"other/tables"}
