"""`bt_py try`: step through a tree in the browser, playing the robot's part."""

from __future__ import annotations

import argparse
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bt_py.cli.common import ROBOT_OPTIONS, Subparsers, add_command, print_error, read_settings
from bt_py.cli.view import add_page_options, describe_file, show_page
from bt_py.core.errors import TreeError, did_you_mean

if TYPE_CHECKING:
    from bt_py.monitor.viewing.server import Viewer


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "step through a tree in the browser, with no robot; unknown nodes get stand-ins"
    shared = (*ROBOT_OPTIONS, "--models", "--main-tree")
    parser = add_command(
        subparsers, "try", lambda options: show_page(options, _open), about, *shared
    )
    parser.add_argument("file", nargs="?", metavar="TREE", help="default: the trees of --params")
    add_page_options(parser)
    for name, text in (
        ("--run", "an action of your own whose code may run; may be repeated"),
        ("--stand-in", "a condition of your own whose code must not run; may be repeated"),
    ):
        parser.add_argument(name, dest=f"{name[2:].replace('-', '_')}_nodes", action="append",
                            default=[], metavar="ID", help=text)  # fmt: skip
    parser.add_argument("--story", metavar="RULE", help="start with a run that breaks this rule")


def _open(options: argparse.Namespace, stack: ExitStack) -> Viewer:
    from bt_py.loader.reading.locations import locate
    from bt_py.monitor.viewing.sources import Drawing
    from bt_py.rehearsal.serving import Stage, serve
    from bt_py.testing import UsageError

    if not options.params and not options.file:
        raise TreeError("name a tree to try, or give --params")
    settings = read_settings(options)
    with_tree = (name for name, each in settings.missions.items() if each.tree)
    mission = None if options.main_tree else next(with_tree, None)
    options.allow_unknown, given = True, options.file
    options.file = given or settings.tree_sources()[0]
    first = options.main_tree or (settings.missions[mission].tree if mission else None)
    drawing = Drawing(Path(locate(options.file)), partial(describe_file, options, first))
    is_chosen = not settings.missions and len(drawing.tree["trees"]) > 1
    loading = {
        "tree": given,
        "params": options.params,
        "node": options.node,
        "plugins": options.plugin,
        "models": options.models,
        "allow_unknown": True,
        "main_tree": drawing.tree["name"] if is_chosen else options.main_tree,
        "mission": mission,
        "nav2": options.nav2,
        "stand_ins": options.stand_in_nodes,
    }
    ids = {node["id"] for node in drawing.tree["nodes"]}
    for id in sorted({*options.run_nodes, *options.stand_in_nodes} - ids) if not mission else ():
        raise TreeError(f"the tree has no node with the ID '{id}'{did_you_mean(id, ids)}")
    stage = Stage(loading, options.run_nodes, drawing, partial(describe_file, options))
    stack.enter_context(closing(stage))
    if stage.error is not None:
        print_error(stage.error)
    elif options.story:
        try:
            stage.prove(options.story)
        except UsageError as error:
            raise TreeError(str(error)) from None
    return serve(stage, options.port)
