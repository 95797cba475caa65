"""`bt_py export`: write trees as one XML file."""

from __future__ import annotations

import argparse
import sys

from bt_py.cli.common import Subparsers, add_command, make_factory, robot_nodes
from bt_py.loader.problems import Rejected


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "print a tree file as XML in format 4; exit 1 if a part of it has no XML form"
    parser = add_command(subparsers, "export", run, about, "--plugin", "--main-tree")
    parser.add_argument("file", metavar="FILE")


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
