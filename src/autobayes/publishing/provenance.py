"""``provenance.json``: what made a committed folder, and whether today's code would."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autobayes.datasets import manifest
from autobayes.errors import UserError
from autobayes.files import file_hash, read_json, write_json
from autobayes.publishing.fingerprint import digest, fingerprint
from autobayes.publishing.folders import variant_of
from autobayes.reporting.versions import versions
from autobayes.workflow.data import manifest_file
from autobayes.workflow.run import Run

FILE_NAME = "provenance.json"
FORMAT_VERSION = 1
# Publishing changes these itself.
_NOT_CODE = (":(top,exclude)docs", ":(top,exclude)README.md")


def describe(run: Run, dataset: str, branch: str) -> dict[str, Any]:
    """Return what made one of a run's folders."""
    config, n_subjects = _portable_config(run, dataset), len(run.subjects(dataset))
    raw = read_json(Path(manifest_file(run.layout, dataset)), manifest.FORMAT_VERSION)["files"]
    return {
        **current_commit(Path(__file__)),
        "config": config,
        "raw": {"files": len(raw), "digest": digest(raw), "subjects": n_subjects},
        "versions": versions(),
        "rules": fingerprint(config, branch, n_subjects),
    }


def write_provenance(folder: Path, record: Mapping[str, Any]) -> None:
    """Write a record, with the hashes of the files that lie beside it."""
    write_json(folder / FILE_NAME, {**record, "files": _hashes(folder)}, FORMAT_VERSION)


def read_provenance(folder: Path) -> dict[str, Any]:
    """Return a folder's record, which is empty if it has none."""
    file = folder / FILE_NAME
    return read_json(file, FORMAT_VERSION, "Publish that run again.") if file.exists() else {}


def why_outdated(folder: Path) -> str:
    """Say why a committed folder may not be what today's code makes, or nothing if it is."""
    record = read_provenance(folder)
    if not record:
        return "no provenance"
    if edited := _differing(record["files"], _hashes(folder)):
        return f"{', '.join(edited)} changed after publishing"
    try:
        now = fingerprint(record["config"], folder.name, record["raw"]["subjects"])
    except (UserError, KeyError) as error:
        return f"its config no longer makes it ({error})"
    reasons = {}
    for what in ("code", "settings"):
        then, today = ({rule: own[what] for rule, own in f.items()} for f in (record["rules"], now))
        if rules := _differing(then, today):
            reasons[what] = f"the {what} of {', '.join(rules)} changed"
    return "; ".join(reasons.values())


def current_commit(tracked: Path) -> dict[str, str | bool | None]:
    """Return the commit of the checkout that tracks a file, and whether its code has edits."""

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(tracked.parent), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        # An installed copy may lie inside the checkout of something else.
        git("ls-files", "--error-unmatch", tracked.name)
        edits = git("status", "--porcelain", "--untracked-files=no", "--", ":/", *_NOT_CODE)
        return {"commit": git("rev-parse", "HEAD"), "dirty": bool(edits)}
    except (OSError, subprocess.CalledProcessError):
        return {"commit": os.environ.get("AUTOBAYES_COMMIT") or "unknown", "dirty": None}


def _portable_config(run: Run, dataset: str) -> dict[str, Any]:
    """Leave out this machine, other data sets and the defaults, so that a new default outdates."""
    study = run.studies[dataset]
    if study.source_name == "stored":
        raise UserError(
            f"Data set '{dataset}' is a folder of stored trials, so no other checkout could tell "
            "whether its results are current. Leave it out of `datasets` to publish the others."
        )
    local = {"raw_dir", "download", "downloads", "device"}
    config = run.config.model_dump(mode="json", exclude_defaults=True, exclude=local)
    data = study.data.model_dump(mode="json", exclude_defaults=True)
    for key, value in study.data:
        if isinstance(value, Path) and key in data:
            data[key] = value.name if value.is_absolute() else value.as_posix()
    config |= {
        "datasets": [dataset],
        "results_dir": ("results" / variant_of(run.config.results_dir)).as_posix(),
    }
    for key, own in (("data", data), ("per_dataset", config.get("per_dataset", {}).get(dataset))):
        config.pop(key, None)
        if own:
            config[key] = {dataset: own}
    return config


def _hashes(folder: Path) -> dict[str, str]:
    files = sorted([*folder.glob("*.csv"), *folder.glob("*.png")])
    return {file.name: file_hash(file)[:16] for file in files}


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return [key for key in {**new, **old} if old.get(key) != new.get(key)]
