"""The job behind ``snakemake publish``."""

from pathlib import Path
from typing import Any

from autobayes.config.schema import Config
from autobayes.files import copy_file, read_json, write_csv
from autobayes.store import FORMAT_VERSION
from autobayes.workflow.context import Job
from autobayes.workflow.run import Run
from publishing.folders import COMMITTED, branches, copied_files, timing_files, variant_of
from publishing.pages import refresh
from publishing.provenance import FILE_NAME, describe, write_provenance


def publish(config: Config, datasets: list[str], root: Path = Path()) -> None:
    """Replace the committed folders of ``datasets`` under ``root``, and rewrite the docs there."""
    run, base = Run(config), root / COMMITTED / variant_of(config.results_dir)
    folders = [branch for dataset in datasets for branch in branches(run, dataset)]
    # Whatever can be refused is refused before a file changes.
    gathered = [(branch, describe(branch), _timings(branch)) for branch in folders]
    for branch, record, timings in gathered:
        target = base / branch.dataset / branch.protocol
        # Without its record, a folder that is copied only in part counts as outdated.
        (target / FILE_NAME).unlink(missing_ok=True)
        _replace_files(target, [Path(file) for file in copied_files(branch)], timings)
        # Only the graph models record their device.
        devices = sorted({row["device"] for row in timings}) or ["cpu"]
        write_provenance(target, {"device": ", ".join(devices), **record})
        print(f"Published {target}")
    refresh(root)


def _timings(branch: Job) -> list[dict[str, Any]]:
    labels = {"preset": branch.study.preset, "format_version": FORMAT_VERSION}
    return [
        wildcards | read_json(Path(file), FORMAT_VERSION) | labels
        for file, wildcards in timing_files(branch).items()
    ]


def _replace_files(target: Path, files: list[Path], timings: list[dict[str, Any]]) -> None:
    names = {file.name for file in files}
    for file in files:
        copy_file(file, target / file.name)
    if timings:
        write_csv(target / "timings.csv", timings)
        names.add("timings.csv")
    for old in sorted(target.iterdir()):
        if old.suffix in (".csv", ".png") and old.name not in names:
            old.unlink()
            print(f"Removed {old}, which this run does not make")
