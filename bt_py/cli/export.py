"""`bt_py export`: write trees as one XML file."""

from __future__ import annotations

import argparse
import sys

from bt_py.cli.common import (
    Subparsers,
    add_command,
    add_main_tree_option,
    add_plugin_option,
    make_factory,
    robot_nodes,
)
from bt_py.loader.problems import Rejected


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "print a tree file as XML in format 4; exit 1 if a part of it has no XML form"
    parser = add_command(subparsers, "export", run, about)
    parser.add_argument("file", metavar="FILE")
    add_plugin_option(parser)
    add_main_tree_option(parser)


def run(options: argparse.Namespace) -> int:
    """Print the XML, or else what prevents that."""
    factory = make_factory(options.plugin)
    try:
        xml = factory.export(options.file, main_tree=options.main_tree, assumed=robot_nodes())
    except Rejected as error:
        print(error, file=sys.stderr)
        return 1
    print(xml, end="")
    return 0
