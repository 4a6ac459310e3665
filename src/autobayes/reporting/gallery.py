"""The report's figures: inside the page, and as files beside it."""

import base64
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autobayes.files import atomic, read_csv, read_json, write_csv, write_json
from autobayes.reporting import hbnn_figures
from autobayes.reporting.charts import Chart

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Gallery:
    """Each method writes ``NAME.svg`` under ``folder``, and returns the image as a data address."""

    folder: Path
    written: list[str] = field(default_factory=list)

    def chart(self, name: str, chart: Chart) -> str:
        """Also write its numbers as ``NAME.csv``."""
        write_csv(self._path(f"{name}.csv"), [_numeric(row) for row in chart.rows])
        return self.image(name, chart.svg())

    def image(self, name: str, svg: bytes) -> str:
        """Take a drawing that has no numbers."""
        with atomic(self._path(f"{name}.svg")) as scratch:
            scratch.write_bytes(svg)
        return _address(svg, "svg+xml")

    def picture(self, dataset: str, png: Path) -> str:
        """Take a figure of the hierarchical networks, which lies beside its scores."""
        name, scores = f"{dataset}/hbnn/{png.stem}", png.with_suffix(".csv")
        write_csv(self._path(f"{name}.csv"), [_numeric(row) for row in read_csv(scores)])
        hbnn_figures.draw(scores, dataset == "msrc12", self._path(f"{name}.svg"))
        return _address(png.read_bytes(), "png")

    def remove_others(self) -> None:
        """Delete the figures of an earlier report that this one lacks, and no other file."""
        index = self.folder / "figures.json"
        earlier = read_json(index, FORMAT_VERSION)["files"] if index.exists() else []
        for file in self.folder.rglob("*.*"):
            if (
                name := file.relative_to(self.folder).as_posix()
            ) in earlier and name not in self.written:
                file.unlink()
        write_json(index, {"files": self.written}, FORMAT_VERSION)

    def _path(self, name: str) -> Path:
        self.written.append(name)
        return self.folder / name


def _numeric(row: Any) -> dict[str, Any]:
    """As text, a negative number would be quoted like a formula."""
    cells = dict(row)
    for key, value in cells.items():
        if isinstance(value, str) and value.startswith("-") and key != "subject":
            with suppress(ValueError):
                cells[key] = float(value)
    return cells


def _address(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
