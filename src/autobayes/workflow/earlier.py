"""Earlier releases kept no record of their files, so these are known by their names."""

import re
from contextlib import suppress
from pathlib import Path

from autobayes.errors import UserError
from autobayes.files import read_json
from autobayes.ownership import adopt, adopt_model, is_ours
from autobayes.store import FORMAT_VERSION

_OF_A_DATASET = r"""
    raw\.json | (trials|aligned|parts/[^/]+)/(x\.npy|index\.npz|trials\.json)
  | views/(views\.json|\w+\.npy) | tables/table[124]\.(csv|md|tex)
  | hbnn/((scores|log_likelihood|personalization)(\.png|(_by_split|_by_subject)?\.csv)
        | \w+/(split|fold)\d+\.(json|[\w.]*checkpoint\.safetensors))
  | (paper|blocked|cross_session|cross_subject|final)/(
        (verdict|candidates)\.json
      | (scores|subjects|classes|confusion|controls|importance|reliability|patterns|class_means|live
          |adaptation|adaptation_by_subject|calibration|semi_supervised|search|search_edges)\.csv
      | repeat\d+/(splits\.npz|fold\d+/(
            (adaptation|heads)\.json
          | [^/]+/(posteriors\.npz|weights\.(npz|ridge|safetensors)|curve\.csv
                  |(timings|ensemble)\.json|[\w.]*checkpoint\.safetensors)
          | search/rung\d+/job\d+(\.json|/\w+\.safetensors|/\.snakemake_timestamp))))
"""
_SHARED = r"""
    report\.html | tables/(table[124]|new_people)\.(csv|md|tex) | figures/figures\.json
  | config\.json | \.lock | input/(x\.npy|index\.npz|trials\.json)
"""
_RECEIPT = re.compile(r"\.([^/]+)\.made_by$")


def adopt_earlier(results: Path, dataset: str) -> bool:
    """Enter a data set's files into the record, if an earlier release made them, and say so."""
    manifest, config = results / dataset / "raw.json", results / "config.json"
    signs = {manifest: b'"stamp": ', config: b'"trials": "results/input"'}
    if not any(
        f.is_file() and not is_ours(f) and sign in f.read_bytes() for f, sign in signs.items()
    ):
        return False
    pattern = re.compile(f"{_SHARED}|{re.escape(dataset)}/({_OF_A_DATASET})", re.VERBOSE)
    figures = []
    with suppress(UserError, KeyError):
        listed = read_json(results / "figures/figures.json", FORMAT_VERSION)["files"]
        figures = [f"figures/{name}" for name in listed]
    names = {f: f.relative_to(results).as_posix() for f in results.rglob("*") if f.is_file()}
    ours = (
        file
        for file, name in names.items()
        if name in figures
        or pattern.fullmatch(_RECEIPT.sub(r"\1", name))
        # Its logs are known by their first line.
        or (name.startswith(f"logs/{dataset}/") and is_ours(file))
    )
    adopt(results / f"earlier_{dataset}", ours, {})
    adopt_model(results / dataset / "final/model")
    return True
