"""The workflow's own jobs for the paper's split of one data set, without Snakemake around them."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from autobayes.config.schema import Config
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import read_split
from autobayes.data.trials import Trials
from autobayes.workflow import models
from autobayes.workflow.job import run_call
from autobayes.workflow.run import Run
from harness.timing import run_python

_METRICS = {"accuracy": accuracy_score, "balanced_accuracy": balanced_accuracy_score}


class Jobs:
    """Stores ``trials`` under ``folder`` and splits them, as a run with the default seed does."""

    def __init__(self, dataset: str, trials: Trials, folder: Path) -> None:
        self.dataset, self.trials, self.folder = dataset, trials, folder
        self._fold = {"dataset": dataset, "protocol": "paper", "repeat": "0", "fold": "0"}
        run = self._run()
        trials.save(Path(run.layout.trials(dataset)))
        run_call(models.split_call(run, dataset, "paper", "0"))
        self.split = read_split(Path(run.layout.splits(dataset, "paper", "0")), 0)

    def train(self, model: str, **config: Any) -> float:
        """Run the job that trains a graph model, and return its CPU seconds."""
        return self._process(models.train_call(self._run(**config), model, **self._fold))

    def tune(self, baseline: str, **config: Any) -> float:
        """Run the job that tunes a baseline, and return its CPU seconds."""
        return self._process(models.baseline_call(self._run(**config), baseline, **self._fold))

    def scores(self, name: str) -> dict[str, float]:
        """Score what the last job of that model or baseline predicted."""
        folder = Path(self._run().layout.fold(**self._fold), name)
        return self.score(Posteriors.load(folder).task.argmax(axis=1))

    def score(self, predicted: np.ndarray) -> dict[str, float]:
        """Score a class for every trial, on the validation side and the test side."""
        return {
            prefix + name: float(metric(self.trials.y[rows], predicted[rows]))
            for prefix, rows in (("val_", self.split.validation), ("", self.split.test))
            for name, metric in _METRICS.items()
        }

    def _run(self, **config: Any) -> Run:
        places = {"datasets": [self.dataset], "protocols": ["paper"], "results_dir": self.folder}
        return Run(Config.parse(places | config))

    def _process(self, call: str) -> float:
        return run_python(["-m", "autobayes.workflow.job", call, "job.log", 1], self.folder)[0]
