"""The smallest run with two data sets and both methods, and ways to start and read others."""

import os
import re
import subprocess
import sys

import yaml
from pipeline import TINY
from support import REPOSITORY

CONFIG = {
    "datasets": ["simulated", "other"],
    "methods": ["autobayes"],
    "models": ["A", "Ez"],
    "baselines": ["majority"],
    "training": TINY,
    "data": {"simulated": {"n_subjects": 3, "trials_per_class": 16}, "other": {"trials": "other"}},
    "per_dataset": {"other": {"methods": ["hbnn"]}},
    "hbnn": {"experiments": ["comparison"], "splits": 1, "hidden": [4], "epochs": 1},
}
SCORES = "results/simulated/paper/scores.csv"
FOLD = "simulated/paper/repeat0/fold0"


def write_config(folder, **changes):
    (folder / "settings.yaml").write_text(yaml.safe_dump(CONFIG | changes))


def start(folder, *arguments, imports=None, cores="2"):
    """Run `autobayes run` in a session of its own, with `imports` first on the path."""
    paths = filter(None, [imports, REPOSITORY / "src"])
    command = [sys.executable, "-c", "import sys, autobayes.cli as c; sys.exit(c.main())", "run"]
    return subprocess.run(
        [*command, *arguments, "--cores", cores, "--configfile", "settings.yaml"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def jobs_in(output):
    """Name the jobs that a run started or planned, by their logs."""
    return set(re.findall(r"^ +log: results/logs/(.+)\.log$", output, re.MULTILINE))
