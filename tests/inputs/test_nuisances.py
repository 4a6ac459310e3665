"""Every form of input gives nuisances besides the subject."""

import numpy as np
import pandas as pd
import pytest
from inputs.helpers import HANDS, edf, new, save, told, train, write_epochs

from autobayes.errors import UserError

X = np.random.default_rng(0).normal(size=(24, 2)).round(3)
COLUMNS = {
    "label": ["a", "b"] * 12,
    "Person": ["p"] * 12 + ["q"] * 12,
    "Day": [1, 1, 2, 2, np.nan, np.nan] * 4,
    "Test Site": ["north"] * 6 + ["south"] * 18,
}
WANTED = {
    "subject": COLUMNS["Person"],
    "test site": COLUMNS["Test Site"],
    "day": ["1", "1", "2", "2", "", ""] * 4,
}


def table(folder, **changes):
    frame = pd.DataFrame({"u": X[:, 0], "v": X[:, 1]} | COLUMNS | changes)
    frame.to_csv(folder / "t.csv", index=False, na_rep="NA", float_format="%g")
    return folder / "t.csv"


def arrays(folder):
    np.savez(folder / "t.npz", x=X, **COLUMNS)
    return folder / "t.npz"


def nuisances(result):
    return [(name, values.tolist()) for name, values in result.trials.nuisances.items()]


@pytest.mark.parametrize("write", [table, arrays])
def test_columns_become_nuisances_and_no_features(tmp_path, write):
    result = train(write(tmp_path), nuisances="TEST  site, subject,day,person")
    assert nuisances(result) == list(WANTED.items())
    np.testing.assert_allclose(result.trials.x, X, rtol=1e-6)
    line = "Nuisance 'day' (2): 1 (8), 2 (8). Missing for 8 trials, which are kept."
    assert line in result.summary
    assert "Warning" not in told(result)
    np.testing.assert_array_equal(new(table(tmp_path), result).x, result.trials.x)
    assert new(save(tmp_path / "new.csv", "u,v\n1,2"), result).x.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("dya", COLUMNS["Day"], "Did you mean 'Day'"),
        ("Label", COLUMNS["Day"], "'label' is the label"),
        ("day", [1, np.nan] * 12, "day has only the value '1'"),
        ("day", [np.nan] * 24, "day has no value"),
        ("day", X[:, 0], "24 different values in 24 trials"),
        ("day", ["Mon", "mon"] * 12, "'Mon' and 'mon'"),
    ],
)
def test_a_nuisance_that_forms_no_groups_gets_a_message(tmp_path, name, values, message):
    with pytest.raises(UserError, match=message):
        train(table(tmp_path, Day=values), nuisances=name)


def test_a_nuisance_that_tells_the_class_gets_a_warning(tmp_path):
    result = train(table(tmp_path, Day=[1, 2, 3, 4] * 6), nuisances="day")
    assert "Warning: each value of day has one class" in told(result)


def test_a_sheet_has_a_nuisance_per_row(tmp_path):
    for name in "abc":
        edf(tmp_path / f"{name}.edf")
    # Unless it is known, `state` looks like a slip for `start`.
    rows = "file,Person,State\na.edf,p,fresh\nb.edf,p,n/a\nc.edf,q,tired"
    result = train(save(tmp_path / "s.csv", rows), nuisances="person,state", **HANDS)
    assert nuisances(result)[1:] == [("state", ["fresh"] * 3 + [""] * 3 + ["tired"] * 3)]
    assert len(new(tmp_path / "s.csv", result).x) == 9


def test_one_epochs_file_may_lack_a_nuisance(tmp_path):
    write_epochs(tmp_path / "ann-epo.fif")
    write_epochs(tmp_path / "bo-epo.fif", metadata=pd.DataFrame({"Block": [1, 2, None]}))
    assert nuisances(train(tmp_path, nuisances="block"))[1] == ("block", [""] * 3 + ["1", "2", ""])
    with pytest.raises(UserError, match="blok has no value"):
        train(tmp_path, nuisances="blok")


def test_bids_has_nuisances_in_file_names_and_among_its_participants(tmp_path):
    save(tmp_path / "dataset_description.json", "{}")
    people = "participant_id\tSite\nsub-d\tn/a\nsub-b\tsouth\nsub-a\tnorth\n"
    save(tmp_path / "participants.tsv", people)
    for name in (
        "a_ses-pre_task-t_run-01",
        "b_ses-post_task-t_run-1",
        "c_task-t_run-2",
        "d_task-t",
    ):
        folders = [part for part in f"sub-{name}".split("_") if part[:3] in ("sub", "ses")]
        edf(tmp_path.joinpath(*folders, "eeg", f"sub-{name}_eeg.edf"))
    result = train(tmp_path, nuisances="Session,run,site", **HANDS)
    assert {name: values[::3] for name, values in nuisances(result)} == {
        "subject": ["a", "b", "c", "d"],
        "session": ["pre", "post", "", ""],
        "run": ["1", "1", "2", ""],
        "site": ["north", "south", "", ""],
    }
    with pytest.raises(UserError, match=r"Unknown column 'age'.* site, sub, session"):
        train(tmp_path, nuisances="age", **HANDS)
    save(tmp_path / "participants.tsv", people + "sub-a\tsouth")
    with pytest.raises(UserError, match="line 5 lists sub-a again"):
        train(tmp_path, nuisances="site", **HANDS)
