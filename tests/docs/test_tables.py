import shutil

import pytest
from support import REPOSITORY

from autobayes.errors import UserError
from autobayes.files import read_csv, write_csv
from autobayes.reporting.paper_tables import published
from publishing.pages import differing_blocks, refresh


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
    file = copy / "docs/results/stress/paper/scores.csv"
    write_csv(file, [r | {"accuracy": 0.1234, "balanced_accuracy": 0.1234} for r in _certain(file)])
    assert {"README.md: headline", "docs/results/headline.png"} <= set(differing_blocks(copy))
    refresh(copy)
    assert differing_blocks(copy) == []
    assert "12.34%" in (copy / "README.md").read_text(encoding="utf-8")


def _certain(file):
    bounds = {"balanced_accuracy_low": 0.1, "balanced_accuracy_high": 0.2}
    return [{k: v for k, v in row.items() if "vs_" not in k} | bounds for row in read_csv(file)]


def test_a_table_edited_by_hand_is_found(tmp_path):
    text = rendered(
        tmp_path, "later_trials", {"stress/blocked/scores.csv": [scored("ensemble", 0.7)]}
    )
    assert differing_blocks(tmp_path) == []
    (tmp_path / "README.md").write_text(text.replace("70.0", "71.0"), encoding="utf-8")
    assert differing_blocks(tmp_path) == ["README.md: later_trials"]


def test_every_table_renders_without_results(copy):
    shutil.rmtree(copy / "docs/results")
    refresh(copy)
    assert "Not run" in (copy / "README.md").read_text(encoding="utf-8")
    assert not (copy / "docs/results").exists()


def test_table_2_has_every_cell_of_the_papers(tmp_path):
    text = rendered(tmp_path, "table2")
    assert text.count("Not run (") == len(published(2, "dataset", "method")) + 4  # Stress, twice


def test_graphs_are_chosen_on_validation_data(tmp_path):
    rows = [scored("A", 0.9, 0.6), scored("B", 0.7, 0.8), scored("Kz", 0.5, 0.9)]
    rows += [scored("new1", 0.95, 0.1), scored("new2", 0.6, 0.7)]
    spent = {"training_seconds": 300, "cpu_seconds": 100, "epochs": 9, "device": "cpu"}
    timings = [{"model": row["model"], **spent} for row in rows]
    tried = {"fold": 0, "model": "Ez", "finalist": "search1", "training_seconds": 15, "epochs": 3}
    files = {
        "all_graphs/stress/paper/scores.csv": rows,
        "all_graphs/stress/paper/timings.csv": timings,
        "search/stress/paper/scores.csv": [scored("best", 0.65, choice="search1")],
        "search/stress/paper/search.csv": [tried | {"candidate": n} for n in (0, 1)],
    }
    text = rendered(tmp_path, "all_graphs", files)
    for cell in ("50.00, `Kz`", "60.00, `new2`", "50.00 to 90.00", "60.00 to 95.00"):
        assert f"| {cell} |" in text
    text = rendered(tmp_path, "search")
    assert "| 2 | 65.00, `Ez` | 6 | 30 |" in text
    assert "| 4 | 70.00, `B` | 36 | 400 | cpu |" in text


def test_calibration_has_a_row_per_budget_in_order(tmp_path):
    curves = [("ensemble", "bald", 0.8), ("ensemble", "random", 0.7)]
    rows = [
        scored(model, score + budget / 100, picks=picks, examples_per_class=budget, gain=0.05)
        for model, picks, score in curves
        for budget in (0, 10, 2)
    ]
    text = rendered(tmp_path, "calibration", {"core/stress/cross_subject/calibration.csv": rows})
    assert text.index("| 2 | 82.0 | 72.0 |  | +5.0 |") < text.index("| 10 | 90.0 | 80.0 |")
    assert "| MI, `core` | Not run |" in text


def test_a_subset_is_called_one_and_keeps_its_other_caveats(tmp_path):
    rows = [scored("ensemble", 0.4, scope="subset: 3 of 106 subjects; aligned, transductive")]
    files = {"motor_band/mi/cross_subject/scores.csv": rows}
    text = rendered(tmp_path, "motor_band", files)
    assert "MI (subset; aligned, transductive)" in text
    assert "preset `fast`. The MI subset: 3 of 106 subjects." in text


def test_a_benchmark_is_no_result(tmp_path):
    files = {"benchmarks/gpu.csv": [{"seconds": 1}], "mi/paper/scores.csv": [scored("A", 0.5)]}
    text = rendered(tmp_path, "status", files)
    assert "mi/paper" in text
    assert "benchmarks" not in text


def test_each_nuisance_gets_its_own_probe(tmp_path):
    probes = {"nuisance_accuracy": 0.9, "probe_z": 0.3, "probe_chance": 0.1}
    probes |= {"nuisance_accuracy_session": None, "probe_z_session": 0.6}
    rows = [scored("Ez", 0.8, probe_chance_session=0.5, **probes)]
    text = rendered(tmp_path, "two_nuisances", {"two_nuisances/simulated/paper/scores.csv": rows})
    assert "| `Ez` | 80.0 | subject | 30.0 | 10.0 | 90.0 |" in text
    assert "| session | 60.0 | 50.0 |  |" in text
    assert "| MI, `two_nuisances` | Not run |" in text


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
