"""A paragraph on the methods of one run, with its references, to start a paper's from."""

from collections.abc import Callable, Iterable, Mapping

from autobayes.evaluation.scores import Scores
from autobayes.evaluation.verdict import Verdict
from autobayes.reporting.advice import what_it_sees
from autobayes.reporting.results import DatasetResults
from autobayes.reporting.summary import listed

_REFERENCES = {
    "autobayes": "Demir, Koike-Akino, Wang and Erdoğmuş (2021). AutoBayes: automated Bayesian "
    "graph exploration for nuisance-robust inference. IEEE Access 9.",
    "hierarchy": "Joshi, Ghosh, Betke, Sclaroff and Pfister (2017). Personalizing gesture "
    "recognition using hierarchical Bayesian neural networks. CVPR.",
    "alignment": "He and Wu (2020). Transfer learning for brain-computer interfaces: a Euclidean "
    "space data alignment approach. IEEE Transactions on Biomedical Engineering 67(2).",
    "strata": "Mantel and Haenszel (1959). Statistical aspects of the analysis of data from "
    "retrospective studies of disease. Journal of the National Cancer Institute 22(4).",
    "bins": "Imani and White (2018). Improving regression performance with distributional losses. "
    "ICML.",
    "conformal": "Chernozhukov, Wüthrich and Zhu (2021). Distributional conformal prediction. PNAS "
    "118(48).",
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
    "within_subject": "the later bouts or trials of each subject, with members that were fitted on "
    "that subject alone and weights that all subjects shared",
}
_MEASUREMENT = (
    "Its classes were ordered bins of the training labels{}, and its prediction the posterior's "
    "median. Prediction intervals were set on held-out training data{}. Chance was the error of "
    "the training median, and any controls saw the label as three ranges."
)
_SHAPES = {"table": "{} features", "signal": "{} channels × {} samples", "image": "{} × {} pixels"}


def methods(results: DatasetResults, versions: Mapping[str, str]) -> tuple[str, list[str]]:
    """Return the paragraph for the verdict's protocol, and the references that it numbers."""
    cited: dict[str, int] = {}

    def cite(key: str) -> str:
        return f" [{cited.setdefault(key, len(cited) + 1)}]" if key in _REFERENCES else ""

    trials, found = results.trials, results.verdicts[results.main_protocol]
    labels = "of a measurement" if found.agreement else f"of {len(trials.classes)} classes"
    sentences = [
        f"The data ({results.label}) comprised {len(trials):,} trials {labels} from "
        f"{results.n_subjects} subjects. A trial had "
        + _SHAPES[trials.kind].format(*trials.x.shape[1:])
        + (f" at {trials.sfreq:g} Hz." if trials.sfreq else "."),
        results.preparation or trials.provenance.preparation,
        f"Each subject had one {'value' if found.agreement else 'class'}."
        * (found.design == "between_people"),
        "Each class was recorded in a single bout." * ("one_bout" in found.caveats),
        f"The classes came in a fixed order ({', '.join(found.order)})." * bool(found.order),
    ]
    if results.trials_folder.name == "aligned":
        how = f"whitened{cite('alignment')}" if trials.kind == "signal" else "standardised"
        sentences.append(
            f"Each subject was {how} on all of their own unlabelled trials, so the scores are "
            "transductive."
        )
    sentences += [
        _learners(results.scores[found.protocol], results.preset, cite),
        _MEASUREMENT.format(cite("bins"), cite("conformal")) if found.agreement else "",
        _evaluation(results, found),
        _controls(found, trials.kind, cite) if found.controls else "",
    ]
    if found.context:
        sentences.append(
            "Scores with context came from a further model of each window's predictions and its "
            "neighbours', which was fitted on held-out training data."
            + " As the labels followed a script, each subject's bouts were shuffled for those."
            * found.context["scripted"]
            + " All other scores are of single windows."
        )
    if found.calibration_gain is not None:
        sentences.append(
            f"Calibration used a hierarchical model of the person{cite('hierarchy')}, in the way "
            "that did best on held-out training subjects. It adapted on each test subject's "
            "earlier bouts, and was scored on their later bouts."
        )
    sentences.append(f"Software: {', '.join(map(' '.join, versions.items()))}.")
    return " ".join(filter(None, sentences)), [_REFERENCES[key] for key in cited]


def _learners(scores: Scores, preset: str, cite: Callable[[str], str]) -> str:
    def named(role: str) -> str:
        """List the members of the ensemble, which are those that have a weight."""
        names = (
            m.name.removeprefix("ridge_") for m in scores.with_role(role) if m.weight is not None
        )
        return ", ".join(name + cite(name) for name in names)

    graphs = scores.with_role("graph")
    inputs = listed([*dict.fromkeys(model.inputs for model in graphs if model.scores)])
    parts = [
        graphs
        and f"{len(graphs)} AutoBayes graphs{cite('autobayes')} ({preset} preset, on {inputs})",
        (heads := named("head")) and f"linear classifiers on sets of features ({heads})",
        (baselines := named("baseline")) and f"baselines ({baselines})",
    ]
    return (
        f"The decoder was an ensemble of {listed([str(part) for part in parts if part])}. It took "
        "a weighted mean of their log probabilities, with weights fitted on predictions for "
        "held-out training data."
    )


def _evaluation(results: DatasetResults, found: Verdict) -> str:
    unseen, n_folds = found.test_subjects == "unseen", results.n_folds.get(found.protocol, 1)
    tested = "subjects who were never in training" if unseen else _TESTED[found.protocol]
    refit = " Members were then refitted with the validation data."
    pooling = {
        "trials": "The score pools all test trials.",
        "people": "Folds were stratified by class. "
        * (not found.agreement)
        + "Each subject's log probabilities were averaged into one answer, and the scores count "
        "subjects.",
    }
    units = "subjects" if found.interval_over == "people" else "stretches of time"
    interval = "symmetric" if found.agreement else "at least Wilson's"
    widened = ", and widened for the covariance of the folds" * (n_folds > 1)
    return (
        f"It was tested on {tested}, in {n_folds} split{'s' * (n_folds > 1)}. Every setting was "
        f"chosen without the test data.{refit * results.refit.get(found.protocol, 0)} "
        f"{pooling[found.scored]} The 95% intervals, and the paired tests, come from the jackknife "
        f"over {units} and Student's t, with Holm's correction of p values. A score's interval is "
        f"{interval}{widened}."
    )


def _controls(found: Verdict, kind: str, cite: Callable[[str], str]) -> str:
    def seen(names: Iterable[str]) -> str:
        return listed([what_it_sees(name, kind) for name in names])

    outcome = {
        "chance": "The score was not above chance, so there was no lead to explain.",
        "confounded": f"That was so for {seen(found.confounds)}.",
        "above_chance": "None did.",
    }[found.status]
    return (
        "Control classifiers on the same folds saw only one thing each: "
        f"{seen(control.name for control in found.controls)}. The ensemble was scored again within "
        f"strata of each control{cite('strata')}. A control counted as a confound if that took "
        "over half of the lead over chance, or if it did about as well as the ensemble and the "
        f"rest could not be told from chance. {outcome}"
        + f" A fifth or more was taken by {seen(found.partial_confounds)}."
        * bool(found.partial_confounds)
        + f" No check was possible for {seen(found.unchecked)}." * bool(found.unchecked)
    )
