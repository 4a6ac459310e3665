"""The job that writes ``report.html``: one page that needs no other file and no network."""

import json
import re
import textwrap
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from autobayes.datasets.manifest import FORMAT_VERSION as MANIFEST_VERSION
from autobayes.features.views.catalogue import FIXED_VIEWS
from autobayes.files import read_csv, read_json, write_text
from autobayes.graphs.plan import Plan
from autobayes.reporting import charts, insights, live, physiology
from autobayes.reporting.controls import controls
from autobayes.reporting.drawings import draw_plan
from autobayes.reporting.experiments import (
    calibration_gains,
    known_shares,
    search_candidates,
    search_edges,
    search_rungs,
)
from autobayes.reporting.gallery import Gallery
from autobayes.reporting.methods import methods
from autobayes.reporting.paper_tables import PROTOCOL_NOTES, published, run_notes, table1, table2
from autobayes.reporting.results import DatasetResults, Row, formatted, number, with_interval
from autobayes.reporting.table import Table
from autobayes.reporting.verdict import verdict
from autobayes.reporting.versions import versions
from autobayes.version import __version__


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
    environment = Environment(
        loader=PackageLoader("autobayes.reporting", "."), autoescape=True, undefined=StrictUndefined
    )
    scored = any(results.protocols for results in datasets)
    beside_paper = any((results.name,) in published(1, "dataset") for results in datasets)
    software, gallery = {"autobayes": __version__} | versions(), Gallery(out.with_name("figures"))
    page = environment.get_template("report.html.j2").render(
        title=datasets[0].title if len(datasets) == 1 else "",
        datasets=[
            _section(results, pictures.get(results.name, []), experiments, software, gallery)
            for results in datasets
        ],
        not_run=not_run,
        beside_paper=beside_paper,
        figure2=scored
        and beside_paper
        and gallery.chart("figure2", charts.across_datasets(datasets)),
        tables=[
            table1(datasets, []),
            *([table2(datasets, run_notes(datasets, not_run))] if scored and beside_paper else []),
        ],
        drawings=_drawings([Plan.parse(**plan) for plan in plans], gallery),
        config=json.dumps(config, indent=1, ensure_ascii=False),
        versions=software,
    )
    gallery.remove_others()
    write_text(out, page)


def _section(
    results: DatasetResults,
    pictures: list[Path],
    experiments: list[Path],
    software: dict[str, str],
    gallery: Gallery,
) -> dict[str, Any]:
    # Where the verdict promises no gain, as at chance, no curve may suggest one.
    has_curves = (
        results.curves("later_half")
        and results.verdict("cross_subject").calibration_gain is not None
    )
    main = results.main_protocol if results.protocols else None
    return {
        "label": results.label,
        "preset": results.preset,
        "notes": results.notes,
        "verdict": verdict(results),
        "found": main and results.verdict(main),
        "methods": results.protocols and methods(results, software),
        "calibration": has_curves
        and gallery.chart(f"{results.name}/calibration", insights.calibration(results)),
        "calibration_table": has_curves and calibration_gains(results),
        "protocols": [
            {
                "name": protocol,
                "is_main": protocol == main,
                "live_caption": live.caption(results, protocol),
                "note": PROTOCOL_NOTES[protocol],
                **{
                    name: chart and gallery.chart(f"{results.name}/{protocol}/{name}", chart)
                    for name, chart in _charts(results, protocol).items()
                },
                "scores": _score_table(results.scores(protocol)),
                **_experiment_tables(
                    [f for f in experiments if f.parent == results.folder / protocol]
                ),
                "confusions": _confusions(results, protocol),
            }
            for protocol in results.protocols
        ],
        "pictures": {path.stem: gallery.picture(results.name, path) for path in pictures},
        "hashes": read_json(results.folder / "raw.json", MANIFEST_VERSION)["files"],
    }


