import numpy as np
from sources.publishers import load

SMALL = {"n_subjects": 3, "trials_per_class": 20}


def test_each_class_weakens_the_rhythm_at_its_own_site(tmp_path):
    trials = load("simulated", tmp_path, shift=0, band=[8, 12], **SMALL)
    assert trials.x.shape == (180, 8, 64)
    power = [trials.x[trials.y == label].var(axis=2).mean(axis=0) for label in range(3)]
    assert [trials.channels[site] for site in np.argmin(power, axis=1)] == ["C4", "C3", "Cz"]
    assert trials.provenance.scope == "simulated"


def test_shift_sets_how_far_subjects_differ(tmp_path):
    def spread(shift):
        trials = load("simulated", tmp_path, shift=shift, **SMALL)
        levels = [trials.x[trials.subject == s].std(axis=(0, 2)) for s in set(trials.subject)]
        return np.log(levels).std(axis=0).mean()

    assert spread(1) > 5 * spread(0)


def test_the_seed_decides_the_data(tmp_path):
    tiny = {"n_subjects": 1, "trials_per_class": 2}
    first, again, other = (load("simulated", tmp_path, seed=s, **tiny).x for s in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
