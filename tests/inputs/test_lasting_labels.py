"""Labels with a duration or on every sample, and recordings that are read a section at a time."""

import edfio
import numpy as np
import pytest
from inputs.devices import CHANNELS, RATE, signal, write_text
from inputs.helpers import new, save, told, train
from sources.publishers import write_edf

from autobayes.errors import UserError
from autobayes.reading import sections
from autobayes.reading.formats import mne_files

STAGES = [(0, 3.5, "calm"), (3.5, 2, "tense"), (5.5, 99, "calm")]
# Windows of two seconds, one a second, that lie within one label.
STARTS = [0, 1, 3.5, 5.5, 6.5, 7.5]
WINDOWS = {"window": [0, 2], "step": 1}


def assert_windows(trials, unit):
    firsts = [round(start * RATE) for start in STARTS]
    for person, rows in enumerate(np.split(np.arange(len(trials)), 2)):
        assert [trials.classes[y] for y in trials.y[rows]] == ["calm"] * 2 + ["tense"] + [
            "calm"
        ] * 3
        found = np.round(trials.start[rows] * RATE).astype(int) % (10 * RATE)
        np.testing.assert_allclose(found, firsts, atol=1)
        expected = [signal(person)[:, first : first + 2 * RATE] for first in found]
        np.testing.assert_allclose(trials.x[rows] / unit, expected, atol=0.05)


@pytest.mark.parametrize("where", ["annotations", "table", "hypnogram"])
def test_labels_with_a_duration_are_cut_into_windows(tmp_path, where):
    events = {"annotations": "", "table": "stages.tsv", "hypnogram": "stages.edf"}[where]
    rows = "".join("\t".join(map(str, stage)) + "\n" for stage in STAGES)
    save(tmp_path / "stages.tsv", f"onset\tduration\tlabel\n{rows}")
    edfio.Edf([], annotations=[edfio.EdfAnnotation(*s) for s in STAGES]).write(
        tmp_path / "stages.edf"
    )
    for person in (0, 1):
        write_edf(tmp_path / f"{person}.edf", signal(person), CHANNELS, RATE, STAGES * (not events))
    save(tmp_path / "samples.csv", f"file,subject,events\n0.edf,a,{events}\n1.edf,b,{events}\n")
    assert_windows(train(tmp_path, **WINDOWS).trials, 1e-6)
    assert "--step cuts them all" in told(train(tmp_path, window=[0, 2]))


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_window_of_a_table_of_samples_spans_two_labels_or_two_people(tmp_path, delimiter):
    states = np.repeat(["calm", "tense", "calm"], np.diff([0, 438, 688, 1250]))
    x = np.hstack([signal(0), signal(1)])
    columns = [("who", np.repeat(["a", "b"], 1250)), *zip(CHANNELS, x, strict=True)]
    write_text(tmp_path / "all.csv", [*columns, ("state", np.tile(states, 2))], delimiter)
    options = {"label": "state", "subject": "who", "recorded_sfreq": RATE, **WINDOWS}
    assert_windows(train(tmp_path / "all.csv", **options).trials, 1)


def test_a_step_that_applies_to_nothing_is_refused(tmp_path):
    for person in (0, 1):
        write_edf(
            tmp_path / f"{person}.edf", signal(person), CHANNELS, RATE, [(1, 0, "a"), (4, 0, "b")]
        )
    save(tmp_path / "samples.csv", "file,subject\n0.edf,a\n1.edf,b\n")
    with pytest.raises(UserError, match="`step` does not apply"):
        train(tmp_path, **WINDOWS)


@pytest.mark.parametrize(("band", "warned"), [([0.5, 30], True), ([25, 45], False)])
def test_a_filter_longer_than_ready_cut_trials_gets_a_warning(tmp_path, band, warned):
    x = signal(0).reshape(3, 10, RATE).swapaxes(0, 1)
    np.savez(tmp_path / "cut.npz", x=x, y=np.arange(10) % 2, subject=np.arange(10) // 5, sfreq=RATE)
    assert ("the filter spans" in told(train(tmp_path / "cut.npz", band=band))) == warned


@pytest.mark.parametrize("options", [{}, {"band": [4, 30]}, {"band": [1, 3], "sfreq": 50}])
def test_a_recording_in_sections_gives_the_trials_of_the_whole(tmp_path, monkeypatch, options):
    x = np.hstack([signal(seed) for seed in range(12)])
    write_edf(tmp_path / "0.edf", x, CHANNELS, RATE, [*STAGES, (60, 1, "BAD_")])
    write_edf(tmp_path / "1.edf", signal(99), CHANNELS, RATE, STAGES)
    save(tmp_path / "samples.csv", "file,subject\n0.edf,a\n1.edf,b\n")
    fitted = train(tmp_path, **WINDOWS, **options)
    whole = new(tmp_path / "0.edf", fitted)
    monkeypatch.setattr(sections, "AT_ONCE", 6000)
    monkeypatch.setattr(mne_files, "AT_ONCE", 6000)
    parts = new(tmp_path / "0.edf", fitted)
    assert (len(parts), parts.usable.sum()) == (60, 59)
    np.testing.assert_array_equal(parts.onset, whole.onset)
    assert (parts.x - whole.x).std() < (0.2 if "sfreq" in options else 1e-6) * whole.x.std()


def test_slips_in_a_table_of_samples_are_counted_or_named(tmp_path):
    rows = [
        f"{'ab'[n // 40]},{['up', 'down'][n // 20 % 2]},{x},{-x}"
        for n, x in enumerate(signal(0)[0, :80])
    ]

    def read(first):
        save(tmp_path / "t.csv", "\n".join(["subject,label,C3,C4", first, *rows[1:]]))
        return train(tmp_path / "t.csv", window=[0, 10])

    assert "Trials with missing values: 1, dropped" in told(read("a,up,,1.5"))
    with pytest.raises(UserError, match="'#DIV/0!' among its numbers"):
        read("a,up,#DIV/0!,1.5")
    for slip in ("UP", "up.", "\uff55\uff50"):
        with pytest.raises(UserError, match="may or may not be the same"):
            read(f"a,{slip},2.5,1.5")
