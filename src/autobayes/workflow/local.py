"""Runs the stages in this process, and leaves the folder that the rules would.

Starting Snakemake and a process for each job takes longer than ``fit --quick`` itself.
"""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import groupby

from tqdm import tqdm

from autobayes.features.views.catalogue import load_with_views
from autobayes.ownership import remove
from autobayes.pipeline.loop import one_thread
from autobayes.workflow.job import run_job
from autobayes.workflow.stage import Call, with_needs
from autobayes.workflow.stages.data import merge


def run_here(calls: Iterable[Call], cores: int | None) -> None:
    """Make ``calls`` and all that they need, anew. ``cores`` of None means all."""
    depths, opener = with_needs(calls), cache(load_with_views)

    def kind(call: Call) -> tuple[int, str, str]:
        return depths[call], call.stage.name, call.job.wildcards.get("model", "")

    def run(call: Call) -> None:
        run_job(call.command(), opener)
        for part in call.needs if call.stage is merge else ():
            remove(part.result)

    # NumPy lets threads work side by side. Only jobs that differ by their fold do so, since threads
    # that import different libraries can meet each other's half-imported modules.
    with (
        one_thread(),
        ThreadPoolExecutor(cores or os.cpu_count()) as pool,
        tqdm(total=len(depths), unit="job", disable=None, leave=False) as bar,
    ):
        for _, alike in groupby(sorted(depths, key=kind), kind):
            for _ in pool.map(run, alike):
                bar.update()
