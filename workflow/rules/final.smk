# The model that learns from every trial.

from autobayes.workflow.stages import final


# The final fold's members and the verdict, to final/model/.
rule final_model:
    input:
        inputs(final.final_model),
    output:
        final.final_model.outputs,
    log:
        f"{LOGS}/final/model.log",
    resources:
        **resources(final.final_model),
    params:
        call=command(final.final_model),
    shell:
        CALL
