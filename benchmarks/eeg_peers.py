"""Score ``fit`` on four EEG sets beside the field's usual pipelines, on the same unseen people.

The peers are built from pyRiemann and scikit-learn, and learn from each fold's training and
validation people. Scores are balanced accuracy over all trials, and ``mean_of_people`` counts each
person alike. ``lead`` is the quick ensemble's paired lead over the row, and ``ours`` that of our
baseline of the same name. A peer's CPU time is that of its features and five fits.
Ours is the whole command's, with its controls, report and final model. Where a control takes a part
of our lead, a further row has what is left.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from harness.eeg_sets import band_passed, write_arrays
from harness.tables import report
from harness.timing import run_autobayes
from pyriemann.estimation import Covariances, XdawnCovariances
from pyriemann.tangentspace import TangentSpace
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.verdict import Verdict
from autobayes.model.fold import Fold

# The band of each set's tangent space. An evoked potential has other peers.
DATASETS = {"mi_motor": (8, 30), "p300_gtn": None, "eegmat": (1, 40), "adhd": (1, 40)}
_POWER_BANDS = ((1, 4), (4, 8), (8, 13), (13, 20), (20, 30), (30, 45))
_N_FOLDS = 5

# What computes the features of all trials, and the classifier that reads them.
Peer = tuple[Callable[[], np.ndarray], Any]


def peers(trials: Trials, band: tuple[float, float] | None) -> dict[str, Peer]:
    """Return the pipelines that do not read the test person, by name."""
    x, sfreq = np.asarray(trials.x, dtype=np.float64), trials.sfreq or 1

    def logistic(inverse_penalty: float) -> LogisticRegression:
        return LogisticRegression(C=inverse_penalty, class_weight="balanced", max_iter=300)

    def filtered(low: float, high: float) -> np.ndarray:
        return band_passed(x, (low, min(high, sfreq / 2 - 1)), sfreq, 4)

    def bin_means() -> np.ndarray:
        size = round(0.04 * sfreq)
        return x[..., : x.shape[2] // size * size].reshape(len(x), -1, size).mean(axis=2)

    def powers() -> np.ndarray:
        bands = (each for each in _POWER_BANDS if each[0] < sfreq / 2 - 2)
        return np.hstack([np.log(filtered(*each).var(axis=2)) for each in bands])

    if band is None:
        xdawn = XdawnCovariances(max(1, min(4, x.shape[1] // 2)), estimator="oas")
        return {
            "lda": (bin_means, LinearDiscriminantAnalysis("lsqr", "auto", [0.5, 0.5])),
            "xdawn": (lambda: x, make_pipeline(xdawn, TangentSpace(), logistic(1))),
        }
    trees = ExtraTreesClassifier(100, min_samples_leaf=3, class_weight="balanced", random_state=0)
    return {
        "tangent_space": (
            lambda: Covariances("oas").transform(filtered(*band)),
            make_pipeline(TangentSpace(), logistic(0.1)),
        ),
        "band_power_logistic": (powers, make_pipeline(StandardScaler(), logistic(0.1))),
        "band_power_trees": (powers, trees),
    }


def run_fit(source: Path, preset: str) -> tuple[float, Trials, list[Fold]]:
    """Return the CPU seconds of a fit, its trials and its folds. An earlier run is read again."""
    out = source.with_name(f"{source.stem}_{preset}")
    timing = out.with_suffix(".seconds")
    if not timing.exists():
        flags = ["--out", out, "--overwrite", "--cores", 1, *["--quick"] * (preset == "quick")]
        timing.write_text(str(run_autobayes(["fit", source, *flags], source.parent)))
    repeat = out / "results/data/cross_subject/repeat0"
    folds = [Fold.open(repeat / "splits.npz", n, repeat / f"fold{n}") for n in range(_N_FOLDS)]
    return float(timing.read_text()), Trials.load(out / "results/input"), folds


def compare(source: Path, band: tuple[float, float] | None, default: bool) -> list[dict[str, Any]]:
    """Return a row for each of our presets, and for each peer."""
    seconds, trials, folds = run_fit(source, "quick")
    cases = Cases.of(trials, [fold.split for fold in folds])

    def our(name: str, folds: list[Fold]) -> np.ndarray:
        return cases.pick(fold.posteriors(name).task for fold in folds)

    def row(side: str, answers: np.ndarray, seconds: float) -> dict[str, Any]:
        estimate = cases.score(answers).estimate
        about = {"work": source.stem, "side": side, "cpu_seconds": seconds}
        about |= estimate.columns("balanced_accuracy")
        about["mean_of_people"] = cases.per_person(answers).value
        lead = cases.score(quick).estimate - estimate
        return about | ({} if side == "quick" else lead.columns("lead"))

    quick = our("ensemble", folds)
    rows = [row("quick", quick, seconds)]
    verdict = Verdict.load(source.with_name(f"{source.stem}_quick"))
    for control in verdict.controls:
        if control.balanced and (control.confound or control.partial):
            about = {"work": source.stem, "side": f"without_{control.name}"}
            rows.append(about | control.balanced.columns("balanced_accuracy"))
    if default:
        seconds, _, full = run_fit(source, "default")
        rows.append(row("default", our("ensemble", full), seconds))
    for name, (features, classifier) in peers(trials, band).items():
        began, tasks = time.process_time(), []
        seen = features()
        for split in (fold.split for fold in folds):
            fitted = clone(classifier).fit(seen[split.known], trials.y[split.known])
            tasks.append(fitted.predict_proba(seen[split.test]))
        rows.append(row(name, cases.answers(tasks), time.process_time() - began))
        if not name.startswith("band_power"):
            ours, theirs = (
                cases.score(a).estimate for a in (our(name, folds), cases.answers(tasks))
            )
            rows[-1] |= (ours - theirs).columns("ours")
    return rows


def main() -> None:
    """Run each side once on each data set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", choices=DATASETS, default=list(DATASETS))
    parser.add_argument("--default", nargs="*", default=[], help="sets for the default fit too")
    parser.add_argument("--keep", type=Path, help="a folder for the fits, which a rerun reads")
    arguments, rows = parser.parse_args(), []
    with threadpool_limits(1), TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        for name in arguments.datasets:
            source = folder / f"{name}.npz"
            source = source if source.exists() else write_arrays(name, source)
            rows += compare(source, DATASETS[name], name in arguments.default)
    columns = dict.fromkeys(column for row in sorted(rows, key=len)[::-1] for column in row)
    report("eeg_peers", [columns | row for row in rows], "five folds of unseen people, one seed")


if __name__ == "__main__":
    main()
