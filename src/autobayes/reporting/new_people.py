"""The table of the target ``new_people``: a row for each data set."""

from pathlib import Path

from autobayes.reporting.paper_tables import PROTOCOL_NOTES, run_notes
from autobayes.reporting.results import DatasetResults, shown, with_interval
from autobayes.reporting.table import Table
from autobayes.reporting.verdict import BUDGETS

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
    title += ", or a measurement's mean absolute error" * any(
        d.verdicts[_PROTOCOL].mae for d in datasets
    )
    table = Table(title, list(rows[0]), [list(row.values()) for row in rows], notes)
    table.write(out / "new_people")


def _row(results: DatasetResults) -> dict[str, str]:
    scores, found = results.scores[_PROTOCOL], results.verdicts[_PROTOCOL]
    lead, gains = scores.ensemble.against.get("baseline"), results.gains("later_half")
    columns = {("as_fitted", 0): "Later bouts: as fitted"}
    columns |= {("calibrated", n): f"Calibrated, {n} labels per class" for n in BUDGETS}
    status = found.status.replace("_", " ")
    return {
        "Dataset": results.label,
        "Modality": results.modality,
        "Subjects": str(results.n_subjects),
        "Graph models": str(len(scores.with_role("graph"))),
        "ensemble": shown(found.score),
        "On the untuned subjects": with_interval(scores.ensemble.figures, f"untuned_{_SCORE}"),
        "Best baseline": scores.best_baseline or "",
        "Its score": shown(scores.main(scores.best_baseline)),
        "Lead of ensemble": lead.score.text(sign="+") if lead else "",
        **{title: with_interval(gains.get(key, {}), _SCORE) for key, title in columns.items()},
        "Verdict": f"{status}: {', '.join(found.confounds)}" if found.confounds else status,
        "Caveats": ", ".join(found.caveats).replace("_", " "),
    }
