"""What context gains on unseen people, what it claims on noise, and what it costs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from harness.data import load
from harness.tables import against, report
from harness.timing import command_line, cpu_seconds, in_turn, run_autobayes
from harness.traps import quick_folds, study
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from autobayes import Model, store
from autobayes.data.script import states_of
from autobayes.data.timeline import Timeline
from autobayes.data.trials import Trials
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.context import ContextScores, write_context
from autobayes.model.context.fitting import fit_context
from autobayes.model.fold import Fold

_ROW = ("gain", "gain_low", "gain_high", "coverage", "kappa", "added_delay", "scripted")


def gains(file: Path, out: Path) -> list[dict[str, Any]]:
    """Fit a file. Score its contexts once more on other shuffles, and time their stage."""
    whole = run_autobayes(
        ["fit", file.resolve(), "--quick", "--cores", 1, "--out", out], out.parent
    )
    trials = Trials.load(out / "results/data/trials")
    repeat = out / "results/data/cross_subject/repeat0"
    folds = [Fold.open(repeat / "splits.npz", n, repeat / f"fold{n}") for n in range(5)]
    found: ContextScores = store.load(repeat.with_name("context.npz"))
    # The final model is one more fold.
    own = 6 / 5 * cpu_seconds(partial(write_context, trials, folds, 0, out / "again.npz"))
    cases = Cases.of(trials, [fold.split for fold in folds])
    posteriors = [fold.posteriors("ensemble").task for fold in folds]
    single = {"set": file.stem, "single": cases.score(cases.pick(posteriors)).value}
    rows = []
    for form in ("both", "past") if found.verdict else ():
        entry = (found.verdict or {})[form]
        shuffled = [_on_shuffled_bouts(cases, posteriors, found, form, seed) for seed in range(3)]
        row = single | {"form": form, "score": entry[cases.target.metric.name]}
        row |= {"on_shuffled_bouts": np.mean(shuffled), "added_cpu": own / (whole - own)}
        rows.append(row | {key: entry.get(key) for key in _ROW})
    return rows or [single | {"added_cpu": own / (whole - own)}]


def _on_shuffled_bouts(
    cases: Cases, posteriors: list[np.ndarray], found: ContextScores, form: str, seed: int
) -> float:
    trials, own = cases.trials, []
    for rows, posterior, context in zip(cases.rows, posteriors, found.contexts, strict=True):
        timeline = Timeline.of_trials(trials, rows).shuffled(states_of(trials), cases.person, seed)
        own.append(context(posterior, timeline, form))
    return cases.score(cases.pick(own)).value


def claims_a_gain(seed: int, n_people: int = 6, each: int = 120) -> bool:
    """Fit slow noise under two classes in long bouts, as ``fit --quick`` would."""
    rng, n = np.random.default_rng(seed), n_people * each
    x = lfilter([0.4], [1, -0.9], rng.normal(size=(n, 4)), axis=0) + rng.normal(size=(n, 4))
    trials = study(x, np.cumsum(rng.random(n) < 1 / 25) % 2, n_people)
    trials = replace(trials, onset=trials.start)
    folds, _ = quick_folds(trials, "cross_subject")
    ensembles, splits = [f.posteriors("ensemble") for f in folds], [f.split for f in folds]
    contexts = [fit_context(trials, *each, 0) for each in zip(splits, ensembles, strict=True)]
    found = ContextScores.of(
        Cases.of(trials, splits), [e.task for e in ensembles], contexts
    ).verdict
    return bool(found and max(found[form]["gain_low"] for form in ("both", "past")) > 0)


def speed(model: Model, x: np.ndarray, rounds: int) -> list[dict[str, Any]]:
    """Time decisions with and without ``past``, and ``both`` on a recording ten times as long."""
    step = x.shape[2] / (model.spec.sfreq or 1) if x.ndim == 3 else 1
    samples, long = np.hstack([*np.atleast_3d(x)]), np.concatenate([x] * 10)
    work: dict[str, Callable[[], object]] = {
        "stream": lambda: model.stream(step, context=None).push(samples),
        "stream_past": lambda: model.stream(step).push(samples),
        "predict_both": partial(model.predict, x, "both"),
        "predict_both_10_times": partial(model.predict, long, "both"),
    }
    seconds = in_turn({side: partial(cpu_seconds, each) for side, each in work.items()}, rounds)
    return [
        against(seconds, "stream_past", "stream"),
        against(seconds, "predict_both_10_times", "predict_both"),
    ]


def main() -> None:
    """Fit each file, or else Myo with its real times."""
    parser = command_line(__doc__, rounds=7)
    parser.add_argument("files", nargs="*", type=Path, help=".npz with `onset` and `recording`")
    parser.add_argument("--studies", type=int, default=100, help="how many of noise")
    arguments, rows, times = parser.parse_args(), [], []
    with threadpool_limits(1), TemporaryDirectory() as scratch:
        files, about = arguments.files, ", ".join(file.stem for file in arguments.files)
        if not files:
            (myo, about), files = load("myo"), [Path(scratch, "myo.npz")]
            timing: dict[str, Any] = {
                "recording": myo.recording,
                "onset": myo.start,
                "sfreq": myo.sfreq or 1,
            }
            np.savez(files[0], x=myo.x, y=myo.y, subject=myo.subject, **timing)
        for file in files:
            rows += gains(file, out := Path(scratch, file.stem))
            if (model := Model.load(out)).context:
                found = speed(model, np.load(file)["x"][:500], arguments.rounds)
                times += [{"set": file.stem} | row for row in found]
        report("context", rows, f"{about}; --quick, cross_subject")
        if times:
            report("context_speed", times, f"500 windows of {about}")
        if n_studies := arguments.studies:
            claims = {"studies": n_studies, "claims": sum(map(claims_a_gain, range(n_studies)))}
            report("context_on_noise", [claims], "simulated: slow noise in long bouts, 6 people")


if __name__ == "__main__":
    main()
