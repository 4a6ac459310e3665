"""No command loses a user's file, and a folder never holds parts of two studies."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from support import REPOSITORY, make_trials

import autobayes
from autobayes.cli import main
from autobayes.errors import UserError
from autobayes.learners.protocol import Fit
from autobayes.ownership import LOCK

SMALL = "{baselines: [], adaptation: false, split: {folds: 2}}"


def run(*words):
    return main([str(word) for word in words])


def refused(capsys, message, *words):
    assert run(*words) == 1
    assert message in (error := capsys.readouterr().err)
    assert len(error.splitlines()) == 1


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def held(path):
    return path.readlink() if path.is_symlink() else path.read_bytes()


def snapshot(folder):
    """Every file and link that a user sees."""
    found = (path for path in folder.rglob("[!.]*") if path.is_symlink() or path.is_file())
    return {path: held(path) for path in found}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Two data sets, a person, and the studies `a` and `b` of the former."""
    home = tmp_path_factory.mktemp("files")
    put(home / "small.yaml", SMALL)
    for seed, name in enumerate("ab"):
        trials = make_trials(n_subjects=6, per_class=8, seed=seed)
        np.savez(home / f"{name}.npz", x=trials.x, y=trials.y, subject=trials.subject)
        words = ["fit", home / f"{name}.npz", "--quick", "--config", home / "small.yaml"]
        assert run(*words, "--out", home / name) == 0
    np.savez(home / "person.npz", x=trials.x[:24] + 0.1, y=trials.y[:24])
    return home


@pytest.fixture
def fit(home):
    def words(source, out, *more):
        source = home / f"{source}.npz" if source in ("a", "b") else source
        options = ["--quick", "--config", home / "small.yaml", "--cores", 1]
        return ["fit", source, *options, f"--out={out}", *more]

    return words


@pytest.fixture
def study(home, tmp_path):
    return shutil.copytree(home / "a", tmp_path / "study")


@pytest.mark.parametrize("name", ["report.html", "results/tables/table1.csv", "model/model.json"])
@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_a_file_in_the_way_is_named_and_nothing_is_touched(fit, tmp_path, capsys, name, flags):
    for each in (name, "results/input/notes.txt", "results/data/raw.csv"):
        put(tmp_path / each, "{}")
    before = snapshot(tmp_path)
    refused(capsys, f"{name} is in the way", *fit("a", tmp_path, *flags))
    assert snapshot(tmp_path) == before


def test_an_edited_result_is_the_users(fit, study, capsys):
    put(study / "results/data/cross_subject/scores.csv", "annotated")
    before = snapshot(study)
    refused(capsys, "scores.csv is in the way", *fit("b", study, "--overwrite"))
    assert snapshot(study) == before


def test_a_refit_keeps_its_input_and_the_users_files_and_copies(home, fit, study):
    inputs = [shutil.copy(home / "a.npz", study / folder) for folder in ("model", "results/data")]
    mine = ["model/README.md", "results/data/cross_subject/look.R", "results/data/final/model/a"]
    shutil.copytree(study / "results/data/cross_subject", study / "results/data/backup")
    kept = [*map(Path, inputs), *(put(study / name) for name in mine)]
    before = {path: held(path) for path in kept} | snapshot(study / "results/data/backup")
    assert run(*fit(inputs[0], study)) == 0
    assert run(*fit("b", study, "--overwrite")) == 0
    assert before.items() <= snapshot(study).items()
    assert autobayes.load(study).origin == autobayes.load(home / "b").origin


def test_a_result_is_no_input_to_its_own_study(fit, study, capsys):
    source = study / "results/data/cross_subject/subjects.csv"
    refused(capsys, "is part of the study", *fit(source, study, "--overwrite"))


def test_a_study_without_its_model_is_still_guarded(fit, study, capsys):
    (study / "model").rename(study.parent / "moved")
    before = snapshot(study)
    refused(capsys, "add --overwrite", *fit("b", study))
    assert snapshot(study) == before


def test_a_refit_does_not_undo_a_calibration_unasked(home, fit, study, capsys):
    assert run("calibrate", study, home / "person.npz", "--out", study, "--overwrite") == 0
    refused(capsys, "add --overwrite", *fit("a", study))


@pytest.mark.parametrize("name", ["results", "model", "results/data/final", "results/figures"])
def test_a_link_out_of_the_folder_is_refused(fit, study, capsys, name):
    (study / name).rename(study.parent / "elsewhere")
    (study / name).symlink_to(study.parent / "elsewhere")
    before = snapshot(study.parent)
    refused(capsys, f": {name}", *fit("b", study, "--overwrite"))
    assert snapshot(study.parent) == before


