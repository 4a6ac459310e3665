"""The manual's commands run as they are printed, on simulated recordings."""

import importlib
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sources.publishers import write_edf
from support import REPOSITORY, snakemake

from autobayes.cli import main
from autobayes.files import read_csv, write_csv

# CI itself installs the package, and runs the demo and the tests.
RUN_BY_CI = ("pip", "make", "source")


def blocks(page):
    text = (REPOSITORY / page).read_text(encoding="utf-8")
    return re.findall(r"^```(sh|python)\n(.*?)^```", text, re.M | re.S)


def follow(page):
    """Run a page's blocks in the current folder. Whole runs of the workflow are only planned."""
    names = {}
    for language, text in blocks(page):
        if language == "python":
            with sklearn.config_context():
                exec(text, names)
            continue
        for line in text.splitlines():
            program, *words = shlex.split(line, comments=True) or [""]
            if "Fill in the column `label`" in line:
                label_suggestions()
            elif program == "snakemake":
                snakemake(Path(), *words[2:], "--dry-run", "--quiet", "all", config={"models": "A"})
            elif program == "autobayes":
                assert main([*words, *["download=false"] * (words[0] == "run")]) == 0, line
            else:
                assert program in ("", *RUN_BY_CI), line


def label_suggestions():
    y, rows = np.load("earlier.npz")["y"], read_csv(Path("to_label.csv"))
    write_csv(Path("to_label.csv"), [row | {"label": y[int(row["trial"]) - 1]} for row in rows])


def test_the_readme(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, people = np.random.default_rng(0), ["bo", "cy", "di"]
    for name in (*(f"recordings/{person}" for person in people), "ann", "ann_later"):
        y = rng.permutation(np.arange(16) % 2)
        signal = rng.normal(0, 10, (3, 16, 120)) * (1 + y * np.c_[[1, 1, 0]])[..., None]
        events = [(3 * n + 0.5, 0, ("left", "right")[label]) for n, label in enumerate(y)]
        write_edf(Path(f"{name}.edf"), signal.reshape(3, -1), ["C3", "Cz", "C4"], 40, events)
    write_csv(Path("recordings/samples.csv"), [{"file": f"{p}.edf", "subject": p} for p in people])
    follow("README.md")
    rows = read_csv(Path("predictions.csv"))
    assert np.mean([row["prediction"] == row["label"] for row in rows]) > 0.8


def test_the_walk_through_ends_in_live_decisions(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for person in range(5):
        folder = Path(f"data/raw/myo/EvaluationDataset/Male{person}/training0")
        folder.mkdir(parents=True)
        gains = 5 * np.exp(rng.normal(0, 0.1, 8))
        for hold in range(28):
            active = np.isin(np.arange(8), [hold % 7, hold % 7 + 1]) * (hold % 7 > 0)
            signal = rng.normal(size=(4 * 52, 8)) * gains * (1 + 5 * active)
            signal.round().astype("<i2").tofile(folder / f"classe_{hold}.dat")
    follow("docs/your-data.md")
    rows = read_csv(Path("after.csv"))
    assert np.mean([row["prediction"] == row["label"] for row in rows]) > 0.9
    capsys.readouterr()
    follow("docs/live.md")
    assert re.search(r"^ *[\d.]+ s +hand_close$", capsys.readouterr().out, re.MULTILINE)


def test_the_page_on_measurements(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    follow("docs/measurements.md")
    assert "Verdict: above chance" in capsys.readouterr().out
    rows = read_csv(Path("forces.csv"))
    assert np.mean([abs(float(row["prediction"]) - float(row["label"])) for row in rows]) < 8


@pytest.mark.parametrize("script", sorted(f.stem for f in REPOSITORY.glob("benchmarks/*.py")))
def test_every_benchmark_can_be_imported(script):
    assert callable(importlib.import_module(script).main)
