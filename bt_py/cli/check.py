"""`bt_py check`: report every problem in tree files."""

from __future__ import annotations

import argparse
import json
import sys
from functools import partial
from typing import TYPE_CHECKING

from bt_py.cli.common import (
    ROBOT_OPTIONS,
    Subparsers,
    add_command,
    make_factory,
    navigator_file,
    read_settings,
    robot_nodes,
)
from bt_py.core.errors import TreeError
from bt_py.loader import Factory, Problem
from bt_py.loader.codes import Code

if TYPE_CHECKING:
    from bt_py.ros.config.settings import ExecutorSettings
    from bt_py.transport.interface import Types


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "report every error and warning in tree files; exit 1 on an error"
    shared = (*ROBOT_OPTIONS, "--models", "--allow-unknown", "--main-tree")
    parser = add_command(subparsers, "check", run, about, *shared)
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="an .xml, .py or .btproj file, or a folder; default: the trees of --params",
    )
    parser.add_argument(
        "--no-types", action="store_true", help="do not look up ROS types, even if ROS is sourced"
    )
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")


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
    check = partial(
        factory.check_file,
        allow_unknown=options.allow_unknown,
        models=options.models,
        assumed=robot_nodes(factory.options["nav2"]),
        # A parameter file names all the plugins, and the executor reads no model.
        own_models=options.allow_unknown or not options.params,
    )
    if navigator is not None:
        nav2.register(factory)
        problems += navigator.warnings()
        trees = [(file, options.main_tree) for file in options.files] or navigator.default_trees()
        for file, name in trees:
            board, folders = navigator.blackboard(), navigator.companions(file)
            problems += check(file, main_tree=name, blackboard=board, folders=folders)
    elif options.params:
        from bt_py.executor.trees.choice import TreeChoice

        for given in options.files or [None]:
            for load in TreeChoice(settings, given, options.main_tree).loads():
                board = settings.make_blackboard()
                board.inputs = () if load else None
                file, mains = given or settings.tree_sources()[0], list(load.values())
                problems += check(
                    file, blackboard=board, folders=settings.tree_folders, mains=mains
                )
    else:
        for file in options.files:
            problems += check(file, main_tree=options.main_tree)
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
