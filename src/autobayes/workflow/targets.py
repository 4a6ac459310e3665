"""What a run has to make, and what it says at its start and end."""

from autobayes.workflow.hbnn import hbnn_targets
from autobayes.workflow.layout import trial_files
from autobayes.workflow.run import Run


def final_files(run: Run) -> list[str]:
    """Return the files that a run ends with."""
    files = []
    for dataset in run.available():
        files.extend(trial_files(run.layout.trials(dataset)))
        if "hbnn" in run.studies[dataset].methods:
            files.extend(hbnn_targets(run, dataset))
    return files
