"""The controls, against a linear discriminant that stands in for the ensemble."""

from dataclasses import replace

import numpy as np
import pytest
from harness.traps import ages, noise_between, noise_within, study, two_sites

from autobayes.config.split import SplitSettings
from autobayes.data.posteriors import Posteriors
from autobayes.data.protocols import make_splits
from autobayes.data.recorded import Recorded
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.controls.adjusting import Audit
from autobayes.evaluation.controls.artefacts import eye_derivations
from autobayes.evaluation.controls.learners import out_of_fold
from autobayes.evaluation.controls.stage import run_controls
from autobayes.learners.linear.heads import fit_heads
from autobayes.model.fold import Fold
from autobayes.reporting.warnings import inner_warnings


def decoded(trials, features=None, protocol="cross_subject"):
    cases = Cases.of(trials, make_splits(trials, protocol, SplitSettings(), 0))
    features = trials.x if features is None else features
    return cases, out_of_fold(cases, features.reshape(len(trials), -1))


def checked(trials, features=None, protocol="cross_subject", **recorded):
    cases, decoder = decoded(trials, features, protocol)
    assert cases.score(decoder).above_chance
    return run_controls(cases, decoder, Recorded(**recorded))


def confounds(*arguments, **options):
    return [each.name for each in checked(*arguments, **options).controls if each.confound]


def undeclared(trials):
    """Return the trials without their nuisances, and those as unused columns."""
    subject, *others = trials.nuisances.items()
    return replace(trials, nuisances=dict([subject])), dict(others)


def interleaved(n_classes=2, n=240):
    rng = np.random.default_rng(0)
    return rng, rng.permutation(np.arange(n) % n_classes)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_adjusting_keeps_what_a_stratum_does_not_explain(n_classes):
    rng, y = interleaved(n_classes, 3000)
    cases, answers = decoded(study(rng.normal(size=(3000, 2)), y, 6))[0], np.eye(n_classes)
    stratum = np.where(rng.random(3000) < 0.7, cases.y, rng.integers(n_classes, size=3000))
    own = np.where(rng.random(3000) < 0.6, cases.y, rng.integers(n_classes, size=3000))
    plain, adjusted = cases.score(answers[own]).value, Audit(cases, answers[own]).adjusted
    assert adjusted(answers[own], 0 * stratum).value == pytest.approx(plain)
    assert adjusted(answers[own], stratum).value == pytest.approx(plain, abs=0.03)
    assert adjusted(answers[stratum], stratum).value == pytest.approx(1 / n_classes)
    assert adjusted(answers[own], cases.y) is None


