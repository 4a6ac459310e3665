"""One model's predictions, gathered over the folds and repeats of a protocol."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from autobayes.data.design import trial_weights
from autobayes.data.posteriors import Posteriors
from autobayes.data.splits import Split
from autobayes.data.trials import Trials, encode
from autobayes.evaluation import metrics
from autobayes.evaluation.cases import Cases
from autobayes.evaluation.probe import probe_nonlinearly, probe_subject


@dataclass(frozen=True)
class Pooled:
    """``folds`` pairs each split with the model's posteriors on it."""

    trials: Trials
    folds: Sequence[tuple[Split, Posteriors]]

    @property
    def failure(self) -> str:
        """Why the model has no score. Its other folds alone would flatter it."""
        return next((posteriors.failure for _, posteriors in self.folds if posteriors.failure), "")

    @property
    def status(self) -> str:
        """``ok``, or else what happened."""
        return next((p.status for _, p in self.folds if p.failure), "ok")

    @property
    def inputs(self) -> str:
        """What a network was shown. A search's finalist may differ between folds."""
        return "; ".join(dict.fromkeys(" ".join(posteriors.inputs) for _, posteriors in self.folds))

    @property
    def choice(self) -> str:
        """What was chosen on validation data, and in how many folds."""
        counts = Counter(posteriors.choice for _, posteriors in self.folds if posteriors.choice)
        if len(self.folds) == 1:
            return "".join(counts)
        return "; ".join(f"{choice} ({count})" for choice, count in counts.most_common())

    @cached_property
    def confusion(self) -> tuple[np.ndarray, np.ndarray]:
        """The test subjects, and each one's confusion matrix."""
        rows = np.concatenate([split.test for split, _ in self.folds])
        posterior = np.concatenate([p.task[split.test] for split, p in self.folds])
        return metrics.confusion_by_subject(
            self.trials.y[rows], posterior, self.trials.subject[rows]
        )

    @property
    def held_out_score(self) -> float:
        """The balanced accuracy on all trials that it predicts out of fold, test trials aside."""
        rows = [posteriors.held_out(split) for split, posteriors in self.folds]
        tasks = [posteriors.task[r] for r, (_, posteriors) in zip(rows, self.folds, strict=True)]
        y, subject = (
            column[np.concatenate(rows)] for column in (self.trials.y, self.trials.subject)
        )
        return float(trial_weights(y, subject) @ (np.concatenate(tasks).argmax(axis=1) == y))

    def answers(self, cases: Cases) -> np.ndarray:
        """Return the model's posterior for each of the ``cases``, which are of the same folds."""
        pairs = zip(self.folds, cases.rows, strict=True)
        return cases.answers(posteriors.task[rows] for (_, posteriors), rows in pairs)

    def scores(self, side: str, cases: Cases) -> dict[str, float]:
        """Return task, nuisance and reconstruction scores on ``test`` or ``validation`` cases."""
        scores = metrics.task_scores(cases.y, self.answers(cases))
        for name in self.trials.nuisances:
            scores[f"nuisance_accuracy{_suffix(name)}"] = self._nuisance_accuracy(side, name)
        errors = [p.error[getattr(split, side)] for split, p in self.folds if p.error is not None]
        return scores | (metrics.reconstruction_scores(np.concatenate(errors)) if errors else {})

    def probes(self) -> dict[str, float]:
        """Return how well a probe finds each nuisance in each latent, on the test trials."""
        scores: dict[str, float] = {}
        # A search's finalist may have other latents in another fold.
        nodes = dict.fromkeys(node for _, posteriors in self.folds for node in posteriors.latents)
        for node, (name, values) in product(nodes, self.trials.nuisances.items()):
            probed = [
                probe_subject(posteriors.latents[node][split.test], values[split.test])
                for split, posteriors in self.folds
                if node in posteriors.latents
            ]
            usable = [pair for pair in probed if not math.isnan(pair[0])]
            if usable:
                columns = (f"probe_{what}{_suffix(name)}" for what in (node.lower(), "chance"))
                scores.update(zip(columns, np.mean(usable, axis=0), strict=True))
        return scores

    def nonlinear_probes(self) -> dict[str, float]:
        """Return how well a kernel machine finds the subject in each latent, on the test trials."""
        scores: dict[str, list[float]] = {}
        for split, posteriors in self.folds:
            subject, y = self.trials.subject[split.test], self.trials.y[split.test]
            for node, latent in posteriors.latents.items():
                if not math.isnan(score := probe_nonlinearly(latent[split.test], subject, y)):
                    scores.setdefault(f"kernel_probe_{node.lower()}", []).append(score)
        return {column: float(np.mean(values)) for column, values in scores.items()}

    def _nuisance_accuracy(self, side: str, name: str) -> float:
        """Score the trials whose value was seen in training. A new subject has no valid S."""
        hits: list[bool] = []
        for split, posteriors in self.folds:
            if name in posteriors.nuisances:
                rows, posterior = getattr(split, side), posteriors.nuisances[name]
                truth = encode(self.trials.nuisances[name][rows], posterior.levels)
                hits.extend((posterior.index[rows, 0] == truth)[truth >= 0])
        return float(np.mean(hits)) if hits else math.nan


def _suffix(nuisance: str) -> str:
    return "" if nuisance == "subject" else f"_{nuisance}"
