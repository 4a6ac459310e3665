"""Measure what a stream loses for want of the future, where training filtered both ways in time."""

import numpy as np
from harness.data import raw_folder
from harness.tables import report
from harness.timing import command_line
from scipy.signal import butter, sosfilt
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

from autobayes import AutoBayesClassifier
from autobayes.data.trials import Trials
from autobayes.datasets.mi import SOURCE, MiSettings
from autobayes.datasets.preprocess import read_dataset
from autobayes.reading.live import LiveWindows
from autobayes.reading.options import InputSpec

# The seconds before a trial that the filter reaches, at the lowest edge.
_PAST = 6.0
_FOLDS = 4


def sides(band: tuple[float, float]) -> tuple[Trials, dict[str, np.ndarray]]:
    """Return MI's trials that have a past, filtered offline, live, and by a causal Butterworth."""
    folder, (start, end) = raw_folder("mi"), MiSettings().window
    offline = read_dataset(SOURCE, folder, MiSettings(band=band))
    raw = read_dataset(SOURCE, folder, MiSettings(band=None, window=(start - _PAST, end)))
    rate, n_times = raw.sfreq or 1, offline.x.shape[2]
    keys = [np.char.add(t.recording, np.round(t.end, 2).astype(str)) for t in (offline, raw)]
    offline = offline.take(np.isin(keys[0], keys[1]))
    spec = InputSpec(kind="signal", shape=offline.x.shape[1:], classes=(), sfreq=rate, band=band)
    live = np.array([list(LiveWindows(spec, _PAST).push(x))[-1][1] for x in raw.x])[:, 0]
    sections = butter(4, band, "bandpass", fs=rate, output="sos")
    causal = [sosfilt(sections, x - x[:, :1])[:, -n_times:] for x in raw.x]
    return offline, {"offline": offline.x, "stream": live, "causal": np.array(causal)}


def main() -> None:
    """Train a quick model offline on each fold of subjects, and test it under each filter."""
    command_line(__doc__, rounds=1).parse_args()
    if not raw_folder("mi").is_dir():
        print("AUTOBAYES_RAW_DIR has no mi/, and this measures accuracy, so it is skipped.")
        return
    band = (0.3, 40.0)
    trials, filtered = sides(band)
    fold = np.unique(trials.subject, return_inverse=True)[1] % _FOLDS
    predicted = {side: np.empty_like(trials.y) for side in filtered}
    for test in (fold == number for number in range(_FOLDS)):
        model = AutoBayesClassifier(quick=True, sfreq=trials.sfreq, random_state=0)
        model.fit(trials.x[~test], trials.y[~test], groups=trials.subject[~test])
        for side, x in filtered.items():
            predicted[side][test] = model.predict(x[test])
    rows = [
        {
            "side": side,
            "balanced_accuracy": balanced_accuracy_score(trials.y, classes),
            "same_as_offline": np.mean(classes == predicted["offline"]),
        }
        for side, classes in predicted.items()
    ]
    report("stream_filter", rows, f"MI, 0.3-40 Hz; {len(trials)} trials; {trials.provenance.scope}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
