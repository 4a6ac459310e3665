"""Simulated studies, from training to the printed verdict."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from harness.traps import judged, noise_between, noise_within, quick_folds, study, two_sites

from autobayes.evaluation.controls.stage import write_controls
from autobayes.evaluation.records import Score, write_table
from autobayes.evaluation.scores import Difference, write_scores
from autobayes.evaluation.verdict import Checks, Verdict, write_verdict
from autobayes.files import read_csv
from autobayes.reporting.charts import controls
from autobayes.reporting.methods import methods
from autobayes.reporting.paper_tables import table4
from autobayes.reporting.results import DatasetResults
from autobayes.reporting.verdict import summarise, verdict

GAINS = [
    {"scenario": "later_half", "model": model, "labels_per_class": 0, "balanced_accuracy": score}
    | {"gain": gain, "gain_low": gain / 2, "gain_high": 1.5 * gain}
    for model, score, gain in (("as_fitted", 0.6, 0.0), ("calibrated", 0.7, 0.1))
]


def run(trials, folder, protocol="cross_subject", gains=()):
    """Run the jobs, and return the verdict, its words and its results."""
    trials.save(folder / "trials")
    (folds, rows), out = quick_folds(trials, protocol), folder / protocol
    write_scores(trials, folds, rows, [], {"protocol": protocol}, out)
    write_controls(trials, folds, out)
    return concluded(trials, folder, protocol, gains)


def concluded(trials, folder, protocol, gains):
    write_table(folder / protocol / "adaptation.csv", gains)
    write_verdict(trials, folder / protocol, adaptation=True)
    results = DatasetResults("d", "D", "", "", "fast", "", (protocol,), folder, folder / "trials")
    results = replace(results, adaptation=True)
    words, stored = verdict(results).text(), (folder / protocol / "verdict.json").read_text()
    assert not re.search(r"\bnan\b", f"{words} {stored} {methods(results, {})}", re.IGNORECASE)
    assert words.count("Next: ") == 1
    return results.verdicts[protocol], " ".join(words.split()), results


def in_words(trials):
    found, scores = judged(trials)
    return found, " ".join(summarise(found, scores, trials).text().split())


@pytest.fixture(scope="module")
def rare(tmp_path_factory):
    rng = np.random.default_rng(0)
    y = rng.random(900) < 0.1
    trials = study(rng.normal(size=(900, 6)) + 0.6 * y[:, None], y, 6)
    return run(trials, tmp_path_factory.mktemp("r"), gains=GAINS)


@pytest.mark.parametrize("make", [noise_within, noise_between])
def test_noise_is_chance_and_nothing_else_is_claimed(make, tmp_path):
    found, words, _ = run(make(9), tmp_path, gains=GAINS)
    assert (found.status, found.beats_baseline, found.calibration_gain) == ("chance", False, None)
    assert found.low < 0.5
    assert found.p_value > 0.05
    assert found.confounds == found.partial_confounds == ()
    assert words.startswith("Verdict: not shown to be better than chance")
    assert not re.search("Expected|baseline|Gain|Recall|Adjusted", words)


def test_a_site_is_a_confound_and_the_verdict_leads_with_what_is_left(tmp_path):
    _, words, results = run(two_sites(0), tmp_path)
    stored = json.loads((tmp_path / "cross_subject/verdict.json").read_text())
    assert (stored["design"], stored["status"]) == ("between_people", "confounded")
    assert stored["confounds"] == ["nuisance:site"]
    assert stored["partial_confounds"] == stored["unchecked"] == []
    site = read_csv(tmp_path / "cross_subject/controls.csv")[0]
    assert float(site["alone"]) == pytest.approx(0.85)
    assert float(site["balanced_low"]) < 0.5 < float(site["balanced_high"]) < stored["high"]
    left = f"Adjusted for 'site' {float(site['balanced']):.1%}"
    assert re.match(
        f"Verdict: confounded by 'site' .* {left} .* Next: .* matched for 'site'", words
    )
    assert "That was so for 'site'" in methods(results, {})[0]
    assert "'site' alone" in {row["row"] for row in controls(results, "cross_subject").rows}


def test_matching_for_the_site_as_advised_leaves_chance():
    trials = two_sites(0, n_people=80)
    cell = 2 * trials.nuisances["site"].astype(int) + trials.y
    matched = np.concatenate([np.flatnonzero(cell == n)[:60] for n in range(4)])
    assert judged(trials.take(np.sort(matched)))[0].status == "chance"


def test_equal_shares_as_advised_leave_chance_where_only_the_person_showed():
    rng, half = np.random.default_rng(0), np.repeat(np.arange(30) % 2, 60)
    y = (rng.permuted(np.tile(np.arange(60) < 10, (30, 1)), axis=1).ravel()) ^ half
    trials = study(rng.normal(size=(1800, 6)) + 3 * half[:, None], y, 30)
    found, words = in_words(trials)
    assert found.confounds == ("subject",)
    assert "Next: fit again on equally many trials" in words
    cell = 2 * np.repeat(np.arange(30), 60) + y
    equal = np.concatenate([np.flatnonzero(cell == n)[:10] for n in range(60)])
    assert judged(trials.take(np.sort(equal)))[0].status == "chance"


@pytest.mark.parametrize(("order", "status"), [("fixed", "confounded"), ("varied", "chance")])
def test_alternating_bouts_as_advised_leave_chance_where_only_time_showed(order, status):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(12, 80, 5)) + np.linspace(0, 3, 80)[:, None]
    bouts = (
        np.arange(8) // 4 + np.zeros((12, 1))
        if order == "fixed"
        else np.indices((12, 8)).sum(0) % 2
    )
    assert judged(study(x.reshape(-1, 5), np.repeat(bouts, 10), 12))[0].status == status


def test_people_are_scored_and_each_class_has_its_recall_by_name():
    trials = replace(two_sites(0, told=0.95), classes=("healthy", "restless_legs"))
    found, words = in_words(trials)
    assert (found.status, found.scored, found.calibration_gain) == ("above_chance", "people", None)
    recalls = [each.recall.value for each in found.classes]
    assert found.balanced_accuracy == found.per_person == pytest.approx(np.mean(recalls))
    for name, recall in zip(trials.classes, recalls, strict=True):
        assert re.search(f"Recall of '{name}' {recall:.1%} [^R]* 20 people", words)
    assert not re.search("ensitivity|pecificity|Calibrating", words)


def test_what_a_new_person_may_expect_is_the_mean_of_the_people():
    rng, person = np.random.default_rng(0), np.repeat(np.arange(15), [300] * 5 + [20] * 10)
    y = rng.integers(0, 2, len(person))
    x = rng.normal(size=(len(y), 6)) + (1.2 * (y - 0.5) * (person < 5))[:, None]
    found, words = in_words(replace(study(x, y, 1), nuisances={"subject": person.astype(str)}))
    assert found.per_person_low < found.per_person < 0.7 < 0.8 < found.balanced_accuracy
    assert f"Expected on a new person {found.per_person:.1%}" in words


def test_what_could_not_be_checked_stands_in_the_first_line():
    x = np.random.default_rng(0).normal(0, 0.3, (10, 6, 5)) + np.linspace(0, 4, 6)[:, None]
    found, words = in_words(study(x.reshape(-1, 5), np.tile(np.repeat([0, 1], 3), 10), 10))
    assert (found.unchecked, found.caveats) == (("time",), ("fixed_order", "one_bout"))
    assert words.startswith("Verdict: above chance, but not checked for time")
    assert re.search(r"one order \(c0, c1\).* single bout.* too short", words)


def test_markers_are_named_in_a_flag_that_a_shell_takes_as_text():
    rng = np.random.default_rng(0)
    y, x = rng.permutation(np.arange(120) % 2), rng.normal(size=(120, 6))
    x[:, :2] += np.outer(y, [9, 7])
    found, words = in_words(replace(study(x, y, 6), channels=("a b", "$c", *"defg")))
    assert found.confounds == ("channel:a b", "channel:$c")
    assert "--ignore 'a b,$c'" in words
    assert words.count("From the other columns") == 1


def test_one_person_with_a_recording_per_class_has_a_status(tmp_path):
    rng, y = np.random.default_rng(0), np.repeat(np.arange(3), 100)
    trials = study(2 * rng.normal(size=(3, 5))[y] + rng.normal(size=(300, 5)), y, 1)
    found, words, _ = run(replace(trials, recording=y.astype(str)), tmp_path, "blocked")
    assert (found.status, found.confounds) == ("confounded", ("recording",))
    assert found.interval_over == "time"
    assert 1 / 3 < found.low < found.balanced_accuracy
    assert (found.controls[1].name, found.controls[1].balanced) == ("recording", None)
    assert "cross_subject" not in words


def test_a_rare_class_gets_its_precision_and_a_gain_its_interval(rare):
    found, words, results = rare
    cells = read_csv(results.folder / "cross_subject/confusion.csv")
    named = [int(c["trials"]) for c in cells if (c["model"], c["predicted"]) == ("ensemble", "c1")]
    assert found.classes[1].precision.value == pytest.approx(named[1] / sum(named), abs=1e-5)
    assert f"Precision of 'c1' {named[1] / sum(named):.1%}" in words
    assert found.auc > found.balanced_accuracy
    assert found.calibration_gain == 0.1
    assert "Gain with no labels, in points +10.0 95% CI +5.0 to +15.0" in words
    assert "--covers-classes" not in words


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"gain": None, "gain_low": None, "gain_high": None}, "too few later trials to measure"),
        ({"needs_covers_classes": 1}, "usual share, add --covers-classes"),
    ],
)
def test_the_verdict_says_what_a_gain_rests_on(rare, changes, said):
    gains, results = [row | changes for row in GAINS], rare[2]
    assert said in concluded(results.trials, results.folder, "cross_subject", gains)[1]


def test_a_study_with_no_later_trials_has_too_few_to_measure(rare):
    assert "too few later" in concluded(rare[2].trials, rare[2].folder, "cross_subject", ())[1]


@pytest.mark.parametrize(("p_holm", "inputs"), [(0.5, "trunk"), (0.01, "stats")])
def test_the_graphs_are_set_against_a_and_unequal_inputs_are_named(rare, p_holm, inputs):
    found, results = rare[0], replace(rare[2])
    scores, lead = results.scores["cross_subject"], Difference(Score(0.1, 0.02, 0.18), 0, p_holm)
    a = replace(scores.ensemble, name="A", role="graph", inputs="trunk", against={})
    graphs = {"A": a, "B": replace(a, name="B", inputs=inputs, against={"a": lead})}
    scores = results.scores["cross_subject"] = replace(scores, models=scores.models | graphs)
    words = summarise(found, scores, results.trials).text()
    assert ("No graph differs from A." in words) == ("B less A" not in words) == (p_holm > 0.05)
    assert ("different inputs" in table4([results], []).markdown()) == (inputs != "trunk")


@pytest.mark.parametrize(
    ("low", "high", "corrected", "of_all", "words"),
    [
        (0.01, 0.05, 0.04, 1, "the ensemble beats it\n"),
        (0.01, 0.05, 0.2, 1, "no clear difference"),
        (0.01, 0.05, 0.04, 0, "beats it, but not every baseline"),
        (-0.01, 0.09, 0.5, 0, "no clear difference"),
        (-0.05, -0.01, 0.01, 0, "beats the ensemble"),
    ],
)
def test_a_win_must_survive_the_other_comparisons(rare, low, high, corrected, of_all, words):
    scores, trials = rare[2].scores["cross_subject"], rare[2].trials
    lead = {"baseline": Difference(Score((low + high) / 2, low, high), 0, corrected)}
    ensemble = replace(scores.ensemble, against=lead, ahead_of_all_baselines=of_all)
    scores = replace(scores, models=scores.models | {"ensemble": ensemble})
    found = Verdict.of(trials, scores, Checks(), "cross_subject")
    assert words in summarise(found, scores, trials).text()
    assert found.beats_baseline == words.endswith("\n")


def test_the_jobs_give_the_verdict_that_is_drawn_in_memory_and_read_no_csv(tmp_path):
    trials = two_sites(1)
    run(trials, tmp_path)
    for file in tmp_path.rglob("*.csv"):
        file.unlink()
    stored, drawn = concluded(trials, tmp_path, "cross_subject", ())[0], judged(trials)[0]
    assert stored == drawn
