"""Check ``within_subject``, ``evaluate`` and ``compare`` on real data, and on simulated traps.

- ``own``: a model for each person, on Myo and on motor imagery. Beside the latter stands
  pyRiemann's tangent space, with each person's training and validation trials, at two penalties.
  ``lead`` is our paired lead over it.
- ``cohorts``: fit on Myo's pre-training people, and evaluate on the others. ``ratio`` is the CPU
  time of ``evaluate`` over that of ``predict`` plus that of drawing the evaluation's report.
- ``channels``: all of Myo's channels against two.
- ``traps``: how often equally good studies are called different, and drifting noise above chance.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from harness.data import load
from harness.eeg_sets import write_arrays
from harness.tables import ratio, report
from harness.timing import in_turn, run_autobayes, run_python
from harness.traps import drifting, equally_good, judged, quick_folds

import autobayes
from autobayes.data.trials import Trials
from autobayes.errors import UserError
from autobayes.evaluation.comparison import compare_pairs
from autobayes.evaluation.predictions import Predictions
from autobayes.pipeline.loop import one_thread

Rows = Iterator[dict[str, Any]]
# Times the page alone, with the imports that only it needs.
_PAGE = """
import time, autobayes
from autobayes.api import evaluating
def timed(*arguments, write=evaluating.write_external_report):
    began = time.process_time()
    write(*arguments)
    print(time.process_time() - began)
evaluating.write_external_report = timed
autobayes.load("first").evaluate("second.npz", "timed", overwrite=True)
"""
fit = partial(autobayes.fit, quick=True, cores=1, config={"adaptation": False})


def myo(prefix: str = "") -> dict[str, Any]:
    """Return the arrays of the people whose names start so."""
    trials = load("myo")[0]
    trials = trials.take(np.char.startswith(trials.subject, prefix))
    y, about = np.array(trials.classes)[trials.y], {"channels": trials.channels}
    return {"x": trials.x, "y": y, "subject": trials.subject, "sfreq": trials.sfreq, **about}


def own(folder: Path) -> Rows:
    """Yield each study's score, and the peer's on the same splits."""
    from pyriemann.estimation import Covariances
    from pyriemann.tangentspace import TangentSpace
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    for name, data in {
        "myo": myo(),
        "mi_motor": write_arrays("mi_motor", folder / "mi.npz"),
    }.items():
        result = fit(data, folder / name, protocol="within_subject")
        yield {"work": f"{name}, within_subject"} | result.verdict.score.columns("score")
    trials, cases = Trials.load(folder / name / "results/input"), result.held_out.cases
    (split,), ours = cases.splits, cases.score(cases.answers(result.held_out.posteriors))
    covariances = Covariances("oas").transform(np.asarray(trials.x, dtype=float))
    for inverse_penalty in (0.1, 1):
        posterior = np.zeros((len(trials), len(trials.classes)))
        for person in np.unique(trials.subject):
            known, test = (r[trials.subject[r] == person] for r in (split.known, split.test))
            logistic = LogisticRegression(C=inverse_penalty, class_weight="balanced")
            peer = make_pipeline(TangentSpace(), logistic).fit(covariances[known], trials.y[known])
            posterior[test] = peer.predict_proba(covariances[test])
        theirs = cases.score(cases.pick([posterior]))
        row = {"work": f"mi_motor, pyRiemann with C = {inverse_penalty}"}
        yield (
            row | theirs.score.columns("score") | (ours.estimate - theirs.estimate).columns("lead")
        )


def cohorts(folder: Path) -> Rows:
    """Yield the two cohorts' scores, and the CPU time of ``evaluate`` beside that of its parts."""
    first, second = myo("pre"), myo("eval")
    fitted = fit(first, folder / "first")
    result = fitted.model.evaluate(second)
    by_hand = [label or "" for label in fitted.model.predict(second["x"])]
    try:
        refused = not fitted.model.evaluate(first)
    except UserError:
        refused = True
    yield {"work": "myo, first cohort"} | fitted.verdict.score.columns("score")
    checks = {"as_by_hand": list(result.predictions.prediction) == by_hand, "refused": refused}
    yield {"work": "myo, evaluate on the second"} | result.verdict.score.columns("score") | checks
    np.savez(folder / "second.npz", **second)

    def command(name: str, out: str) -> float:
        return run_autobayes([name, "first", "second.npz", "--out", out, "--overwrite"], folder)

    def page() -> float:
        return float(run_python(["-c", _PAGE], folder)[1])

    evaluate, predict = partial(command, "evaluate", "second"), partial(command, "predict", "2.csv")
    seconds = in_turn({"evaluate": evaluate, "report": page, "predict": predict}, rounds=1)
    both = np.add(seconds["predict"], seconds["report"]).tolist()
    for name, (cpu,) in seconds.items():
        against = ratio([cpu], both) if name == "evaluate" else {}
        yield {"work": f"myo, {name}", "cpu_seconds": cpu} | against


def channels(folder: Path) -> Rows:
    """Yield the lead of all channels over two."""
    data = myo()
    two = fit(data, folder / "two", channels=data["channels"][::4])
    (pair,) = autobayes.compare(fit(data, folder / "all"), two).pairs
    row = {"work": "myo, all channels less two", "better": pair.better, "p_holm": pair.p_holm}
    yield row | pair.scores[0].columns("score") | pair.difference.columns("lead")


def traps(_: Path) -> Rows:
    """Yield the counts of false findings."""

    def differ(seed: int, effect: float) -> bool:
        sides = zip("ab", equally_good(seed, effect), strict=True)
        held = {name: Predictions.of(t, quick_folds(t, "cross_subject")[0]) for name, t in sides}
        return bool(compare_pairs(held)[0].better)

    for effect in (0.4, 0):
        row = {"work": f"simulated, equally good, effect {effect}", "studies": 100}
        yield row | {"false_findings": sum(differ(seed, effect) for seed in range(100))}
    for order in ("AB", "AABB", "ABABABAB"):
        found = Counter(judged(drifting(n, order), "within_subject")[0].status for n in range(20))
        row = {"work": f"simulated, drift under {order}", "studies": found.total()}
        yield row | {"false_findings": found["above_chance"], "confounded": found["confounded"]}


def main() -> None:
    """Run the parts that are asked for."""
    parts = {part.__name__: part for part in (own, cohorts, channels, traps)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    rows = []
    with one_thread(), TemporaryDirectory() as scratch:
        for name in parser.parse_args().parts:
            for row in parts[name](Path(scratch)):
                print(row, flush=True)
                rows.append(row)
    report("questions", rows, "Myo, and 16 of MI's 106 subjects, with --quick and one seed")


if __name__ == "__main__":
    main()
