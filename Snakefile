# From raw recordings to the papers' tables. config/README.md describes every setting.

import sys

from snakemake.utils import min_version

from autobayes.workflow import nodes, recovery
from autobayes.workflow import resources as needs
from autobayes.workflow.folds import model_trial_files
from autobayes.workflow.layout import PATTERN, inside, trial_files
from autobayes.workflow.run import Runs, with_empty_groups
from autobayes.workflow.targets import conclude, final_files

min_version("9.27")


configfile: f"{workflow.basedir}/config/config.yaml"


config = with_empty_groups(config, workflow.config_settings.overwrite_config)
RUNS = Runs(nodes.run_config(config, workflow.is_main_process))
ask = RUNS.ask
DEVICE = RUNS.main.config.device
PYTHON = sys.executable
JOB = "{PYTHON:q} -m autobayes.workflow.job {params.call:q} {log:q} {threads} {DEVICE}"


envvars:
    nodes.CONFIG_VARIABLE,


wildcard_constraints:
    root=RUNS.constraints()["root"],
    dataset=RUNS.constraints()["dataset"],
    protocol=RUNS.constraints()["protocol"],
    repeat=r"\d+",
    fold=r"\d+",


rule all:
    input:
        lambda _: final_files(RUNS.main),
        lambda _: recovery.partial_marker(RUNS.main),


rule demo:
    input:
        lambda _: final_files(RUNS.demo),


include: "workflow/rules/data.smk"
include: "workflow/rules/autobayes.smk"
include: "workflow/rules/search.smk"
include: "workflow/rules/final.smk"
include: "workflow/rules/hbnn.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/publish.smk"


onstart:
    recovery.begin(workflow.dag.needrun_jobs(), workflow.touch)


onsuccess:
    conclude(RUNS, workflow.dag_settings.targets)
