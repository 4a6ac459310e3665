"""After any crash the same command goes on, and reaches the scores of an undisturbed run."""

import signal

import pytest
from filelock import FileLock
from support import contents, make_trials
from tiny_run import FOLD, SCORES, jobs_in, start, write_config

MODEL = "results/other/final/model/model.json"
# Python runs this in every process. It strikes in the middle of writing one file.
FAULT = """
import os, resource, signal, sys

def hook(event, arguments):
    if event == {event!r} and ".scratch-" in (path := str(arguments[0])):
        folder, name = {file!r}.split("/")
        if path.split("/")[-2] == folder and path.endswith(name):
            {action}

sys.addaudithook(hook)
"""
KILL = {"event": "os.rename", "action": "os.killpg(os.getsid(0), signal.SIGKILL)"}
FULL_DISK = {"event": "open", "action": "resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))"}


# It kills the run as the first job of these kinds ends: its files are whole, its receipt is not.
KINDS = {"merge_parts", "write_member", "write_model", "write_report"}
AS_A_JOB_ENDS = f"""
import json, os, pathlib, signal, sys

KINDS = {KINDS}

def hook(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(".made_by"):
        receipt = json.loads(pathlib.Path(arguments[0]).read_text())
        kind = pathlib.Path("killed", receipt.get("function", ":").split(":")[1])
        if receipt["whole"] and kind.name in KINDS and not kind.exists():
            kind.touch()
            os.killpg(os.getsid(0), signal.SIGKILL)

sys.addaudithook(hook)
"""


@pytest.mark.slow
def test_a_run_that_is_killed_as_jobs_end_goes_on_to_the_same_results(tmp_path):
    config = {"datasets": ["other"], "models": ["A"], "per_dataset": {}, "split": {"folds": 2}}
    whole, killed, targets = tmp_path / "whole", tmp_path / "killed", ("all", MODEL)
    for folder in (whole, killed):
        make_trials(n_subjects=6, per_class=8).save(folder / "other")
        write_config(folder, **config)
    assert start(whole, *targets).returncode == 0
    (killed / "killed").mkdir()
    (tmp_path / "sitecustomize.py").write_text(AS_A_JOB_ENDS)
    for _ in range(len(KINDS) + 1):
        if (done := start(killed, *targets, imports=tmp_path)).returncode != -signal.SIGKILL:
            break
    assert done.returncode == 0, done.stdout
    assert {file.name for file in (killed / "killed").iterdir()} == KINDS
    # The kill may catch another job as it writes a figure, whose hidden scratch file then stays.
    for scratch in (killed / "results/figures").rglob(".scratch-*"):
        scratch.unlink()
    assert contents(killed / "results") == contents(whole / "results")


@pytest.mark.slow
def test_a_kill_or_a_full_disk_in_the_middle_of_a_file_changes_no_score(finished, tmp_path):
    expected = (finished / SCORES).read_bytes()

    def disturbed(fault, file, *arguments):
        hook = tmp_path / file.split("/")[0]
        hook.mkdir()
        (hook / "sitecustomize.py").write_text(FAULT.format(file=file, **fault))
        done = start(finished, SCORES, *arguments, imports=hook, cores="1")
        assert done.returncode == (-signal.SIGKILL if fault is KILL else 1), done.stdout
        assert bool(list((finished / "results").rglob(".scratch-*"))) == (fault is KILL)
        assert not (finished / SCORES).exists()
        return done.stdout

    assert "x.npy could not be written" in disturbed(FULL_DISK, "trials/x.npy", "--forceall")
    disturbed(KILL, "meta_lr/posteriors.npz")

    done = start(finished, SCORES)
    assert done.returncode == 0, done.stdout
    assert f"{FOLD}/meta_lr" in jobs_in(done.stdout)
    assert f"{FOLD}/Ez" not in jobs_in(done.stdout)
    assert (finished / SCORES).read_bytes() == expected
    assert not list((finished / "results").rglob(".scratch-*"))


def test_a_second_run_in_the_same_folder_stops_before_it_changes_anything(finished):
    write_config(finished, seed=1)
    with FileLock(finished / "results/.autobayes.lock"):
        done = start(finished)
    assert done.returncode == 1
    assert "Another run is writing to results." in done.stdout
    assert (finished / SCORES).exists()


def test_a_run_without_one_data_set_fails_even_when_all_else_is_done(finished):
    write_config(finished, datasets=["other", "stress"], download=False)
    for _ in range(2):
        done = start(finished)
        assert done.returncode == 1
        assert "this run is partial" in done.stdout
    assert not jobs_in(done.stdout)
