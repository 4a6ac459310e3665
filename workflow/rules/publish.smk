# Scores and figures to docs/results/, and from there into the tables of the docs.

from autobayes.publishing.folders import publish_call, publish_inputs


rule publish:
    input:
        lambda _: publish_inputs(RUNS.main),
    log:
        RUNS.main.layout.log("publish"),
    localrule: True
    params:
        call=lambda _: publish_call(RUNS.main),
    shell:
        JOB
