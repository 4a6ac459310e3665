"""The table of the target ``new_people``: a row for each data set."""

from pathlib import Path

from autobayes.data.trials import levels_of
from autobayes.reporting.paper_tables import PROTOCOL_NOTES, run_notes
from autobayes.reporting.results import DatasetResults, Row, with_interval
from autobayes.reporting.table import Table

_PROTOCOL = "cross_subject"
_SCORE = "balanced_accuracy"


def write_table(datasets: list[DatasetResults], not_run: dict[str, str], out: Path) -> None:
    """Write ``new_people`` in each format."""
    rows = [_row(results) for results in datasets]
    presets = ", ".join(dict.fromkeys(results.preset for results in datasets))
    notes = [
        f"Preset {presets}. {PROTOCOL_NOTES[_PROTOCOL]}",
        "In square brackets: the 95% interval over subjects. The lead is paired. The best baseline "
        "is the best in hindsight. The untuned subjects are those on whom no recipe was tuned.",
        "Calibration adapts on each subject's earlier bouts, and is scored on their later ones, as "
        "a mean over subjects. It is blank where a class has a single bout.",
        *run_notes(datasets, not_run),
    ]
    title = "Balanced accuracy on new people, %"
    table = Table(title, list(rows[0]), [list(row.values()) for row in rows], notes)
    table.write(out / "new_people")


def _row(results: DatasetResults) -> Row:
    scores = results.scores(_PROTOCOL)
    ensemble = scores["ensemble"]
    baseline = scores.get(ensemble.get("best_baseline", ""), {})
    found = results.verdict(_PROTOCOL)
    curves = {} if found.calibration_gain is None else results.by_budget("later_half")
    status = found.status.replace("_", " ")
    return {
        "Dataset": results.label,
        "Modality": results.modality,
        "Subjects": str(len(levels_of(results.trials.subject))),
        "Graph models": str(sum(row["role"] == "graph" for row in scores.values())),
        "ensemble": with_interval(ensemble, _SCORE, 1),
        "On the untuned subjects": with_interval(ensemble, f"untuned_{_SCORE}", 1),
        "Best baseline": baseline.get("model", ""),
        "Its score": with_interval(baseline, _SCORE, 1),
        "Lead of ensemble": with_interval(ensemble, "vs_baseline", 1, "+"),
        "Later bouts: as fitted": with_interval(curves.get(("as_fitted", "0"), {}), _SCORE, 1),
        **{
            f"Calibrated, {n} labels per class": with_interval(
                curves.get(("calibrated", n), {}), _SCORE, 1
            )
            for n in "015"
        },
        "Verdict": f"{status}: {', '.join(found.confounds)}" if found.confounds else status,
        "Caveats": ", ".join(found.caveats).replace("_", " "),
    }
