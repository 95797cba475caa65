"""`bt_py palette`: export node declarations for Groot2."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from bt_py.cli.common import add_nav2_option, add_plugin_option, make_factory, robot_nodes
from bt_py.loader import palette
from bt_py.nodes import STANDARD_NODES

if TYPE_CHECKING:
    from bt_py.cli.common import Subparsers


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "print a Groot2 palette of the ROS, Nav2 and plugin nodes"
    parser = subparsers.add_parser("palette", help=about, description=about)
    add_plugin_option(parser)
    add_nav2_option(parser)
    parser.add_argument(
        "--all", action="store_true", help="include BehaviorTree.CPP's nodes, which Groot2 has"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    """Print the palette."""
    factory = make_factory(options.plugin, options.nav2)
    classes = {**robot_nodes(factory.options["nav2"]), **factory.node_classes}
    left_out = () if options.all else STANDARD_NODES
    print(palette({name: cls for name, cls in classes.items() if name not in left_out}), end="")
    return 0