@pytest.mark.parametrize("make", [noise_within, noise_between])
def test_noise_is_seldom_above_chance(make):
    scores = [cases.score(d) for cases, d in (decoded(make(s)) for s in range(100))]
    above = [score.above_chance for score in scores]
    assert sum(above) <= 5
    assert above == [score.value > 0.5 and score.p_value() < 0.05 for score in scores]
    assert np.mean([score.value for score in scores]) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    ("n_classes", "rounds", "drift", "effect", "found"),
    [
        (2, 1, 4, 0, ["time"]),
        (4, 1, 4, 0, ["time"]),
        (2, 2, 8, 0, ["time"]),
        (2, 1, 4, 3, []),
        (2, 1, 0, 3, []),
    ],
)
def test_time_is_a_confound_where_a_drift_is_all_there_is(n_classes, rounds, drift, effect, found):
    y = np.tile(np.repeat(np.arange(n_classes), 80 // n_classes // rounds), 12 * rounds)
    x = np.random.default_rng(0).normal(size=(960, 5))
    x[:, :2] += np.tile(np.linspace(0, drift, 80), 12)[:, None]
    x[:, 2:] += effect * y[:, None] / 3**0.5
    assert confounds(study(x, y, 12)) == found


def test_a_signal_that_fades_in_every_bout_is_no_drift():
    y = np.tile(np.repeat([0, 1], 10), 4 * 6)
    x = np.random.default_rng(0).normal(size=(480, 4)) - 1.5 * y[:, None]
    assert not confounds(study(x - np.tile(np.linspace(0, 1.5, 10), 48)[:, None], y, 6))


@pytest.mark.parametrize("names", [("EEG F7-REF", "f8", "C3"), ("HEOG", "x", "C3")])
@pytest.mark.parametrize("reads", ["gaze", "rhythm"])
def test_the_eyes_condemn_only_a_decoder_that_reads_them(names, reads):
    rng, y = interleaved()
    x = rng.normal(size=(240, 3, 50))
    x[:, :, 15:] += np.outer(2 * y - 1 + rng.normal(size=240), [1, -1, 0.3])[..., None]
    x[:, 2, :15] *= 1 + 0.4 * y[:, None]
    trials = replace(study(x, y, 6), channels=names, sfreq=50.0)
    features = x[..., 15:].mean(axis=2) if reads == "gaze" else x[:, 2, :15].std(axis=1)
    assert confounds(trials, features) == ["eyes"] * (reads == "gaze")


def test_there_is_no_eye_control_without_a_channel_near_the_eyes():
    trials = study(np.zeros((4, 3, 8)), np.arange(4) % 2, 1)
    assert not len(eye_derivations(replace(trials, channels=("C3", "Fz", "Oz"))))
    assert eye_derivations(replace(trials, channels=("Fp1", "Fz", "Oz"))).tolist() == [[1, -1, 0]]


def test_a_marker_on_each_persons_own_offset_is_a_confound():
    rng, y = interleaved(n=100)
    x = rng.normal(size=(100, 3, 12))
    x[:, 1] = x[:, 1] / 2 + np.repeat(rng.normal(0, 5, 5), 20)[:, None]
    x[:, 1, 3:5] += 4 * y[:, None]
    trials = replace(study(x, y, 5), channels=("C3", "EXG1", "C4"))
    assert confounds(trials, x[..., 3] - x[..., 0]) == ["channel:EXG1"]


@pytest.mark.parametrize(("others", "found"), [(0, ["channel:1"]), (0.4, []), (6, [])])
def test_a_perfect_column_is_a_confound_only_if_the_rest_know_nothing(others, found):
    rng, y = interleaved()
    x = rng.normal(size=(240, 30)) + np.outer(y, [6, *[others] * 29])
    assert confounds(study(x, y, 6)) == found


@pytest.mark.parametrize("kind", ["many sites", "age", "a class to each site"])
def test_a_nuisance_with_many_levels_is_a_confound(kind):
    rng, person = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    level = np.arange(60) % 12
    label, shown = level % 2, 2 * rng.normal(size=(12, 20))[level]
    if kind == "many sites":
        label = np.where(rng.random(60) < 0.85, label, 1 - label)
    if kind == "age":
        level = np.round(40 + 20 * label + rng.normal(0, 9, 60), 1)
        shown = level[:, None] / 10
    x = (shown + rng.normal(0, 0.3, (60, 20)))[person] + rng.normal(size=(240, 20))
    assert confounds(study(x, label[person], 60, {"n": level[person]})) == ["nuisance:n"]


def test_a_nuisance_that_only_names_the_recording_is_no_confound_on_new_people():
    rng, y = interleaved()
    named = {"file": np.char.add("f", (np.arange(240) // 40 * 2 + y).astype(str))}
    checks = checked(study(rng.normal(size=(240, 4)) + y[:, None], y, 6, named))
    assert not any(control.confound for control in checks.controls)
    assert "do not recur" in checks.unchecked["nuisance:file"]


def test_a_decoder_that_names_the_sites_class_but_ranks_within_it_is_not_confounded():
    trials = two_sites(0, told=0.99)
    cases = decoded(trials)[0]
    site = trials.nuisances["site"][cases.row].astype(int)
    for effect, confounded in ((0, True), (1, False)):
        logit = (
            6 * site - 3 + effect * (cases.y - 0.5) + np.random.default_rng(0).normal(0, 0.3, 40)
        )
        decoder = 1 / (1 + np.exp(np.outer(logit, [1, -1])))
        assert (decoder.argmax(axis=1) == site).all()
        assert run_controls(cases, decoder).controls[0].confound == confounded


@pytest.mark.parametrize(("effect", "found"), [(0, ["recording"]), (3, [])])
def test_several_recordings_of_a_class_show_whether_the_decoder_carries_over(effect, found):
    rng, recording = np.random.default_rng(0), np.repeat(np.arange(8), 40)
    x = (
        rng.normal(size=(320, 12))
        + 2 * np.eye(12)[recording]
        + effect * np.eye(12)[8 + recording % 4]
    )
    trials = replace(study(x, recording % 4, 1), recording=recording.astype(str))
    assert confounds(trials, protocol="paper") == found


@pytest.mark.parametrize(
    ("trials", "warned"),
    [
        (noise_within(0), "cannot be told from chance"),
        (two_sites(0), "confounded by 'site'"),
        (two_sites(0, told=0.999), ""),
    ],
)
def test_an_estimator_is_warned_of_what_its_inner_folds_show(trials, warned):
    split = make_splits(trials, "cross_subject", SplitSettings(), 0, final=True)[0]
    task = fit_heads(trials, split, ["stats"], True)["ridge_stats"].posteriors.task
    fold = Fold(split, lambda _: Posteriors(task, cross_fitted=split.train), None, None)
    warnings = inner_warnings(trials, fold)
    assert [warned in warning for warning in warnings] == [True] * bool(warned)


def gaze(strength):
    """Return EEG in which the gaze follows the class, and reaches the channel C3 too."""
    rng, y = interleaved(n=600)
    x, look = rng.normal(size=(600, 4, 50)), 2 * y - 1 + rng.normal(size=600)
    x[:, :3, 15:] += np.outer(look, [1, -1, 0.5])[..., None]
    x[:, 3, 15:] += (strength * y + rng.normal(size=600))[:, None]
    return replace(study(x, y, 6), channels=("F7", "F8", "C3", "Cz"), sfreq=50.0)


def test_leaving_out_the_frontal_channels_does_not_hide_the_eyes():
    as_read = gaze(0)
    trials = replace(as_read, x=as_read.x[:, 2:], channels=("C3", "Cz"))
    assert confounds(trials, trials.x.mean(axis=2), signals=as_read) == ["eyes"]
    assert "no channel near the eyes" in checked(trials, trials.x.mean(axis=2)).unchecked["eyes"]


def test_signals_that_came_without_slow_waves_cannot_clear_the_eyes():
    trials = gaze(6)
    features, fast = trials.x.mean(axis=2), np.diff(trials.x, 2, prepend=trials.x[..., :2])
    assert "eyes" not in checked(trials, features).unchecked
    assert "filtered out" in checked(replace(trials, x=fast), features).unchecked["eyes"]


@pytest.mark.parametrize(("strength", "partial"), [(1.6, True), (6, False)])
def test_a_control_that_takes_a_fifth_to_a_half_is_a_partial_confound(strength, partial):
    trials = gaze(strength)
    eyes = checked(trials, trials.x.mean(axis=2)).controls[0]
    assert (eyes.name, eyes.confound, eyes.partial) == ("eyes", False, partial)


@pytest.mark.parametrize("hz", [50, 60])
@pytest.mark.parametrize("reads", ["hum", "alpha"])
def test_mains_hum_condemns_only_a_decoder_that_reads_it(hz, reads):
    rng, person = np.random.default_rng(0), np.repeat(np.arange(40), 5)
    y, phases = person % 2, 2 * np.pi * (np.arange(250) / 250 * np.c_[[hz, 10]])
    hum = np.exp(1.5 * y - 2 + rng.normal(0, 0.9, 40)[person])
    x = 500 + rng.normal(size=(200, 2, 250)) + np.outer(hum, np.sin(phases[0]))[:, None]
    x += np.outer(y, np.sin(phases[1]))[:, None] * (reads == "alpha")
    power = np.log(np.abs(np.fft.rfft(x))[..., hz if reads == "hum" else 10])
    trials = replace(study(x, y, 40), sfreq=250.0)
    assert confounds(trials, power) == ["mains"] * (reads == "hum")


def test_mains_hum_cannot_be_checked_without_a_rate_and_need_not_be_at_a_low_one():
    trials = gaze(6)
    features = trials.x.mean(axis=2)
    assert "mains" not in checked(trials, features).unchecked
    assert "rate" in checked(replace(trials, sfreq=None), features).unchecked["mains"]
    assert "too short" in checked(replace(trials, sfreq=1000.0), features).unchecked["mains"]


def test_unused_columns_are_checked_but_for_ids_and_the_label_in_other_words():
    trials, columns = undeclared(two_sites(0))
    person = np.repeat(np.arange(40), 10)
    columns |= {
        "sex": np.array(["f", "m"])[person // 2 % 2],
        "diagnosis": np.array(["HC", "PD"])[trials.y],
        "score": 20.0 * trials.y + person / 4,
        "patient_id": 7.0 * person,
        "alias": np.char.add("n", person.astype(str)),
        "row": np.arange(400.0),
        "remark": np.char.add("r", np.random.default_rng(0).permutation(400).astype(str)),
        "room": np.full(400, "12"),
    }
    checks = checked(trials, columns=columns)
    found = {each.name: each.confound for each in checks.controls if "nuisance" in each.name}
    assert found == {"nuisance:site": True, "nuisance:sex": False}
    assert not checks.unchecked
    assert "not checked: diagnosis, score, row." in checks.notes[0]


def test_a_marker_or_a_feature_that_was_left_out_is_no_nuisance():
    rng, y = interleaved()
    x = rng.normal(size=(240, 4)) / 4 + (y + rng.normal(size=240))[:, None]
    columns = {"trigger": y ^ (np.arange(240) < 5), "twin": x[:, 0]}
    assert not confounds(study(x[:, 1:], y, 6), columns=columns)
    assert confounds(study(x[:, 1:], y, 6, {"twin": x[:, 0]})) == ["nuisance:twin"]


@pytest.mark.parametrize("effect", [0, 2])
def test_telling_people_apart_is_a_confound_where_their_shares_differ(effect):
    rng, half = np.random.default_rng(0), np.repeat(np.arange(20) % 2, 40)
    y = rng.random(800) < np.where(half, 0.85, 0.15)
    x = rng.normal(size=(800, 6)) + 3 * half[:, None] + np.outer(effect * y, [1, -1] * 3)
    assert confounds(study(x, y, 20)) == ["subject"] * (not effect)


@pytest.mark.parametrize("seed", range(8))
def test_an_age_alone_is_a_confound_and_a_true_effect_beside_it_is_not(seed):
    trials = ages(seed)
    assert confounds(trials) == ["nuisance:age"]
    assert not confounds(
        replace(trials, x=trials.x + np.float32(np.outer(trials.y, [1, -1] * 3)) / 2)
    )


@pytest.mark.parametrize(
    "written",
    [
        lambda age: "89+" if age == 89 else str(age),
        lambda age: f"{age},5",
        lambda age: str(np.datetime64("2020-01-01") + 9 * age),
        lambda age: (np.datetime64("2020-01-01") + 9 * age).item().strftime("%d/%m/%Y"),
    ],
)
def test_text_and_dates_keep_their_order_and_a_value_without_one_is_named(written):
    trials = ages(0)
    trials.nuisances["age"] = np.array([written(int(age)) for age in trials.nuisances["age"]])
    checks = checked(trials)
    assert checks.controls[0].confound
    assert checks.controls[0].alone.value > 0.85
    assert ["89+" in note for note in checks.notes] == [True] * (written(89) == "89+")


def test_a_nuisance_that_is_often_missing_clears_nothing():
    trials = two_sites(0, told=0.999)
    trials.nuisances["site"][100:] = ""
    assert checked(trials).unchecked == {"nuisance:site": "75% of it is missing"}


@pytest.mark.parametrize("label", [lambda a, b: 2 * a + b, np.logical_xor])
def test_nuisances_are_checked_jointly(label):
    rng, person = np.random.default_rng(0), np.repeat(np.arange(48), 5)
    site, device = person % 2, person // 2 % 2
    x = 3 * np.eye(4)[2 * site + device] + rng.normal(size=(240, 4))
    trials = study(x, label(site, device), 48, {"site": site, "device": device})
    assert confounds(trials) == ["nuisance:site+device"]


def test_bouts_that_are_too_short_for_a_clock_leave_time_unchecked():
    x = np.random.default_rng(0).normal(0, 0.3, (20, 6, 5)) + np.linspace(0, 4, 6)[:, None]
    checks = checked(study(x.reshape(-1, 5), np.tile(np.repeat([0, 1], 3), 20), 20))
    assert "too short" in checks.unchecked["time"]
    assert "time" not in [control.name for control in checks.controls]


@pytest.mark.parametrize(("n_markers", "found"), [(2, 2), (3, 3), (6, 0)])
def test_a_few_markers_are_confounds_and_an_easy_task_is_not(n_markers, found):
    rng, y = interleaved(n=120)
    x = rng.normal(size=(120, 8, 12))
    x[:, :n_markers, 3:5] += 6 * y[:, None, None]
    names = confounds(study(x, y, 6), x[..., 3])
    assert sorted(names) == [f"channel:{n + 1}" for n in range(found)]


def test_a_code_with_several_values_for_each_class_is_a_marker():
    rng, y = interleaved()
    x = rng.normal(size=(240, 4))
    x[:, 2] = 10 * rng.integers(4, size=240) + y
    assert confounds(study(x, y, 6), x[:, 2] % 10 + x[:, 0] / 9) == ["channel:3"]
