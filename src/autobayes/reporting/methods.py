"""A paragraph on the methods of one run, with its references, to start a paper's from."""

from collections.abc import Callable, Mapping

from autobayes.data.trials import levels_of
from autobayes.evaluation.verdict import Verdict, what_it_sees
from autobayes.reporting.results import DatasetResults, Row

_REFERENCES = {
    "autobayes": "Demir, Koike-Akino, Wang and Erdoğmuş (2021). AutoBayes: automated Bayesian "
    "graph exploration for nuisance-robust inference. IEEE Access 9.",
    "hierarchy": "Joshi, Ghosh, Betke, Sclaroff and Pfister (2017). Personalizing gesture "
    "recognition using hierarchical Bayesian neural networks. CVPR.",
    "alignment": "He and Wu (2020). Transfer learning for brain-computer interfaces: a Euclidean "
    "space data alignment approach. IEEE Transactions on Biomedical Engineering 67(2).",
    "strata": "Mantel and Haenszel (1959). Statistical aspects of the analysis of data from "
    "retrospective studies of disease. Journal of the National Cancer Institute 22(4).",
    "kernels": "Dempster, Schmidt and Webb (2021). MiniRocket: a very fast (almost) deterministic "
    "transform for time series classification. KDD.",
    "extra_trees": "Geurts, Ernst and Wehenkel (2006). Extremely randomized trees. Machine "
    "Learning 63(1).",
    "tangent_space": "Barachant, Bonnet, Congedo and Jutten (2012). Multiclass brain-computer "
    "interface classification by Riemannian geometry. IEEE Transactions on Biomedical Engineering "
    "59(4).",
    "eegnet": "Lawhern et al. (2018). EEGNet: a compact convolutional neural network for EEG-based "
    "brain-computer interfaces. Journal of Neural Engineering 15(5).",
    "hudgins": "Hudgins, Parker and Scott (1993). A new strategy for multifunction myoelectric "
    "control. IEEE Transactions on Biomedical Engineering 40(1).",
    "xdawn": "Rivet, Souloumiac, Attina and Gibert (2009). xDAWN algorithm to enhance evoked "
    "potentials. IEEE Transactions on Biomedical Engineering 56(8).",
    "cca": "Lin, Zhang, Wu and Gao (2007). Frequency recognition based on canonical correlation "
    "analysis for SSVEP-based BCIs. IEEE Transactions on Biomedical Engineering 54(6).",
}
_TESTED = {
    "paper": "held-out trials of subjects who were also in training",
    "blocked": "the later trials of subjects who were also in training",
    "cross_session": "the later sessions of subjects whose first was in training",
}


def methods(results: DatasetResults, versions: Mapping[str, str]) -> tuple[str, list[str]]:
    """Return the paragraph for the verdict's protocol, and the references that it numbers."""
    cited: list[str] = []

    def cite(key: str) -> str:
        if key in _REFERENCES and _REFERENCES[key] not in cited:
            cited.append(_REFERENCES[key])
        return f" [{cited.index(_REFERENCES[key]) + 1}]" if key in _REFERENCES else ""

    protocol, trials = results.main_protocol, results.trials
    found = results.verdict(protocol)
    scores = {name: row for name, row in results.scores(protocol).items() if row["status"] == "ok"}
    shape = {
        "table": "{} features",
        "signal": "{} channels × {} samples",
        "image": "{} × {} pixels",
    }
    sentences = [
        f"The data ({results.label}) comprised {len(trials):,} trials of {len(trials.classes)} "
        f"classes from {len(levels_of(trials.subject))} subjects. A trial had "
        + shape[trials.kind].format(*trials.x.shape[1:])
        + (f" at {trials.sfreq:g} Hz." if trials.sfreq else "."),
        results.preparation or trials.provenance.preparation,
        _design(found),
    ]
    if results.trials_folder.name == "aligned":
        how = f"whitened{cite('alignment')}" if trials.kind == "signal" else "standardised"
        sentences.append(
            f"Each subject was {how} on all of their own unlabelled trials, so the scores are "
            "transductive."
        )
    sentences += [
        _learners(scores, results.preset, cite),
        _evaluation(results, found),
        _controls(found, trials.kind, cite),
    ]
    if found.calibration_gain is not None:
        parts = "earlier bouts, and was scored on their later bouts"
        if "no_controls" in found.caveats:
            parts = "earlier half of each class, with no gap, and was scored on the later half"
        sentences.append(
            f"Calibration used a hierarchical model of the person{cite('hierarchy')}, in the way "
            f"that did best on held-out training subjects. It adapted on each test subject's "
            f"{parts}."
        )
    software = ", ".join(f"{name} {number}" for name, number in versions.items())
    return " ".join(filter(None, [*sentences, f"Software: {software}."])), cited


