import re
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

from autobayes.data.posteriors import Posteriors
from autobayes.data.sensors import Sensor, standard_places
from autobayes.data.trials import Trials
from autobayes.evaluation.importance import write_importance
from autobayes.evaluation.physiology import write_physiology
from autobayes.files import read_csv
from autobayes.reporting import physiology, scalp
from autobayes.reporting.results import DatasetResults

CHANNELS = ("Fz", "C3", "Cz", "C4", "Pz")
TIME = np.arange(100) / 100


def study(channels=CHANNELS, between=False, n_classes=2):
    """Noise from six people, whose offsets and gains are far larger than any effect."""
    rng, person = np.random.default_rng(0), np.repeat(np.arange(6), 60)
    y = (person if between else np.arange(360)) % n_classes
    x = rng.normal(size=(360, len(channels), 100)).astype(np.float32)
    if not between:
        x += 50 * rng.normal(size=(6, len(channels), 1))[person]
    trials = Trials.from_arrays(x, y, tuple("abcdefghij"[:n_classes]), person.astype(str), 100.0)
    return replace(trials, channels=channels)


def fold_of(trials, decode):
    """One fold that tests every trial, with a decoder that gives the log odds of class a."""

    def predict(some):
        logits = np.zeros((len(some), len(trials.classes)))
        logits[:, 0] = decode(some.x).clip(-5, 5)
        return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)

    return SimpleNamespace(
        split=SimpleNamespace(test=np.arange(len(trials))),
        posteriors=lambda name: Posteriors(predict(trials)),
        ensemble=lambda: SimpleNamespace(predict_proba=predict),
    )


def measured(tmp_path, trials, decode):
    write_physiology(trials, [fold_of(trials, decode)], tmp_path / "p")
    trials.save(tmp_path / "trials")
    return DatasetResults("d", "d", "", "", "fast", "", ("p",), tmp_path, tmp_path / "trials")


def pattern(results, feature, column="correlation"):
    rows = results.rows("p", "patterns")
    return {r["channel"]: float(r[column]) for r in rows if (r["class"], r["feature"]) == feature}


def bump(x, channel):
    return x[:, channel, 30:40].mean(axis=1) - x[:, channel, 50:].mean(axis=1)


def test_a_pattern_shows_the_source_and_not_the_channel_that_cancels_noise(tmp_path):
    trials = study()
    shared = 2 * np.random.default_rng(1).normal(size=(360, 1))
    trials.x[:, 4, 30:40] += np.where(trials.y == 0, -2, 2)[:, None] + shared
    trials.x[:, 0, 30:40] += shared
    results = measured(tmp_path, trials, lambda x: bump(x, 0) - bump(x, 4))
    found = pattern(results, ("a", "0.3 to 0.4 s"), "pattern")
    assert found.pop("Pz") == pytest.approx(-2, abs=0.3)
    assert max(map(abs, found.values())) < 0.3
    peak = {
        row["class"]: (float(row["mean"]), float(row["standard_error"]))
        for row in results.rows("p", "class_means")
        if (row["view"], row["channel"], round(row["at"], 3)) == ("wave", "Pz", 0.35)
    }
    assert peak["b"][0] - peak["a"][0] == pytest.approx(4, abs=0.6)
    # The people's offsets of about 50 are no part of it.
    assert peak["a"][1] < 0.5


@pytest.mark.parametrize("between", [False, True])
def test_a_rhythm_that_changes_sides_has_two_poles_and_both_are_drawn(tmp_path, between):
    trials = study(between=between)
    wave = np.sin(2 * np.pi * (10 * TIME + np.random.default_rng(1).random((360, 1))))
    trials.x[np.arange(360), np.where(trials.y == 0, 3, 1)] += 2 * wave
    results = measured(tmp_path, trials, lambda x: x[:, 3].var(axis=1) - x[:, 1].var(axis=1))
    found = pattern(results, ("a", "8 to 13 Hz"))
    assert found["C4"] > 0.8 > 0.2 > abs(found["Cz"]) > -0.8 > found["C3"]
    spectra = physiology.class_means(results, "p", "spectrum").rows
    assert {row["channel"] for row in spectra} == {"C3", "C4"}
    highest = max((r for r in spectra if r["class"] == "a"), key=lambda r: r["mean"])
    assert (highest["channel"], highest["at"]) == ("C4", 10)
    # Seen from above with the nose up, C4 is on the right.
    alpha = physiology.patterns(results, "p").figure.axes[0].images[3].get_array()
    assert alpha[24, 34] > 0.5 > -0.5 > alpha[24, 14]


