"""The memory of the largest kinds of job, and of a whole run on eight cores, on all of MI.

The trials are generated in MI's full size, and trainings are cut to one epoch. A job's figure is
what it holds itself. The run's adds the trials once, since all jobs map the same file.
"""

import json
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import mne
import psutil
from harness.data import generated
from harness.tables import ROOT, report
from harness.timing import command_line

N_TRIALS, N_SUBJECTS, CORES = 9_540, 106, 8
# Brief jobs end between two looks, so the small figures are not to be believed.
SHOWN = 5
CONFIG = {
    "datasets": ["mi_sized"],
    "data": {"mi_sized": {"trials": "trials"}},
    "protocols": ["paper"],
    # One model each on the views, the trunk and both.
    "models": ["A", "Ez", "Cs"],
    "training": {"epochs": 1},
}


def held_by_job(run: psutil.Process) -> dict[str, float]:
    """Return the megabytes that each process holds now, by the name of the log that it writes."""
    held: dict[str, float] = {}
    for process in (run, *run.children(recursive=True)):
        with suppress(psutil.Error):
            logs = [Path(f.path).stem for f in process.open_files() if "results/logs" in f.path]
            name = next((log for log in logs if log != "run"), "")
            memory = process.memory_info()
            held[name] = held.get(name, 0) + (memory.rss - memory.shared) / 1e6
    return held


def main() -> None:
    """Run the workflow once, and look at its processes twice a second."""
    command_line(__doc__, rounds=1).parse_args()
    trials = generated("mi", N_TRIALS, N_SUBJECTS)
    names = mne.channels.make_standard_montage("biosemi64").ch_names
    peaks: dict[str, float] = {}
    with TemporaryDirectory() as scratch:
        replace(trials, channels=tuple(names)).save(Path(scratch, "trials"))
        mapped, most = trials.x.nbytes / 1e6, 0.0
        del trials
        Path(scratch, "config.json").write_text(json.dumps(CONFIG))
        command = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
        command += ["--cores", str(CORES), "--configfile", "config.json"]
        with psutil.Popen(command, cwd=scratch) as run:
            while run.poll() is None:
                with suppress(psutil.Error):
                    held = held_by_job(run)
                    peaks |= {name: max(mb, peaks.get(name, 0)) for name, mb in held.items()}
                    most = max(most, sum(held.values()))
                time.sleep(0.5)
        if run.returncode:
            raise subprocess.CalledProcessError(run.returncode, command)
    largest = sorted(filter(None, peaks), key=peaks.__getitem__, reverse=True)[:SHOWN]
    rows = [{"work": name, "peak_mb": peaks[name]} for name in largest]
    rows.append({"work": f"The run, on {CORES} cores", "peak_mb": most + mapped})
    report("memory", rows, f"generated, in the shape of all of MI: {mapped:.0f} MB")


if __name__ == "__main__":
    main()
