"""The job that writes ``report.html``: one page that needs no other file and no network."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from autobayes.datasets.manifest import FORMAT_VERSION as MANIFEST_VERSION
from autobayes.files import read_json, write_text
from autobayes.graphs.plan import Plan
from autobayes.reporting import charts, live, measurement, physiology
from autobayes.reporting import experiments as tables
from autobayes.reporting.drawings import draw_plan
from autobayes.reporting.gallery import Gallery
from autobayes.reporting.methods import methods
from autobayes.reporting.paper_tables import PROTOCOL_NOTES, published, run_notes, table1, table2
from autobayes.reporting.plotting import Chart
from autobayes.reporting.results import DatasetResults
from autobayes.reporting.timelines import timelines
from autobayes.reporting.verdict import verdict
from autobayes.reporting.versions import versions
from autobayes.version import __version__

# Each protocol's charts, by their names in the template and under figures/.
CHARTS: dict[str, Callable[[DatasetResults, str], Chart | None]] = {
    "controls": charts.controls,
    "live": live.decisions,
    "timelines": timelines,
    "models": charts.across_models,
    "subjects": charts.by_subject,
    "agreement": measurement.scatter,
    "bland_altman": partial(measurement.scatter, bland_altman=True),
    "coverage": measurement.coverage,
    "curves": charts.learning_curves,
    "reliability": charts.reliability,
    "weights": charts.weights,
    "channels": partial(charts.importance, kind="channel"),
    "bands": partial(charts.importance, kind="band"),
    "waves": partial(physiology.class_means, view="wave"),
    "spectra": partial(physiology.class_means, view="spectrum"),
    "patterns": physiology.patterns,
}
_TABLES = (
    ("search", tables.search_rungs),
    ("search_edges", tables.search_edges),
    ("search", tables.search_candidates),
    ("semi_supervised", tables.known_shares),
)


def write_report(
    datasets: list[DatasetResults],
    pictures: dict[str, list[Path]],
    plans: list[dict[str, Any]],
    experiments: list[Path],
    not_run: dict[str, str],
    config: dict[str, Any],
    out: Path,
) -> None:
    """Render the report. ``pictures`` are each data set's figures of hierarchical networks."""
    scored = any(results.protocols for results in datasets)
    beside_paper = any((results.name,) in published(1, "dataset") for results in datasets)
    software, gallery = software_versions(), Gallery(out.with_name("figures"))
    page = template("report").render(
        title=datasets[0].title if len(datasets) == 1 else "",
        datasets=[
            _section(results, pictures.get(results.name, []), experiments, software, gallery)
            for results in datasets
        ],
        not_run=not_run,
        beside_paper=beside_paper,
        figure2=beside_paper and gallery.chart("figure2", charts.across_datasets(datasets)),
        tables=[
            table1(datasets, []),
            *([table2(datasets, run_notes(datasets, not_run))] if scored and beside_paper else []),
        ],
        drawings=_drawings([Plan.parse(**plan) for plan in plans], gallery),
        config=json.dumps(config, indent=1, ensure_ascii=False),
        versions=software,
    )
    write_text(out, page)


def template(name: str) -> Template:
    """Return a page's template, in which users' text stays text."""
    loader = PackageLoader("autobayes.reporting", ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return environment.get_template(f"{name}.html.j2")


def software_versions() -> dict[str, str]:
    """Return our own version, and those of the libraries."""
    return {"autobayes": __version__} | versions()


def _section(
    results: DatasetResults,
    pictures: list[Path],
    experiments: list[Path],
    software: dict[str, str],
    gallery: Gallery,
) -> dict[str, Any]:
    section = {
        "results": results,
        "protocols": [_protocol(results, name, experiments, gallery) for name in results.protocols],
        "pictures": {path.stem: gallery.picture(results.name, path) for path in pictures},
        "hashes": read_json(results.folder / "raw.json", MANIFEST_VERSION)["files"],
    }
    if results.protocols:
        section |= {"verdict": verdict(results), "methods": methods(results, software)}
        # Where the verdict promises no gain, as at chance, no curve may suggest one.
        if results.verdicts[results.main_protocol].calibration_gain is not None:
            chart = gallery.chart(f"{results.name}/calibration", charts.calibration(results))
            section["calibration"] = chart, tables.calibration_gains(results)
    return section


def _protocol(
    results: DatasetResults, protocol: str, experiments: list[Path], gallery: Gallery
) -> dict[str, Any]:
    scores, folder = results.scores[protocol], results.folder / protocol
    stems = {file.stem for file in experiments if file.parent == folder}
    return {
        "name": protocol,
        "note": PROTOCOL_NOTES[protocol],
        "live_caption": live.caption(results, protocol),
        "scores": tables.every_model(scores),
        "confusions": tables.confusions(scores),
        "experiments": [
            build(results.rows(protocol, stem)) for stem, build in _TABLES if stem in stems
        ],
    } | {
        name: gallery.chart(f"{results.name}/{protocol}/{name}", draw(results, protocol))
        for name, draw in CHARTS.items()
    }


def _drawings(plans: list[Plan], gallery: Gallery) -> dict[str, str]:
    twins: dict[Plan, list[str]] = {}
    for plan in plans:
        twins.setdefault(replace(plan, name="", variational=False), []).append(plan.name)
    return {
        ", ".join(names): gallery.image(f"graphs/{names[0]}", draw_plan(plan))
        for plan, names in twins.items()
    }
