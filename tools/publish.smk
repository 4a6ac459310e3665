# Scores and figures to docs/results/, and from there into the tables of the docs.

import json

from publishing.folders import publish_inputs


rule publish:
    input:
        lambda _: publish_inputs(RUN.runs.main),
        RUN.target("publish"),
    log:
        f"{RUN.runs.main.root}/logs/publish.log",
    localrule: True
    params:
        python=sys.executable,
        tools=f"{workflow.basedir}/tools",
        # A mirror's address may hold a password, and commands are logged.
        config=lambda _: RUN.runs.main.config.model_dump_json(exclude={"downloads"}),
        datasets=lambda _: json.dumps(RUN.runs.main.available()),
    shell:
        "AUTOBAYES_FORK_SERVER=off PYTHONPATH={params.tools:q}:${{PYTHONPATH:-}} {params.python:q}"
        " -m autobayes.workflow.job publishing.copying:publish --config {params.config:q}"
        " --datasets {params.datasets:q} --log {log:q}"
