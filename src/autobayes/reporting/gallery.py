"""The report's figures: inside the page, and as files beside it."""

import base64
from dataclasses import dataclass
from pathlib import Path

from autobayes.files import atomic, copy_file, write_csv
from autobayes.reporting import hbnn_figures
from autobayes.reporting.plotting import Chart


@dataclass(frozen=True)
class Gallery:
    """Each method writes ``NAME.svg`` under ``folder``, and returns the image as a data address."""

    folder: Path

    def chart(self, name: str, chart: Chart | None) -> str:
        """Also write its numbers as ``NAME.csv``. No chart has no address."""
        if chart is None:
            return ""
        write_csv(self.folder / f"{name}.csv", chart.rows)
        return self.image(name, chart.svg())

    def image(self, name: str, svg: bytes) -> str:
        """Take a drawing that has no numbers."""
        with atomic(self.folder / f"{name}.svg") as scratch:
            scratch.write_bytes(svg)
        return _address(svg, "svg+xml")

    def picture(self, dataset: str, png: Path) -> str:
        """Take a figure of the hierarchical networks, which lies beside its scores."""
        name, scores = f"{dataset}/hbnn/{png.stem}", png.with_suffix(".csv")
        copy_file(scores, self.folder / f"{name}.csv")
        hbnn_figures.draw(scores, dataset == "msrc12", self.folder / f"{name}.svg")
        return _address(png.read_bytes(), "png")


def _address(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