def _charts(results: DatasetResults, protocol: str) -> dict[str, charts.Chart | None]:
    scores, column = results.scores(protocol), "probability_lost"
    channels, bands = (
        {
            r["name"]: number(r, column)
            for r in results.rows(protocol, "importance")
            if r["kind"] == kind
        }
        for kind in ("channel", "band")
    )
    weights: defaultdict[str, float] = defaultdict(float)
    for name, row in scores.items():
        if number(row, "weight") > 0:
            shown = f"graphs on {row['inputs']}".replace(" ".join(FIXED_VIEWS), "all views")
            weights[textwrap.shorten(shown, 44) if row["inputs"] else name] += number(row, "weight")
    lost = "Points of probability lost"
    return {
        "controls": controls(results, protocol),
        "live": live.decisions(results, protocol),
        "models": charts.across_models(results, protocol),
        "subjects": charts.by_subject(results, protocol),
        "curves": charts.learning_curves(results, protocol) if "best" in scores else None,
        "reliability": insights.reliability(results, protocol),
        "weights": insights.bars(weights, "member", "weight", "Weight in the ensemble, %"),
        "channels": insights.bars(channels, "channel", column, lost) if channels else None,
        "bands": insights.bars(bands, "band", column, lost) if bands else None,
        "waves": physiology.class_means(results, protocol, "wave"),
        "spectra": physiology.class_means(results, protocol, "spectrum"),
        "patterns": physiology.patterns(results, protocol),
    }


def _experiment_tables(files: list[Path]) -> dict[str, Any]:
    rows = {file.stem: read_csv(file) for file in files}
    builders = {
        "search": search_rungs,
        "search_edges": search_edges,
        "semi_supervised": known_shares,
    }
    return {
        "experiments": [builders[stem](table) for stem, table in rows.items() if stem in builders],
        "candidates": search_candidates(rows["search"]) if "search" in rows else None,
    }


def _score_table(scores: dict[str, Row]) -> Table:
    def paired(row: Row, column: str) -> str:
        if not row.get(column):
            return ""
        p_value = formatted(row, f"{column}_p_holm", ".2g") or "–"
        return f"{with_interval(row, column, 1, '+')}, corrected p={p_value}"

    def probes(row: Row) -> str:
        matches = (re.fullmatch(r"probe_(z\d*)(_.*|)", key, re.DOTALL) for key in row if row[key])
        return ", ".join(
            f"{key[2][1:] or 'subject'} in {key[1].upper()} {formatted(row, key[0], '.0%')} "
            f"(chance {formatted(row, 'probe_chance' + key[2], '.0%')})"
            for key in matches
            if key
        )

    baseline = scores["ensemble"].get("best_baseline") or "a baseline"
    columns = {
        "Model": lambda row: row["model"],
        "Balanced accuracy, %": lambda row: (
            with_interval(row, "balanced_accuracy", 1) if row["status"] == "ok" else row["status"]
        ),
        "On validation": lambda row: formatted(row, "val_balanced_accuracy"),
        "Against A": lambda row: paired(row, "vs_a"),
        f"Against {baseline}": lambda row: paired(row, "vs_baseline"),
        "Against ensemble": lambda row: with_interval(row, "vs_ensemble", 1, "+"),
        "AUC": lambda row: formatted(row, "auc", ".3f"),
        "Calibration error": lambda row: formatted(row, "calibration_error"),
        "Weight": lambda row: formatted(row, "weight", ".0%"),
        "Shown": lambda row: row.get("inputs", ""),
        "Left in the latent": probes,
        "The same, to a kernel machine": lambda row: ", ".join(
            formatted(row, key, ".0%") for key in row if key.startswith("kernel_probe") and row[key]
        ),
        "Chosen": lambda row: row["choice"],
    }
    filled = {name: cell for name, cell in columns.items() if any(map(cell, scores.values()))}
    rows = [[cell(row) for cell in filled.values()] for row in scores.values()]
    note = (
        "Intervals are 95%, as in the verdict. Differences are paired, in points, and their p "
        "values are corrected by Holm's method. What is left in a latent is a fresh probe's "
        "accuracy at naming that nuisance on test trials."
    )
    return Table("Every model", list(filled), rows, [note])


def _confusions(results: DatasetResults, protocol: str) -> list[Table]:
    cells = read_csv(results.folder / protocol / "confusion.csv")
    counts = {(row["model"], row["true"], row["predicted"]): row["trials"] for row in cells}
    classes, baseline = (
        results.trials.classes,
        results.scores(protocol)["ensemble"].get("best_baseline"),
    )
    return [
        Table(
            f"Confusion matrix of {model}: test trials by true class (rows) and prediction",
            ["", *classes],
            [[true, *(counts[model, true, guess] for guess in classes)] for true in classes],
        )
        for model in filter(None, ("ensemble", baseline))
    ]


def _drawings(plans: list[Plan], gallery: Gallery) -> dict[str, str]:
    twins: dict[Plan, list[str]] = {}
    for plan in plans:
        twins.setdefault(replace(plan, name="", variational=False), []).append(plan.name)
    return {
        ", ".join(names): gallery.image(f"graphs/{names[0]}", draw_plan(plan))
        for plan, names in twins.items()
    }
