"""The workflow's own jobs for the paper's split of one data set, without Snakemake around them."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import read_split
from autobayes.data.trials import Trials
from harness.tables import ROOT
from harness.timing import run_python

_METRICS = {"accuracy": accuracy_score, "balanced_accuracy": balanced_accuracy_score}


class Jobs:
    """Stores ``trials`` under ``folder`` and splits them, as a run with the default seed does."""

    def __init__(self, dataset: str, trials: Trials, folder: Path) -> None:
        self.dataset, self.trials, self.folder = dataset, trials, folder
        trials.save(folder / dataset / "trials")
        self._repeat = folder / dataset / "paper/repeat0"
        self._make(self._repeat / "splits.npz", "split", {})
        self.split = read_split(self._repeat / "splits.npz", 0)

    def train(self, model: str, **config: Any) -> float:
        """Run the job that trains a graph model, and return its CPU seconds."""
        return self._make(self._repeat / "fold0" / model / "posteriors.npz", "train", config)

    def tune(self, baseline: str, **config: Any) -> float:
        """Run the job that tunes a baseline, and return its CPU seconds."""
        return self._make(self._repeat / "fold0" / baseline / "posteriors.npz", "baseline", config)

    def scores(self, name: str) -> dict[str, float]:
        """Score what the last job of that model or baseline predicted."""
        return self.score(Posteriors.load(self._repeat / "fold0" / name).task.argmax(axis=1))

    def score(self, predicted: np.ndarray) -> dict[str, float]:
        """Score a class for every trial, on the validation side and the test side."""
        return {
            prefix + name: float(metric(self.trials.y[rows], predicted[rows]))
            for prefix, rows in (("val_", self.split.validation), ("", self.split.test))
            for name, metric in _METRICS.items()
        }

    def _make(self, file: Path, rule: str, config: dict[str, Any]) -> float:
        """Run the command that a dry run prints for a file, and time that alone."""
        fixed = {
            "datasets": [self.dataset],
            "protocols": ["paper"],
            "results_dir": self.folder,
        }
        (self.folder / "config.json").write_text(json.dumps(fixed | config, default=str))
        arguments = [file, "-s", ROOT / "Snakefile", "--dry-run", "--force", "--printshellcmds"]
        arguments += ["--allowed-rules", rule, "--configfile", "config.json"]
        plan = run_python(["-m", "snakemake", *arguments], self.folder)[1]
        (command,) = re.findall(r"-m autobayes\.workflow\.job .+", plan)
        return run_python(shlex.split(command), self.folder)[0]
