from itertools import combinations

import numpy as np
import pytest
from harness.traps import study

from autobayes.config.split import SplitSettings
from autobayes.data.copies import find_copies
from autobayes.data.protocols import make_splits, write_splits
from autobayes.data.selection import held_out_units
from autobayes.data.splits import read_split
from autobayes.errors import UserError


def table(x, n_people=10):
    return study(x, np.arange(len(x)) % 2, n_people)


def twins(n_people=12, n_copied=3):
    """Each second person has some of the rows of the one before."""
    x = np.random.default_rng(0).normal(size=(n_people // 2, 2, 40, 8))
    x[:, 1, :n_copied] = x[:, 0, :n_copied]
    return table(x.reshape(-1, 8), n_people)


def by_chance(kind, rng):
    habit = np.repeat(rng.normal(size=(10, 1)), 100, axis=0)
    answers = np.rint(habit + rng.normal(size=(1000, 1)) + rng.normal(0, 0.25, (1000, 20)))
    x = rng.normal(size=(1000, 6))
    return {
        "flags": rng.random((1000, 12)) < 0.1,
        "a few levels": rng.integers(5, size=(1000, 8)),
        "answers that go together": answers.clip(-2, 2),
        "columns of one count": rng.poisson(30, (1000, 1)) ** np.linspace(0.5, 2, 6),
        "flat rows": x * (rng.random((1000, 1)) < 0.8),
        "an imputed mean": np.where(rng.random((1000, 1)) < 0.1, x.mean(axis=0), x),
        "one rounded column": x[:, :1].round(2),
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        "flags",
        "a few levels",
        "answers that go together",
        "columns of one count",
        "flat rows",
        "an imputed mean",
        "one rounded column",
    ],
)
def test_rows_that_coincide_by_chance_are_no_copies(kind):
    for seed in range(3):
        copies = find_copies(table(by_chance(kind, np.random.default_rng(seed))))
        assert not copies.shared
        np.testing.assert_array_equal(copies.original, np.arange(1000))


@pytest.mark.parametrize("kind", ["a few levels", "fewer digits"])
def test_copies_are_found_among_discrete_rows_and_after_rounding(kind):
    rng = np.random.default_rng(0)
    x = 1.0 * rng.integers(4, size=(1000, 7)) if kind == "a few levels" else rng.random((1000, 7))
    x[rng.permutation(100)[:40] + 500] = x[:40].round(4)
    assert list(find_copies(table(x)).shared) == [("p00", "p05")]


def test_people_who_share_copies_stay_in_one_fold_and_one_inner_fold(tmp_path):
    trials = twins(24)
    pair = np.arange(len(trials)) // 80
    write_splits(trials, "cross_subject", SplitSettings(), 0, 5, tmp_path / "splits.npz")
    for split in (read_split(tmp_path / "splits.npz", fold) for fold in range(5)):
        parts = [split.test, split.validation, *split.inner_folds(trials, 4)]
        assert len(parts) == 6
        assert sum(map(len, parts)) == len(trials)
        assert not any(set(pair[a]) & set(pair[b]) for a, b in combinations(parts, 2))
        assert len(set(held_out_units(trials, split, split.known))) == len(set(pair[split.known]))


def test_copies_that_leave_too_few_people_are_refused_by_name():
    with pytest.raises(UserError, match=r"p00 and p01 share 3, .* leaves 3 for 5 folds"):
        make_splits(twins(6), "cross_subject", SplitSettings(), 0)


@pytest.mark.parametrize("protocol", ["paper", "blocked"])
def test_a_persons_own_copies_never_cross_a_split(protocol):
    rng = np.random.default_rng(0)
    source = 2 * rng.integers(150, size=400) + np.arange(400) % 2
    trials = table(rng.normal(size=(300, 8))[source], 1)
    (split,) = make_splits(trials, protocol, SplitSettings(gap=0), 0)
    sides = (split.train, split.validation, split.test)
    assert all(map(len, sides))
    assert not any(set(source[a]) & set(source[b]) for a, b in combinations(sides, 2))
