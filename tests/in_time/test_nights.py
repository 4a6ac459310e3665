"""Made-up nights as EDF with their hypnograms, from ``fit`` to a timeline and a stream."""

import itertools
import json
import tracemalloc
from contextlib import chdir
from pathlib import Path

import mne
import numpy as np
import pytest
from docs.test_commands import follow
from in_time.lasting import natural
from sklearn.metrics import balanced_accuracy_score
from sources.publishers import write_edf

import autobayes
from autobayes.cli import main
from autobayes.errors import UserError
from autobayes.files import read_csv, write_csv

STAGES, CHANNELS, RATE = np.array(["W", "N1", "N2", "R"]), ["Fpz-Cz", "Pz-Oz"], 4


def write_night(name, seed):
    """Each stage has its own sizes in the two channels, which vary much from epoch to epoch."""
    rng = np.random.default_rng(seed)
    y = natural(rng, 300)
    sizes = 20 * np.exp(0.5 * np.array([y % 2, y // 2]) + rng.normal(0, 0.3, (2, len(y))))
    signal = sizes[..., None] * rng.normal(size=(2, len(y), 30 * RATE))
    write_edf(Path(f"{name}.edf"), signal.reshape(2, -1).clip(-999, 999), CHANNELS, RATE)
    Path(f"{name}.txt").write_text("\n".join(STAGES[y]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The manual's page has been followed here."""
    with chdir(tmp_path_factory.mktemp("nights")):
        for n in range(6):
            write_night(f"nights/p{n}", n)
        write_night("tonight", 9)
        rows = [{"file": f"p{n}.edf", "events": f"p{n}.txt", "subject": f"p{n}"} for n in range(6)]
        write_csv(Path("nights/samples.csv"), rows)
        follow("docs/context.md")
        return Path.cwd()


@pytest.fixture
def predict(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(source, *flags, status=0):
        words = ["predict", folder / "sleep", source, "--out", "out.csv", "--overwrite", *flags]
        assert main(list(map(str, words))) == status
        return None if status else read_csv(Path("out.csv"))

    return run


@pytest.fixture(scope="module")
def signal(folder):
    return mne.io.read_raw_edf(folder / "tonight.edf", verbose="error").get_data()


def epochs(signal):
    return signal.reshape(2, -1, 30 * RATE).swapaxes(0, 1)


def probabilities(rows):
    return np.array([[row[f"p_{name}"] or "nan" for name in sorted(STAGES)] for row in rows], float)


def test_the_verdict_keeps_single_windows_on_top_and_the_report_draws_two_people(folder):
    verdict = json.loads((folder / "sleep/verdict.json").read_text())
    both, past = verdict["context"]["both"], verdict["context"]["past"]
    assert verdict["high"] < past["balanced_accuracy"] < both["balanced_accuracy"] < both["high"]
    assert not verdict["context"]["scripted"]
    page = (folder / "sleep/report.html").read_text()
    assert "With context from the past alone" in page
    assert "than single windows" in page
    assert "held-out training data. All other scores are of single windows." in page
    (chart,) = folder.glob("sleep/results/figures/**/timelines.svg")
    assert all(words in chart.read_text() for words in ("median person", "worst person", "κ"))


def test_predict_uses_context_and_says_so(folder, predict, capsys):
    true = np.array((folder / "tonight.txt").read_text().split())
    right = [
        np.mean([row["prediction"] for row in predict(folder / "tonight.edf", *flags)] == true)
        for flags in (["--context", "none"], [])
    ]
    assert right[1] > right[0] + 0.1
    assert capsys.readouterr().out.count("context: both") == 1


@pytest.mark.parametrize("step", [30, 10])
def test_the_timeline_covers_the_night_with_the_predictions(step, folder, predict):
    rows = predict(folder / "tonight.edf", "--timeline", "bouts.csv", "--step", step)
    bouts = read_csv(Path("bouts.csv"))
    assert list(bouts[0]) == ["recording", "onset", "duration", "label", "confidence"]
    onset, duration = (np.array([b[key] for b in bouts], float) for key in ("onset", "duration"))
    np.testing.assert_allclose(np.r_[0, onset + duration], np.r_[onset, 9000])
    at = onset.searchsorted([float(row["onset"]) + 15 for row in rows]) - 1
    assert [bouts[n]["label"] for n in at] == [row["prediction"] for row in rows]
    assert all(a["label"] != b["label"] for a, b in itertools.pairwise(bouts))


def test_fit_reads_back_each_recordings_own_rows_of_a_timeline(folder, predict):
    rows = predict(folder / "nights", "--timeline", "bouts.csv")
    sheet = [
        {"file": str(folder / f"nights/p{n}.edf"), "events": "bouts.csv", "subject": n}
        for n in range(6)
    ]
    write_csv(Path("samples.csv"), sheet)
    Path("small.yaml").write_text("{views: [stats], baselines: [], split: {folds: 2}}")
    flags = "--window 0 30 --step 30 --quick --cores 1 --config small.yaml --out again"
    assert main(["fit", "samples.csv", *flags.split()]) == 0
    again = read_csv(Path("again/predictions.csv"))
    assert [row["label"] for row in again] == [row["prediction"] for row in rows]


def test_arrays_get_context_by_their_onsets_alone(folder, predict, signal, capsys):
    x, order = epochs(signal), np.random.default_rng(0).permutation(300)
    np.savez("untimed.npz", x=x, sfreq=RATE)
    np.savez("timed.npz", x=x[order], sfreq=RATE, onset=30 * order)
    model = autobayes.load(folder / "sleep")
    for file, expected in (
        ("untimed.npz", model.predict_proba(x)),
        ("timed.npz", model.predict_proba(x, context="both")[order]),
    ):
        np.testing.assert_allclose(probabilities(predict(file)), expected, atol=1e-4)
    assert capsys.readouterr().out.count("cannot use it") == 1
    np.testing.assert_allclose(model.predict_proba(x[:9]), model.predict_proba(x)[:9], atol=1e-5)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--context", "past"], "have no times"),
        (["--timeline", "bouts.csv"], "have no times"),
        (["--timeline", "out.csv"], "a file of its own"),
        (["--timeline", "untimed.npz"], "is the input"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_writing(flags, words, predict, signal, capsys):
    np.savez("untimed.npz", x=epochs(signal), sfreq=RATE)
    predict("untimed.npz", *flags, status=1)
    assert words in capsys.readouterr().err
    assert not list(Path().glob("*.csv"))


@pytest.mark.parametrize("step", [30, 10])
def test_a_stream_gives_what_predict_does_and_a_bad_signal_stays_out(step, folder, predict, signal):
    broken = signal.copy()
    broken[:, 40 * 30 * RATE : 43 * 30 * RATE] *= 1e4
    mne.io.RawArray(broken, mne.create_info(CHANNELS, RATE, "eeg"), verbose="error").save(
        "a_raw.fif"
    )
    rows = predict("a_raw.fif", "--context", "past", "--step", step, "--prior", "equal")
    model = autobayes.load(folder / "sleep")
    live = [each.probabilities for each in model.stream(step).push(broken)]
    np.testing.assert_allclose(live, probabilities(rows), atol=1e-3)
    assert rows[40 * 30 // step]["note"] == "bad_signal"
    broken[:, 40 * 30 * RATE : 43 * 30 * RATE] = np.nan
    np.testing.assert_array_equal(live, [d.probabilities for d in model.stream(step).push(broken)])


def test_a_stream_can_do_without_and_smooths_as_ever(folder, signal):
    model, x = autobayes.load(folder / "sleep"), epochs(signal)
    for context in None, "past":
        each = model.predict_proba(x[:20], "equal", context)
        made = model.stream(30, smooth=60, context=context).push(np.hstack(x[:20]))
        smoothed = [decision.probabilities for decision in made[1:]]
        np.testing.assert_allclose(smoothed, (each[1:] + each[:-1]) / 2, atol=1e-4)
    with pytest.raises(UserError, match="no future"):
        model.stream(30, context="both")
    with pytest.raises(UserError, match="'past', 'both' or None"):
        model.predict(x, context="future")


def test_a_streams_memory_does_not_grow(folder, signal):
    stream, held = autobayes.load(folder / "sleep").stream(30), []
    tracemalloc.start()
    for _ in range(3):
        stream.push(signal)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[2] - held[1] < 300 * 4 * 8


def test_context_does_not_reach_over_a_join_in_a_recording(predict, signal):
    raw = mne.io.RawArray(signal, mne.create_info(CHANNELS, RATE, "eeg"), verbose="error")
    raw.save("one_raw.fif")
    mne.concatenate_raws([raw.copy(), raw.copy()]).save("two_raw.fif")
    one, two = (probabilities(predict(f"{name}_raw.fif")) for name in ("one", "two"))
    np.testing.assert_allclose(two, np.r_[one, one], atol=1e-4)


def test_evaluate_scores_context_as_predict_uses_it(folder, predict):
    write_csv(
        Path("samples.csv"),
        [
            {
                "file": str(folder / "tonight.edf"),
                "events": str(folder / "tonight.txt"),
                "subject": "new",
            }
        ],
    )
    rows = predict("samples.csv")
    delivered = balanced_accuracy_score(
        *([row[key] for row in rows] for key in ("label", "prediction"))
    )
    assert main(["evaluate", str(folder / "sleep"), "samples.csv", "--out", "elsewhere"]) == 0
    context = json.loads(Path("elsewhere/verdict.json").read_text())["context"]
    assert context["both"]["balanced_accuracy"] == pytest.approx(delivered)
