"""`bt_py view`: open a recording, or draw a tree file, in the browser."""

from __future__ import annotations

import argparse
import os
import sys
import threading
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from bt_py.cli.common import add_main_tree_option, add_plugin_option, make_factory, robot_nodes
from bt_py.core.errors import TreeError
from bt_py.loader import Problem, outline_file

if TYPE_CHECKING:
    from bt_py.cli.common import Subparsers
    from bt_py.monitor.viewer import Source


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "replay a recording, or draw a tree file, in the browser"
    parser = subparsers.add_parser("view", help=about, description=about)
    parser.add_argument(
        "file", metavar="FILE", help="a recording, a folder of them (its newest), or a tree file"
    )
    parser.add_argument("--port", type=int, default=0, help="default: any free one")
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine only")
    parser.add_argument("--no-browser", action="store_true", help="only print the URL")
    add_plugin_option(parser)
    add_main_tree_option(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    """Serve the page until Ctrl-C."""
    import webbrowser

    from bt_py.monitor.viewer import Viewer

    with ExitStack() as stack:
        try:
            source = _open(options, stack)
            viewer = Viewer(source, options.host or "127.0.0.1", options.port)
        except OSError as error:
            raise TreeError(error.strerror or str(error), error.filename or "") from None
        stack.callback(viewer.close)
        with suppress(KeyboardInterrupt):
            print(f"{viewer.url}  (Ctrl-C stops)", flush=True)
            # With no display, webbrowser would start a text browser in this terminal.
            display = os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"} or sys.platform != "linux"
            if display and not options.no_browser:
                webbrowser.open(viewer.url)
            threading.Event().wait()
    return 0


def _open(options: argparse.Namespace, stack: ExitStack) -> Source:
    from bt_py.monitor.description import describe_outline
    from bt_py.monitor.replay import Replay, find_recording
    from bt_py.monitor.viewer import Drawing

    recording = find_recording(options.file)
    if recording is None:
        classes = {**robot_nodes(), **make_factory(options.plugin).node_classes}
        outline = outline_file(options.file, main_tree=options.main_tree, classes=classes)
        return Drawing(describe_outline(outline), os.path.basename(options.file))
    replay = stack.enter_context(closing(Replay(recording)))
    for note in replay.notes:
        print(Problem(replay.path, 0, "warning", note), file=sys.stderr)
    return replay
