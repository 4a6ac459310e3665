import shutil

import pytest
from support import REPOSITORY

from autobayes.errors import UserError
from autobayes.files import read_csv, write_csv
from autobayes.reporting.paper_tables import published
from publishing.pages import differing_blocks, refresh
from publishing.provenance import write_provenance


def block(name):
    return f"<!-- generated: {name} -->\n<!-- end -->\n"


def rendered(root, name, files=()):
    """Commit `files`, which maps paths to rows, and return the block that they give."""
    for path, rows in dict(files).items():
        write_csv(root / "docs/results" / path, rows)
    (root / "README.md").write_text(block(name))
    refresh(root)
    return (root / "README.md").read_text(encoding="utf-8")


def scored(model, test, validation=0.5, role="graph", **more):
    row = {"model": model, "role": role, "preset": "fast", "val_log_loss": 1}
    return row | {"balanced_accuracy": test, "val_balanced_accuracy": validation} | more


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(REPOSITORY / "docs", tmp_path / "docs", ignore=lambda *_: ["provenance.json"])
    shutil.copy(REPOSITORY / "README.md", tmp_path)
    return tmp_path


def test_the_docs_show_the_committed_results():
    assert differing_blocks(REPOSITORY) == [], "Run `make docs`."


def test_a_changed_score_is_found_until_the_docs_are_rewritten(copy):
    file = copy / "docs/results/quick/stress/cross_subject/scores.csv"
    write_csv(file, [row | {"balanced_accuracy": 0.1234} for row in _certain(file)])
    assert {"README.md: headline", "docs/results.md: new_person"} <= set(differing_blocks(copy))
    refresh(copy)
    assert differing_blocks(copy) == []
    assert "| 12.3 [10.0, 20.0] |" in (copy / "docs/results.md").read_text(encoding="utf-8")


def _certain(file):
    bounds = {"balanced_accuracy_low": 0.1, "balanced_accuracy_high": 0.2}
    return [{k: v for k, v in row.items() if "vs_" not in k} | bounds for row in read_csv(file)]


def test_a_table_edited_by_hand_is_found(tmp_path):
    text = rendered(
        tmp_path, "with_graphs", {"stress/cross_subject/scores.csv": [scored("ensemble", 0.7)]}
    )
    assert differing_blocks(tmp_path) == []
    (tmp_path / "README.md").write_text(text.replace("70.0", "71.0"), encoding="utf-8")
    assert differing_blocks(tmp_path) == ["README.md: with_graphs"]


def test_every_table_renders_without_results(copy):
    shutil.rmtree(copy / "docs/results")
    refresh(copy)
    assert "Not run" in (copy / "README.md").read_text(encoding="utf-8")
    assert not (copy / "docs/results").exists()


def test_table_2_has_every_cell_of_the_papers(tmp_path):
    text = rendered(tmp_path, "table2")
    assert text.count("Not run (") == len(published(2, "dataset", "method")) + 4  # Stress, twice


def test_the_headline_gives_the_peer_its_best_case(tmp_path):
    rows = [scored("ensemble", 0.8, role="combination"), scored("lda", 0.6, 0.9, "baseline")]
    rows += [scored("hudgins", 0.7, 0.1, "baseline")]
    files = {f"quick/{name}/cross_subject/scores.csv": rows for name in ("myo", "hapt")}
    files["benchmarks/quick_fit.csv"] = [{"work": "hapt", "peer": 0.9}]
    text = rendered(tmp_path, "headline", files)
    assert "| 70.0, hudgins | 80.0 |" in text
    assert "| 90.0, MiniRocket | 80.0 |" in text


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [
        ((3, 4, 5), "+4.00 [+1.52, +6.48] | Yes"),
        ((-3, 4, 5), "the noise"),
        ((-3, -4, -5), "reversed"),
    ],
)
def test_a_claim_holds_only_if_its_paired_interval_is_above_zero(tmp_path, gains, verdict):
    rows = [
        {"model": model, "balanced_accuracy": base + (model == "best") * gain / 100}
        for model in ("A", "best")
        for base, gain in zip((0.3, 0.6, 0.9), gains, strict=True)
    ]
    text = rendered(tmp_path, "claims", {"stress/paper/subjects.csv": rows})
    (line,) = (line for line in text.splitlines() if "standard classifier" in line)
    assert "+9.5 on Stress" in line
    assert line.endswith(f"{verdict} |")


def test_seeds_give_their_mean_and_range(tmp_path):
    files = {
        f"quick{seed}/myo/cross_subject/scores.csv": [scored("ensemble", score, role="combination")]
        for seed, score in (("", 0.8), ("_seed1", 0.86), ("_seed2", 0.8))
    }
    assert "| 82.0 (80.0 to 86.0) |" in rendered(tmp_path, "seeds", files)


def test_a_subset_is_called_one_and_keeps_its_other_caveats(tmp_path):
    rows = [scored("ensemble", 0.4, scope="subset: 3 of 106 subjects; aligned, transductive")]
    files = {"mi/cross_subject/scores.csv": rows}
    text = rendered(tmp_path, "with_graphs", files)
    assert "MI (subset; aligned, transductive)" in text
    assert "preset `fast`. The MI subset: 3 of 106 subjects." in text


def test_the_status_names_only_the_results_that_are_not_from_the_usual_commit(tmp_path):
    commits = {"hapt/paper": "bbbbbbb", "mi/paper": "bbbbbbb", "stress/paper": "aaaaaaa"}
    for name, commit in commits.items():
        folder = tmp_path / "docs/results" / name
        folder.mkdir(parents=True)
        write_provenance(folder, {"commit": commit, "device": "cpu"})
    text = rendered(tmp_path, "status", {f"{n}/scores.csv": [scored("A", 0.5)] for n in commits})
    assert "aaaaaaa, on cpu: stress/paper.\n- From commit bbbbbbb, on cpu: every other" in text


def test_a_benchmark_is_no_result(tmp_path):
    files = {"benchmarks/gpu.csv": [{"seconds": 1}], "mi/paper/scores.csv": [scored("A", 0.5)]}
    text = rendered(tmp_path, "status", files)
    assert ": every result." in text
    assert "Outdated: mi/paper" in text
    assert "benchmarks" not in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (block("headlin"), "Did you mean 'headline'?"),
        ("<!-- generated: headline -->\nProse.\n" + block("status"), "<!-- end -->"),
    ],
)
def test_a_bad_marker_gets_a_message_and_costs_no_prose(tmp_path, text, message):
    (tmp_path / "README.md").write_text(text)
    with pytest.raises(UserError, match=rf"README\.md: .*{message}"):
        refresh(tmp_path)
    assert (tmp_path / "README.md").read_text() == text
