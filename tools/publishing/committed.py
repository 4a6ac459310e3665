"""The files in ``docs/results/``, opened for tables. One that is not there has no rows."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.datasets.registry import DATASETS
from autobayes.datasets.source import load_source
from autobayes.evaluation.statistics import Estimate
from autobayes.files import read_csv
from autobayes.reporting.results import Row, number
from publishing.folders import COMMITTED

_SUBSET = re.compile(r"subset: (\d+ of \d+ subjects(?:; some \w+ missing)?)")


@dataclass(frozen=True)
class Committed:
    """All committed results. Each is named by its folder: ``[<variant>/]<dataset>/<protocol>``."""

    root: Path

    def __getitem__(self, name: str) -> "Result":
        return Result(self, name)

    def names(self) -> list[str]:
        """Return the results that are there. A folder at the top, like ``benchmarks``, is none."""
        folders = {file.parent.relative_to(self.root) for file in self.root.glob("*/*/**/*.csv")}
        return sorted(folder.as_posix() for folder in folders)

    def link(self, text: str, path: str) -> str:
        """Return a link to a file or folder, or just the text if it is not there."""
        return f"[{text}]({(COMMITTED / path).as_posix()})" if (self.root / path).exists() else text


@dataclass(frozen=True)
class Result:
    """One folder of scores."""

    committed: Committed
    name: str

    def rows(self, file: str = "scores.csv") -> list[Row]:
        """Return the rows of one of its files."""
        path = self.committed.root / self.name / file
        return [*read_csv(path)] if path.exists() else []

    @cached_property
    def scores(self) -> dict[str, Row]:
        """The rows of ``scores.csv``, by model or method. A failed model has none."""
        rows = (row for row in self.rows() if row.get("status", "ok") == "ok")
        return {row.get("model") or row["method"]: row for row in rows}

    @property
    def dataset(self) -> str:
        """The data set's name."""
        return self.name.split("/")[-2]

    @property
    def protocol(self) -> str:
        """The protocol's name."""
        return self.name.split("/")[-1]

    def column(self, column: str) -> str:
        """Return what every row of the scores says, such as the ``preset``."""
        return next(iter(self.scores.values()), {}).get(column, "")

    @property
    def title(self) -> str:
        """The data set, with any caveat such as "subset"."""
        title, scope = self._plain_title, _SUBSET.sub("subset", self.column("scope"))
        return title if scope in ("", title.lower()) else f"{title} ({scope})"

    @property
    def subset(self) -> str:
        """A sentence on which part of the data set this is, unless it is the whole."""
        found = _SUBSET.search(self.column("scope"))
        return f"The {self._plain_title} subset: {found[1]}." if found else ""

    @property
    def _plain_title(self) -> str:
        return load_source(self.dataset).title if self.dataset in DATASETS else self.dataset

    def label(self, file: str = "scores.csv") -> str:
        """Return the title and the variant, linked to a file."""
        variant = "".join(f", `{part}`" for part in self.name.split("/")[:-2])
        return self.committed.link(self.title + variant, f"{self.name}/{file}")

    def curves(self, scenario: str) -> dict[tuple[str, str], Row]:
        """Return what calibration gives in a scenario, by model and labels per class."""
        rows = (row for row in self.rows("adaptation.csv") if row["scenario"] == scenario)
        return {(row["model"], row["labels_per_class"]): row for row in rows}

    @cached_property
    def verdict(self) -> dict[str, Any]:
        """The content of ``verdict.json``, which is empty if there is none."""
        path = self.committed.root / self.name / "verdict.json"
        return json.loads(path.read_text("utf-8")) if path.exists() else {}

    def lead(self, models: Sequence[str], others: Sequence[str]) -> Row:
        """Return the paired ``gain`` in balanced accuracy of some models' mean over others'."""
        by_model: dict[str, list[float]] = {}
        for row in self.rows("subjects.csv"):
            by_model.setdefault(row["model"], []).append(number(row, "balanced_accuracy"))
        if not models or not {*models, *others} <= set(by_model):
            return {}
        ours, theirs = (np.mean([by_model[m] for m in side], axis=0) for side in (models, others))
        return Estimate.mean(ours - theirs).columns("gain")

    def graphs(self) -> list[Row]:
        """Return the rows of the graph models."""
        return [row for row in self.scores.values() if row["role"] == "graph"]

    def best_baseline(self) -> Row:
        """Return the baseline that is best on validation data, unless only guessing was run."""
        name = self.column("best_baseline")
        return {} if name == "majority" else self.scores.get(name, {})
