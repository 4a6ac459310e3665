"""`fit` when it is told to stop, and when it cannot write."""

import resource
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest
from support import make_trials

SLOW = "import pathlib, time\ndef make():\n    pathlib.Path('begun').touch()\n    time.sleep(600)"


@pytest.fixture
def fit(tmp_path):
    trials = make_trials(n_subjects=3)
    np.savez(tmp_path / "data.npz", x=trials.x, y=trials.y, subject=trials.subject)
    command = [sys.executable, "-c", "import sys, autobayes.cli as c; sys.exit(c.main())"]
    return [*command, "fit", "data.npz", "--quick", "--out", "out", "--cores", "2"]


@contextmanager
def while_a_job_runs(folder, fit):
    (folder / "slow.py").write_text(SLOW)
    (folder / "slow.yaml").write_text("{learners: {slow: 'slow:make'}, baselines: []}")
    command = [*fit, "--config", "slow.yaml"]
    with psutil.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (folder / "out/begun").exists():
            time.sleep(0.1)
        yield process, process.children(recursive=True)


@pytest.mark.slow
def test_the_snakemake_of_a_killed_fit_keeps_the_next_fit_out(tmp_path, fit):
    with while_a_job_runs(tmp_path, fit) as (process, children):
        process.kill()
        process.wait()
        try:
            done = subprocess.run([*fit, "--overwrite"], cwd=tmp_path, capture_output=True)
        finally:
            for child in {*children, *children[0].children(recursive=True)}:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
    assert (done.returncode, b"Another run is writing" in done.stderr) == (1, True)


def test_sigterm_stops_the_jobs_too(tmp_path, fit):
    with while_a_job_runs(tmp_path, fit) as (process, children):
        process.terminate()
        assert "stopped. Run the same command" in process.communicate(timeout=60)[1]
        assert process.returncode == 143
    alive = psutil.wait_procs(children, timeout=5)[1]
    assert len(children) > 2
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


@pytest.mark.parametrize("size", [2_000, 20_000])
def test_a_file_that_is_too_large_is_reported_as_a_full_disk_is(tmp_path, fit, size):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    done = subprocess.run(fit, cwd=tmp_path, preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Check the free space" in done.stderr
    assert "Traceback" not in done.stderr
