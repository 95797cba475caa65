"""What several commands share: their options, the nodes they know, and how errors look."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.loader import Factory, Problem

if TYPE_CHECKING:
    from bt_py.nav2.navigator.params_file import NavigatorFile
    from bt_py.ros.config.settings import ExecutorSettings

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
_SHARED_OPTIONS: dict[str, dict[str, Any]] = {
    "--plugin": {
        "action": "append",
        "default": [],
        "metavar": "MODULE",
        "help": "a Python module or .py file with node classes; may be repeated",
    },
    "--models": {
        "action": "append",
        "default": [],
        "metavar": "PALETTE",
        "help": "a file whose <TreeNodesModel> declares nodes; may be repeated",
    },
    "--params": {"metavar": "FILE", "help": "the node's parameter file: plugins, feeds and values"},
    "--node": {"metavar": "NAME", "help": "whose parameters to read; default: bt_executor"},
    "--nav2": {
        "metavar": "RELEASE",
        "help": "Nav2's release: humble, jazzy, kilted, lyrical or any; default: ROS_DISTRO or any",
    },
    "--allow-unknown": {"action": "store_true", "help": "accept nodes that nothing declares"},
    "--main-tree": {"metavar": "ID", "help": "which of the file's trees is the main one"},
}
ROBOT_OPTIONS = ("--params", "--node", "--plugin", "--nav2")
"""The options that say which nodes and feeds a robot has."""


def add_command(
    subparsers: Subparsers,
    name: str,
    run: Callable[[argparse.Namespace], int],
    about: str,
    *shared: str,
) -> argparse.ArgumentParser:
    """Declare a command with some of the shared options. `run` gives its exit code."""
    parser = subparsers.add_parser(name, help=about, description=about)
    parser.set_defaults(run=run)
    for option in shared:
        parser.add_argument(option, **_SHARED_OPTIONS[option])
    return parser


def make_factory(plugins: Iterable[str], release: str | None = "any") -> Factory:
    """Return a factory with these plugins loaded, for a release of Nav2."""
    from bt_py import nav2

    factory = Factory()
    nav2.choose_release(factory, nav2.releases.chosen_release(release))
    for plugin in plugins:
        factory.load_plugin(plugin)
    return factory


def read_settings(options: argparse.Namespace) -> ExecutorSettings:
    """Return the settings in the file of `--params`, or else the default ones."""
    from bt_py.ros.config.settings import ExecutorSettings

    if not options.params:
        return ExecutorSettings()
    from bt_py.ros.config.params_file import read_params_file  # YAML is slow to import

    return read_params_file(options.params, options.node)


def navigator_file(options: argparse.Namespace) -> NavigatorFile | None:
    """Return the file of `--params` if it is meant for the navigator, and not the executor."""
    if not options.params:
        return None
    from bt_py.ros.config.params_file import navigator_parameters

    if (parameters := navigator_parameters(options.params, options.node)) is None:
        return None
    from bt_py.nav2.navigator.params_file import NavigatorFile
    from bt_py.nav2.releases import chosen_release

    return NavigatorFile(options.params, parameters, chosen_release(options.nav2))


def robot_nodes(release: str = "any") -> dict[str, type[Node]]:
    """Return the ROS and Nav2 nodes, by ID. Their ports are known without ROS."""
    from bt_py import nav2, ros

    return ros.NODES | nav2.nodes_of(release)


def print_error(error: TreeError) -> None:
    """Print an error in the form that `check` uses."""
    message = ": ".join(filter(None, (error.node, error.message)))
    print(Problem(error.file or "bt_py", error.line, "error", message), file=sys.stderr)
