"""`bt_py check`: report every problem in tree files."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING

from bt_py.cli.common import add_main_tree_option, add_plugin_option, make_factory, robot_nodes

if TYPE_CHECKING:
    from bt_py.cli.common import Subparsers


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "report every error and warning in tree files; exit 1 on an error"
    parser = subparsers.add_parser("check", help=about, description=about)
    parser.add_argument("files", nargs="+", metavar="FILE", help="a tree, a library or a .btproj")
    add_plugin_option(parser)
    parser.add_argument(
        "--models",
        action="append",
        default=[],
        metavar="PALETTE",
        help="a file whose <TreeNodesModel> declares nodes; may be repeated",
    )
    parser.add_argument(
        "--params", metavar="FILE", help="the executor's parameter file: plugins, feeds and values"
    )
    parser.add_argument(
        "--node", metavar="NAME", help="whose parameters to read; default: bt_executor"
    )
    parser.add_argument(
        "--allow-unknown", action="store_true", help="accept nodes that nothing declares"
    )
    add_main_tree_option(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    """Print the problems, and a count of them."""
    plugins, blackboard, main_tree = options.plugin, None, options.main_tree
    if options.params:
        from bt_py.ros.config.params_file import read_params_file

        settings = read_params_file(options.params, options.node)
        plugins, blackboard = [*settings.plugins, *plugins], settings.make_blackboard()
        main_tree = main_tree or settings.main_tree
    factory, assumed = make_factory(plugins), robot_nodes()
    if not options.allow_unknown:  # the executor always has these, whatever a model declares
        from bt_py import ros

        ros.register(factory)
    problems = dict.fromkeys(  # files may share an include, and so its problems
        problem
        for file in options.files
        for problem in factory.check_file(
            file,
            main_tree=main_tree,
            blackboard=blackboard,
            allow_unknown=options.allow_unknown,
            models=options.models,
            assumed=assumed,
            # A parameter file names all the plugins, and the executor reads no model.
            own_models=options.allow_unknown or not options.params,
        )
    )
    for problem in problems:
        print(problem)
    errors = sum(problem.severity == "error" for problem in problems)
    counts = _count(errors, "error"), _count(len(problems) - errors, "warning")
    verdict = ", ".join(count for count in counts if count) or "no problems"
    sys.stdout.flush()
    print(f"{_count(len(options.files), 'file')} checked: {verdict}", file=sys.stderr)
    return 1 if errors else 0


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number > 1)}" if number else ""
