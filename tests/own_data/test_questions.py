"""predictions.csv, `evaluate` and `compare`, for classes and for a measurement."""

import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from harness.traps import equally_good, quick_folds, study
from own_data.people import CLASSES, person
from sklearn.metrics import balanced_accuracy_score
from sources.publishers import write_edf
from support import REPOSITORY

import autobayes
from autobayes.cli import main
from autobayes.errors import UserError
from autobayes.evaluation.comparison import compare_pairs
from autobayes.evaluation.predictions import Predictions
from autobayes.evaluation.statistics import holm
from autobayes.ownership import LOCK
from autobayes.reporting.comparison import pairs_in_words

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
SMALL = {"baselines": [], "adaptation": False, "split": {"folds": 3, "gap": 2}}
PROTOCOLS = ["paper", "blocked", "cross_session", "within_subject", "cross_subject"]
LABELS = {"classes": "label", "continuous": "force"}


def cohort(seed, prefix="p", n_people=6, each=60):
    """Columns a and b show the class and the force, and c and d are noise."""
    rng, n = np.random.default_rng(seed), n_people * each
    y, force = rng.integers(3, size=n), rng.normal(20, 5, n).round(2)
    table = pd.DataFrame(rng.normal(size=(n, 4)), columns=[*"abcd"])
    return table.assign(
        a=table.a + 2 * y,
        b=table.b + 0.5 * force,
        label=np.array(CLASSES)[y],
        force=force,
        subject=[f"{prefix}{row // each}" for row in range(n)],
        session=[f"day{2 * (row % each) // each}" for row in range(n)],
    )


def fit(data, out, target="classes", channels="a,b,c,d", config=SMALL, **more):
    options = {"label": LABELS[target], "channels": channels, "config": config}
    return autobayes.fit(data, out, quick=True, cores=1, **options, **more)


def run(*words):
    return main([str(word) for word in words])


def score_of(rows, target, answer="prediction"):
    if target == "classes":
        return balanced_accuracy_score(rows.label, rows[answer].fillna(""))
    return (rows.label - rows[answer]).abs().mean()


def verdict_in(folder):
    found = json.loads((folder / "verdict.json").read_text())
    return found | {"score": found["balanced_accuracy"] or found["mae"]}


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("[!.]*") if file.is_file()}


@pytest.fixture(scope="module", params=LABELS)
def target(request):
    return request.param


