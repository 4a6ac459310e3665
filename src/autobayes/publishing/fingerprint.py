"""Digests of the code and the settings of the jobs behind a folder of scores, by rule.

They come from the workflow's own calls. They need no raw file and no result, and are the same in
every checkout.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from autobayes.config.schema import Config
from autobayes.datasets.source import Part
from autobayes.learners.plans import COMBINATIONS
from autobayes.publishing.folders import HBNN
from autobayes.workflow import data, final, hbnn, models, search
from autobayes.workflow.folds import fold_wildcards
from autobayes.workflow.run import Run

Fingerprint = dict[str, dict[str, str]]
Jobs = Iterator[tuple[str, str]]
_PART = "all"


class _PlannedRun(Run):
    """A run without raw files. Of them, only the number of subjects shapes the jobs."""

    def __init__(self, config: Config, n_subjects: int) -> None:
        super().__init__(config)
        self._part = Part(_PART, (), tuple(map(str, range(n_subjects))))

    def parts(self, dataset: str) -> dict[str, Part]:
        return {_PART: self._part}


def fingerprint(config: Mapping[str, Any], branch: str, n_subjects: int) -> Fingerprint:
    """Return each rule's two digests, in the order of the data. ``config`` names one data set."""
    run = _PlannedRun(Config.parse(config), n_subjects)
    requests: dict[str, list[dict[str, Any]]] = {}
    for rule, call in _jobs(run, run.config.datasets[0], branch):
        request = json.loads(call)
        # Training calls repeat their digest, for their checkpoints.
        request["arguments"].pop("code", None)
        requests.setdefault(rule, []).append(request)
    return {
        rule: {
            "code": digest(sorted({(job["function"], job["code"]) for job in jobs})),
            "settings": digest([job["arguments"] for job in jobs]),
        }
        for rule, jobs in requests.items()
    }


def digest(value: Any) -> str:
    """Return a short hash of anything that JSON holds."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _jobs(run: Run, dataset: str, branch: str) -> Jobs:
    yield "preprocess", data.preprocess_call(run, dataset, _PART)
    yield "merge", data.merge_call(run, dataset)
    yield from _hbnn_jobs(run, dataset) if branch == HBNN else _protocol_jobs(run, dataset, branch)


def _protocol_jobs(run: Run, dataset: str, protocol: str) -> Jobs:
    study, folds = run.studies[dataset], fold_wildcards(run, dataset, protocol)
    if study.alignment:
        yield "align", models.align_call(run, dataset)
    for repeat in range(study.split.repeats):
        yield "split", models.split_call(run, dataset, protocol, str(repeat))
    if study.search:
        yield "search_candidates", search.candidates_call(run, dataset, protocol)
    for fold in folds:
        for number, rung in enumerate(study.rungs.get(protocol, [])[:-1]):
            for job in range(rung.n_jobs):
                yield "search_rung", search.rung_call(run, str(number), str(job), **fold)
        for model in (*study.models, *study.partly_labelled):
            yield "train", models.train_call(run, model, **fold)
        for baseline in study.baselines:
            yield "baseline", models.baseline_call(run, baseline, **fold)
        for combination in COMBINATIONS:
            yield "combine", models.combine_call(run, combination, **fold)
    yield "score", models.scores_call(run, dataset, protocol)
    if study.search:
        yield "search_summary", search.summary_call(run, dataset, protocol)
    if study.semi_supervised:
        yield "semi_supervised", models.shares_call(run, dataset, protocol)
    if study.calibration and protocol == "cross_subject":
        for fold in folds:
            yield "calibrate_fold", final.fold_curves_call(run, **fold)
        yield "calibration_curves", final.curves_call(run, dataset)


def _hbnn_jobs(run: Run, dataset: str) -> Jobs:
    steps = {
        "comparison": (hbnn.comparison_files, hbnn.comparison_call),
        "reparameterization": (hbnn.reparameterization_files, hbnn.reparameterization_call),
        "personalization": (hbnn.personalization_files, hbnn.personalization_call),
    }
    summaries = {
        "comparison": ("hbnn_scores", hbnn.scores_call),
        "reparameterization": ("hbnn_log_likelihood", hbnn.log_likelihood_call),
        "personalization": ("hbnn_personalization_scores", hbnn.personalization_scores_call),
    }
    for experiment in run.studies[dataset].hbnn.experiments:
        (files, measure), (rule, summarise) = steps[experiment], summaries[experiment]
        for number in range(len(files(run, dataset))):
            yield f"hbnn_{experiment}", measure(run, dataset, str(number))
        yield rule, summarise(run, dataset)
        yield "hbnn_figure", hbnn.figure_call(run, dataset, hbnn.STEMS[experiment])
