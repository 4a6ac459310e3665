"""After any crash the same command goes on, and reaches the scores of an undisturbed run."""

import signal

from filelock import FileLock
from tiny_run import FOLD, SCORES, jobs_in, start, write_config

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


def test_kills_and_a_full_disk_change_no_score(finished, tmp_path):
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

    disturbed(KILL, "all/index.npz", "--forceall")
    assert "trials/x.npy could not be written" in disturbed(FULL_DISK, "trials/x.npy")
    disturbed(KILL, "Ez/posteriors.npz")
    disturbed(KILL, "meta_lr/posteriors.npz")

    done = start(finished, SCORES)
    assert done.returncode == 0, done.stdout
    assert f"{FOLD}/meta_lr" in jobs_in(done.stdout)
    assert f"{FOLD}/Ez" not in jobs_in(done.stdout)
    assert (finished / SCORES).read_bytes() == expected
    assert not list((finished / "results").rglob(".scratch-*"))


def test_a_second_run_on_the_same_data_set_stops_before_it_changes_anything(finished):
    write_config(finished, seed=1)
    with FileLock(finished / "results/logs/simulated/run.lock"):
        done = start(finished)
    assert done.returncode == 1
    assert "Another run is writing to results/simulated" in done.stdout
    assert (finished / SCORES).exists()


def test_a_run_without_one_data_set_fails_even_when_all_else_is_done(finished):
    write_config(finished, datasets=["other", "stress"], download=False)
    for _ in range(2):
        done = start(finished)
        assert done.returncode == 1
        assert "this run is partial" in done.stdout
    assert not jobs_in(done.stdout)