@pytest.fixture(scope="module")
def home(tmp_path_factory, target):
    """Two cohorts, a study `all` of the first under every protocol, and `noise` without a and b."""
    home, first = tmp_path_factory.mktemp(target), cohort(0)
    first.loc[[3, 70], "c"] = np.nan
    first.to_csv(home / "first.csv", index=False)
    cohort(1, "q").to_csv(home / "second.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess, "Popen", None)
        fit(home / "first.csv", home / "all", target, protocol=PROTOCOLS, nuisances="session")
    fit(home / "first.csv", home / "noise", target, "c,d")
    return home


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_verdicts_score_follows_from_the_predictions(home, target, protocol):
    folder = home / "all/results/data" / protocol
    rows, found = pd.read_csv(folder / "predictions.csv"), verdict_in(folder)
    assert (found["target"], found["status"]) == (target, "above_chance")
    assert score_of(rows, target) == pytest.approx(found["score"], abs=1e-4)
    if target == "continuous":
        held = rows.label.between(rows.low, rows.high).mean()
        assert held == pytest.approx(found["coverage"], abs=0.01)


def test_each_row_leads_to_its_line_in_the_users_file(home, target):
    rows, source = pd.read_csv(home / "all/predictions.csv"), pd.read_csv(home / "first.csv")
    assert rows.trial.tolist() == [n + 1 for n in range(len(source)) if n not in (3, 70)]
    assert set(rows.file) == {"first.csv"}
    own = source.iloc[rows.trial - 1][["subject", "session", LABELS[target]]]
    assert rows[["subject", "session", "label"]].values.tolist() == own.values.tolist()
    assert rows.groupby("subject").fold.nunique().max() == 1 < rows.fold.nunique()


def test_with_one_label_per_person_the_score_follows_from_their_answers(tmp_path, target):
    def patients(seed, prefix):
        table = cohort(seed, prefix, n_people=15, each=8)
        own = table.groupby("subject").transform("first")
        shown = {"a": own.a + table.c, "b": own.b + table.d}
        return table.assign(
            label=own.label.where(own.label == "fist", "rest"), force=own.force, **shown
        )

    fitted = fit(patients(0, "p"), tmp_path, target, "a,b")
    for result in (fitted, fitted.model.evaluate(patients(1, "q"))):
        people = result.predictions.drop_duplicates("subject")
        assert result.verdict.scored == "people"
        assert score_of(people, target, "subject_prediction") == pytest.approx(
            result.verdict.score.value
        )


def test_evaluate_scores_what_the_model_predicts_beside_its_promise(home, target, tmp_path, capsys):
    assert run("evaluate", home / "all", home / "second.csv", "--out", tmp_path) == 0
    rows, second = pd.read_csv(tmp_path / "predictions.csv"), pd.read_csv(home / "second.csv")
    found, own = verdict_in(tmp_path), verdict_in(home / "all")
    by_hand = rows.assign(prediction=autobayes.load(home / "all").predict(second))
    assert rows.prediction.tolist() == pytest.approx(by_hand.prediction.tolist(), abs=1e-3)
    assert score_of(by_hand, target) == pytest.approx(found["score"], abs=1e-4)
    assert found.keys() == own.keys()
    assert rows.session.equals(second.session)
    assert (found["status"], found["promised"]["value"]) == ("above_chance", own["score"])
    assert "nuisance:session" in [control["name"] for control in found["controls"]]
    assert "no clear difference" in capsys.readouterr().out
    assert "own study" in (page := (tmp_path / "report.html").read_text("utf-8"))
    assert page.count("<img") == len(list(tmp_path.glob("figures/*.svg"))) > 1


def test_a_model_that_does_not_carry_over_is_told_so(home):
    second = cohort(1, "q")
    shuffled = {name: second[name].sample(frac=1, random_state=0).values for name in "ab"}
    result = autobayes.load(home / "all").evaluate(second.assign(**shuffled))
    assert result.verdict.status == "chance"
    assert "clearly worse here" in repr(result)


@pytest.mark.parametrize("n_known", [360, 2])
def test_trials_of_training_are_refused(home, tmp_path, n_known):
    mixed = pd.concat([cohort(0).head(n_known), cohort(1, "q").head(360 - n_known)])
    with pytest.raises(UserError, match=r"trials were in this model's training.*subjects p0"):
        autobayes.load(home / "all").evaluate(mixed, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_name_from_training_is_pointed_out(home):
    found = autobayes.load(home / "all").evaluate(cohort(1, "p", n_people=3)).verdict
    assert any("training also had subjects named p0, p1, p2" in w for w in found.warnings)


def test_trials_without_a_prediction_count(home, target):
    second, model = cohort(1, "q"), autobayes.load(home / "all")
    second.loc[:59, "a"] = np.nan
    result, intact = model.evaluate(second), model.evaluate(cohort(1, "q"))
    rows, score = result.predictions, result.verdict.score.value
    assert (rows.note == "bad_signal").tolist() == [True] * 60 + [False] * 300
    assert any("60 of 360 trials have a bad signal" in w for w in result.verdict.warnings)
    if target == "classes":
        assert score == pytest.approx(score_of(rows, target))
    else:
        guessed = rows.fillna({"prediction": cohort(0).force.median()})
        assert intact.verdict.mae < score == pytest.approx(score_of(guessed, target), abs=0.02)


def test_one_person_gets_an_interval_over_time_and_no_controls(home):
    found = autobayes.load(home / "all").evaluate(cohort(1, n_people=1).drop(columns="subject"))
    assert (found.verdict.interval_over, found.verdict.unchecked) == ("time", ("confounds",))
    assert "Expected on a new person" not in str(found)
    assert found.verdict.score.low < found.verdict.score.value < found.verdict.score.high


@pytest.mark.parametrize("target", ["classes"], indirect=True)
def test_what_only_one_side_has_is_named(home, capsys):
    model, second = autobayes.load(home / "all"), cohort(1, "q").replace({"open": "pinch"})
    result = model.evaluate(second.assign(e=1.0), verbose=True)
    assert "(the model does not take them): force, e." in capsys.readouterr().out
    for words in ("study has the labels pinch", "model has the classes open", "not comparable"):
        assert words in str(result)
    rows = result.predictions
    assert len(rows) == len(second)
    assert result.verdict.score.value == score_of(rows[rows.label != "pinch"], "classes")
    with pytest.raises(UserError, match=r"lacks.*\bb\b"):
        model.evaluate(second.drop(columns="b"))
    with pytest.raises(UserError, match="two different labels"):
        model.evaluate(second.drop(columns="label"))


@pytest.mark.parametrize("target", ["classes"], indirect=True)
def test_a_confound_of_the_new_study_is_found(home):
    second = cohort(1, "q", n_people=24, each=10)
    site = np.arange(len(second)) // 10 % 2
    label = np.where(np.arange(len(second)) < 40, 1 - site, site)
    second = second.assign(
        a=second.c + 4 * site, site=site, label=np.array(["fist", "rest"])[label]
    )
    found = autobayes.load(home / "all").evaluate(second).verdict
    assert (found.status, found.confounds) == ("confounded", ("nuisance:site",))


def test_a_model_of_the_last_release_is_evaluated_beside_its_verdict(tmp_path):
    old, rng = REPOSITORY / "tests/releases/study_v3", np.random.default_rng(0)
    arrays = dict(np.load(old / "trials.npz"))
    np.savez(tmp_path / "new.npz", **arrays | {"x": rng.normal(arrays["x"], 0.05)})
    assert run("evaluate", old, tmp_path / "new.npz", "--out", tmp_path / "out") == 0
    promised = json.loads((old / "verdict.json").read_text())["balanced_accuracy"]
    assert verdict_in(tmp_path / "out")["promised"]["value"] == promised


def test_recordings_keep_their_onsets_and_folds_whatever_the_band(tmp_path):
    def recordings(folder, seeds):
        for seed in seeds:
            x, y = person(seed, per_hold=3)
            events = [(n, 0, CLASSES[label]) for n, label in enumerate(y)]
            write_edf(folder / f"s{seed}.edf", 10 * np.hstack(x), [*"ABCD"], 40, events)
        rows = [{"file": f"s{seed}.edf", "subject": f"s{seed}"} for seed in seeds]
        pd.DataFrame(rows).to_csv(folder / "samples.csv", index=False)
        return folder

    first, options = recordings(tmp_path / "first", range(4)), {"window": (0, 1), "config": SMALL}
    wide = autobayes.fit(first, tmp_path / "wide", quick=True, **options)
    narrow = autobayes.fit(first, tmp_path / "narrow", quick=True, band=(5, 15), **options)
    rows = narrow.predictions
    assert rows[rows.file == "s2.edf"].onset.tolist() == list(range(36))
    assert rows.fold.equals(wide.predictions.fold)
    (pair,) = autobayes.compare(wide, narrow).pairs
    assert (pair.n_trials, pair.settings) == (144, {"band": (None, (5, 15))})
    with pytest.raises(UserError, match="144 of its 144 trials were in this model's training"):
        narrow.model.evaluate(first)
    later = narrow.model.evaluate(recordings(tmp_path / "second", range(4, 7))).predictions
    assert later.groupby("file").trial.max().tolist() == [36] * 3


def test_compare_finds_the_better_study_and_trains_nothing(
    home, target, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("autobayes.learners.linear.lda.Moments.of", None)
    assert run("compare", home / "noise", home / "all", "--out", tmp_path / "pairs.csv") == 0
    (row,), said = pd.read_csv(tmp_path / "pairs.csv").itertuples(), capsys.readouterr().out
    difference = verdict_in(home / "noise")["score"] - verdict_in(home / "all")["score"]
    assert row.difference == pytest.approx(difference, abs=1e-4)
    assert row.low < row.difference < row.high
    assert (row.better, row.subjects, row.low * row.high > 0) == ("all", 6, True)
    assert "all is better than noise" in said
    assert "channels is [c, d] in noise, and [a, b, c, d] in all" in said
    assert "folds differ" not in said
    assert all(f"p{n}" in (tmp_path / "pairs.svg").read_text() for n in range(6))


def test_several_studies_are_paired_on_what_they_share_with_holms_correction(home, target):
    blocked = home / "all/results/data/blocked"
    comparison = autobayes.compare(home / "all", blocked, home / "noise")
    table, every = comparison.table, pd.read_csv(home / "all/predictions.csv")
    shared = every[every.trial.isin(pd.read_csv(blocked / "predictions.csv").trial)]
    assert table.trials.tolist() == [len(shared), len(every), len(shared)]
    assert table.first_score[0] == pytest.approx(score_of(shared, target), abs=1e-4)
    assert table.p_holm.tolist() == holm(table.p).tolist() != table.p.tolist()
    assert "No difference shows between all and blocked" in repr(comparison)


def test_evaluations_are_compared_or_it_says_why_not(home, target, tmp_path):
    good, poor = (autobayes.load(home / name) for name in ("all", "noise"))
    second = cohort(1, "q")
    result = good.evaluate(second, tmp_path / "good")
    assert autobayes.compare(poor.evaluate(second), tmp_path / "good").pairs[0].better[0] == "2"
    reasons = {
        "share no person": home / "all",
        "have another label in each": good.evaluate(cohort(2, "q")),
        "share people, but no test trial": good.evaluate(second.replace({"q0": "q1"}).head(60)),
        "holds no predictions.npz": tmp_path,
    }
    for reason, other in reasons.items():
        with pytest.raises(UserError, match=reason):
            autobayes.compare(result, other)


def test_classes_are_not_compared_with_a_measurement():
    classes, _ = equally_good(0)
    numbers = replace(classes, values=classes.x[:, 0].astype(float))
    sides = {"a": classes, "b": numbers}
    held = {n: Predictions.of(t, quick_folds(t, "blocked")[0]) for n, t in sides.items()}
    with pytest.raises(UserError, match="a and b cannot be paired: one predicts classes"):
        compare_pairs(held)


@pytest.mark.parametrize(("n_wrong", "better"), [(1, None), (10, "right")])
def test_people_who_all_differ_alike_are_judged_by_their_trials(n_wrong, better):
    y = np.arange(120) % 2
    trials = study(np.random.default_rng(0).normal(9.0 * y[:, None], size=(120, 2)), y, 3)
    right = Predictions.of(trials, quick_folds(trials, "blocked")[0])
    (posterior,), spoilt = right.posteriors, np.arange(36)[:, None] % 12 < n_wrong
    wrong = replace(right, posteriors=[np.where(spoilt, 1 - posterior, posterior)])
    (pair,) = compare_pairs({"right": right, "wrong": wrong})
    assert pair.difference.low < pair.difference.value == pytest.approx(n_wrong / 12)
    assert pair.better == better


def test_of_many_channels_those_that_differ_are_named():
    trials, names = equally_good(0)[0], tuple("abcdefghijkl")
    folds, sides = quick_folds(trials, "blocked")[0], {"all": names, "fewer": names[:-1]}
    held = {n: Predictions.of(trials, folds, settings={"channels": c}) for n, c in sides.items()}
    assert "Setting channels: only all has [l]." in pairs_in_words(compare_pairs(held))


def test_equally_good_studies_are_seldom_called_different():
    def differ(seed):
        sides = dict(zip("ab", equally_good(seed), strict=True))
        held = {n: Predictions.of(t, quick_folds(t, "cross_subject")[0]) for n, t in sides.items()}
        return bool(compare_pairs(held)[0].better)

    assert sum(map(differ, range(10))) <= 1


@pytest.mark.parametrize("target", ["classes"], indirect=True)
@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("evaluate", name) for name in ("report.html", "predictions.csv", "verdict.json")),
        ("evaluate", "figures/subjects.svg"),
        *(("compare", name) for name in ("pairs.csv", "pairs.svg")),
    ],
)
def test_no_file_of_the_users_is_lost(home, tmp_path, capsys, command, name):
    words = [command, home / "all", home / "second.csv", "--out", tmp_path]
    if command == "compare":
        words = [command, home / "all", home / "noise", "--out", tmp_path / "pairs.csv"]
    (mine := tmp_path / name).parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    assert (run(*words, "--overwrite"), mine.read_text()) == (1, "mine")
    assert f"{name} is in the way" in capsys.readouterr().err
    mine.rename(notes := mine.with_name("notes.txt"))
    assert [run(*words), run(*words), run(*words, "--overwrite")] == [0, 1, 0]
    mine.write_text("edited")
    before = contents(tmp_path)
    assert (run(*words, "--overwrite"), contents(tmp_path)) == (1, before)
    assert notes.read_text() == "mine"


@pytest.mark.parametrize("target", ["classes"], indirect=True)
def test_neither_writes_over_a_study_nor_into_a_locked_folder(home, tmp_path, capsys):
    copy = shutil.copytree(home / "noise", tmp_path / "copy")
    before, evaluate = contents(copy), ["evaluate", home / "all", home / "second.csv", "--out"]
    assert run(*evaluate, copy, "--overwrite") == 1
    assert run("compare", copy, home / "all", "--out", copy / "predictions.csv", "--overwrite") == 1
    assert capsys.readouterr().err.count("belongs to a study") == 2
    assert contents(copy) == before
    with FileLock(tmp_path / LOCK):
        assert run(*evaluate, tmp_path) == 1
    assert "Another run is writing" in capsys.readouterr().err


def test_data_in_no_known_form_gets_a_message(tmp_path):
    with pytest.raises(UserError, match="of type ndarray"):
        autobayes.fit(np.zeros((4, 4)), tmp_path)
    with pytest.raises(UserError, match="Did you mean 'band'"):
        autobayes.fit(cohort(0), tmp_path, bands=(1, 2))
