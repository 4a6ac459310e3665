"""Bad signals, unfamiliar trials, a dead channel and a turned ring. All data is simulated."""

from dataclasses import replace

import numpy as np
import pytest

import autobayes
from autobayes import AutoBayesClassifier
from autobayes.cli import main
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.evaluation.live import live_rows, replay
from autobayes.files import read_csv
from autobayes.model.fold import Fold

GESTURES = np.array(["rest", "fist", "open", "pinch", "point"])
STEP = 0.2
# Where round the arm each gesture's muscles lie, and how strongly they work.
_MUSCLES = [[], [(0, 2), (1.5, 2)], [(4, 2.5)], [(6, 1.5), (2, 1)], [(5, 2.5), (7.5, 2)]]


def armband(seed, rounds=2, classes=4):
    """Return one person's windows of eight electrodes in a ring, with their gestures."""
    person, rng = np.random.default_rng(seed), np.random.default_rng([seed, rounds, classes])
    angles = (np.arange(8) + person.normal(0, 0.15)) * np.pi / 4
    levels = person.normal(0, 0.3) + person.normal(0, 0.1, (5, 8))
    for gesture, muscles in enumerate(_MUSCLES):
        for place, strength in muscles:
            levels[gesture] += strength * np.exp(2 * np.cos(angles - place * np.pi / 4) - 2)
    y = np.repeat(np.tile(np.arange(classes), rounds), 10)
    x = np.exp(levels[y] + rng.normal(0, 0.1, (len(y), 1)))[..., None]
    return (x * rng.normal(size=(len(y), 8, 40))).astype(np.float32), GESTURES[y]


