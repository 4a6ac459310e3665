# From raw recordings to the papers' tables. config/README.md describes every setting.

import gc
import shlex
import sys
from functools import partial
from pathlib import Path

from snakemake.utils import min_version

from autobayes.workflow import console, forks, nodes, pacing, recovery, salvage, targets
from autobayes.workflow import params as rule_params
from autobayes.workflow import resources as costs
from autobayes.workflow.conclusion import conclude
from autobayes.workflow.context import Job
from autobayes.workflow.layout import *
from autobayes.workflow.params import entry_point
from autobayes.workflow.run import Runs, check_files, with_empty_groups

min_version("9.27")
# Planning makes many objects and little garbage.
gc.set_threshold(200_000)
check_files(workflow.config_settings.configfiles)


configfile: f"{workflow.basedir}/config/config.yaml"


config = with_empty_groups(config, workflow.config_settings.overwrite_config)
RUNS = Runs(nodes.run_config(config, workflow.is_main_process))
console.attach(workflow, RUNS, logger)
DEVICE = RUNS.main.config.device
JOB = f"{shlex.quote(sys.executable)} -m autobayes.workflow.job"

# Each takes functions of a `Job`. A job reruns when one of its tracked params changes.
per_job = partial(rule_params.per_job, RUNS)
tracked = partial(rule_params.tracked, RUNS)
untracked = partial(rule_params.untracked, RUNS)


envvars:
    nodes.CONFIG_VARIABLE,


wildcard_constraints:
    root=RUNS.constraints["root"],
    dataset=RUNS.constraints["dataset"],
    protocol=RUNS.constraints["protocol"],
    repeat=r"\d+",
    fold=r"\d+",


rule all:
    input:
        lambda _: targets.final_files(RUNS.main),
        lambda _: [f"{RUNS.main.root}/logs/partial"] if RUNS.main.unavailable() else [],


rule demo:
    input:
        lambda _: targets.final_files(RUNS.demo),


rule new_people:
    input:
        lambda _: targets.new_people_files(RUNS.new_people),
        lambda _: [f"{RUNS.main.root}/logs/partial"] if RUNS.new_people.unavailable() else [],


include: "workflow/rules/data.smk"
include: "workflow/rules/autobayes.smk"
include: "workflow/rules/search.smk"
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
    pacing.drop_default_rate_limit(workflow.scheduler)
    recovery.begin(workflow.dag.needrun_jobs(), workflow.touch)
    if workflow.local_exec:
        forks.start_server()
    else:
        recovery.mark_before_submission(workflow.dag, logger)


onsuccess:
    conclude(RUNS, workflow.dag_settings.targets)


onerror:
    salvage.summarise_the_rest(workflow, RUNS, config)