def test_a_model_is_saved_over_its_own_study_alone(home, study, tmp_path):
    a, b = (autobayes.load(home / name) for name in "ab")
    put(tmp_path / "keras/model/model.json", '{"layers": []}')
    put(tmp_path / "keras/model/weights.bin")
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/model").symlink_to(study / "model")
    shutil.copytree(home / "a/model", tmp_path / "alone/model")
    before = snapshot(tmp_path)
    causes = {"keras": "in the way", "linked": "in the way", "study": "holds another study"}
    for name, cause in causes.items():
        with pytest.raises(UserError, match=cause):
            b.save(tmp_path / name, overwrite=True)
    with pytest.raises(UserError, match="overwrite=True"):
        b.save(tmp_path / "alone")
    assert snapshot(tmp_path) == before
    notes = put(tmp_path / "alone/model/README.md")
    a.save(tmp_path / "alone")
    b.save(tmp_path / "alone", overwrite=True)
    assert (autobayes.load(tmp_path / "alone").origin, notes.read_text()) == (b.origin, "mine")


def test_a_calibrated_model_is_not_put_beside_another_studys_verdict(home, study, capsys):
    words = ["calibrate", home / "b", home / "person.npz", "--out", study, "--overwrite"]
    before = snapshot(study)
    refused(capsys, "holds another study", *words)
    assert snapshot(study) == before


def test_a_tilde_is_the_home_folder(fit, study, monkeypatch, capsys):
    monkeypatch.setenv("HOME", str(study.parent))
    monkeypatch.chdir(study.parent)
    refused(capsys, "add --overwrite", *fit("b", "~/study"))
    refused(capsys, "~nouser/x starts with the home folder", *fit("b", "~nouser/x"))
    assert [path.name for path in study.parent.iterdir()] == ["study"]


@pytest.mark.parametrize("command", [["predict"], ["suggest", "-n", 2]])
def test_predictions_replace_no_part_of_the_input_or_the_model(home, study, capsys, command):
    source = Path(shutil.copy(home / "person.npz", study.parent))
    (link := study.parent / "link.csv").symlink_to(source)
    before = snapshot(study.parent)
    for out in (source, link, study / "model/model.json", study / "verdict.json"):
        words = [command[0], study, source, *command[1:], "--out", out, "--overwrite"]
        refused(capsys, "Choose another --out", *words)
    assert snapshot(study.parent) == before


def test_predictions_replace_no_file_of_a_sheet_or_a_folder(fit, tmp_path, capsys):
    rng, rows = np.random.default_rng(0), ["file,subject,events"]
    for n in range(6):
        np.savetxt(put(tmp_path / f"in/{n}.csv"), rng.normal(size=(900, 2)), delimiter=",")
        events = [f"{second},{'ab'[second % 2]}" for second in range(1, 17)]
        put(tmp_path / f"events/{n}.csv", "\n".join(["onset,label", *events]))
        rows.append(f"in/{n}.csv,p{n},events/{n}.csv")
    sheet, study = put(tmp_path / "all.csv", "\n".join(rows)), tmp_path / "study"
    assert run(*fit(sheet, study, "--window", 0, 1, "--recorded-sfreq", 50)) == 0
    one = put(tmp_path / "one.csv", "\n".join(rows[:2]))
    put(tmp_path / "in/0.vmrk")
    before = snapshot(tmp_path)
    cases = [(one, "in/0.csv"), (one, "events/0.csv"), (one, "in/0.vmrk"), ("in", "in/5.csv")]
    for source, out in cases:
        for command in (["predict"], ["suggest", "-n", 2]):
            words = [study, tmp_path / source, "--out", tmp_path / out, "--step", 1, "--overwrite"]
            refused(capsys, "Choose another --out", *command, *words)
    assert snapshot(tmp_path) == before
    for flags in ([], ["--overwrite"]):
        assert run("predict", study, one, "--out", tmp_path / "in/0.txt", *flags) == 0


@pytest.mark.parametrize("place", ["", "results"])
def test_one_writer_at_a_time(home, fit, study, capsys, place):
    """The Snakemake of a killed fit holds `results`."""
    before = snapshot(study)
    with FileLock(study / place / LOCK):
        refused(capsys, "Another run is writing", *fit("a", study))
        if not place:
            words = ["calibrate", study, home / "person.npz", "--out", study, "--overwrite"]
            refused(capsys, "Another run is writing", *words)
    assert snapshot(study) == before


