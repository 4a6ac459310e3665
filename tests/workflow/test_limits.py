"""Input that would hang or swell is refused with the limit."""

import numpy as np
import pytest
from support import snakemake

from autobayes.cli import main
from autobayes.config.schema import Config
from autobayes.errors import UserError
from autobayes.pipeline.study import resolve_studies

ALIASES = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}*k{n}]\n" for n in range(11))
CONFIGS = {
    "deep": "training: " + "[" * 3000 + "]" * 3000,
    "multiplied": f"k0: &k0 [x]\n{ALIASES}",
    "endless": "training: &again {more: *again}",
}


def refusal(capsys, *words):
    assert main([str(word) for word in words]) == 1
    return capsys.readouterr().err


@pytest.mark.parametrize("kind", CONFIGS)
def test_yaml_past_the_limits_is_refused_by_both_commands(tmp_path, capsys, kind):
    (file := tmp_path / "big.yaml").write_text(CONFIGS[kind])
    fit = ["fit", tmp_path, "--out", tmp_path / "out", "--config", file]
    for words in (fit, ["run", "--configfile", file], ["run", f"--configfile={file}", "-n"]):
        assert "20 levels deep and hold 100,000 values" in refusal(capsys, *words)


def test_bare_snakemake_refuses_multiplied_aliases(tmp_path):
    (tmp_path / "big.yaml").write_text(CONFIGS["multiplied"])
    done = snakemake(tmp_path, "-n", "--configfile", "big.yaml", check=False)
    assert (done.returncode, done.stdout.count("100,000 values")) == (1, 1)


@pytest.mark.parametrize(
    "key", ["split.repeats", "split.folds", "hbnn.splits", "calibration.repeats", "training.width"]
)
def test_a_count_past_its_limit_is_refused(key):
    group, name = key.split(".")
    with pytest.raises(UserError, match=rf"'{key}'.* less than or equal to 10+,"):
        resolve_studies(Config.parse({group: {name: 100_000_000}}))


def test_too_many_classes_and_too_large_a_sheet_are_refused(tmp_path, capsys):
    rows = np.arange(4000)
    np.savez(tmp_path / "many.npz", x=np.ones((4000, 2)), y=rows % 400, subject=rows // 400)
    (tmp_path / "samples.csv").write_text("file,subject\n" + "a.edf,ann\n" * 1_100_000)
    for name, message in (("many.npz", "the limit is 200"), ("samples.csv", "over 10 MB")):
        assert message in refusal(capsys, "fit", tmp_path / name, "--out", tmp_path / "out")