def fit(x, y, n_people, **options):
    groups = np.repeat(np.arange(n_people), len(y) // n_people)
    estimator = AutoBayesClassifier(quick=True, baselines=[], random_state=0, **options)
    return estimator.fit(x, y, groups=groups)


@pytest.fixture(scope="module")
def estimator():
    x, y = map(np.concatenate, zip(*map(armband, range(10)), strict=True))
    return fit(x, y, 10, sfreq=200.0, views=["stats", "covariance"])


@pytest.fixture(scope="module")
def model(estimator):
    return estimator.model_


@pytest.fixture(scope="module")
def mine(model):
    return model.calibrate(*armband(50))


X, Y = armband(50, rounds=3)
TIME = np.arange(40) / 200


def streamed(model, x, **options):
    return model.stream(STEP, **options).push(np.hstack(x))


def shares(decisions, y):
    """Return the shares that are right and wrong."""
    labels = np.array([decision.label or "" for decision in decisions])
    return np.mean(labels == y), np.mean((labels != y) & (labels != ""))


def without(x, *channels, value=0):
    x = x.copy()
    x[:, channels] = value
    return x


def run(model, folder, command, *flags, **arrays):
    model.save(folder)
    np.savez(folder / "new.npz", **arrays)
    words = [command, folder, folder / "new.npz", "--out", folder / "out", *flags]
    return main(list(map(str, words)))


@pytest.mark.parametrize("familiar", [0.5, 0.95])
def test_familiar_is_the_share_of_new_peoples_windows_that_is_accepted(model, familiar):
    people = (armband(seed, rounds=1)[0][::4] for seed in range(100, 120))
    reasons = [d.reason for x in people for d in streamed(model, x, familiar=familiar)]
    assert set(reasons) == {None, "unfamiliar"}
    assert reasons.count(None) / len(reasons) == pytest.approx(familiar, abs=0.3 - familiar / 4)


def test_a_gesture_that_was_never_taught_gets_no_label(mine):
    x, y = armband(50, classes=5)
    made = streamed(mine, x, smooth=0.4)
    assert {d.reason for d, truth in zip(made, y, strict=True) if truth == "point"} == {
        "unfamiliar"
    }
    assert shares(made, y)[0] > 0.85 * 4 / 5
    assert {d.turn for d in made} == {0}
    assert all(d.label for d in streamed(mine, x[y == "point"], familiar=None))


@pytest.mark.parametrize(
    ("x", "reason"),
    [
        (0 * X, "bad_signal"),
        (0 * X + 3.3, "bad_signal"),
        (X / 1000, "bad_signal"),
        (X * 1000, "bad_signal"),
        (X * 1e35, "bad_signal"),
        (np.clip(30 * X, -12, 12), "bad_signal"),
        (without(X, 0, 1, 2), "bad_signal"),
        (X / 10 + 9 * np.sin(2 * np.pi * 50 * TIME), "unfamiliar"),
    ],
)
def test_a_broken_signal_never_fires(model, mine, x, reason):
    for each in (model, mine):
        assert {(d.label, d.reason) for d in streamed(each, x[::9])} == {(None, reason)}


def test_a_dead_channel_is_left_out_and_named(mine):
    made = streamed(mine, without(X, 4, value=7))
    right, wrong = shares(made, Y)
    assert right > 0.85
    assert wrong < 0.02
    assert {d.dead for d in made} == {("5",)}
    assert np.mean(mine.predict(without(X, 4)) == Y) > 0.97
    unmended = mine.probabilities(Trials.from_arrays(without(X, 4)))
    assert np.mean(mine.classes_[unmended.argmax(axis=1)] == Y) < 0.9


def test_a_channel_that_holds_the_class_cannot_be_left_out():
    rng = np.random.default_rng(0)
    y, x = np.arange(240) % 2, rng.normal(size=(240, 4, 32))
    x[:, 3] *= 1 + 3 * y[:, None]
    model = fit(x, y, 4, views=["stats"]).model_
    assert np.mean(model.predict(without(x, 0)) == y.astype(str)) > 0.95
    assert set(model.predict(without(x, 3))) == {None}


@pytest.mark.parametrize("turn", [1, -2])
def test_a_turn_of_the_ring_is_inferred_and_undone(model, mine, turn):
    x = np.concatenate([X[:40], np.roll(X[40:], turn, axis=1)])
    made = streamed(mine, x)
    assert {d.turn for d in made[:40]} == {0}
    assert {d.turn for d in made[80:]} == {turn}
    as_a_ring = replace(model, monitor=replace(model.monitor, is_ring=True))
    assert streamed(as_a_ring, x)[-1].turn == turn
    assert shares(made[80:], Y[80:])[0] > 0.85
    assert shares(made, Y)[1] < 0.05


def test_one_gesture_that_looks_like_another_turned_is_no_turn(mine):
    made = streamed(mine, np.roll(X[Y == "open"], 2, axis=1))
    assert {(d.turn, d.reason) for d in made} == {(0, "unfamiliar")}


def test_a_bad_trial_gets_no_prediction_and_spoils_no_other(model, estimator):
    x = X.copy()
    x[3] = 0
    assert model.predict(x)[3] is None
    posterior = model.predict_proba(x)
    assert np.isnan(posterior[3]).all()
    np.testing.assert_allclose(posterior[4:], model.predict_proba(X)[4:], atol=1e-5)
    with pytest.warns(
        UserWarning, match="1 of 120 trials have a bad signal: channels 1, 2, .* are flat"
    ):
        assert estimator.predict(x)[3] in GESTURES


def test_predict_writes_a_note(mine, tmp_path, capsys):
    x = np.stack([X[15], 0 * X[15], armband(50, classes=5)[0][-1], without(X, 2)[15]])
    assert run(mine, tmp_path, "predict", x=x, sfreq=200) == 0
    rows = read_csv(tmp_path / "out")
    assert [row["note"] for row in rows] == ["", "bad_signal", "unfamiliar", ""]
    assert [bool(row["prediction"]) for row in rows] == [True, False, True, True]
    assert [row["left_out"] for row in rows] == ["", "", "", "3"]
    assert rows[1]["p_fist"] == ""
    assert "3 is flat, or all but flat, in 1 of 4 trials" in capsys.readouterr().out


@pytest.mark.parametrize("command", [["predict"], ["calibrate"], ["suggest", "-n", 2]])
def test_the_commands_refuse_other_units(model, tmp_path, capsys, command):
    x = X * np.array([1, 1, 1000, 1, 1, 1, 1000, 1])[:, None]
    assert run(model, tmp_path, *command, x=x, y=Y, sfreq=200) == 1
    message = capsys.readouterr().err
    assert "new.npz: 120 of 120 trials have a bad signal: channels 3, 7 are about " in message
    assert "00 times larger than in training" in message
    assert not (tmp_path / "out").exists()


def test_calibrate_refuses_other_units_and_skips_a_few_bad_trials(model):
    with pytest.raises(UserError, match="times smaller than in training"):
        model.calibrate(X / 1000, Y)
    x = X.copy()
    x[::12] *= 1e4
    assert shares(streamed(model.calibrate(x, Y), X), Y)[0] > 0.9


def test_what_training_showed_is_no_bad_signal():
    """Large offsets and gains between people, a flat channel, a switch and a coarse channel."""
    rng, y = np.random.default_rng(0), np.arange(720) % 2
    x = rng.normal(size=(24, 30, 5, 32)) * np.exp(rng.normal(0, 1, (24, 1, 1, 1)))
    x = (x + rng.normal(0, 500, (24, 1, 5, 1))).reshape(720, 5, 32)
    x[:, 0, :16] += 2 * y[:, None]
    x[:, 2], x[:, 3] = 5, rng.random((720, 32)) < 0.02
    x[:, 4] = rng.normal(0, 0.4, (720, 32)).round()
    model = fit(x[:360], y[:360], 12, views=["stats"]).model_
    assert not np.isnan(model.predict_proba(x[360:])).any()
    assert np.isnan(model.predict_proba(1e5 * x[360:])).all()


@pytest.fixture(scope="module")
def table():
    """One target in ten. The last two columns are a constant and a temperature."""
    rng = np.random.default_rng(0)
    y = rng.random(2400) < 0.1
    x = (
        rng.normal(size=(2400, 6))
        + 0.5 * y[:, None]
        + np.repeat(rng.normal(0, 0.2, (12, 6)), 200, 0)
    )
    x[:, 4:] = [1, 36] + x[:, 4:] * [0, 0.5]
    y = np.where(y, "target", "other")
    return fit(x[:1600], y[:1600], 8).model_, x[1600:], y[1600:]


@pytest.mark.parametrize(
    ("factors", "cause"),
    [
        (1000, "1, 2, 3, 4, 6 are about 1,000 times larger"),
        (0.001, "1, 2, 3, 4, 6 are about 1,000 times smaller"),
        ([1, 1, 1, 1, 1, 0.01], "6 is about 100 times smaller"),
        ([1, 0.001, 1, 1, 1, 1], "2 is about 1,000 times smaller"),
    ],
)
def test_a_table_in_other_units_is_refused(table, tmp_path, capsys, factors, cause):
    model, x, _ = table
    assert not np.isnan(model.predict_proba(x)).any()
    assert run(model, tmp_path, "predict", x=x * factors) == 1
    assert cause in capsys.readouterr().err


def test_probabilities_follow_the_prior_and_predictions_do_not(table, tmp_path):
    model, x, _ = table
    equal, training = model.predict_proba(x, prior="equal"), model.predict_proba(x)
    assert training[:, 1].mean() == pytest.approx(0.1, abs=0.02)
    assert (model.predict(x) == model.classes_[equal.argmax(axis=1)]).all()
    odds = equal[:, 1] / equal[:, 0]
    for prior in ([3, 1], {"target": 0.25, "other": 0.75}, "target=1, other=3", "0.75,0.25"):
        np.testing.assert_allclose(
            model.predict_proba(x, prior)[:, 1], odds / (odds + 3), rtol=1e-5
        )
    for prior in ([1], [1, -1], [0, 0], "usual", "target=1", "other=1,other=2", [1, np.nan]):
        with pytest.raises(UserError, match="a share of 0 or more for each of other, target"):
            model.predict_proba(x, prior)
    assert run(model, tmp_path, "predict", x=x) == 0
    rows = read_csv(tmp_path / "out")
    np.testing.assert_allclose([float(row["p_target"]) for row in rows], training[:, 1], atol=1e-5)
    assert [row["prediction"] for row in rows] == model.predict(x).tolist()


def test_predict_pools_each_subject(table, tmp_path):
    model, x, y = table
    x = np.concatenate([x[y == "target"][:20], x[y == "other"][:30], 1e4 * x[:3], x[:1]])
    counts = [20, 30, 4]
    subject, y = np.repeat(["b", "a", "c"], counts), np.repeat(["target", "other", "other"], counts)
    flags = ["--by", "subject", "--prior", "equal"]
    assert run(model, tmp_path, "predict", *flags, x=x, y=y, subject=subject) == 0
    rows = read_csv(tmp_path / "out")
    assert [(row["subject"], row["trials"], row["prediction"], row["note"]) for row in rows] == [
        ("a", "30", "other", ""),
        ("b", "20", "target", ""),
        ("c", "1", "", "bad_signal"),
    ]
    pooled = np.exp(np.log(model.predict_proba(x[:20], "equal")).mean(axis=0))
    assert float(rows[1]["p_target"]) == pytest.approx(pooled[1] / pooled.sum(), abs=1e-5)


def test_a_calibrated_model_says_whose_it_is(model, tmp_path, capsys):
    assert run(model, tmp_path, "calibrate", x=X, y=Y, subject=["ann"] * len(Y), sfreq=200) == 0
    anns = autobayes.load(tmp_path / "out")
    assert anns.monitor.person is not None
    for name in ("ann", "bob"):
        assert run(anns, tmp_path / name, "predict", x=X, subject=[name] * len(Y), sfreq=200) == 0
        assert ("calibrated to subject ann" in capsys.readouterr().out) == (name == "bob")


def test_a_model_without_a_monitor_predicts_all_and_says_to_fit_it_again(model, tmp_path, capsys):
    old = replace(model, monitor=None, shares=None)
    with pytest.warns(UserWarning, match="Fit it again"):
        assert all(d.label for d in streamed(old, 1000 * X[:5]))
    assert run(old, tmp_path, "predict", x=1000 * X, sfreq=200) == 0
    assert "Fit it again" in capsys.readouterr().out
    with pytest.raises(UserError, match="stored no shares"):
        old.predict_proba(X, prior="training")


def test_the_reports_replay_decides_as_a_stream_does(mine):
    x, _ = armband(50, classes=5)
    made, classes = streamed(mine, x, smooth=3 * STEP, familiar=0.8), mine.monitor.classes
    ratios = classes.distances(mine.monitor.features(x)) / classes.limits(0.8)
    decided, unfamiliar = replay(
        mine.predict_proba(x, "equal"), ratios[:, None], np.zeros(len(x), int), 3
    )
    assert [d.label for d in made] == np.where(unfamiliar[0], None, mine.classes_[decided]).tolist()


def test_the_figures_for_shipping_count_decisions_and_delay():
    x, y = map(np.concatenate, zip(*map(armband, range(6)), strict=True))
    classes, codes = np.unique(y, return_inverse=True)
    trials = Trials.from_arrays(x, codes, tuple(classes), np.repeat(list("abcdef"), 80), 200)
    split = Split(np.arange(320), np.arange(320, 400), np.arange(400, 480))
    posterior = (np.eye(4)[codes] + 0.01) / 1.04
    fold = Fold(split, lambda _: Posteriors(posterior), None, None)
    record = {
        "calibrated_on": list(range(400, 440)),
        "rows": range(440, 480),
        "posterior": posterior[440:],
    }
    rows = live_rows(trials, [fold], [[record]])
    found = {(row["model"], row["familiar"], row["smooth"]): row for row in rows}
    plain, smoothed = found["as_fitted", None, 0], found["as_fitted", None, 4 * STEP]
    assert (plain["right"], plain["delay"], plain["rest"]) == (1, STEP, "rest")
    # Of four windows, the new class needs three, or two where it wins the tie.
    assert 7 / 80 <= smoothed["wrong"] <= 14 / 80
    assert smoothed["delay"] in (pytest.approx(2 * STEP), pytest.approx(3 * STEP))
    assert found["calibrated", None, 0]["untaught_fires"] > 0.5
    assert found["calibrated", 0.95, 0]["untaught_fires"] == 0
    for names in (("rest", "b", "c", "d"), ("a", "b", "c", "d")):
        assert next(live_rows(replace(trials, classes=names), [fold]))["rest"] == "d"
    shuffled = trials.take(np.random.default_rng(0).permutation(480))
    assert not list(live_rows(replace(shuffled, start=trials.start, end=trials.end), [fold]))


def test_track_follows_an_offset_where_the_classes_alternate(model):
    rng, y = np.random.default_rng(0), np.random.default_rng(1).integers(2, size=(11, 100))
    x = rng.normal(size=(11, 100, 3)) + rng.normal(size=(11, 1, 3))
    x[..., 0] += 2 * y
    table = fit(x[:10].reshape(-1, 3), y[:10].ravel(), 10).model_
    drifting = x[10] - x[10].mean(axis=0) + np.outer(np.linspace(2, 4, 100), [1, 0, 0])
    plain, tracked = (
        shares(table.stream(1, track=track).push(drifting.T), y[10].astype(str))[0]
        for track in (False, True)
    )
    assert tracked > plain + 0.08
    with pytest.raises(UserError, match="cannot track a drift"):
        model.stream(STEP, track=True)


def test_trials_of_a_calibration_are_known_although_a_dead_channel_was_filled_in(
    model, tmp_path, capsys
):
    arrays = {"x": without(X, 4), "y": Y, "sfreq": 200}
    assert run(model, tmp_path, "calibrate", **arrays) == 0
    for n, mine in enumerate([autobayes.load(tmp_path / "out"), model.calibrate(arrays["x"], Y)]):
        assert run(mine, tmp_path / str(n), "predict", **arrays) == 0
        assert "120 with a label were in training or calibration" in capsys.readouterr().out
