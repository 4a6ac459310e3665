"""Jobs that are forks of one server behave as processes of their own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the server")

PROBE = """
import json, os, signal, sys, time
from pathlib import Path
from autobayes.errors import UserError

Path(f"imported-by-{os.getpid()}").touch()

def run(action: str) -> None:
    print(json.dumps({"pid": os.getpid(), "setting": os.environ["SETTING"]}), flush=True)
    if action == "refuse":
        raise UserError("Bad input.")
    if action == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if action == "sleep":
        time.sleep(100)
    while action == "work" and time.process_time() < 1.5:
        pass
"""
# Stands for Snakemake: it starts the server, and lives until its input ends.
RUN = """
import os, sys
from autobayes.workflow import forks

forks.start_server()
print(os.environ.get(forks.ADDRESS_VARIABLE), flush=True)
sys.stdin.read()
"""
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("AUTOBAYES_FORK_SERVER", raising=False)
    Path("probe.py").write_text(PROBE)
    with subprocess.Popen([sys.executable, "-c", RUN], **PIPES, text=True) as process:
        monkeypatch.setenv("AUTOBAYES_FORK_SERVER", process.stdout.readline().strip())
        yield process


def start_job(action, *flags, told_by=None):
    """Start a job. A fork speaks on the streams of the run that it is `told_by`."""
    command = [sys.executable, "-m", "autobayes.workflow.job", "probe:run"]
    environment = os.environ | {"SETTING": action}
    job = subprocess.Popen([*command, "--action", action, *flags], env=environment, **PIPES)
    seen = json.loads((told_by or job).stdout.readline())
    assert seen["setting"] == action
    assert (seen["pid"] != job.pid) == bool(told_by)
    return job


def test_jobs_share_one_import_and_keep_their_own_status_and_log(run):
    for action, status, message in (("rest", 0, ""), ("refuse", 1, ""), ("die", 1, "killed")):
        job = start_job(action, "--log", f"{action}.log", told_by=run)
        assert message in job.communicate()[1].decode()
        assert job.returncode == status
    assert "Bad input." in run.communicate()[1]
    assert len(list(Path().glob("imported-by-*"))) == 1
    assert "Done" in Path("rest.log").read_text()
    assert "Bad input." in Path("refuse.log").read_text()


def test_a_killed_job_takes_its_fork_with_it(run):
    job = start_job("sleep", told_by=run)
    job.kill()
    job.communicate()
    # The run waits for its server, and that for every fork.
    run.communicate(timeout=30)


def test_the_run_is_charged_for_its_jobs_and_leaves_nothing(run):
    job = start_job("work", told_by=run)
    job.communicate()
    run.stdin.close()
    usage = os.wait4(run.pid, 0)[2]
    assert usage.ru_utime + usage.ru_stime >= 1.5
    assert not Path(os.environ["AUTOBAYES_FORK_SERVER"]).parent.exists()


def test_a_job_does_its_own_work_with_several_threads_or_once_the_run_has_ended(run):
    wide = start_job("rest", "--threads", "2")
    run.stdin.close()
    run.wait()
    late = start_job("rest")
    assert [job.communicate()[1] for job in (wide, late)] == [b"", b""]
    assert (wide.returncode, late.returncode) == (0, 0)
