"""After any crash the same command goes on, and reaches the scores of an undisturbed run."""

import resource
import signal

from filelock import FileLock
from tiny_run import FOLD, SCORES, jobs_of, start, write_config

# Python runs this in every process. It kills the whole run just before one file gets its name.
KILLER = """
import os, signal, sys

def hook(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith({file!r}):
        os.killpg(os.getsid(0), signal.SIGKILL)

sys.addaudithook(hook)
"""


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


def test_kills_and_a_full_disk_change_no_score(finished, tmp_path):
    expected = (finished / SCORES).read_bytes()
    (tmp_path / "hook").mkdir()

    def killed_at(file, *arguments):
        (tmp_path / "hook/sitecustomize.py").write_text(KILLER.format(file=file))
        done = start(finished, SCORES, *arguments, imports=tmp_path / "hook")
        assert done.returncode == -signal.SIGKILL, done.stdout
        assert list((finished / "results").rglob(f".scratch-*.{file.split('/')[-1]}"))
        assert not (finished / SCORES).exists()

    killed_at("parts/all/index.npz", "--forceall")
    full = start(finished, SCORES, preexec_fn=limit_file_size)
    assert full.returncode == 1
    assert "x.npy could not be written" in full.stdout
    assert "Traceback" not in full.stdout
    killed_at("Ez/posteriors.npz")
    killed_at("meta_lr/posteriors.npz")

    done = start(finished, SCORES)
    assert done.returncode == 0, done.stdout
    assert f"{FOLD}/meta_lr" in jobs_of(done)
    assert f"{FOLD}/Ez" not in jobs_of(done)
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
    assert not jobs_of(done)
