"""Stream unseen people, uncalibrated: the share that is accepted, and what tracking gains."""

import numpy as np
from harness.data import load, raw_folder
from harness.streams import mean_over_people, names_of, streamed, unseen_people
from harness.tables import report
from harness.timing import command_line
from threadpoolctl import threadpool_limits

from autobayes.data.selection import class_balance
from autobayes.data.sensors import standard_names
from autobayes.data.trials import Trials
from autobayes.datasets.mi import SOURCE, MiSettings
from autobayes.datasets.preprocess import read_dataset
from autobayes.errors import UserError

SETS = ("myo", "emg_gestures", "hapt", "ssvep_exo", "mi", "stress")
_FOLDS = 4
_STREAMED_EACH = 100


def accepted(dataset: str) -> dict[str, object]:
    """Stream up to 100 windows of each person, at equal steps, and look for bad signals in all."""
    trials, data = load(dataset)
    shares, n_bad = [], 0
    for model, person in unseen_people(trials, _FOLDS):
        decisions = streamed(model, person.x[:: -(-len(person) // _STREAMED_EACH)])
        shares.append(sum(decision.reason is None for decision in decisions) / len(decisions))
        n_bad += int(np.isnan(model.predict_proba(person.x)[:, 0]).sum())
    row = {"dataset": dataset, "people": len(shares), **mean_over_people(shares, "accepted")}
    return row | {"lowest": min(shares), "bad_signals": n_bad, "trials": len(trials), "of": data}


def motor_imagery() -> Trials:
    """Return MI's left and right hand, on the 21 motor channels, at 8-30 Hz, from 0.5 to 3 s."""
    settings = MiSettings(band=(8, 30), window=(0.5, 3), sfreq=80)
    trials = read_dataset(SOURCE, raw_folder("mi"), settings)
    trials = trials.take(np.isin(names_of(trials), ["left_fist", "right_fist"]))
    places = [row + column for row in ("FC", "C", "CP") for column in "531z246"]
    motor = np.isin(standard_names(trials.channels), places)
    return Trials.from_arrays(trials.x[:, motor], trials.y, trials.classes, trials.subject, 80)


def tracked(trials: Trials) -> list[dict[str, float | None]]:
    """Score streams with and without ``track``. A withheld decision counts as wrong."""
    rows = []
    people = list(unseen_people(trials, 2 * _FOLDS))
    for familiar in (0.95, None):
        scores, refused = [], 0
        for model, person in people:
            plain = streamed(model, person.x, familiar=familiar)
            try:
                both = plain, streamed(model, person.x, familiar=familiar, track=True)
            except UserError:
                both, refused = (plain, plain), refused + 1
            labels = ([decision.label or "" for decision in side] for side in both)
            scores.append([class_balance(person.y) @ (names_of(person) == each) for each in labels])
        before, after = np.array(scores).T
        row = {"familiar": familiar, "people": len(scores), "refused": refused}
        row |= {"as_fitted": before.mean(), "tracked": after.mean()}
        rows.append(row | mean_over_people(list(after - before), "gain"))
    return rows


def main() -> None:
    """Measure each set that ``AUTOBAYES_RAW_DIR`` has."""
    parser = command_line(__doc__, rounds=1)
    parser.add_argument("--only", choices=("accepted", "tracking"), help="measure just this")
    only = parser.parse_args().only
    if only != "tracking" and (present := [name for name in SETS if raw_folder(name).is_dir()]):
        report("accepted", list(map(accepted, present)), f"{_FOLDS} folds of unseen people")
    if only != "accepted" and raw_folder("mi").is_dir():
        trials = motor_imagery()
        about = f"MI's left and right hand, motor channels at 8-30 Hz; {len(trials)} trials"
        report("tracked_streams", tracked(trials), about)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
