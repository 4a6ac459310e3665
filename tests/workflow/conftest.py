import shutil

import pytest
from filelock import FileLock
from support import make_trials
from tiny_run import start, write_config


@pytest.fixture
def finished(tmp_path, tmp_path_factory, worker_id):
    """A copy of the tiny run, which is made once for all of pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "finished"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "results/report.html").exists():
            make_trials().save(folder / "other")
            write_config(folder)
            done = start(folder)
            assert done.returncode == 0, done.stdout
    return shutil.copytree(folder, tmp_path / "run")
