# Scores and figures to docs/results/, and from there into the tables of the docs.

import json

from publishing.folders import publish_inputs


rule publish:
    input:
        lambda _: publish_inputs(RUNS.main),
    log:
        f"{RUNS.main.root}/logs/publish.log",
    localrule: True
    params:
        tools=f"{workflow.basedir}/tools",
        # A mirror's address may hold a password, and commands are logged.
        config=lambda _: RUNS.main.config.model_dump_json(exclude={"downloads"}),
        datasets=lambda _: json.dumps(RUNS.main.available()),
    shell:
        "AUTOBAYES_FORK_SERVER=off PYTHONPATH={params.tools:q}:${{PYTHONPATH:-}} {JOB}"
        " publishing.copying:publish --config {params.config:q} --datasets {params.datasets:q}"
        " --log {log:q}"
