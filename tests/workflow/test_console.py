"""What a person sees of a run."""

import re

import pytest
from pipeline import TINY
from support import snakemake
from tiny_run import jobs_in, start, write_config


@pytest.fixture
def for_people(finished, monkeypatch):
    monkeypatch.delenv("AUTOBAYES_CONSOLE")
    return finished


def test_a_dry_run_of_everything_fits_a_page_and_tells_the_cost(tmp_path, monkeypatch):
    monkeypatch.delenv("AUTOBAYES_CONSOLE")
    plan = snakemake(tmp_path, "--dry-run").stdout
    assert len(plan.splitlines()) < 45
    assert re.search(r"To do: \d+ jobs, roughly [\d.]+ h of CPU time and [\d.]+ GB", plan)
    assert re.search(r"^train +185$", plan, re.MULTILINE)


def test_a_run_names_what_changed_and_ends_with_the_verdict(for_people):
    write_config(for_people, per_model={"A": {"epochs": 2}})
    assert jobs_in(start(for_people, "-n", "-p").stdout)
    done = start(for_people)
    assert done.returncode == 0, done.stdout
    assert not jobs_in(done.stdout)
    assert len(done.stdout.splitlines()) < 40
    for expected in (
        "Again, as epochs 3 is now 2: 1 train",
        "jobs done",
        "Next: ",
        "Report: results",
    ):
        assert expected in done.stdout


def test_jobs_that_fail_alike_show_their_cause_once(for_people):
    write_config(for_people, training=TINY | {"learning_rate": 1e30}, views=[])
    done = start(for_people)
    assert done.returncode == 1
    assert done.stdout.count("fold0: No model is left") == 1
    assert not re.search("Traceback|CalledProcessError|Error in rule", done.stdout)