def test_each_of_several_classes_has_its_own_row_of_heads(tmp_path):
    trials = study(n_classes=3)
    trials.x[trials.y == 0, 4, 30:40] += 3
    axes = physiology.patterns(measured(tmp_path, trials, lambda x: bump(x, 4)), "p").figure.axes[0]
    at_pz = np.reshape([image.get_array()[33, 24] for image in axes.images], (3, 6))
    np.testing.assert_allclose(at_pz[:, 0], [1, -1, -1], atol=0.2)
    # The bump has slow power too, and the decoder lowers the other two classes alike.
    np.testing.assert_allclose(at_pz[1:], -at_pz[[0, 0]], atol=1e-4)


@pytest.mark.parametrize(
    "changes",
    [
        {"sfreq": None, "channels": ()},
        {"sfreq": 1.0},
        {"channels": ("Fz", "Cz", "Pz", "$\\bad{", "<b>\x07")},
        {"nuisances": {"subject": np.full(360, "only")}},
    ],
)
def test_odd_studies_with_flat_channels_and_many_classes_are_drawn_without_nan(tmp_path, changes):
    trials = replace(study(n_classes=10), **changes)
    trials.x[:, 1], trials.x[0] = 7.3, 0
    results = measured(tmp_path, trials, lambda x: bump(x, 4))
    numbers = [row["correlation"] for row in results.rows("p", "patterns")]
    assert np.isfinite(np.array(numbers, dtype=float)).all()
    charts = [physiology.class_means(results, "p", "wave"), physiology.patterns(results, "p")]
    assert (charts[1] is None) == (not trials.channels)
    for chart in filter(None, charts):
        text = " ".join(ElementTree.fromstring(chart.svg()).itertext())
        assert not re.search(r"\bnan\b", text)


def test_a_table_has_no_physiology(tmp_path):
    signal = study()
    table = Trials.from_arrays(signal.x[:, :, 0], signal.y, signal.classes, signal.subject)
    results = measured(tmp_path, table, lambda x: x[:, 0])
    assert physiology.class_means(results, "p", "wave") is physiology.patterns(results, "p") is None


def test_places_come_from_the_names_or_from_the_files():
    trials = study(("Fpz", "T3", "Cz", "C4", "Oz"))
    sensors = [Sensor("eeg", place) for place in standard_places(trials.channels)]
    unnamed = tuple(f"E{n}" for n in range(len(sensors)))
    stated = replace(trials, channels=unnamed, sensors=dict(zip(unnamed, sensors, strict=True)))
    for each in (trials, stated):
        places = [*scalp.places(each).values()]
        np.testing.assert_allclose(places, [0.8j, -0.8, 0, 0.4, -0.8j], atol=0.2)


@pytest.mark.parametrize("between", [False, True])
def test_importance_finds_the_channel_among_many_also_with_a_class_per_person(tmp_path, between):
    trials = study(tuple(f"E{n}" for n in range(50)), between)
    trials.x[:, 37, 30:40] += np.where(trials.y == 0, 3, -3)[:, None]
    write_importance(trials, [fold_of(trials, lambda x: bump(x, 37))], True, 0, tmp_path)
    rows = read_csv(tmp_path / "importance.csv")
    lost = {row["name"]: float(row["probability_lost"]) for row in rows if row["kind"] == "channel"}
    assert lost.pop("E37") > 0.8
    assert (len(lost), max(map(abs, lost.values()))) == (49, 0)
