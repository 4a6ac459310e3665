"""The rules and the loop in the process both follow from the stages' declarations."""

import re

from support import REPOSITORY, make_trials
from tiny_run import FOLD, jobs_in, start, write_config

from autobayes.config.schema import Config
from autobayes.pipeline.registry import KINDS
from autobayes.workflow.context import Job
from autobayes.workflow.layout import DATASET
from autobayes.workflow.local import run_here
from autobayes.workflow.run import Run
from autobayes.workflow.stage import STAGES, given, stage
from autobayes.workflow.stages import evaluation, final, report  # noqa: F401


def test_each_stage_has_a_rule_that_names_no_other():
    text = "\n".join(file.read_text() for file in (REPOSITORY / "workflow/rules").glob("*.smk"))
    rules = dict(re.findall(r"^rule (\w+):\n((?: .*\n)+)", text, re.MULTILINE))
    del rules["outdated"]
    assert rules.keys() == STAGES.keys() - {kind.rule for kind in KINDS} - {"centroid"}
    for name, body in rules.items():
        assert re.findall(r"\w+\.(\w+)(?=\),?\n|\.out)", body) == [name] * 4


def test_a_new_stage_is_one_declaration(tmp_path, request):
    request.addfinalizer(lambda: STAGES.pop("copy"))

    @stage("files:copy_file", DATASET + "/copy.csv")
    def copy(job):
        scores = evaluation.score(job, protocol="cross_subject")
        return given(scores, source=scores.result)

    make_trials(n_subjects=6).save(tmp_path / "stored")
    config = {"datasets": ["mine"], "data": {"mine": {"trials": tmp_path / "stored"}}}
    config |= {"quick": True, "baselines": [], "split": {"folds": 2}, "results_dir": tmp_path}
    call = copy(Job(Run(Config.parse(config)), {"dataset": "mine"}))
    run_here([call], cores=2)
    assert "ensemble" in call.result.read_text()
    assert not call.changes()
    assert not (tmp_path / "mine/cross_subject/verdict.json").exists()
    repeated = Run(Config.parse(config | {"protocols": ["cross_subject", "paper"]}))
    assert not copy(Job(repeated, {"dataset": "mine"})).changes()


def test_a_lost_file_that_no_rule_names_is_made_again(finished):
    (finished / "results" / FOLD / "Ez/weights.npz").unlink()
    planned = jobs_in(start(finished, "--dry-run").stdout)
    assert (f"{FOLD}/Ez" in planned, f"{FOLD}/A" in planned) == (True, False)


def test_a_run_stops_at_a_file_of_the_users_before_it_deletes_anything(finished):
    (table := finished / "results/tables/table2.md").write_text("with my notes")
    before = set((finished / "results").rglob("[!.]*"))
    write_config(finished, seed=1)
    done = start(finished)
    assert (done.returncode, table.read_text()) == (1, "with my notes")
    assert "results/tables/table2.md is in the way" in done.stdout
    assert set((finished / "results").rglob("[!.]*")) == before
