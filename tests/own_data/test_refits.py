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
IN_THIS_PROCESS = [{"seed": 1}, {"data": 1}, TWO_FOLDS]
BY_SNAKEMAKE = [{"seed": 1, "data": 1, **TWO_FOLDS}, {"models": ["B"]}, {"quick": True}]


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
        ({"quick": True}, [*IN_THIS_PROCESS, {"quick": False, "models": ["A"]}]),
        pytest.param({"models": ["A"]}, BY_SNAKEMAKE, marks=pytest.mark.slow),
    ],
    ids=["from quick", "from graphs"],
)
def test_each_change_gives_a_fresh_runs_folder_with_and_without_snakemakes(
    tmp_path, first, changes
):
    kept, copied, config = tmp_path / "kept", tmp_path / "copied", dict(first)
    before = fit(kept, **config)
    for number, change in enumerate(changes):
        config |= change
        if stripped := (kept / ".snakemake").exists():
            shutil.rmtree(copied, ignore_errors=True)
            shutil.copytree(kept, copied, ignore=shutil.ignore_patterns(".snakemake"))
        fresh = fit(tmp_path / f"fresh{number}", **config)
        assert fresh["model/model.json"] != before["model/model.json"]
        assert (before := fit(kept, **config)) == fresh
        assert not stripped or fit(copied, **config) == fresh
