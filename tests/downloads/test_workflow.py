"""Downloads and reruns as Snakemake sees them."""

import json
import os
import re
import subprocess
import sys

import pytest
from sources import publishers
from sources.test_msrc12 import write_sequence
from support import snakemake

from autobayes.config.schema import OPEN_DATASETS, Config
from autobayes.data.trials import Trials
from autobayes.datasets import stress
from autobayes.datasets.mi import RUNS
from autobayes.files import file_hash
from autobayes.workflow.job import run_job
from autobayes.workflow.run import Run
from planning import Planner

SUBJECTS = {
    "stress": ["Subject1", "Subject2"],
    "mi": ["S001", "S002"],
    "msrc12": ["p01", "p02", "p03"],
    "faces_basic": ["aa", "ap"],
    "faces_noisy": ["ap", "ca"],
}


def publish_all(root):
    for subject in SUBJECTS["stress"]:
        publishers.write_stress(root / "stress", subject)
    publishers.pack(root / "stress", stress.ARCHIVE.name)
    for subject in SUBJECTS["mi"]:
        for run in map(int, RUNS):
            publishers.write_mi(root / "mi", subject, run, n_cues=4)
    publishers.write_qmnist(root / "qmnist")
    for subject in SUBJECTS["msrc12"]:
        for gesture in range(1, 13):
            name = f"P1_1_{gesture}_{subject}"
            write_sequence(root / "msrc12", name, gesture, points=(2.2, 3.2, 4.2, 5.2, 6.2))
    publishers.pack(root / "msrc12", "MicrosoftGestureDataset.zip")
    for basic, noisy in zip(SUBJECTS["faces_basic"], SUBJECTS["faces_noisy"], strict=True):
        publishers.write_faces(root / "faces_basic", basic, [1, 51] * 10)
        publishers.write_noisy(root / "faces_noisy", noisy, [1, 2] * 10)
    publishers.pack(root / "faces_basic", "faces_basic.zip")
    publishers.pack(root / "faces_noisy", "faces_noise.zip")


def hashes(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): file_hash(path) for path in files}


def from_mirror(mirror, folder):
    listed = folder / "SHA256SUMS"
    # MSRC-12 has no published checksum, and gets none here.
    known = {name: sha for name, sha in hashes(mirror.folder).items() if "msrc12" not in name}
    listed.write_text("".join(f"{sha}  {name}\n" for name, sha in known.items()))
    return {"mirror": mirror.url, "checksums": str(listed), "retries": 0}


def planned(folder, *arguments, config=None):
    """Return the data jobs of a dry run, as (rule, data set) pairs."""
    text = snakemake(folder, *arguments, "--dry-run", config=config).stdout
    return re.findall(r"rule (raw_files|preprocess|merge):.*?dataset=(\w+)", text, re.DOTALL)


def test_a_dry_run_of_the_bare_command_plans_all_six_open_data_sets(tmp_path):
    jobs = planned(tmp_path)
    parts = {dataset: jobs.count(("preprocess", dataset)) for dataset in OPEN_DATASETS}
    assert parts == {
        "stress": 1, "mi": 106, "qmnist": 1, "msrc12": 30, "faces_basic": 14, "faces_noisy": 7
    }  # fmt: skip
    assert {dataset for rule, dataset in jobs if rule == "raw_files"} == set(OPEN_DATASETS)
    assert not (tmp_path / "data").exists()


