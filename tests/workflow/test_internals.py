"""What we take from Snakemake's internals is still there, and a run can do without it."""

import re

from support import REPOSITORY
from tiny_run import SCORES, start, write_config

from autobayes.workflow.resources import memory_here

# Python runs this in every process. Each hook then meets a workflow with no attribute at all.
WITHOUT_HOOKS = """
import sys

if "snakemake" in sys.orig_argv:
    from autobayes.workflow import internals

    for name, hook in list(vars(internals).items()):
        if hasattr(hook, "__wrapped__"):
            setattr(internals, name, lambda workflow, *more, hook=hook: hook(object(), *more))
"""


def test_every_hook_works_and_a_local_run_starts_only_what_fits(finished):
    write_config(finished, stacking={"penalty": 2})
    done = start(finished, SCORES, "--verbose")
    assert done.returncode == 0, done.stdout
    assert "going on without" not in done.stdout
    assert re.search(rf"Provided resources: local_mem_mb=\D*{memory_here()}\b", done.stdout)
    assert re.search(r" local_mem_mb=([1-9]\d*),.* mem_mb=\1\b", done.stdout)
    # Under Snakemake's default rate limit, the scheduler also wakes for timers.
    n_jobs = len(re.findall(r"^Finished jobid", done.stdout, re.MULTILINE))
    assert 0 < done.stdout.count("Resources before job selection") <= n_jobs


def test_a_run_finishes_without_the_hooks(finished, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_HOOKS)
    before = (finished / SCORES).read_text()
    write_config(finished, stacking={"penalty": 1000})
    done = start(finished, SCORES, imports=tmp_path)
    assert done.returncode == 0, done.stdout
    assert "going on without" in done.stdout
    assert (finished / SCORES).read_text() != before


def test_one_file_reaches_into_snakemake():
    files = [REPOSITORY / "Snakefile", *REPOSITORY.glob("workflow/**/*.smk")]
    files += [*REPOSITORY.glob("src/**/*.py"), *REPOSITORY.glob("tools/**/*.*[yk]")]
    reaching = r"(?<![\w./`])(self\.)?_?workflow\.(?!basedir)[a-z_]|from snakemake\.(api|dag|logg)"
    found = [file.name for file in files if re.search(reaching, file.read_text("utf-8"))]
    assert found == ["internals.py"]
