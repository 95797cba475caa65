"""`bt_py check`: report every problem in tree files."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from bt_py.cli.common import (
    Subparsers,
    add_allow_unknown_option,
    add_command,
    add_main_tree_option,
    add_models_option,
    add_nav2_option,
    add_params_options,
    add_plugin_option,
    make_factory,
    navigator_file,
    read_settings,
    robot_nodes,
)
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.errors import TreeError
from bt_py.loader import Factory, Problem
from bt_py.loader.checks.tree_checks import MainTree
from bt_py.loader.codes import Code

if TYPE_CHECKING:
    from bt_py.ros.config.settings import ExecutorSettings
    from bt_py.transport.interface import Types


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "report every error and warning in tree files; exit 1 on an error"
    parser = add_command(subparsers, "check", run, about)
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="an .xml, .py or .btproj file, or a folder; default: the trees of --params",
    )
    add_plugin_option(parser)
    add_nav2_option(parser)
    add_models_option(parser)
    add_params_options(parser)
    add_allow_unknown_option(parser)
    add_main_tree_option(parser)
    parser.add_argument(
        "--no-types", action="store_true", help="do not look up ROS types, even if ROS is sourced"
    )
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")


class Target(NamedTuple):
    """What to check in a file: its main tree or the missions' trees, and the root blackboard."""

    main_tree: str | None
    blackboard: Blackboard | None = None
    mains: Sequence[MainTree] = ()
    every_tree: bool = False
    folders: Sequence[str] = ()


def find_targets(options: argparse.Namespace, settings: ExecutorSettings) -> list[Target]:
    """Return what the executor would load."""
    from bt_py.executor.missions.inputs import blackboard_for, main_trees

    if not options.params:
        return [Target(options.main_tree)]
    blackboard, mains = settings.make_blackboard(), main_trees(settings, options.main_tree)
    targets = [Target(None, blackboard, mains)] if mains else []
    targets += [
        Target(None, blackboard_for(settings, name), every_tree=True)
        for name, mission in settings.missions.items()
        if mission.is_execute_tree and options.main_tree in (None, mission.tree)
    ]
    targets = targets or [Target(options.main_tree or settings.main_tree, blackboard)]
    return [target._replace(folders=settings.tree_folders) for target in targets]


def run(options: argparse.Namespace) -> int:
    """Print the problems, and a count of them."""
    try:
        problems = find_problems(options)
    except TreeError as error:
        if options.format == "json":
            cause = Problem(error.file, error.line, "error", error.message, Code.CANNOT_START.text)
            _print_json([cause], types_checked=False)
        raise
    if options.format == "json":
        _print_json(problems, _types(options) is not None)
    else:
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


def _types(options: argparse.Namespace) -> Types | None:
    from bt_py.transport.rclpy_backend import types

    return types if types.are_installed() and not options.no_types else None


def find_problems(options: argparse.Namespace) -> list[Problem]:
    """Check what the options name, and return each problem once."""
    from bt_py import nav2, ros
    from bt_py.ros.config.settings import ExecutorSettings

    if not options.params and not options.files:
        raise TreeError("name a file or a folder to check, or give --params")
    navigator = navigator_file(options)
    settings = ExecutorSettings() if navigator else read_settings(options)
    if navigator:
        settings.plugins, settings.topics = navigator.settings.plugins, navigator.settings.topics
    factory = make_factory([*settings.plugins, *options.plugin], options.nav2)
    if not options.allow_unknown:  # the executor always has these, whatever a model declares
        ros.register(factory)
    types = _types(options)
    problems = [] if types is None else _check_types(options, settings, types, factory)
    if navigator is None:
        files = options.files or [settings.tree_sources()[0]]
        loads = list(product(files, find_targets(options, settings)))
    else:
        nav2.register(factory)
        problems += navigator.warnings()
        trees = [(file, options.main_tree) for file in options.files] or navigator.default_trees()
        loads = [
            (file, Target(name, navigator.blackboard(), folders=navigator.companions(file)))
            for file, name in trees
        ]
    for file, target in loads:
        problems += factory.check_file(
            file,
            **target._asdict(),
            allow_unknown=options.allow_unknown,
            models=options.models,
            assumed=robot_nodes(factory.options["nav2"]),
            # A parameter file names all the plugins, and the executor reads no model.
            own_models=options.allow_unknown or not options.params,
        )
    return list(dict.fromkeys(problems))  # files may share an include, and so its problems


def _check_types(
    options: argparse.Namespace, settings: ExecutorSettings, types: Types, factory: Factory
) -> list[Problem]:
    """Have the factory check the types in trees, and return the problems with the parameters'."""
    from bt_py.ros.checks.nodes import TypeCheck
    from bt_py.ros.checks.parameters import ParameterTypes
    from bt_py.transport.rclpy_backend.types import is_generated

    found = ParameterTypes(settings, types)
    factory.further_checks.append(TypeCheck(types, found.fed, is_generated))
    if not found.mistakes:
        return []
    from bt_py.ros.config.params_file import parameter_lines

    lines = parameter_lines(options.params, options.node)
    return [
        Problem(
            options.params, lines.get(name, 0), "error", f"parameter '{name}': {why}", code.text
        )
        for name, code, why in found.mistakes
    ]


def _print_json(problems: list[Problem], types_checked: bool) -> None:
    findings = [
        {
            **problem._asdict(),
            "line": problem.line or None,
            "node": problem.node or None,
            "mend": problem.mend,
        }
        for problem in problems
    ]
    print(json.dumps({"findings": findings, "types_checked": types_checked}, indent=2))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number > 1)}" if number else ""
