import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from autobayes.config.downloads import DownloadSettings
from autobayes.data.protocols import later_sessions
from autobayes.datasets import moabb as source
from autobayes.datasets.manifest import collect_files, current_stamp
from autobayes.datasets.preprocess import read_dataset
from autobayes.datasets.registry import resolve_dataset
from autobayes.errors import UserError
from autobayes.reading.options import InputOptions

SMALL = {"n_subjects": 2, "duration": 30, "n_events": 6, "seed": 0}
BNCI = source.Description(
    "BNCI2014_001", "imagery", list("123456789"), ["feet", "tongue"], [2, 6], [8, 32], 1000, None
)
ask_in_another_process = source._ask_moabb


@pytest.fixture(autouse=True)
def lookups(monkeypatch, tmp_path):
    """No address can be reached, and MOABB's cache and settings lie in `tmp_path`."""
    hosts = []

    def refuse(host, *arguments, **keywords):
        hosts.append(host)
        raise socket.gaierror("no network in tests")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    for key in [key for key in os.environ if key.startswith(("MNE_", "MOABB_"))]:
        del os.environ[key]
    os.environ.update(MNE_DATA=str(tmp_path), _MNE_FAKE_HOME_DIR=str(tmp_path))

    def ask_here(name, arguments):
        library = source._library()
        dataset = library.open_dataset(name, arguments)
        return source.Description(**library.describe(dataset))

    monkeypatch.setattr(source, "_ask_moabb", ask_here)
    return hosts


def load(raw_dir, name="FakeDataset", download=True, **values):
    """Do what the workflow's first three rules do."""
    key = f"moabb-{name}"
    module, found, settings = resolve_dataset(key, {key: values}, raw_dir)
    downloads, dumped = DownloadSettings() if download else None, settings.model_dump(mode="json")
    collect_files(module, raw_dir / key, dumped, downloads, "stamp", raw_dir / "raw.json")
    return read_dataset(found, raw_dir / key, settings)


@pytest.mark.parametrize(
    ("paradigm", "events", "band", "seconds"),
    [
        ("imagery", ["left_hand", "right_hand"], (8, 32), 3),
        ("p300", ["Target", "NonTarget"], (1, 24), 3),
        ("ssvep", ["13", "8.5", "rest"], (7, 45), 3),
        ("cvep", ["1.0", "0.0"], (1, 45), 3),
        ("rstate", ["open", "closed"], (1, 35), 2),
    ],
)
def test_the_paradigm_follows_from_the_data_set(tmp_path, paradigm, events, band, seconds):
    arguments = SMALL | {"paradigm": paradigm, "event_list": events, "n_sessions": 1, "n_runs": 1}
    trials = load(tmp_path, reader_options=arguments)
    assert trials.x.shape == (12, 3, seconds * 128)
    assert (trials.classes, trials.provenance.scope) == (tuple(sorted(events)), "simulated")
    data = {"moabb-FakeDataset": {"reader_options": arguments}}
    _, found, settings = resolve_dataset("moabb-FakeDataset", data, tmp_path)
    assert (settings.band, found.frequencies) == (band, (13, 8.5) * (paradigm == "ssvep"))


@pytest.mark.parametrize("marks", [{}, {"stim": False, "annotations": True}])
def test_trials_are_moabbs_own_with_their_sessions_runs_and_times(tmp_path, monkeypatch, marks):
    from moabb.datasets import FakeDataset
    from moabb.paradigms import MotorImagery

    fake = FakeDataset(**SMALL, **marks)
    fake.interval = [1, 2]
    monkeypatch.setattr(source._library(), "open_dataset", lambda *_: fake)
    expected, labels, about = MotorImagery().get_data(fake)
    trials = load(tmp_path, nuisances=["run"])
    # MOABB keeps the last sample, and its filter is another.
    assert np.corrcoef(trials.x.ravel(), expected[..., :-1].ravel())[0, 1] > 0.9
    assert np.array(trials.classes)[trials.y].tolist() == labels.tolist()
    for name, values in trials.nuisances.items():
        assert values.tolist() == about[name].astype(str).tolist()
    assert later_sessions(trials).tolist() == (about["session"] == "1").tolist()
    assert len(set(trials.recording)) == 8
    assert np.lexsort([trials.start, trials.recording]).tolist() == list(range(48))

    read = source.read_moabb("moabb:FakeDataset", InputOptions())
    np.testing.assert_array_equal(read.trials.x, trials.x)
    assert read.trials.recording.tolist() == trials.recording.tolist()
    assert (list(read.trials.nuisances), read.spec.nuisances) == (["subject", "session"], ())
    assert (read.spec.band, read.spec.window) == ((8, 32), (1, 2))


