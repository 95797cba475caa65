"""`bt_py view`: open a recording, or draw a tree file, in the browser."""

from __future__ import annotations

import argparse
import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bt_py.cli.check import find_problems
from bt_py.cli.common import (
    ROBOT_OPTIONS,
    Subparsers,
    add_command,
    make_factory,
    read_settings,
    robot_nodes,
)
from bt_py.core.errors import TreeError
from bt_py.loader import Problem, outline_file
from bt_py.loader.plugins import import_plugin
from bt_py.loader.reading.locations import locate, xml_files

if TYPE_CHECKING:
    from bt_py.monitor.description import Description
    from bt_py.monitor.viewing.server import Source, Viewer


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "replay a recording, or draw a tree file, in the browser"
    parser = add_command(subparsers, "view", run, about, *ROBOT_OPTIONS, "--main-tree")
    parser.add_argument(
        "file", metavar="FILE", help="a recording or a tree file, or a folder of either"
    )
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine only")
    add_page_options(parser)
    parser.set_defaults(models=[], allow_unknown=False)


def add_page_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `show_page` reads."""
    parser.add_argument("--port", type=int, default=0, help="default: any free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the URL")


def run(options: argparse.Namespace) -> int:
    """Serve the page until Ctrl-C."""
    from bt_py.monitor.viewing.server import Viewer

    host = options.host or "127.0.0.1"
    return show_page(options, lambda _, stack: Viewer(_open(options, stack), host, options.port))


def show_page(
    options: argparse.Namespace, listen: Callable[[argparse.Namespace, ExitStack], Viewer]
) -> int:
    """Start a server, open the browser, and wait for Ctrl-C."""
    import webbrowser

    sys.dont_write_bytecode = True  # a plugin's folder stays as it is
    with ExitStack() as stack:
        try:
            viewer = listen(options, stack)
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
    from bt_py.monitor.recording.listing import recordings_in
    from bt_py.monitor.recording.reading import is_meant_as_one
    from bt_py.monitor.viewing.sources import Drawing, Folder, OneRecording

    path = Path(locate(options.file))
    if path.is_dir() and recordings_in(path):
        return stack.enter_context(closing(Folder(path)))
    if path.is_dir() and not any(xml_files(str(path))):
        raise TreeError("this folder has no recording (*.btrec) and no tree (*.xml)", options.file)
    if path.is_dir() or not is_meant_as_one(path):
        return Drawing(path, partial(describe_file, options, options.main_tree))
    source = stack.enter_context(closing(OneRecording(path)))
    for note in source.replay.notes:
        print(Problem(options.file, 0, "warning", note), file=sys.stderr)
    return source


def describe_file(options: argparse.Namespace, main_tree: str | None) -> Description:
    """Read the tree file, and check it as `bt_py check` does."""
    from bt_py.monitor.description import describe_outline

    settings = read_settings(options)
    factory = make_factory(plugins := [*settings.plugins, *options.plugin], options.nav2)
    classes = {**robot_nodes(factory.options["nav2"]), **factory.node_classes}
    name = main_tree or settings.main_tree or None
    outline = outline_file(
        options.file,
        main_tree=name,
        classes=classes,
        folders=settings.tree_folders,
        or_largest=True,
    )
    name = outline.name
    checking = argparse.Namespace(**vars(options), files=[options.file], no_types=False)
    checking.main_tree = name
    missions = ", ".join(key for key, each in settings.missions.items() if each.tree == name)
    facts = {
        "mission": {"name": missions} if missions else None,
        "rules": [{"name": rule.name, "text": rule.text} for rule in settings.rules.values()],
    }
    code = [import_plugin(each).__file__ for each in plugins if not each.startswith("bt_py.")]
    data = [file.path for file in settings.data_files.values()]
    files = [*filter(None, [options.params, *options.models, *code, *data])]
    about = {"facts": facts, "trees": outline.trees, "files": [*map(locate, files)]}
    return describe_outline(outline, find_problems(checking)) | about
