import re
from pathlib import Path

import pytest
import yaml
from snakemake.cli import parse_config
from snakemake.utils import update_config
from support import REPOSITORY

from autobayes.config.schema import Config
from autobayes.datasets.registry import DATASETS
from autobayes.errors import UserError
from autobayes.pipeline.study import resolve_studies
from autobayes.workflow.run import Runs


def defaults():
    return yaml.safe_load((REPOSITORY / "config/config.yaml").read_text(encoding="utf-8"))


def from_command_line(*entries):
    values = defaults()
    update_config(values, parse_config(entries))
    return Config.parse(values)


def test_the_config_file_holds_every_default():
    assert set(defaults()) == set(Config.model_fields)
    everything = {"datasets": DATASETS}
    from_file, built_in = Config.parse(defaults() | everything), Config.parse(everything)
    assert from_file.model_dump(exclude={"data"}) == built_in.model_dump(exclude={"data"})
    assert resolve_studies(from_file) == resolve_studies(built_in)
    assert Config.parse(defaults()).datasets == Config().datasets


@pytest.mark.parametrize("file", sorted(REPOSITORY.glob("config/variants/*.yaml")), ids=str)
def test_variants_are_valid_and_keep_to_their_own_folder(file):
    values = defaults()
    update_config(values, yaml.safe_load(file.read_text(encoding="utf-8")))
    # That of the target `new_people` is published as the headline.
    folder = Path("results", file.stem.removeprefix("new_people"))
    assert Runs(values).main.config.results_dir == folder


def test_command_line_values_mean_what_they_say():
    config = from_command_line(
        "download=false",
        "datasets=[stress,mi]",
        "models=[A,Ez]",
        "training={learning_rate: 1e-3, feed_truth: true, balance_classes: false}",
        "per_model={Ez: {lambda_a: 5e-2}}",
        "per_dataset={mi: {training: {epochs: 7}, split: {folds: each}}}",
        "data={mi: {band: [null, 30], sfreq: null}}",
    )
    assert config.download is False
    studies = resolve_studies(config)
    stress, mi = studies["stress"], studies["mi"]
    recipe = stress.recipes["paper", "A"]
    assert (recipe.learning_rate, recipe.feed_truth, recipe.balance_classes) == (0.001, True, False)
    assert stress.recipes["paper", "Ez"] == recipe.updated({"lambda_a": 0.05}) != recipe
    assert mi.recipes["paper", "A"].epochs == 7 != recipe.epochs
    assert mi.recipes["paper", "A"].learning_rate == 0.001
    assert (mi.split.folds, stress.split.folds) == ("each", 5)
    assert (mi.data.band, mi.data.sfreq) == ((None, 30), None)


def test_a_data_set_gets_the_named_baselines_that_fit_it():
    studies = resolve_studies(from_command_line("baselines=[lda,majority]"))
    assert studies["mi"].baselines == ("majority", "lda")
    assert studies["stress"].baselines == ("majority",)


def test_yaml_reads_1e_3_as_text_and_we_as_a_number():
    values = yaml.safe_load("{datasets: [stress], training: {lambda_x: 1e-3}}")
    assert resolve_studies(Config.parse(values))["stress"].recipes["paper", "A"].lambda_x == 0.001


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("dataset=[stress]", "Unknown key 'dataset'. Did you mean 'datasets'?"),
        ("datasets=[stres]", "Did you mean 'stress'?"),
        ("models=[A,Ez_var]", "Did you mean 'Ez-var'?"),
        ("models=cor", "Did you mean 'core'?"),
        ("protocols=[cross-subject]", "Did you mean 'cross_subject'?"),
        ("baselines=[extratrees]", "Did you mean 'extra_trees'?"),
        ("training={epoch: 3}", "'training': Unknown key 'epoch'. Did you mean 'epochs'?"),
        ("split={fold: 3}", "'split': Unknown key 'fold'. Did you mean 'folds'?"),
        ("per_model={Ezz: {epochs: 1}}", "Did you mean 'Ez'?"),
        ("per_dataset={errp: {stacking: {hiden: 1}}}", "Did you mean 'hidden'?"),
        ("training={epochs: many}", "'training.epochs': Input should be a valid integer"),
        ("training={learning_rate: nan}", "'training.learning_rate'"),
        ("download=perhaps", "'download': Input should be a valid boolean"),
        ("preset=quick", "'fast' or 'paper'"),
        ("models=[]", "'models' is empty"),
        ("protocols=[]", "'protocols' is empty"),
        ("methods=[]", "'methods' is empty"),
    ],
)
def test_a_mistake_gets_one_message(entry, message):
    with pytest.raises(UserError, match=re.escape(message)):
        resolve_studies(from_command_line(entry))