def test_fit_passes_options_to_moabb_and_keeps_no_session_where_there_is_one():
    options = {"reader_options": SMALL | {"n_sessions": 1}, "subjects": "2", "nuisances": "run"}
    read = source.read_moabb("moabb:FakeDataset", InputOptions.parse(options))
    assert (len(read.trials), set(read.trials.subject)) == (12, {"2"})
    assert (list(read.trials.nuisances), read.spec.reader_options) == (["subject", "run"], None)
    assert read.trials.provenance.scope == "simulated; subset: 1 of 2 subjects"


def test_saved_runs_need_no_moabb_and_a_further_subject_is_noticed(tmp_path, monkeypatch):
    first = load(tmp_path, reader_options=SMALL, subjects=[1])
    assert first.provenance.scope.count("subset: 1 of 2 subjects") == 1
    monkeypatch.setattr(source, "find_spec", lambda name: None)
    monkeypatch.setattr(source, "_ask_moabb", ask_in_another_process)
    np.testing.assert_array_equal(load(tmp_path, reader_options=SMALL, subjects=[1]).x, first.x)
    folder = tmp_path / "moabb-FakeDataset"
    for subjects, stamp in (([1], "stamp"), ([1, 2], None)):
        settings = source.MoabbSettings(
            dataset="FakeDataset", reader_options=SMALL, subjects=subjects
        )
        parts = source.locate(folder, settings)
        assert current_stamp(tmp_path / "raw.json", parts, folder) == stamp
    with pytest.raises(UserError, match=r"pip install '\.\[moabb\]'"):
        load(tmp_path, "BNCI2014_001")
    with pytest.raises(UserError, match=r"pip install '\.\[moabb\]'"):
        source.read_moabb("moabb:BNCI2014_001", InputOptions())


@pytest.mark.parametrize(
    ("given", "changes", "expected"),
    [
        ({}, {}, {"sfreq": 250, "window": (2, 6), "step": None}),
        ({"band": [60, 200]}, {}, {"sfreq": 1000, "band": (60, 200)}),
        ({"band": None}, {}, {"sfreq": 1000, "band": None}),
        ({"sfreq": 100}, {"paradigm": "rstate"}, {"sfreq": 100, "window": (2, 4), "step": 2}),
        ({"window": [0, 5]}, {"paradigm": "rstate", "sfreq": 160}, {"sfreq": 160, "step": 5}),
    ],
)
def test_a_users_settings_win_and_the_defaults_follow_them(given, changes, expected):
    settings = replace(BNCI, **changes).completed(InputOptions.parse(given))
    assert settings.model_dump(include=set(expected)) == expected


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("BNCI2014001", {}, "Did you mean 'BNCI2014_001'"),
        ("../up", {}, "names a folder"),
        ("FakeDataset", {"subjects": [11]}, "Unknown subject '11'"),
        ("FakeDataset", {"reader_options": {"subjects": [11]}}, "refuses `reader_options`"),
        ("FakeDataset", {"bnad": [1, 2]}, r"moabb:FakeDataset.*Did you mean 'band'"),
        ("PhysionetMI", {"download": False}, "subject 1 of PhysionetMI: .*download is false"),
    ],
)
def test_what_cannot_be_loaded_gets_one_message(tmp_path, lookups, name, values, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, name, **values)
    assert lookups == []


