"""The model that learns from every trial."""

from autobayes.pipeline.member import FITTING
from autobayes.workflow.context import Job
from autobayes.workflow.layout import DATASET, FINAL_PROTOCOL
from autobayes.workflow.stage import Given, stage
from autobayes.workflow.stages.data import merge
from autobayes.workflow.stages.evaluation import contexts, verdict
from autobayes.workflow.stages.fitting import on_fold


@stage("pipeline.final:write_model", DATASET + "/final/model", "model.json", cost=FITTING)
def final_model(job: Job) -> Given:
    """Put the final model together, with what was found out about it."""
    return on_fold(
        job.at(protocol=FINAL_PROTOCOL, repeat=0, fold=0),
        unaligned=[merge(job)] * job.study.alignment,
        gap=job.study.split.gap,
        seed=job.seed("final"),
        measured=[verdict(each) for each in job.protocols() if each.adapts()],
        contexts=[call for each in job.protocols()[-1:] for call in contexts(each)],
    )