def test_planning_imports_no_heavy_library(tmp_path):
    code = (
        "import sys; from autobayes.datasets.registry import DATASETS; "
        "from autobayes.workflow.run import Runs; "
        "print(sorted(Runs({'datasets': DATASETS}).main.unavailable()), "
        "{'torch', 'mne', 'sklearn', 'scipy', 'pandas', 'pooch'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.strip() == "['asl', 'errp', 'rsvp'] set()"


@pytest.mark.slow
def test_the_bare_command_downloads_all_six_from_a_mirror_and_reaches_the_tables(tmp_path, mirror):
    publish_all(mirror.folder)
    published = hashes(mirror.folder)
    config = {
        "downloads": from_mirror(mirror, tmp_path),
        "data": {dataset: {"subjects": subjects} for dataset, subjects in SUBJECTS.items()},
        "models": ["A"],
        "training": {"epochs": 1},
        "baselines": ["majority"],
        "hbnn": {
            "experiments": ["comparison"],
            "hidden": [8],
            "epochs": 1,
            "splits": 1,
            "folds": 2,
        },
    }
    snakemake(tmp_path, config=config)

    assert hashes(tmp_path / "data" / "raw") == published
    assert sorted(mirror.requests) == sorted(f"/{name}" for name in published)
    recorded = {
        f"{dataset}/{name}": sha
        for dataset in OPEN_DATASETS
        for name, sha in json.loads((tmp_path / f"results/{dataset}/raw.json").read_text())[
            "files"
        ].items()
    }
    assert recorded == published
    tables = {n: (tmp_path / f"results/tables/table{n}.md").read_text() for n in (1, 2, 4)}
    for title in ("Stress", "MI", "QMNIST", "Faces Basic", "Faces Noisy"):
        assert all(title in table for table in tables.values())
    assert "MSRC-12" in tables[1]
    for table in tables.values():
        assert "subset: 2 of 106 subjects" in table
        assert "Institutional Review Board" in table
    assert "Nothing to be done" in snakemake(tmp_path, "--dry-run", config=config).stdout


@pytest.mark.slow
def test_a_bad_network_that_lacks_one_data_set_still_gives_the_others_report(
    tmp_path, mirror, monkeypatch
):
    monkeypatch.delenv("AUTOBAYES_CONSOLE")
    for subject in SUBJECTS["mi"]:
        for run in map(int, RUNS):
            publishers.write_mi(mirror.folder / "mi", subject, run, n_cues=4)
    for subject in SUBJECTS["stress"]:
        publishers.write_stress(mirror.folder / "stress", subject)
    publishers.pack(mirror.folder / "stress", stress.ARCHIVE.name)
    published = hashes(mirror.folder)
    config = {
        "datasets": ["stress", "mi"],
        "downloads": from_mirror(mirror, tmp_path) | {"retries": 2},
        "data": {name: {"subjects": SUBJECTS[name]} for name in ("stress", "mi")},
        "quick": True,
        "views": ["stats"],
        "baselines": [],
    }
    (mirror.folder / "stress").rename(tmp_path / "away")
    mirror.faults, mirror.retry_after, mirror.cut_after = [429, 429], 1, 150_000
    done = snakemake(tmp_path, config=config, check=False)

    assert done.returncode == 1
    assert done.stdout.count("answered 404") == 1
    assert "Report: results/report.html" in done.stdout
    assert len(done.stdout.splitlines()) < 40
    assert 150_000 in mirror.offsets
    assert (tmp_path / "results/mi/paper/scores.csv").is_file()
    summaries = [tmp_path / "results" / name for name in ("tables/table2.md", "report.html")]
    for text in (path.read_text("utf-8") for path in summaries):
        assert re.search("MI .*It lacks stress: Could not download .*404", text, re.DOTALL)

    (tmp_path / "away").rename(mirror.folder / "stress")
    before = (tmp_path / "results/mi/paper/scores.csv").stat().st_mtime_ns
    snakemake(tmp_path, config=config)
    assert hashes(tmp_path / "data/raw") == published
    assert not any("It lacks" in path.read_text("utf-8") for path in summaries)
    assert (tmp_path / "results/mi/paper/scores.csv").stat().st_mtime_ns == before


def test_a_change_reruns_its_own_data_set_and_no_raw_file_is_ever_rewritten(tmp_path, mirror):
    publishers.write_qmnist(mirror.folder / "qmnist")
    for run in map(int, RUNS):
        publishers.write_mi(mirror.folder / "mi", "S001", run, n_cues=1)
    raw = tmp_path / "data" / "raw"
    mine = publishers.write_mi(raw / "mi", "S001", 4, n_cues=2)
    targets = ("results/mi/trials/x.npy", "results/qmnist/trials/x.npy")
    config = {
        "datasets": ["mi", "qmnist"],
        "downloads": from_mirror(mirror, tmp_path),
        "data": {"mi": {"subjects": ["S001"]}},
    }
    snakemake(tmp_path, *targets, config=config)
    assert len(Trials.load(tmp_path / "results/mi/trials")) == 2 + 5
    assert len(mirror.requests) == 5 + 4

    mine.touch()
    offline = config | {"download": False, "downloads": {"retries": 9}}
    assert planned(tmp_path, *targets, config=offline) == []
    filtered = config | {"data": {"mi": {"subjects": ["S001"], "band": [8, 30]}}}
    assert planned(tmp_path, *targets, config=filtered) == [("preprocess", "mi"), ("merge", "mi")]

    before = {path: path.stat().st_mtime_ns for path in raw.rglob("*")}
    snakemake(tmp_path, "results/mi/raw.json", targets[1], "--forceall", config=config)
    assert {path: path.stat().st_mtime_ns for path in raw.rglob("*")} == before
    assert len(mirror.requests) == 5 + 4

    mine.unlink()
    mirror.faults.append(404)
    assert "answered 404" in snakemake(tmp_path, *targets, config=config, check=False).stdout
    whole = [("raw_files", "mi"), ("preprocess", "mi"), ("merge", "mi")]
    assert planned(tmp_path, *targets, config=config) == whole


def replace_with_an_older_file_of_the_same_size(path):
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    os.utime(path, (0, 0))


@pytest.mark.parametrize(
    ("change", "noticed"),
    [
        (lambda path: None, False),
        (lambda path: os.utime(path, (0, 0)), False),
        (lambda path: path.with_name("notes.txt").touch(), False),
        (replace_with_an_older_file_of_the_same_size, True),
        (lambda path: path.with_name("S001R08.edf").touch(), True),
        (lambda path: path.unlink(), True),
    ],
    ids=["nothing", "touched", "unrelated", "replaced", "added", "removed"],
)
def test_the_stamp_changes_just_when_the_raw_files_do(tmp_path, change, noticed):
    path, _ = (publishers.write_mi(tmp_path / "mi", "S001", run, n_cues=1) for run in (4, 6))
    config = Config(datasets=["mi"], raw_dir=tmp_path, results_dir=tmp_path / "out", download=False)
    first = Planner(config.model_dump())
    run_job(first.job(tmp_path / "out/mi/raw.json").command)
    change(path)
    assert (Run(config).stamp("mi") != first.run.stamp("mi")) == noticed


def test_the_files_of_a_sheet_are_hashed_by_their_names_beside_it(tmp_path):
    lab = tmp_path / "lab"
    (lab / "s1").mkdir(parents=True)
    names = ["s1/a.eeg", "s1/a.vhdr", "s1/a.vmrk", "s1/events.csv", "samples.csv"]
    for name in names:
        (lab / name).write_text("file,subject,events\ns1/a.vhdr,Zoë/1,s1/events.csv")
    own = {"datasets": ["mine"], "data": {"mine": {"sheet": lab / "samples.csv"}}}
    planner = Planner(own | {"results_dir": tmp_path / "out"})
    run_job(planner.job(tmp_path / "out/mine/raw.json").command)
    run = planner.run
    assert list(json.loads((tmp_path / "out/mine/raw.json").read_text())["files"]) == names
    assert (list(run.parts("mine")), run.subjects("mine")) == (["1-Zo_1"], ("Zoë/1",))


def test_subjects_are_known_before_the_download_and_the_rest_say_what_to_do(tmp_path):
    datasets = ["msrc12", "errp", "qmnist"]
    run = Run(Config(datasets=datasets, raw_dir=tmp_path))
    assert (len(run.subjects("msrc12")), run.subjects("qmnist")) == (30, ())
    assert run.available() == ["msrc12", "qmnist"]
    reasons = Run(Config(datasets=datasets, raw_dir=tmp_path, download=False)).unavailable()
    assert "Kaggle login" in reasons["errp"]
    assert "download=true" in reasons["msrc12"]
