"""``provenance.json``: what made a committed folder, and whether today's code would."""

import hashlib
import json
import os
import subprocess
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autobayes.datasets.source import Part
from autobayes.errors import UserError
from autobayes.files import file_hash, read_json, write_json
from autobayes.reporting.versions import versions
from autobayes.store import FORMAT_VERSION
from autobayes.workflow.context import Job
from autobayes.workflow.run import MANIFEST, Run
from planning import Planner
from publishing.folders import copied_files, variant_of

FILE_NAME = "provenance.json"
# Publishing changes these itself.
_NOT_CODE = (":(top,exclude)docs", ":(top,exclude)README.md")


def describe(branch: Job) -> dict[str, Any]:
    """Return what made one of a run's folders."""
    config = _portable_config(branch.run, branch.dataset)
    n_subjects = len(branch.run.subjects(branch.dataset))
    raw = read_json(Path(branch.path(MANIFEST)), FORMAT_VERSION)["files"]
    return {
        **current_commit(Path(__file__)),
        "config": config,
        "raw": {"files": len(raw), "digest": digest(raw), "subjects": n_subjects},
        "versions": versions(),
        "rules": rule_digests(config, branch.protocol, n_subjects),
    }


def rule_digests(
    config: Mapping[str, Any], branch: str, n_subjects: int
) -> dict[str, dict[str, str]]:
    """Digest, by rule, the code and settings of the jobs behind a folder.

    ``config`` names one data set. Of its raw files, only the number of subjects shapes the jobs.
    """
    planner = Planner(config)
    (dataset,) = planner.run.config.datasets
    planner.run.known_parts[dataset] = {"all": Part("all", (), tuple(map(str, range(n_subjects))))}
    code: defaultdict[str, set[str]] = defaultdict(set)
    settings: defaultdict[str, list[Any]] = defaultdict(list)
    files = copied_files(Job(planner.run, {"dataset": dataset, "protocol": branch}))
    for job in planner.jobs(files):
        if job.rule != "raw_files":
            code[job.rule].add(job.receipt["code"])
            settings[job.rule].append(job.receipt["settings"])
    return {
        rule: {"code": digest(sorted(code[rule])), "settings": digest(settings[rule])}
        for rule in code
    }


def digest(value: Any) -> str:
    """Return a short hash of anything that JSON holds."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def write_provenance(folder: Path, record: Mapping[str, Any]) -> None:
    """Write a record, with the hashes of the files that lie beside it."""
    write_json(folder / FILE_NAME, {**record, "files": _hashes(folder)}, FORMAT_VERSION)


def read_provenance(folder: Path) -> dict[str, Any]:
    """Return a folder's record, which is empty if it has none."""
    file = folder / FILE_NAME
    return read_json(file, FORMAT_VERSION, "Publish that run again.") if file.exists() else {}


def why_outdated(folder: Path) -> str:
    """Say why a committed folder may not be what today's code makes, or nothing if it is.

    A ``recheck`` vouches for the code that it ran, and for no later code.
    """
    record = read_provenance(folder)
    if not record:
        return "no provenance"
    if edited := _differing(record["files"], _hashes(folder)):
        return f"{', '.join(edited)} changed after publishing"
    try:
        now = rule_digests(record["config"], folder.name, record["raw"]["subjects"])
    except (KeyError, ValueError) as error:
        return f"its config no longer makes it ({error})"
    reasons, vouched = {}, record.get("checked", record)["rules"]
    for what in ("code", "settings"):
        then, today = ({rule: d[what] for rule, d in f.items()} for f in (vouched, now))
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
    overrides = config.get("per_dataset", {}).get(dataset)
    for key, values in (("data", data), ("per_dataset", overrides)):
        config.pop(key, None)
        if values:
            config[key] = {dataset: values}
    return config


def _hashes(folder: Path) -> dict[str, str]:
    files = sorted([*folder.glob("*.csv"), *folder.glob("*.png"), *folder.glob("verdict.json")])
    return {file.name: file_hash(file)[:16] for file in files}


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return [key for key in {**new, **old} if old.get(key) != new.get(key)]
