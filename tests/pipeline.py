"""Runs the commands of the workflow's rules in this process, on trials that a test made."""

from autobayes.data.posteriors import Posteriors
from autobayes.files import read_csv
from autobayes.workflow import layout
from autobayes.workflow.context import Job
from autobayes.workflow.job import run_job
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
        if self.study.alignment:
            self.make(self.job.trials()[0])
        self.make(*self.job.paths(layout.SPLITS, repeat=range(self.study.split.repeats)))
        return self

    def fit(self, order=list):
        self.make(*self.job.views())
        if self.study.search:
            self.make("candidates.json")
        for fold in self.job.folds():
            for rung in range(len(fold.rungs) - 1 if self.study.search else 0):
                self.make(*order(fold.rung_records(rung)))
            rows = [row for _, member in fold.members().values() for row in member.row_names]
            for names in (rows, self.study.combinations):
                self.make(*order(fold.row_files(names)))
        return self

    def final(self):
        """Run every job from the trials to the final model, and return the folder of its fold."""
        folder = self.folder.with_name("final")
        for job in self.planner.jobs([str(folder / "model/model.json")]):
            if job.rule not in ("raw_files", "preprocess", "merge"):
                run_job(job.command)
        return folder

    def train(self, model):
        self.make(f"repeat0/fold0/{model}/posteriors.npz")

    def scores(self):
        self.make("scores.csv")
        return {row["model"]: row for row in read_csv(self.folder / "scores.csv")}

    def posteriors(self):
        folders = sorted(file.parent for file in self.folder.glob("repeat0/fold0/*/posteriors.npz"))
        return {folder.name: Posteriors.load(folder) for folder in folders}
