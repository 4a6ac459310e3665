"""The protocol `within_subject`: a model for each person."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from harness.traps import drifting, judged, quick_folds, study
from pipeline import Pipeline
from support import make_trials

import autobayes
from autobayes.cli import main
from autobayes.config.split import SplitSettings
from autobayes.data.bouts import bouts_of
from autobayes.data.neighbours import near
from autobayes.data.protocols import make_splits
from autobayes.errors import UserError
from planning import Planner

PROTOCOL = "within_subject"


def contrary(seed, n_people=4):
    """Bouts of five trials. In every other person, the two classes look the other way round."""
    rng, row = np.random.default_rng(seed), np.arange(n_people * 120)
    y, sign = row // 5 % 2, np.where(row // 120 % 2, 1, -1)
    return study(rng.normal(size=(len(y), 3)) + 3 * (sign * (y - 0.5))[:, None], y, n_people)


def arrays(trials):
    return {"x": trials.x, "y": np.array(trials.classes)[trials.y], "subject": trials.subject}


@pytest.mark.parametrize("gap", [0, 4])
def test_whole_later_bouts_are_tested_beyond_the_gap_and_any_overlap(gap):
    trials = contrary(0)
    trials = replace(trials, end=trials.start + 2.5)
    (split,) = make_splits(trials, PROTOCOL, SplitSettings(gap=gap), 0)
    bouts, tested = bouts_of(trials), np.isin(np.arange(len(trials)), split.test)
    assert set(bouts[split.test]).isdisjoint(bouts[~tested])
    assert set(split.test % 120) == set(range(80, 120))
    assert set(split.known % 120) == set(range(78 - gap))
    assert not near(trials, tested, gap)[split.known].any()


def test_a_persons_learners_see_nobody_else():
    def tested(trials):
        (fold,), _ = quick_folds(trials, PROTOCOL)
        rows = fold.split.test[trials.subject[fold.split.test] == "p00"]
        return fold.posteriors("ridge_stats").task[rows]

    trials = contrary(0)
    row = np.arange(len(trials))
    changed = replace(trials, x=np.where(row[:, None] < 120, trials.x, contrary(1).x))
    np.testing.assert_array_equal(tested(trials), tested(changed))


def test_it_learns_what_differs_between_people_and_promises_nothing_of_a_new_one():
    found, pooled = (judged(contrary(0), protocol)[0] for protocol in (PROTOCOL, "blocked"))
    assert found.balanced_accuracy > 0.95 > 0.7 > pooled.balanced_accuracy
    assert (found.status, found.caveats) == ("above_chance", ("known_people",))


def test_with_one_bout_per_class_time_is_a_confound():
    y = np.arange(400) // 50 % 2
    signal = np.random.default_rng(0).normal(size=(len(y), 3)) + 3 * y[:, None]
    found, _ = judged(study(signal, y, 4), PROTOCOL)
    assert (found.status, "time" in found.confounds) == ("confounded", True)


@pytest.mark.parametrize("order", ["AB", "ABABABAB", "AABB"])
def test_noise_that_drifts_is_not_above_chance(order):
    assert "above_chance" not in {judged(drifting(n, order), PROTOCOL)[0].status for n in (2, 3)}


def test_a_person_who_cannot_be_split_is_named():
    trials = contrary(0)
    for kept, cause in [
        (np.r_[:130], "Subject p01: The protocol"),
        (np.r_[:125], "p01: All trials"),
    ]:
        with pytest.raises(UserError, match=cause):
            make_splits(trials.take(kept), PROTOCOL, SplitSettings(), 0)
    with pytest.raises(UserError, match="`search`"):
        Planner({"datasets": ["simulated"], "protocols": [PROTOCOL], "search": {}})


def test_the_workflow_trains_graphs_for_each_person_though_one_lacks_a_class(tmp_path):
    trials = make_trials("signal", n_subjects=2, per_class=14)
    trials = trials.take((trials.subject == "p0") | (trials.y > 0))
    pipeline = Pipeline(tmp_path, trials, PROTOCOL, models=["Ez"], baselines=["lda", "extra_trees"])
    scores = pipeline.split().fit().scores()
    assert all(scores[name]["status"] == "ok" for name in ("Ez", "meta_lr", "lda", "extra_trees"))
    assert float(scores["ensemble"]["balanced_accuracy"]) > 0.9


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    np.savez(folder / "first.npz", **arrays(contrary(0)))
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.stderr", terminal)
        words = ["fit", str(folder / "first.npz"), "--quick", "--protocol", PROTOCOL]
        assert main([*words, "--out", str(folder / "own")]) == 0
    return folder / "own", terminal.getvalue()


def test_a_terminal_shows_the_progress_of_a_quick_fit(own):
    assert "job" in own[1]
    assert "%|" in own[1]


def test_predict_gives_each_trial_to_its_subjects_model(own, tmp_path, capsys):
    def accuracy(data, *flags):
        np.savez(tmp_path / "new.npz", **data)
        words = [own[0], tmp_path / "new.npz", "--out", tmp_path / "out.csv", "--overwrite", *flags]
        if main(["predict", *map(str, words)]):
            return capsys.readouterr().err
        rows = pd.read_csv(tmp_path / "out.csv")
        return np.mean(rows.prediction == rows.label)

    later = contrary(1)
    assert accuracy(arrays(later.take(np.random.default_rng(0).permutation(len(later))))) > 0.95
    unnamed = {key: values[:120] for key, values in arrays(later).items() if key != "subject"}
    assert "name no subject" in accuracy(unnamed)
    assert accuracy(unnamed, "--person", "p00") > 0.95 > 0.05 > accuracy(unnamed, "--person", "p01")
    assert "has none for 'p04'" in accuracy(arrays(contrary(1, n_people=5)))


def test_windows_with_times_gain_from_context_in_the_study_and_later(tmp_path):
    def windows(seed):
        rng, row = np.random.default_rng(seed), np.arange(3 * 600)
        y = rng.integers(2, size=len(row) // 20).repeat(20)
        x = rng.normal(size=(len(y), 3)) + y[:, None]
        return {"x": x, "y": y, "subject": row // 600, "onset": 0.5 * (row % 600)}

    fitted = autobayes.fit(windows(0), tmp_path, quick=True, protocol=PROTOCOL)
    for found in (fitted.verdict, fitted.model.evaluate(windows(1)).verdict):
        assert found.context["both"]["balanced_accuracy"] > found.balanced_accuracy + 0.05


def test_a_measurement_in_a_range_of_each_persons_own_is_set_beside_its_baselines(tmp_path):
    rng, person = np.random.default_rng(0), np.arange(450) // 150
    x = rng.normal(size=(len(person), 2))
    data = {"x": x, "y": 20 * person + np.where(person % 2, 3, -3) * x[:, 0], "subject": person}
    found = autobayes.fit(data, tmp_path, quick=True, protocol=PROTOCOL).verdict
    assert found.mae < 1.5 < 2 < found.mae_chance < 3
    assert found.best_baseline not in (None, "median")


def test_from_python_one_chooses_the_person_or_evaluates_them_all(own):
    model, later = autobayes.load(own[0]), contrary(1)
    with pytest.raises(UserError, match="for_subject"):
        model.predict(later.x)
    with pytest.raises(UserError, match="nothing to calibrate: each person has a model"):
        model.for_subject("p00").calibrate(later.x[:120])
    result = model.evaluate(arrays(later))
    assert (result.verdict.test_subjects, result.verdict.warnings) == ("seen", ())
    assert result.verdict.balanced_accuracy > 0.95
    by_hand = model.for_subject("p01").predict(later.x[120:240])
    assert result.predictions.prediction[120:240].tolist() == by_hand.tolist()
