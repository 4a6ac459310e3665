from dataclasses import replace

import numpy as np
import pytest
from support import make_trials

from autobayes.data.mirror import mirrored_channels
from autobayes.errors import UserError
from autobayes.features.alignment import align


def test_each_subject_of_a_table_is_standardised_without_labels():
    trials = make_trials(shift=5)
    aligned = align(trials)
    own = aligned.x[trials.subject == "p2"]
    np.testing.assert_allclose([own.mean(axis=0), own.std(axis=0) - 1], 0, atol=1e-5)
    np.testing.assert_array_equal(align(replace(trials, y=trials.y[::-1])).x, aligned.x)
    assert "transductive" in aligned.provenance.scope


def test_each_subject_of_a_signal_is_whitened_even_after_an_average_reference():
    trials = make_trials("signal")
    trials = replace(trials, x=1e-5 * trials.x)
    referenced = replace(trials, x=trials.x - trials.x.mean(axis=1, keepdims=True))
    for data, expected in ((trials, np.eye(3)), (referenced, np.eye(3) - 1 / 3)):
        own = align(data).x[trials.subject == "p1"]
        np.testing.assert_allclose(np.cov(np.hstack(own), bias=True), expected, atol=1e-4)


def test_a_subject_with_one_class_is_refused():
    trials = make_trials()
    with pytest.raises(UserError, match="Subject p0 has only the class 'c1'"):
        align(trials.take((trials.subject != "p0") | (trials.y == 1)))


def test_mirror_twins():
    channels = ["C3", "Cz", "C4", "T10", "T9", "P7", "EOG"]
    assert mirrored_channels(channels).tolist() == [2, 1, 0, 4, 3, 5, 6]
