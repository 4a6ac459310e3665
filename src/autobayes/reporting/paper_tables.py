"""Tables 1, 2 and 4 of AutoBayes, with the paper's figures in brackets beside ours."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from autobayes.files import read_csv
from autobayes.graphs.catalogue import VARIATIONAL_SUFFIX
from autobayes.reporting.results import DatasetResults, Row, formatted, shown
from autobayes.reporting.table import Beside, Table

if TYPE_CHECKING:
    from autobayes.evaluation.scores import Scores

_REFERENCE = Path(__file__).with_name("reference")
_BRACKETS = "In round brackets: the figure of Demir et al., AutoBayes, on the whole data set."
_PAPER_ROWS = {
    "meta_mlp": "Ensemble AutoBayes (Meta-MLP)",
    "meta_lr": "Ensemble AutoBayes (Meta-LR)",
    "best": "Best of AutoBayes",
    "prior_work": "State of the art, as the paper gives it",
}
PROTOCOL_NOTES = {
    "paper": "Protocol paper tests on random trials of subjects who are also in training, unless "
    "the data set has a test set of its own. It does not show how a new person would fare.",
    "blocked": "Protocol blocked tests on the later trials of subjects who are also in training.",
    "cross_session": "Protocol cross_session tests on later sessions of subjects whose first is in "
    "training.",
    "within_subject": "Protocol within_subject fits a model for each subject, and tests it on "
    "their later bouts or trials. It does not show how a new person would fare.",
    "cross_subject": "Protocol cross_subject tests on subjects who were never in training.",
}
# Heading, our column, and the paper's column.
_TABLE_4 = (
    ("Reconstruction, dB", "reconstruction_db", None),
    ("Reconstruction, paper's scale", "reconstruction_paper_scale_db", "reconstruction_db"),
    ("Nuisance, %", "nuisance_accuracy", "nuisance_accuracy_pct"),
    ("Task, %", "accuracy", "task_accuracy_pct"),
)


def write_tables(datasets: list[DatasetResults], not_run: dict[str, str], out: Path) -> None:
    """Write the three tables. ``not_run`` says why each missing data set is so."""
    notes = run_notes(datasets, not_run)
    for name, build in (("table1", table1), ("table2", table2), ("table4", table4)):
        build(datasets, notes).write(out / name)


def run_notes(datasets: Sequence[DatasetResults], not_run: Mapping[str, str]) -> list[str]:
    """Return what must stand under every table of these data sets."""
    notes = [f"{d.title}: {note}" for d in datasets for note in d.notes]
    return notes + [f"This run is partial. It lacks {name}: {why}" for name, why in not_run.items()]


def published(table: int, *keys: str) -> dict[tuple[str, ...], Row]:
    """Return the rows of one of the paper's tables, by the values of ``keys``."""
    rows = read_csv(_REFERENCE / f"autobayes_table{table}.csv")
    return {tuple(row[key] for key in keys): row for row in rows}


def table1(datasets: Sequence[DatasetResults], notes: Sequence[str]) -> Table:
    """Describe the data sets."""
    paper = published(1, "dataset")
    rows: list[list[str | Beside]] = []
    dropped = []
    for dataset in datasets:
        trials, theirs = dataset.trials, paper.get((dataset.name,), {})
        ours = {
            "dimension": " × ".join(map(str, (*trials.x.shape[1:], 1)[:2])),
            "subjects": dataset.n_subjects,
            "classes": len(trials.classes) if trials.values is None else "continuous",
            "samples": len(trials),
        }
        sizes = [Beside(str(value), theirs.get(key, "")) for key, value in ours.items()]
        rows.append([dataset.label, dataset.modality, *sizes, dataset.credit])
        counts = [f"{why} ({count})" for why, count in trials.provenance.dropped.items()]
        if counts:
            dropped.append(f"Left out of {dataset.title}: {'; '.join(counts)}.")
    header = ["Dataset", "Modality", "Dimension", "Subjects", "Classes", "Samples", "Reference"]
    brackets = [_BRACKETS] * any((dataset.name,) in paper for dataset in datasets)
    return Table("Table 1: data sets", header, rows, [*brackets, *dropped, *notes])


