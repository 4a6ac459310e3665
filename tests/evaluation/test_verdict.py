"""Simulated studies, from training to the printed verdict."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from harness.traps import judged, noise_between, noise_within, study, two_sites

from autobayes.evaluation.verdict import Verdict, write_verdict
from autobayes.files import read_csv, write_csv
from autobayes.reporting.controls import controls
from autobayes.reporting.methods import methods
from autobayes.reporting.results import DatasetResults
from autobayes.reporting.verdict import verdict

GAINS = [
    {"scenario": "later_half", "model": model, "labels_per_class": 0, "balanced_accuracy": score}
    | {"gain": gain, "gain_low": gain / 2, "gain_high": 1.5 * gain}
    for model, score, gain in (("as_fitted", 0.6, 0.0), ("calibrated", 0.7, 0.1))
]


def run(trials, folder, protocol="cross_subject"):
    """Return the verdict, its words and its results. Calibration has claimed ten points."""
    trials.save(folder / "trials")
    judged(trials, folder / protocol, protocol)
    write_csv(folder / protocol / "adaptation.csv", GAINS)
    write_verdict(trials, folder / protocol, adaptation=protocol == "cross_subject")
    results = DatasetResults("d", "D", "", "", "fast", "", (protocol,), folder, folder / "trials")
    results = replace(results, adaptation=True)
    words = dict(verdict(results))
    stored = (folder / protocol / "verdict.json").read_text()
    assert not re.search(r"\bnan\b", f"{words} {stored} {methods(results, {})}", re.IGNORECASE)
    assert next(iter(words)) == "Verdict"
    return results.verdict(protocol), words, results


@pytest.fixture(scope="module")
def rare(tmp_path_factory):
    rng = np.random.default_rng(0)
    y = rng.random(900) < 0.1
    return run(
        study(rng.normal(size=(900, 6)) + 0.6 * y[:, None], y, 6), tmp_path_factory.mktemp("r")
    )


@pytest.mark.parametrize("make", [noise_within, noise_between])
def test_noise_is_chance_and_nothing_else_is_claimed(make, tmp_path):
    found, words, _ = run(make(9), tmp_path)
    assert (found.status, found.beats_baseline, found.calibration_gain) == ("chance", False, None)
    assert found.low < 0.5
    assert found.p_value > 0.05
    assert not found.confounds
    assert list(words) == ["Verdict"]
    assert "better than chance" in words["Verdict"].split(":")[0]


def test_a_site_is_a_confound_and_the_verdict_leads_with_what_is_left(tmp_path):
    found, words, results = run(two_sites(0), tmp_path)
    stored = json.loads((tmp_path / "cross_subject/verdict.json").read_text())
    assert (stored["design"], stored["status"]) == ("between_people", "confounded")
    assert stored["confounds"] == ["nuisance:site"]
    assert stored["calibration_gain"] is None
    site = read_csv(tmp_path / "cross_subject/controls.csv")[0]
    assert float(site["alone"]) == pytest.approx(0.85)
    assert float(site["balanced_low"]) < 0.5 < float(site["balanced_high"]) < found.high
    left = f"{100 * float(site['balanced']):.1f}"
    assert re.match(rf"Confounded by the nuisance 'site'\.\D+{left} \[", words["Verdict"])
    assert "Expect" not in str(words)
    assert "What to use" not in words
    assert "That was so for the nuisance 'site'" in methods(results, {})[0]
    assert {row["control"] for row in controls(results, "cross_subject").rows} > {"nuisance:site"}


def test_a_true_effect_beside_a_site_is_above_chance_and_scored_by_person(tmp_path):
    found, words, _ = run(two_sites(0, told=0.95), tmp_path)
    assert (found.status, found.scored, found.calibration_gain) == ("above_chance", "people", None)
    assert [each.cases for each in found.classes] == [20, 20]
    recalls = [each.recall.value for each in found.classes]
    assert found.balanced_accuracy == pytest.approx(np.mean(recalls))
    assert re.search("Sensitivity .* specificity .* AUC .* as the unit", words["On a new person"])
    assert "What would calibration give me?" not in words


def test_one_bout_in_one_order_is_a_caveat_and_promises_no_gain(tmp_path):
    y = np.tile(np.repeat([0, 1], 15), 6)
    x = np.random.default_rng(0).normal(size=(180, 4)) + y[:, None]
    found, words, _ = run(study(x, y, 6), tmp_path)
    assert (found.status, found.caveats) == ("above_chance", ("fixed_order", "one_bout"))
    assert found.calibration_gain is None
    assert "single bout, and all come in one order (c0, c1)" in words["Verdict"]
    assert words["What would calibration give me?"].startswith("Nothing can be promised")


def test_one_person_with_a_recording_per_class_has_a_status(tmp_path):
    rng, y = np.random.default_rng(0), np.repeat(np.arange(3), 100)
    trials = study(2 * rng.normal(size=(3, 5))[y] + rng.normal(size=(300, 5)), y, 1)
    found, words, _ = run(replace(trials, recording=y.astype(str)), tmp_path, "blocked")
    assert (found.status, found.confounds) == ("confounded", ("recording",))
    assert found.interval_over == "time"
    assert 1 / 3 < found.low < found.balanced_accuracy
    assert found.controls[1].name == "recording"
    assert found.controls[1].balanced is None
    assert "cross_subject" not in str(words)


def test_a_rare_class_gets_its_precision_and_a_gain_its_interval(rare):
    found, words, results = rare
    cells = read_csv(results.folder / "cross_subject/confusion.csv")
    named = [int(c["trials"]) for c in cells if (c["model"], c["predicted"]) == ("ensemble", "c1")]
    assert found.classes[1].precision.value == pytest.approx(named[1] / sum(named), abs=1e-5)
    assert f"at a precision of {100 * named[1] / sum(named):.1f} [" in words["On a new person"]
    assert found.auc > found.balanced_accuracy
    assert found.calibration_gain == 0.1
    assert "(+10.0 [+5.0, +15.0] points)" in words["What would calibration give me?"]


@pytest.mark.parametrize(
    ("low", "high", "corrected", "of_all", "words"),
    [
        (0.01, 0.05, 0.04, 1, "beats it"),
        (0.01, 0.05, 0.2, 1, "may be luck"),
        (0.01, 0.05, 0.04, 0, "not clearly ahead of every baseline"),
        (-0.01, 0.09, 0.5, 0, "does not beat it"),
        (-0.05, -0.01, 0.01, 0, "loses to it"),
    ],
)
def test_a_win_must_survive_the_other_comparisons(
    rare, tmp_path, low, high, corrected, of_all, words
):
    rows = rare[2].scores("cross_subject")
    lead = {"": (low + high) / 2, "_low": low, "_high": high, "_p_holm": corrected}
    rows["ensemble"] |= {f"vs_baseline{end}": value for end, value in lead.items()}
    rows["ensemble"]["ahead_of_all_baselines"] = of_all
    write_csv(tmp_path / "cross_subject/scores.csv", rows.values())
    write_csv(
        tmp_path / "cross_subject/subjects.csv", rare[2].subjects("cross_subject", "ensemble")
    )
    results = replace(rare[2], folder=tmp_path, adaptation=False)
    assert words in dict(verdict(results))["Against the baselines"]
    assert results.verdict("cross_subject").beats_baseline == (words == "beats it")
    assert "no_controls" in results.verdict("cross_subject").caveats


def test_the_stored_verdict_is_the_one_that_was_drawn(rare):
    found, _, results = rare
    assert found == Verdict.of(results.trials, results.folder / "cross_subject", adaptation=True)
