# Raw files to trials.

from autobayes.datasets.source import source_module


def reader_module(job):
    return source_module(job.study.source_name)


rule raw_files:
    output:
        manifest=MANIFEST,
    log:
        f"{LOGS}/raw_files.log",
    # Compute nodes often have no network.
    localrule: True
    params:
        **tracked(raw_files=lambda job: job.run.stamp(job.dataset)),
        **untracked(
            entry=entry_point("autobayes.datasets.manifest:collect_files"),
            source=lambda job: job.study.source_name,
            raw_dir=lambda job: job.run.config.raw_dir / job.dataset,
            data=lambda job: job.study.data,
            downloads=lambda job: job.run.config.downloads if job.run.config.download else None,
        ),
    shell:
        "{JOB} {params.entry} --source-name {params.source} --folder {params.raw_dir:q}"
        " --settings {params.data:q} --downloads {params.downloads:q} --stamp {params.raw_files:q}"
        " --out {output.manifest:q} --log {log:q}"


rule preprocess:
    input:
        manifest=MANIFEST,
    output:
        trials=temp(trial_files(PART)),
    log:
        f"{LOGS}/preprocess/{{part}}.log",
    resources:
        **costs.sized(per_job(costs.reading_cost)),
    params:
        **tracked(
            entry=entry_point("autobayes.datasets.preprocess:read_part", reader_module),
            source=lambda job: job.study.source_name,
            raw_dir=lambda job: job.run.config.raw_dir / job.dataset,
            data=lambda job: job.study.data,
        ),
    shell:
        "{JOB} {params.entry} --source-name {params.source} --folder {params.raw_dir:q}"
        " --part {wildcards.part:q} --settings {params.data:q} --out {output.trials:q}"
        " --log {log:q}"


def part_folders(job):
    return job.paths(PART, part=job.run.parts(job.dataset))


rule merge:
    input:
        parts=per_job(lambda job: [f for part in part_folders(job) for f in trial_files(part)]),
    output:
        trials=trial_files(TRIALS),
    log:
        f"{LOGS}/merge.log",
    resources:
        **costs.sized(costs.COPYING),
    params:
        **tracked(
            entry=entry_point("autobayes.datasets.preprocess:merge_parts", reader_module),
            source=lambda job: job.study.source_name,
            data=lambda job: job.study.data,
            # A failed download leaves no manifest, and the old trials must not pass for current.
            raw_files=lambda job: job.run.stamp(job.dataset),
        ),
        parts=per_job(part_folders),
    shell:
        "{JOB} {params.entry} --source-name {params.source} --parts {params.parts:q}"
        " --settings {params.data:q} --out {output.trials:q} --log {log:q}"
