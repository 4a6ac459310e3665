"""A program that was written against a release keeps working."""

import csv
from pathlib import Path

import pytest
import yaml
from support import make_trials, snakemake

from autobayes.cli import main
from autobayes.config.schema import Config
from autobayes.pipeline.study import resolve_studies
from autobayes.reading.options import InputOptions

RELEASED = yaml.safe_load(Path(__file__).with_name("interface_v1.yaml").read_text("utf-8"))


@pytest.mark.parametrize("command", [name for name, flags in RELEASED["flags"].items() if flags])
def test_every_flag_is_still_there(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert set(RELEASED["flags"][command]) <= set(capsys.readouterr().out.split())


def test_every_config_key_is_still_taken():
    studies = resolve_studies(Config.parse(RELEASED["every_key"]))
    assert list(studies) == RELEASED["every_key"]["datasets"]
    assert studies["stress"].recipes["paper", "A"].epochs == 1
    assert set(RELEASED["input_keys"]) <= set(InputOptions.model_fields)


def test_every_file_and_column_is_still_made(tmp_path):
    make_trials(n_subjects=6, per_class=8).save(tmp_path / "other")
    config = RELEASED["tiny_config"]
    snakemake(tmp_path, config=config)
    for file, header in RELEASED["outputs"].items():
        assert (tmp_path / file).is_file()
        if header:
            then, now = csv.reader([header, (tmp_path / file).read_text("utf-8").split("\n")[0]])
            assert now[: len(then)] == then, file
