"""Score ``fit --quick`` on two EEG studies from their raw files, beside arrays that we cut.

The raw side has a sample sheet and flags, and nothing else. ``AUTOBAYES_RAW_DIR`` holds ``eegmat/``
(Zyma et al. 2019, EDF) and ``p300_gtn/`` (Mouček et al. 2017, BrainVision, with an ``info.txt`` in
each folder).
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mne
from harness.data import raw_folder
from harness.eeg_sets import write_arrays
from harness.tables import report
from harness.timing import command_line, run_autobayes

from autobayes.files import write_csv

Rows = list[dict[str, Any]]


def eegmat(folder: Path) -> tuple[Rows, list[object]]:
    """Return the last minute of rest and the minute of arithmetic. Files end in 2 s of padding."""
    rows = []
    for file in sorted(folder.glob("*.edf")):
        end = mne.io.read_raw(file, verbose="error").duration - 2
        label = "rest" if file.stem.endswith("_1") else "arithmetic"
        row = {"file": file, "subject": file.name[:9], "label": label}
        rows.append(row | {"start": end - 60, "end": end})
    return rows, ["--window", 0, 2, "--sfreq", 128, "--ignore", "A2-A1,ECG ECG"]


def p300_gtn(folder: Path) -> tuple[Rows, list[object]]:
    """Return each child's recording, in which the digit that they thought of is the target."""
    texts = (file.read_text(errors="replace") for file in folder.rglob("info.txt"))
    lines = [line.split() for text in texts for line in text.splitlines()]
    thought = {words[0].lower(): words[1] for words in lines if len(words) > 1}
    files = [file for file in sorted(folder.rglob("*.eeg")) if file.name.lower() in thought]
    rows = []
    for number, file in enumerate(files):
        target = int(thought[file.name.lower()])
        pairs = (f"Stimulus/S {n}={'non' * (n != target)}target" for n in range(1, 10))
        row = {"file": file.with_suffix(".vhdr"), "subject": f"p{number:02}"}
        rows.append(row | {"classes": "; ".join(pairs)})
    return rows, ["--window", -0.2, 1, "--band", 0.5, 40, "--sfreq", 125]


def main() -> None:
    """Fit each study both ways."""
    command_line(__doc__, rounds=1).parse_args()
    rows = []
    for study in (eegmat, p300_gtn):
        name = study.__name__
        with TemporaryDirectory() as scratch:
            sheet, flags = study(raw_folder(name).absolute())
            write_csv(Path(scratch, "samples.csv"), sheet)
            inputs: dict[str, list[Any]] = {
                "raw": ["samples.csv", *flags],
                "arrays": [write_arrays(name, Path(scratch, "arrays.npz"))],
            }
            for side, given in inputs.items():
                command = ["fit", *given, "--quick", "--cores", 1, "--out", side]
                seconds = run_autobayes(command, Path(scratch))
                verdict = json.loads(Path(scratch, side, "verdict.json").read_text())
                scores = {key: verdict[key] for key in ("balanced_accuracy", "low", "high")}
                rows.append({"work": name, "side": side, **scores, "cpu_seconds": seconds})
    report("raw_files", rows, "eegmat and p300_gtn; cross_subject, fast, --quick, seed 0")


if __name__ == "__main__":
    main()
