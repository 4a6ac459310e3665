"""Runs the commands of the workflow's rules in this process, on trials that a test made."""

from autobayes.data.posteriors import Posteriors
from autobayes.files import read_csv
from autobayes.workflow.context import Job
from autobayes.workflow.job import run_job
from autobayes.workflow.stage import with_needs
from autobayes.workflow.stages import data, final, fitting
from planning import Planner

TINY = {"epochs": 3, "batch_size": 32, "width": 8, "latent_size": 4}


class Pipeline:
    """The jobs of one protocol, with `trials` stored in place of a data set of the same kind."""

    def __init__(self, folder, trials, protocol="paper", **config):
        self.dataset = {"table": "stress", "signal": "simulated"}[trials.kind]
        self.protocol = protocol
        defaults = {"models": ["A", "Cs", "Ez-var"], "training": TINY, "methods": ["autobayes"]}
        fixed = {"datasets": [self.dataset], "protocols": [protocol], "results_dir": folder}
        self.planner = Planner(defaults | config | fixed)
        self.run = self.planner.run
        self.job = Job(self.run, {"dataset": self.dataset, "protocol": protocol})
        self.study = self.job.study
        self.folder = folder / self.dataset / protocol
        trials.save(folder / self.dataset / "trials")

    def make(self, *files):
        """Run the one job that makes each file. A relative path starts in the protocol's folder."""
        for file in files:
            run_job(self.planner.job(self.folder / file).command)

    def split(self):
        self._run(map(data.split, self.job.folds()))
        return self

    def fit(self, order=list):
        """Fit every row. `order` arranges the jobs that could run side by side."""
        rows = [*dict(self.study.rows), *self.study.partly_labelled]
        self._run((c for fold in self.job.folds() for c in fitting.making_rows(fold, rows)), order)
        return self

    def final(self):
        """Run every job from the trials to the final model, and return the folder of its fold."""
        self._run([final.final_model(self.job)])
        return self.folder.with_name("final")

    def _run(self, calls, order=list):
        depths = with_needs(calls)
        for depth in sorted(set(depths.values())):
            for call in order([call for call in depths if depths[call] == depth]):
                stored = call.stage in (data.raw_files, data.preprocess, data.merge)
                if not stored and not (call.stage is data.split and call.result.exists()):
                    run_job(call.command())

    def train(self, model):
        self.make(f"repeat0/fold0/{model}/posteriors.npz")

    def scores(self):
        self.make("scores.csv")
        return {row["model"]: row for row in read_csv(self.folder / "scores.csv")}

    def posteriors(self):
        folders = sorted(file.parent for file in self.folder.glob("repeat0/fold0/*/posteriors.npz"))
        return {folder.name: Posteriors.load(folder) for folder in folders}
