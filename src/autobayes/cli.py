"""The ``autobayes`` command."""

import argparse
import json
import sys
from collections.abc import Sequence

from autobayes import __version__
from autobayes.errors import UserError
from autobayes.graphs.catalogue import PAPER_PLANS, find_plan
from autobayes.graphs.explain import describe, explain, overview


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    arguments = _parser().parse_args(argv)
    try:
        arguments.command(arguments)
    except UserError as error:
        print(f"autobayes: {error}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="autobayes", description="Classifiers for biosignals that hold up across people."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    graphs = commands.add_parser("graphs", help="list the graph models, or explain one")
    graphs.add_argument("model", nargs="?", metavar="MODEL", help="such as Kz or Ez-var")
    graphs.add_argument("--json", action="store_true", help="print JSON")
    graphs.set_defaults(command=_graphs)
    return parser


def _graphs(arguments: argparse.Namespace) -> None:
    if arguments.model:
        plan = find_plan(arguments.model)
        print(json.dumps(describe(plan), indent=1) if arguments.json else explain(plan))
    else:
        plans = PAPER_PLANS.values()
        print(
            json.dumps(list(map(describe, plans)), indent=1) if arguments.json else overview(plans)
        )
