"""What context learns and claims, on simulated posteriors."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from in_time.lasting import (
    STEP,
    cases_of,
    fitted,
    natural,
    posterior_of,
    rounds,
    trials_of,
    verdict_of,
)
from scipy.signal import lfilter
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score

from autobayes.config.split import SplitSettings
from autobayes.data.posteriors import Posteriors
from autobayes.data.protocols import make_splits
from autobayes.data.script import Script
from autobayes.data.target import Target
from autobayes.data.timeline import Timeline
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.context import ContextScores, agreement
from autobayes.model.context.fitting import fit_context


@pytest.fixture(scope="module")
def study():
    trials = trials_of(natural)
    posterior = posterior_of(trials)
    return trials, posterior, *fitted(trials, posterior)


def whole(trials):
    return Timeline.of_trials(trials, np.arange(len(trials)))


def scored(cases, contexts, posterior, form, arranged):
    """Score each fold's context on its test people, laid out by ``arranged``."""
    said = np.zeros(len(posterior), int)
    for rows, context in zip(cases.rows, contexts, strict=True):
        timeline = arranged(Timeline.of_trials(cases.trials, rows))
        said[rows] = context(posterior, timeline, form)[rows].argmax(axis=1)
    return balanced_accuracy_score(cases.trials.y, said)


def test_lasting_classes_gain_most_from_both_sides_and_are_scored_as_recorded(study):
    trials, posterior, cases, contexts = study
    found = ContextScores.of(cases, [posterior] * 3, contexts).verdict
    both, past = found["both"], found["past"]
    single = balanced_accuracy_score(trials.y, posterior.argmax(axis=1))
    assert not found["scripted"]
    assert single + 0.1 < past["balanced_accuracy"] < both["low"]
    assert both["balanced_accuracy"] == pytest.approx(
        scored(cases, contexts, posterior, "both", lambda t: t)
    )
    assert both["gain_low"] < both["gain"] == pytest.approx(both["balanced_accuracy"] - single)
    assert 0 < past["added_delay"] < 2 * STEP


@pytest.mark.parametrize("form", ["both", "past"])
def test_a_repeated_order_promises_what_shuffled_bouts_deliver(form, monkeypatch):
    trials = trials_of(rounds)
    posterior = posterior_of(trials, signal=0.9)

    def promised_and_delivered():
        cases, contexts = fitted(trials, posterior)
        found = ContextScores.of(cases, [posterior] * 3, contexts).verdict
        shuffles = [
            partial(Timeline.shuffled, labels=trials.y, groups=cases.person, seed=seed)
            for seed in (1, 2, 3)
        ]
        delivered = np.mean([scored(cases, contexts, posterior, form, each) for each in shuffles])
        return found["scripted"], found[form]["balanced_accuracy"], delivered

    scripted, promised, delivered = promised_and_delivered()
    assert scripted
    assert promised == pytest.approx(delivered, abs=0.02)
    assert delivered > balanced_accuracy_score(trials.y, posterior.argmax(axis=1)) + 0.1
    # The study is a trap: taken for natural, it promises what it cannot deliver.
    monkeypatch.setattr(Script, "of", lambda *_: Script(shared=False, natural=True))
    _, promised, delivered = promised_and_delivered()
    assert promised > delivered + 0.04


def irregular(order, rng):
    return np.repeat(order, rng.geometric(1 / 12, len(order)))


@pytest.mark.parametrize(
    ("labels", "shared", "is_natural"),
    [
        (natural, False, True),
        (partial(natural, n_classes=2), False, True),
        (rounds, True, False),
        (lambda rng: np.repeat(np.arange(4), 100), True, False),
        (lambda rng: irregular((np.arange(40) + rng.integers(4)) % 4, rng), True, False),
        (lambda rng: irregular(np.tile([0, 1, 0, 2, 0, 3], 7), rng), True, False),
        (lambda rng: np.repeat(np.arange(40) % 2, rng.integers(8, 16, 40)), True, False),
        (lambda rng: rng.integers(4, size=300), False, False),
        (lambda rng: np.repeat(np.cumsum(rng.integers(1, 4, 40)) % 4, 10), False, False),
    ],
)
def test_only_an_order_that_is_plainly_no_script_is_natural(labels, shared, is_natural):
    trials = trials_of(labels)
    assert Script.of(whole(trials), trials.y, trials.subject) == Script(shared, is_natural)


def test_a_file_for_each_bout_is_a_script_too():
    trials = trials_of(natural)
    files = replace(trials, recording=whole(trials).bouts(trials.y).astype(str))
    assert Script.of(whole(files), files.y, files.subject).shared


def test_a_class_that_is_held_is_not_erased_as_an_offset():
    trials = trials_of(lambda rng: rng.integers(4, size=300), n_people=18)
    posterior = posterior_of(trials, signal=2, offsets=1)
    cases, contexts = fitted(trials, posterior)
    single = balanced_accuracy_score(trials.y, posterior.argmax(axis=1))
    assert scored(cases, contexts, posterior, "past", lambda t: t) > single + 0.02
    held = partial(Timeline.shuffled, labels=trials.y, groups=4 * cases.person + trials.y, seed=0)
    assert scored(cases, contexts, posterior, "both", held) > single - 0.02


def test_under_past_no_later_window_changes_an_earlier_decision(study):
    trials, posterior, _, (context, *_) = study
    changed = posterior.copy()
    changed[300] = posterior[300, ::-1]
    moved = {
        form: (
            context(changed, whole(trials), form) != context(posterior, whole(trials), form)
        ).any(axis=1)
        for form in ("past", "both")
    }
    assert not moved["past"][:300].any()
    assert moved["past"][301]
    assert moved["both"][299]


