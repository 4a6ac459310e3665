"""The ``autobayes`` command. A subcommand imports what it needs when it runs."""

import argparse
import gc
import io
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from autobayes.cli.reading_flags import READING_FLAGS, add_reading_flags
from autobayes.errors import UserError, explain
from autobayes.version import __version__

_FIT_FLAGS = (
    *("protocol", "models", "quick", "search", "device", "config"),
    *("name", "cores", "profile", "overwrite"),
)
_PERSON = "whose model to use, of a study under within_subject (default: each trial's subject's)"


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    # Summaries hold the user's own names, which the terminal's encoding may lack.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        # All that follows `run` is Snakemake's, even `--help`.
        if words[:1] == ["run"]:
            from autobayes.workflow.launch import run

            return run(words[1:])
        arguments = _parsed(words)
        arguments.command(arguments)
    except Exception as error:
        if not (message := explain(error)):
            raise
        print(f"autobayes: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print("\nautobayes: stopped. Run the same command to go on.", file=sys.stderr)
        return getattr(stop, "status", 130)
    return 0


def _parsed(words: list[str]) -> argparse.Namespace:
    parser = _parser()
    arguments, more = parser.parse_known_args(words)
    if more and "input" in arguments and all(Path(word).is_file() for word in more):
        raise UserError(
            f"{more[0]} is a second input, and a command takes one. To read several files, give "
            "their folder, or a sample sheet that lists them."
        )
    from autobayes.files import user_path

    given = vars(parser.parse_args(words)).items()
    return argparse.Namespace(**{k: user_path(v) if isinstance(v, Path) else v for k, v in given})


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="autobayes", description="Classifiers for biosignals that hold up across people."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("run", help="run the workflow here, with Snakemake's arguments")
    graphs = commands.add_parser("graphs", help="list the graph models, or explain one")
    graphs.add_argument(
        "model",
        nargs="?",
        default="paper",
        metavar="MODEL",
        help="such as Kz or Ez-var, or a set: core, all",
    )
    graphs.add_argument("--json", action="store_true", help="print JSON")
    graphs.set_defaults(command=_graphs)
    _add_fit(commands)
    predict = _add_applied(commands, "predict", "classify new trials", "FILE.csv")
    predict.add_argument(
        "--by", choices=("trial", "subject"), default="trial", help="what a row is (default: trial)"
    )
    predict.add_argument(
        "--prior",
        help="how common the classes are: training (the default), equal, or shares such as "
        "rest=0.9,fist=0.1. It moves the probabilities, and not the prediction",
    )
    predict.add_argument(
        "--context",
        choices=("none", "past", "both"),
        help="the neighbouring windows to draw on (default: both, if the model has context and "
        "INPUT has times)",
    )
    predict.add_argument(
        "--timeline", type=Path, metavar="FILE", help="also write a row for each predicted bout"
    )
    predict.add_argument("--person", metavar="NAME", help=_PERSON)
    evaluate = _add_applied(commands, "evaluate", "score a model on another labelled study", "DIR2")
    evaluate.add_argument("--person", metavar="NAME", help=_PERSON)
    evaluate.set_defaults(command=_evaluate)
    compare = commands.add_parser("compare", help="test whether one study is better than another")
    compare.add_argument("studies", nargs="+", metavar="DIR", help="from `fit` or `evaluate`")
    compare.add_argument("--out", type=Path, required=True, metavar="FILE.csv")
    compare.add_argument("--overwrite", action="store_true", help="replace an earlier comparison")
    compare.set_defaults(command=_compare)
    suggest = _add_applied(commands, "suggest", "list the trials most worth labelling", "FILE.csv")
    suggest.add_argument("-n", type=int, required=True, help="how many")
    calibrate = _add_applied(commands, "calibrate", "adapt a model to one person", "DIR2")
    labels = calibrate.add_mutually_exclusive_group()
    labels.add_argument(
        "--labels", type=Path, metavar="FILE.csv", help="from `suggest`; without it, INPUT's own"
    )
    labels.add_argument("--no-labels", action="store_true", help="ignore INPUT's labels")
    calibrate.add_argument(
        "--method",
        metavar="NAME",
        help="adapt by this method, even where calibrate would hold back: none, person, "
        "recentring or labels",
    )
    calibrate.add_argument(
        "--covers-classes",
        action="store_true",
        help="your word that INPUT holds every class in its usual share",
    )
    return parser


def _add_fit(commands: Any) -> None:
    fit = commands.add_parser("fit", help="evaluate on your data, and save a model and a report")
    fit.add_argument(
        "input",
        type=Path,
        metavar="INPUT",
        help="a table, .npz, sample sheet, epochs, BIDS folder or moabb:NAME",
    )
    fit.add_argument("--out", type=Path, required=True, metavar="DIR")
    fit.add_argument("--name", help="what the report calls the study (default: DIR's name)")
    fit.add_argument(
        "--protocol",
        metavar="NAME",
        help="what to test on: cross_subject (the default), within_subject, cross_session, blocked "
        "or paper. Several may be given, with commas",
    )
    fit.add_argument(
        "--models", metavar="A,Ez", help="names, or the sets core (the default), paper and all"
    )
    fit.add_argument(
        "--quick",
        action="store_true",
        help="linear heads and the cheap baselines alone, with no network",
    )
    fit.add_argument(
        "--search",
        action="store_true",
        help="spend a fixed budget on the models (default: all) and their settings",
    )
    fit.add_argument("--device", choices=("auto", "cpu", "cuda"), help="where to train")
    fit.add_argument("--config", type=Path, metavar="FILE", help="YAML with further settings")
    fit.add_argument(
        "--cores", type=_cores, default="all", metavar="N", help="jobs at once (default: all)"
    )
    fit.add_argument("--profile", metavar="P", help="a Snakemake profile")
    fit.add_argument("--overwrite", action="store_true", help="replace another model in DIR")
    add_reading_flags(fit)
    fit.set_defaults(command=_fit)


def _add_applied(commands: Any, name: str, summary: str, out: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary)
    parser.add_argument("model", type=Path, metavar="DIR", help="from `fit` or `calibrate`")
    parser.add_argument("input", type=Path, metavar="INPUT")
    parser.add_argument("--out", type=Path, required=True, metavar=out)
    parser.add_argument(
        "--step", type=_seconds, help="cut sliding windows, this many seconds apart"
    )
    parser.add_argument("--overwrite", action="store_true", help=f"replace {out}")
    parser.set_defaults(command=_apply, name=name)
    return parser


def _cores(text: str) -> int | None:
    if text != "all" and not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError("give a whole number above 0, or all")
    return None if text == "all" else int(text)


def _seconds(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("give a number above 0")
    return float(text)


def _graphs(arguments: argparse.Namespace) -> None:
    from autobayes.graphs.catalogue import ALL, MODEL_SETS, find_plan, select_plans
    from autobayes.graphs.explain import describe, explain, overview

    if arguments.model not in (ALL, *MODEL_SETS):
        plan = find_plan(arguments.model)
        print(json.dumps(describe(plan), indent=1) if arguments.json else explain(plan))
    else:
        plans = select_plans([arguments.model]).values()
        print(
            json.dumps(list(map(describe, plans)), indent=1) if arguments.json else overview(plans)
        )


def _fit(arguments: argparse.Namespace) -> None:
    from autobayes.api.fitting import fit

    flags = {name: getattr(arguments, name) for name in (*_FIT_FLAGS, *READING_FLAGS)}
    out = arguments.out
    result = fit(arguments.input, out, verbose=True, **flags)
    print(f"\n{result}\n\nReport: {out / 'report.html'}\nModel:  {out}")


def _evaluate(arguments: argparse.Namespace) -> None:
    from autobayes.api.evaluating import model_with_promise

    model, out = model_with_promise(arguments.model), arguments.out
    model = model.for_subject(arguments.person) if arguments.person else model
    flags = {name: getattr(arguments, name) for name in ("step", "overwrite")}
    result = model.evaluate(arguments.input, out, verbose=True, **flags)
    print(f"\n{result}\n\nReport: {out / 'report.html'}")


def _compare(arguments: argparse.Namespace) -> None:
    from autobayes.api.comparing import compare

    out = arguments.out
    comparison = compare(*arguments.studies, out=out, overwrite=arguments.overwrite)
    print(f"{comparison}\n\nTable:  {out}\nFigure: {out.with_suffix('.svg')}")


def _apply(arguments: argparse.Namespace) -> None:
    # Collecting garbage while torch is imported, and again at exit, takes most of a second.
    gc.disable()
    try:
        from autobayes.cli import calibrate, predict
    finally:
        gc.freeze()
        gc.enable()

    shared = arguments.out, arguments.step, arguments.overwrite
    if arguments.name == "predict":
        how = arguments.by, arguments.prior, arguments.person
        predict.predict(
            arguments.model, arguments.input, *shared, *how, arguments.context, arguments.timeline
        )
    elif arguments.name == "suggest":
        calibrate.suggest(arguments.model, arguments.input, arguments.n, *shared)
    else:
        labels = arguments.labels, arguments.no_labels
        method = arguments.method, arguments.covers_classes
        calibrate.calibrate(arguments.model, arguments.input, *labels, *shared, *method)
