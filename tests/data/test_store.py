import json

import numpy as np
import pytest

from autobayes import store
from autobayes.config.split import SplitSettings
from autobayes.data.scaling import Scaler
from autobayes.errors import UserError
from autobayes.files import write_arrays


def test_nested_things_come_back_whole(tmp_path):
    shared = np.arange(3, dtype=np.float32)
    thing = {
        ("a", 1): [Scaler(shared, shared), None, np.float32(0.5), "ü", float("inf")],
        "array": {"items": np.array(["x", "y"])},
        "settings": SplitSettings(folds="each"),
    }
    store.save(thing, tmp_path / "thing.npz")
    read = store.load(tmp_path / "thing.npz")
    scaler, *rest = read["a", 1]
    assert scaler.mean is scaler.deviation
    assert scaler.mean.dtype == np.float32
    assert scaler.mean.tolist() == [0, 1, 2]
    assert rest == [None, 0.5, "ü", float("inf")]
    assert read["array"]["items"].tolist() == ["x", "y"]
    assert read["settings"] == thing["settings"]


@pytest.mark.parametrize("name", ["files:os.system", "files:write_text", "files:Path", "none:X"])
def test_a_file_can_name_only_our_dataclasses(tmp_path, name):
    tree = json.dumps({"class": name, "fields": {"items": []}}).encode()
    write_arrays(tmp_path / "thing.npz", {"tree": np.array(tree)}, store.FORMAT_VERSION)
    with pytest.raises(UserError, match="no stored class"):
        store.load(tmp_path / "thing.npz")


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    write_arrays(tmp_path / "thing.npz", {}, store.FORMAT_VERSION + 1)
    with pytest.raises(UserError, match="Upgrade"):
        store.load(tmp_path / "thing.npz")
