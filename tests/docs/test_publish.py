import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from pipeline import Pipeline
from support import make_trials, snakemake

from autobayes.config.schema import Config
from autobayes.errors import UserError
from autobayes.files import read_csv, write_csv, write_json, write_text
from autobayes.pipeline import study
from autobayes.workflow import digest
from publishing.copying import publish
from publishing.folders import variant_of
from publishing.pages import differing_blocks, refresh
from publishing.provenance import current_commit, rule_digests, why_outdated
from publishing.recheck import Sample, recheck

FOLDER = "docs/results/tiny/simulated/paper"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The config of a tiny run that has ended."""
    home = tmp_path_factory.mktemp("home")
    pipeline = Pipeline(
        home / "results/tiny",
        make_trials("signal"),
        models=["A"],
        baselines=["majority"],
        raw_dir=home / "raw",
        downloads={"mirror": "https://name:secret@example.org"},
    )
    pipeline.split().fit().make("scores.csv", "controls.csv", "verdict.json")
    write_json(pipeline.folder.parent / "raw.json", {"files": {"one.edf": "ab12"}}, 1)
    return pipeline.run.config


@pytest.fixture
def root(finished, tmp_path):
    """A checkout that this run was published into, over older results."""
    for name in (f"{FOLDER}/calibration.csv", "docs/results/stress/blocked/scores.csv"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("model\nA\n")
    (tmp_path / "README.md").write_text("<!-- generated: status -->\n<!-- end -->\n")
    publish(finished, ["simulated"], tmp_path)
    return tmp_path


@pytest.fixture
def edit_module(monkeypatch):
    """Makes the digests see a change in a module."""
    inspect = digest._inspect

    def edit(module):
        def edited(entry, root):
            code, imports = inspect(entry, root)
            return code + "!" * (entry == module), imports

        monkeypatch.setattr(digest, "_inspect", edited)
        digest.code_digest.cache_clear()

    yield edit
    digest.code_digest.cache_clear()


def test_a_run_replaces_its_own_folder_and_no_other(finished, root):
    files = {file.name: file for file in (root / FOLDER).iterdir()}
    tables = {f"{stem}.csv" for stem in ("scores", "subjects", "controls", "timings")}
    assert set(files) == {*tables, "verdict.json", "provenance.json"}
    made = finished.results_dir / "simulated/paper/scores.csv"
    assert files["scores.csv"].read_bytes() == made.read_bytes()
    assert [(row["model"], row["epochs"]) for row in read_csv(files["timings.csv"])] == [("A", "3")]
    assert (root / "docs/results/stress/blocked/scores.csv").read_text() == "model\nA\n"
    status = (root / "README.md").read_text()
    assert "on cpu: tiny/simulated/paper." in status
    assert re.findall("Outdated: (.*)", status) == ["stress/blocked."]


def test_the_hierarchical_networks_publish_their_figures_too(tmp_path):
    values = {"datasets": ["simulated"], "methods": ["hbnn"], "results_dir": tmp_path / "results"}
    config = Config.parse(values | {"hbnn": {"experiments": ["comparison"]}})
    write_json(config.results_dir / "simulated/raw.json", {"files": {}}, 1)
    names = {"scores.csv", "scores.png", "scores_by_split.csv"}
    for name in (*names, "personalization.csv"):
        write_text(config.results_dir / "simulated/hbnn" / name, "method\nhbnn\n")
    publish(config, ["simulated"], tmp_path)
    folder = tmp_path / "docs/results/simulated/hbnn"
    assert {file.name for file in folder.iterdir()} == {*names, "provenance.json"}
    assert why_outdated(folder) == ""


def test_the_record_holds_nothing_of_this_machine(finished, root):
    text = (root / FOLDER / "provenance.json").read_text()
    assert str(finished.raw_dir.parent) not in text
    assert "secret" not in text
    record = json.loads(text)
    assert (record["config"]["results_dir"], record["config"]["models"]) == ("results/tiny", ["A"])
    assert record["raw"]["files"] == 1


@pytest.mark.parametrize(
    ("module", "reason"),
    [
        ("autobayes.learners.graph.training", "the code of train changed"),
        ("autobayes.datasets.simulated", "the code of preprocess, merge changed"),
        ("autobayes.reporting.page", ""),
    ],
)
def test_an_edit_outdates_just_the_rules_that_run_it(root, edit_module, capsys, module, reason):
    edit_module(module)
    assert why_outdated(root / FOLDER) == reason
    assert differing_blocks(root) == []
    capsys.readouterr()
    refresh(root)
    assert (f"tiny/simulated/paper: {reason}" in capsys.readouterr().out) == bool(reason)


def sampled(root, **now):
    """Recheck the published folder, with jobs that score 0.5 at its commit and `now` today."""
    runs = iter([("then", {}), ("now", now)])

    def make(commit, config, files):
        assert (config["models"], files) == (["Ez"], ["results/tiny/simulated/paper/scores.csv"])
        side, scores = next(runs)
        columns = ("accuracy", "balanced_accuracy", "val_accuracy")
        rows = [
            {"model": name, "role": role, "status": "ok"}
            | dict.fromkeys(columns, scores.get(name, 0.5))
            for name, role in {"Ez": "graph", "meta_lr": "combination", "lda": "baseline"}.items()
        ]
        write_csv(root / side / files[0], rows)
        return root / side

    recheck(root / FOLDER, Sample(["scores.csv"], ["Ez"]), make)


def test_a_check_is_stated_and_holds_until_the_code_changes_again(root, edit_module):
    edit_module("autobayes.learners.graph.training")
    sampled(root, lda=0.52)
    assert why_outdated(root / FOLDER) == ""
    refresh(root)
    assert re.search(
        r"was checked .* with `Ez`, .* `lda` \(2.00\)", (root / "README.md").read_text()
    )
    edit_module("autobayes.datasets.simulated")
    assert "preprocess" in why_outdated(root / FOLDER)


@pytest.mark.parametrize("model", ["Ez", "meta_lr"])
def test_a_check_fails_if_a_row_of_the_paper_has_moved(root, edit_module, model):
    edit_module("autobayes.learners.graph.training")
    with pytest.raises(UserError, match=f"{model} has moved"):
        sampled(root, **{model: 0.501})
    assert why_outdated(root / FOLDER) == "the code of train changed"


def test_a_new_default_outdates(root, monkeypatch):
    usual = study.default_recipe
    monkeypatch.setattr(
        study, "default_recipe", lambda *a, **k: usual(*a, **k).updated({"lambda_x": 0.77})
    )
    assert why_outdated(root / FOLDER) == "the settings of train changed"


def test_an_edited_score_outdates(root):
    with (root / FOLDER / "scores.csv").open("a") as stream:
        stream.write("\n")
    assert why_outdated(root / FOLDER) == "scores.csv changed after publishing"


def test_a_config_that_is_no_longer_valid_outdates(root):
    file = root / FOLDER / "provenance.json"
    file.write_text(file.read_text().replace('"baselines"', '"gone"'))
    assert "Unknown key 'gone'" in why_outdated(root / FOLDER)


@pytest.mark.parametrize(
    ("folder", "variant"), [("results", "."), ("/big/results", "."), ("results/x", "x")]
)
def test_a_variant_keeps_its_name(folder, variant):
    assert str(variant_of(Path(folder))) == variant


@pytest.mark.parametrize("folder", ["out", "results/a/b", "results/.."])
def test_another_results_folder_is_refused(folder):
    with pytest.raises(UserError, match="must end in results or results/<variant>"):
        variant_of(Path(folder))


def test_the_target_runs_every_job_that_the_record_covers_and_no_missing_data_set(tmp_path):
    shared = {"models": ["A", "Ez"], "baselines": ["majority"], "protocols": ["cross_subject"]}
    shared |= {"split": {"folds": 2}, "download": False, "alignment": True}
    shared |= {"calibration": {"repeats": 1}}
    shared |= {"hbnn": {"splits": 1, "folds": 2}}
    rest = {"all", "total", "publish", "raw_files", "tables", "dataset_tables", "html_report"}
    rest |= {"predictions", "importance", "physiology", "live", "outdated"}
    for own in ({"search": {"budget": 4, "finalists": 1}}, {"semi_supervised": [0.5]}):
        config = shared | own | {"datasets": ["simulated", "stress"]}
        output = snakemake(tmp_path, "publish", "--dry-run", "-p", config=config).stdout
        planned = {rule for rule, _ in re.findall(r"^(\w+) +(\d+)$", output, re.M)}
        config["datasets"] = ["simulated"]
        covered = {r for b in ("cross_subject", "hbnn") for r in rule_digests(config, b, 8)}
        assert planned - rest == covered
        assert "--datasets '[\"simulated\"]'" in output


def test_stored_trials_are_refused_before_anything_is_copied(tmp_path):
    make_trials().save(tmp_path / "trials")
    config = Config.parse({"datasets": ["own"], "data": {"own": {"trials": tmp_path / "trials"}}})
    with pytest.raises(UserError, match="stored trials"):
        publish(config, ["own"], tmp_path)
    assert not (tmp_path / "docs").exists()


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_commit_is_dirty_for_code_and_not_for_docs(tmp_path, monkeypatch):
    def git(*arguments):
        name = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
        command = ["git", "-C", tmp_path, *name, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    # A git hook sets these, and they would point at the real checkout.
    for variable in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "AUTOBAYES_COMMIT"):
        monkeypatch.delenv(variable, raising=False)
    code, page = tmp_path / "src/code.py", tmp_path / "docs/page.md"
    for file in (code, page):
        file.parent.mkdir()
        file.write_text("old")
    git("init")
    assert current_commit(code) == {"commit": "unknown", "dirty": None}
    monkeypatch.setenv("AUTOBAYES_COMMIT", "abc")
    assert current_commit(code)["commit"] == "abc"
    git("add", ".")
    git("commit", "-m", "Start")
    page.write_text("new")
    assert current_commit(code) == {"commit": git("rev-parse", "HEAD"), "dirty": False}
    code.write_text("new")
    assert current_commit(code)["dirty"] is True