def _learners(scores: Mapping[str, Row], preset: str, cite: Callable[[str], str]) -> str:
    def named(role: str) -> list[str]:
        return [name for name, row in scores.items() if row["role"] == role]

    parts = []
    if graphs := named("graph"):
        parts.append(f"{len(graphs)} AutoBayes graph models{cite('autobayes')} (preset {preset})")
    if views := [name.removeprefix("ridge_") for name in named("head") if name != "ridge_joint"]:
        listed = ", ".join(view + cite(view) for view in views)
        parts.append(f"ridge classifiers on fixed features ({listed}) and on their radial basis")
    if blended := [name for name in named("baseline") if scores[name].get("weight")]:
        parts.append(f"the baselines {', '.join(name + cite(name) for name in blended)}")
    return (
        f"The decoder was an ensemble of {'; '.join(parts)}. It took a weighted mean of their log "
        "probabilities, with weights fitted on predictions for held-out training data."
    )


def _design(found: Verdict) -> str:
    if found.design == "between_people":
        return "Each subject had one class."
    facts = ["in a single bout each"] * ("one_bout" in found.caveats)
    facts += [f"in a fixed order ({', '.join(found.order)})"] * bool(found.order)
    return f"The classes were recorded {', and '.join(facts)}." * bool(facts)


def _evaluation(results: DatasetResults, found: Verdict) -> str:
    unseen, n_folds = found.test_subjects == "unseen", results.n_folds.get(found.protocol, 1)
    tested = "subjects who were never in training" if unseen else _TESTED[found.protocol]
    refit = " Members were then refitted with the validation data."
    pooling, stratified = "Balanced accuracy pools all test trials.", ""
    if found.scored == "people":
        stratified = ", stratified by class"
        pooling = (
            "Each subject's log probabilities were averaged into one answer, and the scores "
            "count subjects."
        )
    units = "subjects" if found.interval_over == "people" else "stretches of time"
    widened = ", and widened for the covariance of the folds" * (n_folds > 1)
    floor = f" A score's interval is at least Wilson's{widened}." * (found.p_value is not None)
    return (
        f"It was tested on {tested}, in {n_folds} split{'s' * (n_folds > 1)}{stratified}. Every "
        f"setting was chosen without the test data.{refit * results.refit.get(found.protocol, 0)} "
        f"{pooling} The 95% intervals, and the paired tests, come from the jackknife over {units} "
        f"and Student's t, with Holm's correction of p values.{floor}"
    )


def _controls(found: Verdict, kind: str, cite: Callable[[str], str]) -> str:
    if not found.controls:
        return ""
    single = f"each single {'column' if kind == 'table' else 'channel'}"
    seen = [
        single if control.name.startswith("channel:") else what_it_sees(control.name, kind)
        for control in found.controls
    ]
    confounds = ", and ".join(what_it_sees(name, kind) for name in found.confounds)
    outcome = {
        "chance": "The score was not above chance, so there was no lead to explain.",
        "confounded": f"That was so for {confounds}.",
        "above_chance": "None did.",
    }[found.status]
    return (
        f"Control classifiers on the same folds saw only one thing each: {'; '.join(seen)}. The "
        f"ensemble was scored again within strata of each control{cite('strata')}, and a control "
        f"counted as a confound if that took away over half of its lead over chance. {outcome}"
    )
