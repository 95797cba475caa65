"""`bt_py port`: print a plugin with a class for each node that is unknown."""

from __future__ import annotations

import argparse
import sys

from bt_py.cli.common import ROBOT_OPTIONS, Subparsers, add_command, make_factory, read_settings
from bt_py.loader import Problem


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "print a plugin with a class to fill in for each unknown node"
    parser = add_command(subparsers, "port", run, about, *ROBOT_OPTIONS, "--models")
    parser.add_argument("file", metavar="FILE", help="an .xml or .btproj file, or a folder")


def run(options: argparse.Namespace) -> int:
    """Print the plugin. What a class cannot mend goes to the standard error."""
    from bt_py import ros
    from bt_py.loader.editors.porting import plugin_for
    from bt_py.testing.unknown import survey_of

    settings = read_settings(options)
    factory = make_factory([*settings.plugins, *options.plugin], options.nav2)
    ros.register(factory)
    found = survey_of(factory, settings, options.file, None, options.models).nodes
    for node in (each for each in found if each.base == "SubTree"):
        said = f"no file has the tree '{node.id}'; write it in XML, or include its file"
        print(Problem(node.first_use.file, node.first_use.line, "warning", said), file=sys.stderr)
    if nodes := [each for each in found if each.base != "SubTree"]:
        print(plugin_for(nodes), end="")
    else:
        print(f"{options.file}: every node is known, so there is nothing to port", file=sys.stderr)
    return 0
