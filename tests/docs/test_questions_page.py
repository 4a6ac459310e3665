"""The page on the next questions runs as it is printed."""

from pathlib import Path

import numpy as np
import pytest
from docs.test_commands import follow

from autobayes.evaluation.verdict import Verdict
from autobayes.files import read_csv


def test_each_question_gets_its_answer(tmp_path, monkeypatch, capsys):
    def save(name, people):
        y = rng.integers(2, size=80 * len(people))
        x = rng.normal(np.outer(y, [0, 2, 2]))
        named = {"subject": np.repeat(people, 80)} if any(people) else {}
        np.savez(name, x=x, y=np.array(["left", "right"])[y], channels=["C3", "Cz", "C4"], **named)

    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    save("first.npz", ["p0", "p1", "p2", "p3"])
    save("second.npz", ["q0", "q1", "q2"])
    save("p0_later.npz", [""])
    follow("docs/questions.md")
    printed = [line for line in capsys.readouterr().out.splitlines() if line.startswith("0.")]
    assert float(printed[0]) == pytest.approx(Verdict.load(Path("study")).balanced_accuracy)
    assert {Verdict.load(Path(name)).status for name in ("second", "own")} == {"above_chance"}
    assert read_csv(Path("channels.csv"))[0]["better"] == "study"
    rows = read_csv(Path("p0_later.csv"))
    assert np.mean([row["prediction"] == row["label"] for row in rows]) > 0.8