def test_a_fit_that_runs_out_of_memory_leaves_no_model(home, fit, study, capsys, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(Fit, "save", lambda *_: np.empty(2**60, dtype=bool))
        refused(capsys, "Out of memory", *fit("b", study, "--overwrite"))
    assert not {"model", "verdict.json", "report.html"} & {path.name for path in study.iterdir()}
    refused(capsys, "holds no model", "predict", study, home / "person.npz", "--out", study / "p")
    assert run(*fit("b", study)) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
@pytest.mark.parametrize("megabytes", [40, 70])
def test_running_out_of_memory_during_imports_is_one_message(fit, tmp_path, megabytes):
    if megabytes == 70 and np.lib.NumpyVersion(np.__version__) < "2.4.0":
        pytest.skip("NumPy 2.2's OpenBLAS loads within that, and then retries its buffer for ever")
    code = "import resource, sys; from autobayes.cli import main; "
    code += f"resource.setrlimit(resource.RLIMIT_AS, ({megabytes} << 20,) * 2); sys.exit(main())"
    command = [sys.executable, "-c", code, *map(str, fit("a", tmp_path))]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert "memory" in done.stderr.lower()


@pytest.mark.parametrize("content", ["null", "[]", "3", "{}", '{"format_version": 1}', "[" * 9999])
def test_a_json_file_of_ours_that_holds_something_else(home, fit, study, capsys, content):
    put(study / "model/model.json", content)
    words = ["predict", study, home / "person.npz", "--out", study / "p.csv"]
    refused(capsys, "model.json is missing or damaged", *words)
    refused(capsys, "model.json is in the way", *fit("a", study))


@pytest.mark.parametrize("text", ["seed: !!int abc", "quick: !!bool x", "seed: !!timestamp x"])
def test_a_value_that_belies_its_yaml_tag(home, tmp_path, capsys, text):
    config = put(tmp_path / "c.yaml", text)
    for words in (["fit", home / "a.npz", "--out", tmp_path, "--config"], ["run", "--configfile"]):
        refused(capsys, "c.yaml holds a value that is not of its type", *words, config)


@pytest.mark.parametrize("figures", [None, "null", '{"format_version": 1}'])
def test_a_study_of_the_last_release_is_refitted_around_the_users_files(fit, tmp_path, figures):
    old = shutil.copytree(REPOSITORY / "tests/releases/study_v3", tmp_path / "old")
    names = ["model/a.npz", "results/data/cross_subject/mine.csv", "results/figures/data/mine.svg"]
    mine = {path: held(path) for path in [old / "trials.npz", *(put(old / n) for n in names)]}
    if figures:
        shutil.rmtree(old / "results/figures/data/cross_subject")
        put(old / "results/figures/figures.json", figures)
    assert run(*fit("a", old, "--overwrite")) == 0
    assert mine.items() <= snapshot(old).items()
    assert not list(old.rglob("*.ridge"))
    assert not (old / "results/data/cross_subject/repeat0/fold4").exists()


@pytest.mark.parametrize("seed", range(4))
def test_scattered_files_and_links_outlast_any_commands(home, fit, tmp_path, seed):
    rng = np.random.default_rng(seed)
    folder = shutil.copytree(
        [home / "a", REPOSITORY / "tests/releases/study_v3"][seed % 2], tmp_path / "s"
    )
    outside = put(tmp_path / "outside/scores.csv").parent
    folders = [folder, *sorted(path for path in folder.rglob("*") if path.is_dir())]
    names = ["notes.txt", "a.npz", ".hidden", ".scratch-mine", "x.log", "deep/er.json", "fold9/a"]
    names += [".mine.made_by", "weights.bak", "mine.csv"]
    mine = snapshot(outside)
    for _ in range(40):
        path = folders[rng.integers(len(folders))] / names[rng.integers(len(names))]
        if not os.path.lexists(path):
            put(path, json.dumps({"format_version": 1, "files": [str(rng.random())]}))
            if target := [None, None, outside, outside / "scores.csv", "nowhere"][rng.integers(5)]:
                path.unlink()
                path.symlink_to(target)
            mine[path] = held(path)
    person = home / "person.npz"
    commands = [
        fit("a", folder, "--overwrite"),
        ["calibrate", folder, person, "--out", folder, "--overwrite"],
        ["predict", folder, person, "--out", folder / "new_person.csv", "--overwrite"],
        fit("b", folder, "--overwrite"),
    ]
    for number in [0, *rng.permutation(4)]:
        assert run(*commands[number]) == 0
        assert {path: held(path) for path in mine} == mine
    assert snapshot(outside).keys() == {outside / "scores.csv"}
