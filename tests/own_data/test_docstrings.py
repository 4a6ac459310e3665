"""Each public name and method has a numpydoc docstring, whose example runs on simulated EMG."""

import doctest
import inspect

import numpy as np
import pytest
from own_data.people import CLASSES, person

import autobayes
from autobayes.model.stream import Stream

_METHODS = {
    "Model": [
        "prepare",
        "predict_proba",
        "predict",
        "predict_interval",
        "calibrate",
        "suggest",
        "stream",
        "evaluate",
        "for_subject",
        "save",
        "load",
    ],
    "AutoBayesClassifier": ["fit", "predict_proba", "predict"],
    "AutoBayesRegressor": ["predict"],
    "HBNNClassifier": ["fit"],
}
PUBLIC = [getattr(autobayes, name) for name in autobayes.__all__ if name != "__version__"]
PUBLIC += [getattr(getattr(autobayes, kind), n) for kind, names in _METHODS.items() for n in names]


@pytest.fixture(scope="module")
def names(quick):
    x, y = map(np.concatenate, zip(*map(person, range(9)), strict=True))
    (x_new, y_new), labels, subject = person(100), np.array(CLASSES), np.arange(len(y)) // 120
    classifier = autobayes.AutoBayesClassifier(quick=True, sfreq=100.0, random_state=0)
    data = {"X": x, "y": labels[y], "subject": subject, "X_new": x_new, "y_new": labels[y_new]}
    data |= {"model": quick, "classifier": classifier.fit(x, labels[y], subject)}
    public = {name: getattr(autobayes, name) for name in autobayes.__all__}
    return data | public | {"np": np, "autobayes": autobayes}


@pytest.mark.parametrize("thing", [*PUBLIC, Stream.push], ids=lambda thing: thing.__qualname__)
def test_the_parameters_are_described_and_the_example_runs(thing, names, tmp_path):
    text = inspect.getdoc(thing)
    if thing not in (autobayes.Model, autobayes.Result, autobayes.Comparison):
        listed = text.partition("Parameters\n----------\n")[2].splitlines()
        described = {n for line in listed for n in line.partition(" : ")[0].split(", ")}
        assert set(inspect.signature(thing).parameters) - {"self"} <= described
    example = doctest.DocTestParser().get_doctest(text, names | {"folder": tmp_path}, "", "", 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
