import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from pipeline import Pipeline
from support import make_trials

from autobayes.files import read_csv, write_json
from autobayes.reporting.table import Beside, Table
from autobayes.workflow.job import run_job
from planning import Planner

NASTY = "<b>a&b_%</b>"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# Runs in the loaded page, and leaves its findings as the page's text.
INSPECT = """<script>onload = () => { document.body.textContent = JSON.stringify({
  images: document.images.length,
  broken: [...document.images].filter(image => !image.naturalWidth).length,
  bold: document.querySelectorAll("b").length,
  overflow: document.documentElement.scrollWidth - innerWidth,
  text: document.body.innerText,
}) }</script>"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    trials = make_trials(n_subjects=6)
    subject = np.char.add(r"$\bad{", np.char.add(trials.subject, "$"))
    trials = replace(trials, classes=(NASTY, "=1+1", "c"), nuisances={"subject": subject})
    trials = trials.with_provenance(scope="simulated", notes=(f"Note on {NASTY}.",))
    config = {
        "models": ["A", "Kz-var"],
        "baselines": ["logistic_regression"],
        "split": {"folds": 2},
    }
    for protocol in ("paper", "cross_subject"):
        pipeline = Pipeline(folder, trials, protocol, **config).split().fit()
        pipeline.scores()
    write_json(folder / "stress/raw.json", {"files": {f"{NASTY}.csv": "0123abcd"}}, 1)
    both = pipeline.run.config.updated({"protocols": ["paper", "cross_subject"]})
    planner = Planner(both.model_dump())
    for job in planner.jobs(str(folder / file) for file in ("report.html", "tables/table1.csv")):
        if job.rule != "preprocess" and not all(map(os.path.exists, job.output)):
            run_job(job.command)
    return folder


@pytest.mark.skipif(
    not CHROMIUM and "AUTOBAYES_NEEDS_CHROMIUM" not in os.environ, reason="Chromium is missing"
)
def test_the_report_in_a_browser(results, tmp_path):
    page, log = tmp_path / "report.html", tmp_path / "net.json"
    source = (results / "report.html").read_text(encoding="utf-8")
    page.write_text(source + INSPECT, encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync dump-dom window-size=500,900"
    command = [CHROMIUM, *(f"--{flag}" for flag in flags.split()), f"--log-net-log={log}"]
    command += [f"--user-data-dir={tmp_path / 'profile'}", "--host-resolver-rules=MAP * ~NOTFOUND"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    dom = subprocess.run(
        [*command, page.as_uri()], capture_output=True, timeout=120
    ).stdout.decode()
    found = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))

    assert found["images"] == len(list((results / "figures").rglob("*.svg"))) >= 1 + 2 * 6 + 2
    assert found["broken"] == found["bold"] == 0
    assert found["overflow"] <= 0
    assert not re.search(r"\bnan\b", found["text"])
    assert f"{NASTY}\t=1+1" in found["text"]
    # The browser's own requests have no origin. A file's have the opaque one, "null".
    requests = [event.get("params", {}) for event in json.loads(log.read_text())["events"]]
    assert [r for r in requests if r.get("initiator") in ("null", "file://")] == []
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', source))


def test_the_verdict_comes_first_and_gives_the_unseen_score(results):
    page = (results / "report.html").read_text(encoding="utf-8")
    rows = {row["model"]: row for row in read_csv(results / "stress/cross_subject/scores.csv")}
    opening = page[: page.index("<h2>")]
    score = f"{float(rows['ensemble']['balanced_accuracy']):.1%}"
    assert re.search(
        f"Verdict: above chance.*on 6 new people\\D*{score}.*Next:", opening, re.DOTALL
    )
    assert "Random trials of people who were in training" in opening
    assert "0123abcd" in page


def test_the_best_baseline_over_several_folds_is_called_hindsight(results):
    assert "the best in hindsight" in (results / "report.html").read_text("utf-8")


def test_the_papers_figures_stand_beside_its_own_protocol_alone(results):
    rows = {row["Method"]: row for row in read_csv(results / "tables/table2.csv")}
    best = rows["Best of AutoBayes"]
    assert best["Stress (simulated), paper: accuracy, paper"] == "95.35"
    assert best["Stress (simulated), cross_subject: accuracy, paper"] == ""
    table4 = read_csv(results / "tables/table4.csv")
    kz = next(row for row in table4 if (row["Model"], row["Protocol"]) == ("Kz", "paper"))
    assert (kz["Task, %"], kz["Task, %, paper"]) == ("", "94.35")
    assert kz["Task, %, variational, paper"] == "86.34"
    assert float(kz["Task, %, variational"]) > 50


def test_users_text_stays_text_in_latex_and_markdown(results):
    escaped = r"\textless{}b\textgreater{}a\&b\_\%\textless{}/b\textgreater{}"
    assert escaped in (results / "tables/table1.tex").read_text(encoding="utf-8")
    table = Table("t", ["a|b"], [[r"\input{x} $5"], ["[a](b) _c_ d_e"], [Beside("1", "2")]])
    assert r"\textbackslash{}input\{x\} \$5" in table.latex()
    for cell in (r"| a\|b |", r"| [a\](b) \_c\_ d_e |", "| 1 (2) |"):
        assert cell in table.markdown()