@pytest.mark.parametrize("border", ["person", "recording", "gap"])
def test_context_never_reaches_over(border, study):
    trials, posterior, _, (context, *_) = study
    later, onset = np.arange(len(trials)) >= 300, STEP * np.arange(len(trials))
    one, two = np.full(len(trials), "a"), np.where(later, "a", "b")
    apart = replace(
        trials,
        nuisances={"subject": two if border == "person" else one},
        recording=two if border == "recording" else one,
        onset=onset + later * 21 * STEP * (border == "gap"),
    )
    for side in later, ~later:
        changed = np.where(side[:, None], posterior[:, ::-1], posterior)
        before, after = (context(each, whole(apart), "both") for each in (posterior, changed))
        np.testing.assert_array_equal(before[~side], after[~side])


def test_times_count_and_the_order_of_rows_does_not(study):
    trials, posterior, _, (context, *_) = study
    rows = np.argsort(trials.y, kind="stable")
    by_class = context(posterior[rows], whole(trials.take(rows)), "both")
    np.testing.assert_allclose(by_class, context(posterior, whole(trials), "both")[rows], atol=1e-5)


@pytest.mark.parametrize("spacing", [0.25, 1, 3])
def test_one_window_at_a_time_gives_the_same_over_any_gaps(spacing, study):
    _, posterior, _, (context, *_) = study
    onset = STEP * spacing * np.cumsum(np.random.default_rng(0).choice([1] * 30 + [2, 9, 90], 400))
    past, timeline = context.past(), Timeline.of(np.arange(400), np.zeros(400), onset)
    live = [*map(past, posterior[:400], onset)]
    np.testing.assert_allclose(live, context(posterior[:400], timeline, "past"), atol=1e-4)


def test_there_is_none_without_times_or_a_gain_or_with_one_label_each(study):
    trials, posterior, *_ = study
    assert fitted(replace(trials, onset=None), posterior)[1] == [None] * 3
    assert fitted(replace(trials, onset=trials.onset % 400), posterior)[1] == [None] * 3
    diagnosed = replace(trials, y=np.arange(len(trials)) // 600 % 4)
    assert fitted(diagnosed, posterior_of(diagnosed))[1] == [None] * 3
    cued = trials_of(lambda rng: rng.integers(4, size=300))
    assert verdict_of(cued, posterior_of(cued)) is None


def test_noise_in_long_bouts_claims_nothing():
    claims = 0
    for seed in range(20):
        trials = trials_of(partial(natural, length=200, mean=40, n_classes=2), 6, seed)
        slow = lfilter([0.3], [1, -0.95], np.random.default_rng(seed).normal(size=len(trials)))
        claims += bool(verdict_of(trials, 1 / (1 + np.exp(np.c_[slow, -slow]))))
    assert claims <= 1


def test_the_test_side_teaches_nothing(study):
    trials, posterior, cases, (context, *_) = study
    split = cases.splits[0]
    tested = np.isin(np.arange(len(trials)), split.test)
    other = replace(trials, y=np.where(tested, trials.y[::-1], trials.y))
    ensemble = Posteriors(np.where(tested[:, None], 0.25, posterior), cross_fitted=split.train)
    again = fit_context(other, split, ensemble, 0)
    np.testing.assert_array_equal(again.stackers["both"].coef, context.stackers["both"].coef)


@pytest.mark.parametrize("protocol", [0, 3])
def test_a_measurement_gains_and_its_intervals_hold(protocol):
    trials, rng = trials_of(natural), np.random.default_rng(0)
    values = lfilter([0.3], [1, -0.97], rng.normal(size=len(trials)))
    values += protocol * np.sin(trials.onset / 100)
    trials = replace(trials, y=1 * (values > 0), classes=("low", "high"), values=values)
    cases = cases_of(trials)
    seen, posteriors, contexts = values + rng.normal(size=len(values)), [], []
    for split in cases.splits:
        middles = Target.of(trials, split.known).spans.mean(axis=1)
        likelihood = np.exp(-np.square(seen[:, None] - middles) / 2)
        posteriors.append(likelihood / likelihood.sum(axis=1, keepdims=True))
        ensemble = Posteriors(posteriors[-1], cross_fitted=split.train)
        contexts.append(fit_context(trials, split, ensemble, 0))
    found = ContextScores.of(cases, posteriors, contexts).verdict
    assert found["scripted"] == bool(protocol)
    assert found["both"]["mae"] < found["past"]["mae"]
    assert found["past"]["gain_low"] > 0
    assert [found[form]["coverage"] for form in ("both", "past")] == pytest.approx(
        [0.9] * 2, abs=0.04
    )


def test_kappa_is_cohens_and_a_new_recording_is_no_change():
    y, said = np.array([0, 0, 1, 1, 2, 2, 0]), np.array([0, 1, 1, 3, 2, 2, 2])
    found = agreement(np.arange(7) % 4 == 0, y, said)
    assert found == {
        "kappa": pytest.approx(cohen_kappa_score(y, said)),
        "changes": 2,
        "true_changes": 2,
    }


@pytest.mark.parametrize(
    ("protocol", "n_people"),
    [("blocked", 1), ("blocked", 4), ("within_subject", 2), ("cross_subject", 3)],
)
@pytest.mark.parametrize("labels", [natural, rounds])
def test_few_or_known_people_gain_too(labels, protocol, n_people):
    trials = trials_of(partial(labels, length=1500), n_people)
    trials = replace(trials, x=np.float32(posterior_of(trials)))
    splits = make_splits(trials, protocol, SplitSettings(folds="each"), 0)
    contexts = [fit_context(trials, split, Posteriors(trials.x), 0) for split in splits]
    found = ContextScores.of(Cases.of(trials, splits), [trials.x] * len(splits), contexts).verdict
    assert found["both"]["gain_low"] > 0
