"""``make recheck``: runs a sample of a long run's jobs, at its own commit and at today's.

Both run here and now, since another processor rounds otherwise, and training magnifies that.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from autobayes.errors import UserError
from autobayes.files import read_csv
from autobayes.reporting.results import number
from publishing.folders import COMMITTED
from publishing.pages import refresh
from publishing.provenance import current_commit, read_provenance, rule_digests, write_provenance


@dataclass(frozen=True)
class Sample:
    """Some ``files`` of a result's folder, made with only these graph ``models``."""

    files: Sequence[str]
    models: Sequence[str] = ()


# The standard classifier, a variational graph with an adversary, and one with two latents.
_GRAPHS = Sample(["scores.csv"], ["A", "Ez-var", "Kz"])
SAMPLES = {
    "qmnist/paper": _GRAPHS,
    "paper_preset/stress/paper": _GRAPHS,
    "msrc12/hbnn": Sample(
        ["comparison/split0.json", "reparameterization/split0.json", "personalization/fold0.json"]
    ),
}
# The papers have no such rows. They may move, and the docs then say by how much.
_NOT_THE_PAPERS = ("baseline", "head")
_COLUMNS = ("accuracy", "balanced_accuracy", "val_accuracy")
_MAIN = "import sys; from autobayes.cli import main; sys.exit(main())"

# Makes files with a commit's code and a config, and returns the folder that the run was in.
Make = Callable[[str, Mapping[str, Any], Sequence[str]], Path]


def recheck(folder: Path, sample: Sample, make: Make) -> None:
    """Add the check to a committed folder's provenance, unless a figure of the papers has moved."""
    record, today = read_provenance(folder), current_commit(Path(__file__))["commit"]
    config = record["config"] | ({"models": list(sample.models)} if sample.models else {})
    base = f"{config['results_dir']}/{folder.parent.name}/{folder.name}"
    files = [f"{base}/{file}" for file in sample.files]
    then, now = (make(commit, config, files) for commit in (record["commit"], str(today)))
    moved: dict[str, float] = {}
    for file in files:
        if file.endswith(".csv"):
            moved |= _moved_rows(then / file, now / file)
        elif json.loads((then / file).read_bytes()) != json.loads((now / file).read_bytes()):
            raise UserError(f"{file} is not what it was. Publish that run again.")
    rules = rule_digests(record["config"], folder.name, record["raw"]["subjects"])
    checked = {"commit": today, "jobs": list(sample.models or sample.files), "moved": moved}
    write_provenance(folder, record | {"checked": checked | {"rules": rules}})


def _moved_rows(old: Path, new: Path) -> dict[str, float]:
    """Return by model the largest change of an accuracy, where there is one."""
    now, moved = {row["model"]: row for row in read_csv(new)}, {}
    for row in read_csv(old):
        name = row["model"]
        if row["status"] != "ok":
            continue
        if change := max(abs(number(row, c) - number(now[name], c)) for c in _COLUMNS):
            if row["role"] not in _NOT_THE_PAPERS and not name.startswith("ensemble"):
                raise UserError(f"{name} has moved by {change:.2%}. Publish that run again.")
            moved[name] = round(change, 6)
    return moved


def _run(
    scratch: Path,
    raw_dir: Path,
    cores: str,
    commit: str,
    config: Mapping[str, Any],
    files: Sequence[str],
) -> Path:
    code, work = scratch / commit, scratch / f"{commit}_run"
    if not code.exists():
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ".", code], check=True)
        subprocess.run(["git", "-C", code, "checkout", "--quiet", commit], check=True)
        work.mkdir()
    local = {"raw_dir": str(raw_dir.absolute()), "download": False}
    (work / "sample.json").write_text(json.dumps({**config, **local}), encoding="utf-8")
    command = ["run", *files, "--cores", cores, "--configfile", "sample.json"]
    variables = os.environ | {"PYTHONPATH": str(code / "src")}
    subprocess.run([sys.executable, "-c", _MAIN, *command], cwd=work, env=variables, check=True)
    return work


def main() -> None:
    """Check the named results against the last commit, and rewrite the docs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", nargs="+", choices=SAMPLES, default=list(SAMPLES))
    parser.add_argument("--raw-dir", type=Path, default=Path("data/raw"))
    parser.add_argument("--cores", default="all")
    arguments = parser.parse_args()
    try:
        if current_commit(Path(__file__))["dirty"] is not False:
            raise UserError("A check names the commit that it ran. Commit your changes first.")
        with TemporaryDirectory() as scratch:
            make = partial(_run, Path(scratch), arguments.raw_dir, arguments.cores)
            for name in arguments.results:
                recheck(COMMITTED / name, SAMPLES[name], make)
        refresh(Path())
    except (UserError, subprocess.CalledProcessError) as error:
        sys.exit(f"autobayes: {error}")


if __name__ == "__main__":
    main()
