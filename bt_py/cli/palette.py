"""`bt_py palette` and `bt_py schema`: describe the known nodes to an editor."""

from __future__ import annotations

import argparse
from collections.abc import Collection
from typing import TYPE_CHECKING

from bt_py.cli.common import (
    ROBOT_OPTIONS,
    Subparsers,
    add_command,
    make_factory,
    read_settings,
    robot_nodes,
)
from bt_py.core.engine.node import Node
from bt_py.loader import palette
from bt_py.loader.catalog import Catalog
from bt_py.loader.editors.palette import FieldPort, field_ports
from bt_py.loader.editors.schema import schema
from bt_py.loader.editors.subtree_ports import Ports, read_every_tree, subtree_ports
from bt_py.loader.pipeline import read_palettes, source_of
from bt_py.loader.problems import Report
from bt_py.loader.reading.format3_nodes import FORMAT3_NODES
from bt_py.nodes import STANDARD_NODES

if TYPE_CHECKING:
    from bt_py.ros.config.settings import ExecutorSettings


def add_parser(subparsers: Subparsers) -> None:
    """Declare the two commands."""
    about = "print a Groot2 palette of the ROS, Nav2 and plugin nodes, and of subtrees"
    parser = add_command(subparsers, "palette", print_palette, about, *ROBOT_OPTIONS, "--models")
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="a file or folder whose trees to include; default: the trees of --params",
    )
    _add_no_nav2(parser)
    parser.add_argument(
        "--all", action="store_true", help="include BehaviorTree.CPP's nodes, which Groot2 has"
    )

    about = "print an XML Schema (XSD) of the known nodes, for completion in an editor"
    parser = add_command(subparsers, "schema", print_schema, about, *ROBOT_OPTIONS, "--models")
    _add_no_nav2(parser)


def _add_no_nav2(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-nav2", action="store_true", help="leave out the nodes that need Nav2")


def print_palette(options: argparse.Namespace) -> int:
    """Print the palette."""
    settings = read_settings(options)
    catalog = _catalog(options, settings)
    classes = _classes(catalog, options, () if options.all else STANDARD_NODES)
    subtrees: dict[str, Ports] = {}
    fields: set[FieldPort] = set()
    shared = {*settings.topics, *settings.data_files}
    for file in options.files or filter(None, [settings.tree_file, *settings.tree_folders]):
        catalog = _catalog(options, settings)  # a file's own models declare nodes in it
        model = read_every_tree(source_of(file, None, settings.tree_folders), catalog)
        subtrees |= subtree_ports(model, catalog, shared)
        fields.update(field_ports(model))
    print(palette(classes, subtrees, fields), end="")
    return 0


def print_schema(options: argparse.Namespace) -> int:
    """Print the schema."""
    print(schema(_classes(_catalog(options, read_settings(options)), options)), end="")
    return 0


def _catalog(options: argparse.Namespace, settings: ExecutorSettings) -> Catalog:
    factory = make_factory([*settings.plugins, *options.plugin], options.nav2)
    nav2_release = factory.options["nav2"]
    catalog = factory.catalog(robot_nodes(nav2_release), allow_unknown=True, own_models=True)
    report = Report()
    with report.raising():
        read_palettes(options.models, catalog, report)
    return catalog


def _classes(
    catalog: Catalog, options: argparse.Namespace, left_out: Collection[str] = ()
) -> dict[str, type[Node]]:
    from bt_py import nav2

    unwanted = {*FORMAT3_NODES.values()}
    if options.no_nav2:
        unwanted |= {*nav2.nodes_of(nav2.releases.chosen_release(options.nav2)).values()}
    wanted = {name: cls for name, cls in catalog.classes.items() if cls not in unwanted}
    return {name: cls for name, cls in wanted.items() if name not in left_out}
