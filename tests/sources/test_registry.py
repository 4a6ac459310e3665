import pytest

from autobayes.datasets.registry import resolve_dataset
from autobayes.errors import UserError


def test_a_name_with_a_sheet_is_a_data_set():
    module, source, _ = resolve_dataset("my-lab_2", {"my-lab_2": {"sheet": "samples.csv"}})
    assert (module, source.title, source.protocols) == ("sheet", "my-lab_2", ("cross_subject",))


@pytest.mark.parametrize("name", ["demo", "tables", "Logs", "figures", "MI"])
def test_a_name_that_would_share_a_folder_is_refused(name):
    with pytest.raises(UserError, match="would share the results folder"):
        resolve_dataset(name, {name: {"sheet": "samples.csv"}})


@pytest.mark.parametrize("name", ["../up", "a/b", "a b", "report.html", "{x}", "-x", ""])
def test_a_name_that_is_no_plain_folder_name_is_refused(name):
    with pytest.raises(UserError, match="names a folder"):
        resolve_dataset(name, {name: {"sheet": "samples.csv"}})


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("stres", {}, "Did you mean 'stress'"),
        ("mine", {"band": [1, 2]}, r"set `data\.mine\.sheet`"),
        ("mi", {"band": [30, 8]}, r"data\.mi\.band.*30 is not below 8"),
        ("mi", {"window": [1, 1]}, "must end after it starts"),
        ("mi", {"channels": ["C3", "C3"]}, "'C3' is listed twice"),
        ("mi", {"subjects": []}, r"data\.mi\.subjects"),
        ("mine", {"sheet": "s.csv", "step": 1}, "set window too"),
        ("asl", {"axes": ["time", "time"]}, "once each"),
    ],
)
def test_bad_settings_are_refused(name, settings, message):
    with pytest.raises(UserError, match=message):
        resolve_dataset(name, {name: settings})