def table2(datasets: Sequence[DatasetResults], notes: Sequence[str]) -> Table:
    """Compare the ensembles, the best graph and the baselines."""
    paper = published(2, "dataset", "method")
    studies = [(d, protocol, scores) for d in datasets for protocol, scores in d.scores.items()]
    others = (m.name for *_, scores in studies for m in scores.models.values() if m.role != "graph")
    rows: dict[str, list[str | Beside]] = {
        name: [_PAPER_ROWS.get(name, name)] for name in (*_PAPER_ROWS, *others)
    }
    header, legend = ["Method"], ["In square brackets: the 95% interval over subjects."]
    for dataset, protocol, scores in studies:
        plain, main = (
            ("r2", "mean absolute error") if scores.agreement else ("accuracy", "balanced")
        )
        header += [f"{dataset.label}, {protocol}: {score}" for score in (plain, main)]
        for name, cells in rows.items():
            theirs = paper.get((dataset.name, name), {}) if protocol == "paper" else {}
            ours = _figure(scores, name, plain)
            cells += [
                Beside(ours, theirs.get("task_accuracy_pct", "")),
                shown(scores.main(name), 2),
            ]
        where = f"{dataset.title}, {protocol}"
        legend.append(f"{where} has {len(scores.with_role('graph'))} graph models.")
        legend += [
            f"{where}: {model.name} {model.status}, so ensembles lack it."
            for model in scores.models.values()
            if model.status != "ok"
        ]
    all_notes = [*_method_notes(datasets), *legend, *notes]
    measured = any(scores.agreement for *_, scores in studies)
    what = (
        "scores on test data, with accuracy and R² in %"
        if measured
        else "task accuracy on test data, %"
    )
    return Table(f"Table 2: {what}", header, list(rows.values()), all_notes)


def table4(datasets: Sequence[DatasetResults], notes: Sequence[str]) -> Table:
    """List each graph model beside its variational twin."""
    paper, rows, unequal = published(4, "dataset", "model"), [], []
    for dataset in datasets:
        for protocol, scores in dataset.scores.items():
            if len({model.inputs for model in scores.with_role("graph") if model.scores}) > 1:
                unequal.append(
                    f"{dataset.title}, {protocol}: the graphs read different inputs, so this does "
                    "not compare graphs alone."
                )
            graphs = (m.name.removesuffix(VARIATIONAL_SUFFIX) for m in scores.with_role("graph"))
            for model in dict.fromkeys(graphs):
                cells: list[str | Beside] = [dataset.label, protocol, model]
                for _, column, their_column in _TABLE_4:
                    for name in (model, model + VARIATIONAL_SUFFIX):
                        ours = _figure(scores, name, column)
                        theirs = paper.get((dataset.name, name), {}) if protocol == "paper" else {}
                        cells.append(
                            Beside(ours, theirs.get(their_column, "")) if their_column else ours
                        )
                rows.append(cells)
    header = ["Dataset", "Protocol", "Model"]
    header += [f"{entry[0]}{twin}" for entry in _TABLE_4 for twin in ("", ", variational")]
    legend = [
        "Reconstruction is the mean squared error of standardised trials, as 10 log10(MSE). The "
        "paper's scale is taken to be 20 log10(MSE / 32), which is our inference. A network "
        "that is shown just the views reconstructs those.",
        "Nuisance accuracy is blank for a model that does not estimate S, and for unseen subjects.",
        *["The task's score is R² for a measurement."]
        * any(d.trials.values is not None for d in datasets),
    ]
    all_notes = [*_method_notes(datasets), *legend, *unequal, *notes]
    return Table("Table 4: every graph model on test data", header, rows, all_notes)


def _method_notes(datasets: Sequence[DatasetResults]) -> list[str]:
    protocols = dict.fromkeys(protocol for dataset in datasets for protocol in dataset.protocols)
    presets = ", ".join(dict.fromkeys(dataset.preset for dataset in datasets))
    return [f"Preset {presets}. {_BRACKETS}", *(PROTOCOL_NOTES[name] for name in protocols)]


def _figure(scores: "Scores", name: str, column: str) -> str:
    """Return a model's figure, in dB or in percent."""
    if (model := scores.models.get(name)) and model.status != "ok":
        return "failed"
    figures = model.figures if model else {}
    column = "r2" if column == "accuracy" and scores.agreement else column
    return formatted(figures, column, ".2f" if column.endswith("_db") else ".2%").rstrip("%")
