"""Time the job that trains Ez-var on Stress beside a plain script with the paper's recipe.

Both are timed from the start of the process to its exit. Ours gets the fewest epochs, of a fixed
ladder, whose validation accuracy reaches the script's. Test accuracies decide nothing.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import plain_stress
from harness.data import load
from harness.jobs import Jobs
from harness.tables import against, report
from harness.timing import command_line, in_turn, run_python

from autobayes.config.presets import default_recipe

MODEL = "Ez-var"
LADDER = (5, 10, 15, 20, 25, 30, 40, 60)


def fewest_epochs(jobs: Jobs, accuracy: float, most: int) -> int:
    """Climb the ladder. The rate's schedule spans a run, so each rung is a run of its own."""
    for epochs in LADDER:
        jobs.train(MODEL, training={"epochs": epochs})
        found = jobs.scores(MODEL)["val_accuracy"]
        print(f"{epochs} epochs: validation accuracy {found:.4f}, of {accuracy:.4f}", flush=True)
        if found >= accuracy:
            return epochs
    return most


def compare(jobs: Jobs, rounds: int) -> list[dict[str, object]]:
    """Return a row for the script, for ours at its accuracy, and for ours as it comes."""
    trials, split, folder = jobs.trials, jobs.split, jobs.folder
    subject = np.unique(trials.subject, return_inverse=True)[1]
    sides = {"train": split.train, "validation": split.validation}
    np.savez(folder / "plain.npz", allow_pickle=False, x=trials.x, y=trials.y, s=subject, **sides)
    epochs = {"plain": plain_stress.EPOCHS, "default": default_recipe("fast", "table").epochs or 0}
    scores = {}

    def plain() -> float:
        seconds, _ = run_python([plain_stress.__file__, "plain.npz", "plain.npy"], folder)
        scores["plain"] = jobs.score(np.load(folder / "plain.npy"))
        return seconds

    def ours(side: str) -> float:
        if side not in epochs:
            epochs[side] = fewest_epochs(jobs, scores["plain"]["val_accuracy"], epochs["default"])
        seconds = jobs.train(MODEL, training={"epochs": epochs[side]})
        scores[side] = jobs.scores(MODEL)
        return seconds

    seconds = in_turn(
        {"plain": plain, "matched": lambda: ours("matched"), "default": lambda: ours("default")},
        rounds,
    )
    return [
        against(seconds, side, "matched") | {"epochs": epochs[side]} | scores[side]
        for side in seconds
    ]


def main() -> None:
    """Run the comparison."""
    rounds = command_line(__doc__, rounds=2).parse_args().rounds
    trials, data = load("stress")
    with TemporaryDirectory() as folder:
        report("stress_model", compare(Jobs("stress", trials, Path(folder)), rounds), data)


if __name__ == "__main__":
    main()
