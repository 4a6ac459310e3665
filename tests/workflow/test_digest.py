import gc
import shutil

import pytest

from autobayes.workflow import digest


@pytest.fixture
def package(tmp_path, monkeypatch):
    shutil.copytree(digest._PACKAGE, tmp_path / "autobayes", ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(digest, "_PACKAGE", tmp_path / "autobayes")
    yield tmp_path / "autobayes"
    forget()


def forget():
    digest.code_digest.cache_clear()
    digest._inspect.cache_clear()


@pytest.mark.parametrize(
    ("file", "addition", "changed"),
    [
        ("learners/graph/compact.py", "# A comment.\n", set()),
        ("learners/graph/compact.py", "EDIT = 1\n", {"learners.graph.learner"}),
        ("model/stacking.py", "EDIT = 1\n", {"pipeline.combining"}),
        ("reporting/charts.py", "EDIT = 1\n", {"reporting.page"}),
    ],
)
def test_an_edit_changes_the_digest_of_the_jobs_that_run_it(package, file, addition, changed):
    def digests():
        forget()
        jobs = (
            "datasets.preprocess",
            "learners.graph.learner",
            "pipeline.combining",
            "reporting.page",
        )
        return {job: digest.code_digest(f"autobayes.{job}") for job in jobs}

    before = digests()
    with (package / file).open("a") as stream:
        stream.write(addition)
    assert {job for job, code in digests().items() if code != before[job]} == changed


@pytest.mark.parametrize(
    "block",
    [
        "class A:\n    def f(self):\n        {}",
        "if x:\n    pass\nelse:\n    {}",
        "try:\n    pass\nexcept OSError:\n    {}",
        "try:\n    pass\nfinally:\n    {}",
        "match x:\n    case 1:\n        {}",
        "for x in y:\n    with x:\n        {}",
    ],
)
def test_an_import_counts_inside_any_block(package, block):
    (package / "outer.py").write_text(block.format("import autobayes.inner"))
    digests = set()
    for value in (1, 2):
        (package / "inner.py").write_text(f"VALUE = {value}")
        forget()
        digests.add(digest.code_digest("autobayes.outer"))
    assert len(digests) == 2


@pytest.mark.parametrize("collecting", [False, True])
def test_a_digest_leaves_the_garbage_collector_as_it_was(package, collecting):
    forget()
    (gc.enable if collecting else gc.disable)()
    try:
        digest.code_digest("autobayes.seeds")
        assert gc.isenabled() == collecting
    finally:
        gc.enable()


def test_a_new_view_leaves_the_trials_and_the_hierarchical_networks_alone(package):
    jobs = ("datasets.preprocess", "data.splits", "evaluation.hbnn.comparison")
    before = [digest.code_digest(f"autobayes.{job}") for job in jobs]
    with (package / "features/views/catalogue.py").open("a") as stream:
        stream.write("EDIT = 1\n")
    forget()
    assert [digest.code_digest(f"autobayes.{job}") for job in jobs] == before


def test_a_learners_digest_follows_its_code_and_its_imports_and_no_comment(tmp_path):
    (tmp_path / "lab").mkdir()
    files = {"__init__": "", "model": "from . import used", "used": "x = 1", "other": ""}
    for name, text in files.items():
        (tmp_path / f"lab/{name}.py").write_text(text)
    digests = []
    edits = [("other", "x = 1"), ("other", "x = 2"), ("used", "x = 1  # Why."), ("used", "x = 2")]
    for name, text in edits:
        (tmp_path / f"lab/{name}.py").write_text(text)
        forget()
        digests.append(digest.user_digest.__wrapped__("lab.model", tmp_path))
    assert digests[0] == digests[1] == digests[2] != digests[3]
