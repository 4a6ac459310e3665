# A split to a fold's members and their combinations.

from autobayes.learners.plans import COMBINATIONS
from autobayes.pipeline.registry import KINDS
from autobayes.workflow.stages import fitting

# The rules train, baseline, heads and learner: a job for each member and fold, to its posteriors.
for kind in KINDS:

    rule:
        name:
            kind.rule
        input:
            inputs(fitting.member(kind)),
        output:
            fitting.member(kind).outputs,
        log:
            f"{FOLD_LOGS}/{{model}}.log",
        wildcard_constraints:
            model=RUN.runs.constraints[kind.rule],
        threads: asking(fitting.member(kind), "threads")
        resources:
            **resources(fitting.member(kind)),
        params:
            call=command(fitting.member(kind)),
        shell:
            CALL


# The members' posteriors, to those of the best one, a stacker or an ensemble.
rule combine:
    input:
        inputs(fitting.combine),
    output:
        fitting.combine.outputs,
    log:
        f"{FOLD_LOGS}/{{combination}}.log",
    wildcard_constraints:
        combination="|".join(COMBINATIONS),
    resources:
        **resources(fitting.combine),
    params:
        call=command(fitting.combine),
    shell:
        CALL