def test_without_a_network_no_host_is_waited_for(tmp_path, lookups):
    with pytest.raises(UserError, match=r"physionet\.org cannot be found\. Run again.*MNE_DATA"):
        load(tmp_path, "PhysionetMI")
    assert len(lookups) <= 3


def test_planning_asks_another_process_and_imports_neither_moabb_nor_mne(tmp_path):
    program = """
import sys, pathlib
from autobayes.datasets.registry import resolve_dataset
_, source, settings = resolve_dataset("moabb-Dreyer2023C", {}, pathlib.Path("raw"))
parts = source.locate(pathlib.Path("raw/moabb-Dreyer2023C"), settings)
print(parts[0].subjects, settings.sfreq, {"moabb", "mne"} & set(sys.modules))
"""
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ, capture_output=True, text=True)
    assert done.stdout == "('82',) 256.0 set()\n", done.stderr
    assert not (tmp_path / "raw").exists()


@pytest.mark.skipif("AUTOBAYES_RAW_DIR" not in os.environ, reason="needs real files")
def test_physionet_from_moabbs_cache_gives_the_trials_of_our_own_loader(tmp_path, lookups):
    raw = Path(os.environ["AUTOBAYES_RAW_DIR"], "mi").absolute()
    for file in raw.rglob("S00[14]R*.edf"):
        link = tmp_path / "MNE-eegbci-data/files/eegmmidb/1.0.0" / file.name[:4] / file.name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)
    names = {"left_hand": "left_fist", "right_hand": "right_fist"}
    names |= {"hands": "both_fists", "feet": "both_feet"}
    trials = load(tmp_path, "PhysionetMI", False, subjects=[1, 4], classes=names)
    _, mi, settings = resolve_dataset("mi", {"mi": {"subjects": "S001,S004", "band": [8, 32]}})
    own = read_dataset(mi, raw, settings)
    # MOABB lists the runs 4, 8 and 12 before 6, 10 and 14.
    own = own.take(np.lexsort([own.y >= 2, own.subject]))
    assert (trials.x.shape, trials.channels, lookups) == ((180, 64, 480), own.channels, [])
    assert np.array(trials.classes)[trials.y].tolist() == np.array(own.classes)[own.y].tolist()
    np.testing.assert_allclose(trials.x, own.x, atol=1e-4 * own.x.std())
    np.testing.assert_allclose(trials.start, own.start)
    assert trials.provenance.scope == "subset: 2 of 109 subjects"


def test_channels_marks_and_subjects_are_those_of_moabb(monkeypatch):
    from moabb.datasets import FakeDataset
    from moabb.paradigms import MotorImagery

    class Marked(FakeDataset):
        def _generate_raw(self, *arguments, **keywords):
            raw = super()._generate_raw(*arguments, **keywords)
            raw.set_channel_types({"C4": "eog"}).info["bads"] = ["Fz"]
            raw.annotations.append(4, 1, "bnci_artifact")
            return raw

    fake = Marked(**SMALL | {"n_subjects": 3}, channels=("C3", "Cz", "C4", "Fz"))
    fake.subject_list = [1, 2]
    monkeypatch.setattr(source._library(), "open_dataset", lambda *_: fake)
    for fake.return_all_modalities in (False, {"eeg": True, "eog": True}):
        epochs, classes, _ = MotorImagery().get_data(fake, return_epochs=True)
        trials = source.read_moabb("moabb:Marked", InputOptions()).trials
        assert (list(trials.channels), set(trials.classes)) == (epochs.ch_names, set(classes))
        assert trials.provenance.scope == "subset: 2 of 3 subjects"
    assert trials.channels == ("C3", "Cz", "C4")


def test_windows_with_a_step_start_with_the_task():
    assert BNCI.completed(InputOptions(window=(0, 1), step=0.5)).window == (2, 3)
    assert BNCI.completed(InputOptions(window=(0, 1))).window == (0, 1)
