"""`fit` when it is told to stop, and when it cannot write."""

import resource
import subprocess
import sys
import time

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


def test_sigterm_stops_the_jobs_too(tmp_path, fit):
    (tmp_path / "slow.py").write_text(SLOW)
    (tmp_path / "slow.yaml").write_text("learners: {slow: 'slow:make'}")
    command = [*fit, "--config", "slow.yaml"]
    with psutil.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (tmp_path / "out/begun").exists():
            time.sleep(0.1)
        children = process.children(recursive=True)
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
