"""`bt_py check`: report every problem in tree files."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING, NamedTuple

from bt_py.cli.common import (
    add_main_tree_option,
    add_nav2_option,
    add_plugin_option,
    make_factory,
    robot_nodes,
)
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.errors import TreeError
from bt_py.loader import Problem

if TYPE_CHECKING:
    from bt_py.cli.common import Subparsers


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "report every error and warning in tree files; exit 1 on an error"
    parser = subparsers.add_parser("check", help=about, description=about)
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="an .xml, .py or .btproj file, or a folder; default: the trees of --params",
    )
    add_plugin_option(parser)
    add_nav2_option(parser)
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


class Target(NamedTuple):
    """One thing to check: a file, with its main tree, root blackboard and further folders."""

    file: str
    main_tree: str | None
    blackboard: Blackboard | None = None
    folders: tuple[str, ...] = ()


def find_targets(options: argparse.Namespace) -> tuple[list[str], list[Target]]:
    """Return the plugins, and what to check: each file, or each mission's tree in each file."""
    if not options.params:
        if not options.files:
            raise TreeError("name a file or a folder to check, or give --params")
        return options.plugin, [Target(file, options.main_tree) for file in options.files]
    from bt_py.ros.config.params_file import read_params_file
    from bt_py.ros.missions.inputs import blackboard_for

    settings = read_params_file(options.params, options.node)
    trees = [
        (None if mission.is_execute_tree else mission.tree, blackboard_for(settings, name))
        for name, mission in settings.missions.items()
        if options.main_tree in (None, mission.tree)
    ] or [(options.main_tree or settings.main_tree, settings.make_blackboard())]
    files = options.files or [settings.tree_sources()[0]]
    targets = [Target(file, *tree, settings.tree_folders) for file in files for tree in trees]
    return [*settings.plugins, *options.plugin], targets


def find_problems(options: argparse.Namespace) -> list[Problem]:
    """Check what the options name, and return each problem once."""
    plugins, targets = find_targets(options)
    factory = make_factory(plugins, options.nav2)
    assumed = robot_nodes(factory.options["nav2"])
    if not options.allow_unknown:  # the executor always has these, whatever a model declares
        from bt_py import ros

        ros.register(factory)
    problems = dict.fromkeys(  # files may share an include, and so its problems
        problem
        for file, main_tree, blackboard, folders in targets
        for problem in factory.check_file(
            file,
            main_tree=main_tree,
            blackboard=blackboard,
            folders=folders,
            every_tree=not main_tree and blackboard is not None and blackboard.inputs is None,
            allow_unknown=options.allow_unknown,
            models=options.models,
            assumed=assumed,
            # A parameter file names all the plugins, and the executor reads no model.
            own_models=options.allow_unknown or not options.params,
        )
    )
    return list(problems)


def run(options: argparse.Namespace) -> int:
    """Print the problems, and a count of them."""
    problems = find_problems(options)
    for problem in problems:
        print(problem)
    errors = sum(problem.severity == "error" for problem in problems)
    counts = _count(errors, "error"), _count(len(problems) - errors, "warning")
    verdict = ", ".join(count for count in counts if count) or "no problems"
    sys.stdout.flush()
    print(
        f"{_count(len(options.files), 'file') or options.params} checked: {verdict}",
        file=sys.stderr,
    )
    return 1 if errors else 0


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number > 1)}" if number else ""
