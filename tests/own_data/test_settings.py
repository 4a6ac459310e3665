"""What `fit` makes of its config file and flags."""

import subprocess

import numpy as np
import pytest
from support import make_trials

from autobayes.api import fitting as fit
from autobayes.api.settings import fit_settings
from autobayes.config.schema import Config
from autobayes.config.search import SearchSettings
from autobayes.errors import UserError
from autobayes.workflow.launch import snakemake_command

MINE = "graphs: {mine: {edges: Y->Z->X S->X, order: Z S Y}}"


@pytest.fixture
def settings(tmp_path):
    def read(text, flags=None, **reading_flags):
        (tmp_path / "c.yaml").write_text(text, encoding="utf-8")
        return fit_settings(tmp_path / "c.yaml", flags or {}, reading_flags)

    return read


def test_names_stay_as_written(settings):
    text = "alignment:\xa0yes\ninput: {subjects: [007, 010, 1_2], classes: {1: on, 2: No}}"
    values, options = settings(text)
    assert Config.parse(values).alignment is True
    assert options.subjects == ("007", "010", "1_2")
    assert options.classes == {"1": "on", "2": "No"}


@pytest.mark.parametrize("text", ["T1=left,T2==x,T3", "T1 = left; T2==x; T3"])
def test_classes_are_written_as_in_a_sheet(settings, text):
    assert settings("", classes=text)[1].classes == {"T1": "left", "T2": "=x", "T3": "T3"}


def test_nuisances_come_from_the_top_level_and_then_from_the_flag(settings):
    text = "nuisances: [subject, Site]\ninput: {nuisances: [day]}"
    assert settings(text)[1].nuisances == ("site", "day")
    assert settings(text, nuisances="run,site")[1].nuisances == ("site", "run")


@pytest.mark.parametrize(
    ("text", "flags", "models", "budget"),
    [
        ("", {}, ("core",), None),
        (MINE, {}, ("core", "mine"), None),
        (MINE, {"models": "mine-var, A"}, ("mine-var", "A"), None),
        ("search: null", {"search": {}}, ("all",), SearchSettings().budget),
        ("{search: {budget: 5}, models: paper}", {"search": {}}, ("paper",), 5),
    ],
)
def test_the_models_follow_the_flags_then_the_file(settings, text, flags, models, budget):
    config = Config.parse(settings(text, flags)[0])
    assert (config.models, config.search and config.search.budget) == (models, budget)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input: {label: a}\ninput: {subject: b}", "line 2 .*`input` comes twice"),
        ("input:\n\tlabel: a", "line 2 .* indent with spaces"),
        ("seed: \x07", "control character"),
        ("input: {classes: T1=a T2=b}", "input.classes.* Name each event once"),
        ("datasets: [mi]", "sets `datasets` itself"),
        ("models: Ezz", "Unknown model 'Ezz'"),
        ("- A", "must hold keys"),
    ],
)
def test_a_bad_config_gets_a_message(settings, text, message):
    with pytest.raises(UserError, match=message):
        settings(text)


@pytest.mark.parametrize("key", ["calibration", "search"])
def test_an_empty_group_in_the_config_of_fit_means_its_defaults(key, tmp_path, monkeypatch):
    def dry_run(arguments, cores):
        command = snakemake_command([*arguments, "--dry-run"])
        planned = subprocess.run(command, capture_output=True, text=True)
        raise OSError(planned.stdout + planned.stderr)

    monkeypatch.setattr(fit, "run_workflow", dry_run)
    trials, config = make_trials(n_subjects=5), tmp_path / "c.yaml"
    np.savez(tmp_path / "data.npz", x=trials.x, y=trials.y, subject=trials.subject)
    config.write_text(f"{key}: {{}}\nmodels: [A, B, Cs]")
    with pytest.raises(UserError, match=f"cross_subject/{key}.csv(?s:.*)This was a dry-run"):
        fit.fit(tmp_path / "data.npz", tmp_path / "out", config=config, cores=1)
