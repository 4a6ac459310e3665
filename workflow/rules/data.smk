# Raw files to trials.

from autobayes.workflow import data


rule raw_files:
    output:
        data.manifest_file(PATTERN),
    log:
        PATTERN.log("{dataset}/raw_files"),
    # Compute nodes often have no network.
    localrule: True
    params:
        stamp=ask(data.raw_stamp),
        # Snakemake ignores a param that takes `output`, so a new mirror reruns nothing.
        call=lambda wildcards, output: ask(data.collect_call)(wildcards),
    shell:
        JOB


rule preprocess:
    input:
        data.manifest_file(PATTERN),
    output:
        temp(trial_files(data.part_folder(PATTERN))),
    log:
        PATTERN.log("{dataset}/preprocess/{part}"),
    threads: 1
    resources:
        **needs.reading(ask),
    params:
        call=ask(data.preprocess_call),
    shell:
        JOB


rule merge:
    input:
        ask(data.part_files),
    output:
        trial_files(PATTERN.trials()),
    log:
        PATTERN.log("{dataset}/merge"),
    threads: 1
    resources:
        **needs.sized(needs.COPYING),
    params:
        call=ask(data.merge_call),
        # A failed download leaves no manifest, and the old trials must not pass for current.
        stamp=ask(data.raw_stamp),
    shell:
        JOB
