import numpy as np
import pytest
import sklearn
import torch
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import make_trials

from autobayes import AutoBayesClassifier, HBNNClassifier

ROUNDING = "float32 products round by a row's place and its batch's size; tested below to 1e-5"
INVARIANCE = ("check_methods_subset_invariance", "check_methods_sample_order_invariance")


def excused(estimator):
    return dict.fromkeys(INVARIANCE if isinstance(estimator, AutoBayesClassifier) else (), ROUNDING)


def small_autobayes(**changes):
    settings = {"baselines": [], "training": {"epochs": 6, "width": 16}, "random_state": 0}
    return AutoBayesClassifier(["A"], **settings | changes)


def small_hbnn():
    return HBNNClassifier((8,), learning_rate=0.1, random_state=0)


@parametrize_with_checks(
    [small_autobayes(), small_hbnn()],
    expected_failed_checks=excused,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ["table", "signal"])
@pytest.mark.parametrize(
    "make", [lambda: small_autobayes(baselines=["logistic_regression"]), small_hbnn]
)
def test_learns_names_and_predicts_each_trial_on_its_own(make, kind):
    trials = make_trials(kind, shift=0.5)
    y, new = np.array(trials.classes)[trials.y], trials.subject == "p3"
    model = make().fit(trials.x[~new], y[~new], groups=trials.subject[~new])
    assert model.score(trials.x[new], y[new]) > 0.8
    alone = np.vstack([model.predict_proba(x[None]) for x in trials.x[:5]])
    np.testing.assert_allclose(alone, model.predict_proba(trials.x)[:5], atol=1e-5)
    backwards = model.predict_proba(trials.x[::-1])
    np.testing.assert_allclose(backwards[::-1], model.predict_proba(trials.x), atol=1e-5)


def test_groups_reach_fit_through_a_pipeline_in_cross_validation():
    trials = make_trials()
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(
            make_pipeline(StandardScaler(), small_hbnn()),
            trials.x,
            trials.y,
            cv=GroupKFold(2),
            params={"groups": trials.subject},
            return_estimator=True,
        )
    seen = [set(pipeline[-1].groups_) for pipeline in found["estimator"]]
    assert [len(subjects) for subjects in seen] == [2, 2]
    assert seen[0] | seen[1] == {"p0", "p1", "p2", "p3"}


def test_a_known_subject_gets_their_own_weights():
    """Two people use opposite labels for the same trials, so only the subject can tell."""
    x = np.random.default_rng(0).normal(size=(200, 2))
    subject = np.arange(200) % 2
    y = (x[:, 0] > 0) ^ subject
    model = small_hbnn().fit(x, y, groups=subject)
    assert (model.predict(x, groups=subject.astype(float)) == y).mean() > 0.9
    assert (model.predict(x) == y).mean() < 0.7


@pytest.mark.filterwarnings("ignore")
def test_runs_inside_a_moabb_cross_subject_evaluation(tmp_path, monkeypatch):
    for variable in ("HOME", "_MNE_FAKE_HOME_DIR", "MNE_DATA", "MOABB_RESULTS"):
        monkeypatch.setenv(variable, str(tmp_path))
    import mne
    from moabb.datasets.fake import FakeDataset
    from moabb.evaluations import CrossSubjectEvaluation
    from moabb.paradigms import LeftRightImagery

    class Lateral(FakeDataset):
        def _generate_raw(self, n_events, duration):
            raw = super()._generate_raw(n_events, duration)
            for start, _, code in mne.find_events(raw, verbose="error"):
                raw[0, start : start + 192] = raw[0, start : start + 192][0] * (1 + 3 * (code == 1))
            return raw

    dataset = Lateral(["left_hand", "right_hand"], n_subjects=3, n_sessions=1, n_runs=1, seed=0)
    evaluation = CrossSubjectEvaluation(
        paradigm=LeftRightImagery(), datasets=[dataset], overwrite=True, hdf5_path=str(tmp_path)
    )
    results = evaluation.process({"autobayes": make_pipeline(small_autobayes())})
    assert len(results) == 3
    assert results["score"].min() > 0.9


@pytest.mark.parametrize("make", [small_autobayes, small_hbnn])
def test_fitting_leaves_the_callers_tiny_numbers_alone(make):
    torch.set_flush_denormal(False)
    trials = make_trials()
    make().fit(trials.x, trials.y, groups=trials.subject)
    assert np.finfo(np.float64).tiny / 2 > 0


def test_epochs_give_what_their_array_does_and_are_matched_by_name():
    import mne

    trials, names = make_trials("signal", shift=0.3), ["EEG C3-REF", "cz", "C4.."]
    info = mne.create_info(names, trials.sfreq, "eeg")
    epochs = mne.EpochsArray(trials.x, info, verbose="error")
    settings = {"quick": True, "random_state": 0}
    from_epochs = AutoBayesClassifier(**settings).fit(epochs, trials.y, groups=trials.subject)
    from_array = AutoBayesClassifier(**settings, sfreq=trials.sfreq, channels=names)
    expected = from_array.fit(trials.x, trials.y, groups=trials.subject).predict_proba(trials.x)
    assert from_epochs.model_.spec.channels == ("C3", "Cz", "C4")
    reordered = epochs.copy().reorder_channels(names[::-1])
    np.testing.assert_allclose(from_epochs.predict_proba(reordered), expected, atol=1e-5)
    one_by_one = [epochs[row] for row in range(3)]
    np.testing.assert_allclose(from_epochs.predict_proba(one_by_one), expected[:3], atol=1e-5)
