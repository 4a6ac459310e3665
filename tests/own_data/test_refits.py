"""Whatever a folder held before, `fit --overwrite` leaves in it what a fresh one would get."""

import json
import shutil

import numpy as np
import pytest
from support import contents, make_trials

from autobayes.cli import main

SMALL = {"training": {"epochs": 1}, "baselines": [], "adaptation": False, "split": {"folds": 3}}
TWO_FOLDS = {"split": {"folds": 2}}
# Each is a change to all those before it. `data` seeds the trials.
IN_THIS_PROCESS = [{"seed": 1}, {"data": 1, **TWO_FOLDS}]
BY_SNAKEMAKE = [{"data": 1, "models": ["B"], **TWO_FOLDS}, {"quick": True}]
MINE = "results/data/cross_subject/repeat0/fold2/heads.R"


def fit(out, data=0, **config):
    trials, source = make_trials(n_subjects=6, per_class=6, seed=data), out.with_name("data.npz")
    np.savez(source, x=trials.x, y=trials.y, subject=trials.subject)
    source.with_name("config.json").write_text(json.dumps(SMALL | config))
    words = ["fit", source, "--out", out, "--config", source.with_name("config.json")]
    assert main([*map(str, words), "--name", "Study", "--overwrite", "--cores", "2"]) == 0
    return contents(out)


@pytest.mark.parametrize(
    ("first", "changes"),
    [
        ({"quick": True}, IN_THIS_PROCESS),
        pytest.param({"quick": True}, [{"quick": False, "models": ["A"]}], marks=pytest.mark.slow),
        pytest.param({"models": ["A"]}, BY_SNAKEMAKE, marks=pytest.mark.slow),
    ],
    ids=["quick", "from quick to graphs", "from graphs"],
)
def test_each_change_gives_a_fresh_runs_folder_and_keeps_the_users_file(tmp_path, first, changes):
    kept, config = tmp_path / "kept", dict(first)
    before = fit(kept, **config)
    (kept / MINE).write_text("mine")
    for number, change in enumerate(changes):
        config |= change
        # The results themselves say what made them.
        shutil.rmtree(kept / ".snakemake", ignore_errors=True)
        fresh = fit(tmp_path / f"fresh{number}", **config)
        assert fresh["model/model.json"] != before["model/model.json"]
        before = fit(kept, **config)
        assert before.pop(MINE)
        assert before == fresh
