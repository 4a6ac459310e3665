# From raw recordings to the papers' tables. config/README.md describes every setting.

import gc
import sys
from pathlib import Path

from snakemake.utils import min_version

from autobayes.workflow.invocation import CONFIG_VARIABLE, Invocation, check_config
from autobayes.workflow.layout import FOLD_LOGS, LOGS

min_version("9.27")
# Planning makes many objects and little garbage.
gc.set_threshold(200_000)
check_config(workflow)
given = dict(config)


configfile: f"{workflow.basedir}/config/config.yaml"


RUN = Invocation(workflow, logger, config, given)
# Each rule takes its files, its command and its size from the stage of its name, which is declared
# in src/autobayes/workflow/stages/.
inputs, command, resources, asking = RUN.inputs, RUN.command, RUN.resources, RUN.asking
CALL = "{params.call:q} --threads {threads} --log {log:q}"


envvars:
    CONFIG_VARIABLE,


wildcard_constraints:
    root=RUN.runs.constraints["root"],
    dataset=RUN.runs.constraints["dataset"],
    protocol=RUN.runs.constraints["protocol"],
    repeat=r"\d+",
    fold=r"\d+",


rule all:
    input:
        RUN.target("all"),


rule demo:
    input:
        RUN.target("demo"),


rule new_people:
    input:
        RUN.target("new_people"),


include: "workflow/rules/data.smk"
include: "workflow/rules/fitting.smk"
include: "workflow/rules/search.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/final.smk"
include: "workflow/rules/hbnn.smk"
include: "workflow/rules/report.smk"


if Path(workflow.basedir, "tools/publish.smk").exists():

    include: "tools/publish.smk"

else:

    rule publish:
        input:
            lambda _: sys.exit("autobayes: `publish` rewrites our docs, so run it in a clone."),


onstart:
    RUN.begin()


onsuccess:
    RUN.succeed()


onerror:
    RUN.fail()
