"""The README's example: the verdict on imagined left and right fists, and a picture of its report.

The picture needs Chromium.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.eeg_sets import write_arrays
from harness.tables import ROOT, report
from harness.timing import command_line, run_python

NAME = "mi_left_right"
_MAIN = "import sys; from autobayes.cli import main; sys.exit(main())"


def main() -> None:
    """Fit once, and keep the verdict down to its next step."""
    command_line(__doc__, rounds=1).parse_args()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        fit = ["fit", write_arrays(NAME, folder / "trials.npz"), "--quick", "--out", NAME]
        printed = run_python(["-c", _MAIN, *fit], folder)[1]
        status = json.loads((folder / NAME / "verdict.json").read_text("utf-8"))["status"]
        (text,) = re.findall(r"^Verdict: .*?^Next: .*?(?=\n\n)", printed, re.MULTILINE | re.DOTALL)
        row = {"work": NAME, "status": status, "verdict": text}
        report(
            "example", [row], "PhysioNet's motor imagery, runs 4, 8 and 12 of 16 of 106 subjects"
        )
        if chromium := shutil.which("chromium"):
            flags = ["--headless", "--disable-gpu", "--disable-background-networking"]
            flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
            flags += [f"--user-data-dir={folder / 'browser'}", "--window-size=1200,1700"]
            flags += [f"--screenshot={ROOT / 'results/benchmarks/report.png'}", "--hide-scrollbars"]
            page = (folder / NAME / "report.html").as_uri()
            subprocess.run([chromium, *flags, page], check=True, capture_output=True)


if __name__ == "__main__":
    main()
