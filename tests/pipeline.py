"""Runs the workflow's own job calls in this process, on trials that a test made."""

from autobayes.config.schema import Config
from autobayes.data.posteriors import Posteriors
from autobayes.files import read_csv
from autobayes.workflow import models, search
from autobayes.workflow.job import run_call
from autobayes.workflow.run import Run

TINY = {"epochs": 3, "batch_size": 32, "width": 8, "latent_size": 4}


class Pipeline:
    """The jobs of one protocol, with `trials` stored in place of a data set of the same kind."""

    def __init__(self, folder, trials, protocol="paper", **config):
        self.dataset = {"table": "stress", "signal": "simulated"}[trials.kind]
        self.protocol = protocol
        defaults = {"models": ["A", "Cs", "Ez-var"], "training": TINY, "methods": ["autobayes"]}
        places = {"datasets": [self.dataset], "protocols": [protocol], "results_dir": folder}
        self.run = Run(Config.parse(defaults | config | places))
        self.study = self.run.studies[self.dataset]
        self.folder = folder / self.dataset / protocol
        trials.save(folder / self.dataset / "trials")

    def split(self):
        if self.study.alignment:
            run_call(models.align_call(self.run, self.dataset))
        for repeat in range(self.study.split.repeats):
            run_call(models.split_call(self.run, self.dataset, self.protocol, str(repeat)))
        return self

    def fit(self, order=list):
        for repeat in range(self.study.split.repeats):
            for number in range(models.n_folds(self.run, self.dataset, self.protocol)):
                fold = {"dataset": self.dataset, "protocol": self.protocol}
                fold |= {"repeat": str(repeat), "fold": str(number)}
                for rung, own in enumerate(self.study.rungs.get(self.protocol, [])[:-1]):
                    run_call(search.candidates_call(self.run, self.dataset, self.protocol))
                    for job in order(range(own.n_jobs)):
                        run_call(search.rung_call(self.run, str(rung), str(job), **fold))
                names = (*self.study.models, *self.study.partly_labelled)
                calls = [models.train_call(self.run, name, **fold) for name in names]
                calls += [models.baseline_call(self.run, b, **fold) for b in self.study.baselines]
                later = [models.combine_call(self.run, c, **fold) for c in models.COMBINATIONS]
                for call in (*order(calls), *order(later)):
                    run_call(call)
        return self

    def train(self, model):
        fold = {"dataset": self.dataset, "protocol": self.protocol, "repeat": "0", "fold": "0"}
        run_call(models.train_call(self.run, model, **fold))

    def scores(self):
        run_call(models.scores_call(self.run, self.dataset, self.protocol))
        return {row["model"]: row for row in read_csv(self.folder / "scores.csv")}

    def posteriors(self):
        folders = sorted(file.parent for file in self.folder.glob("repeat0/fold0/*/posteriors.npz"))
        return {folder.name: Posteriors.load(folder) for folder in folders}
