"""`bt_py log`: print the story of a recording."""

from __future__ import annotations

import argparse
from contextlib import closing
from datetime import datetime

from bt_py.cli.common import Subparsers, add_command
from bt_py.core.errors import TreeError

_LEVELS = {10: "DEBUG", 20: "INFO", 30: "WARN", 40: "ERROR"}


def add_parser(subparsers: Subparsers) -> None:
    """Declare the command."""
    about = "print what happened in a recorded run, and why"
    parser = add_command(subparsers, "log", run, about)
    parser.add_argument("file", metavar="RECORDING", help="a recording; of a folder, the newest")
    parser.add_argument("--debug", action="store_true", help="also every change of a node's status")


def run(options: argparse.Namespace) -> int:
    """Print the lines, each with the seconds since the start of the run."""
    from bt_py.monitor.recording.reading import DAMAGE
    from bt_py.monitor.recording.story import log_lines
    from bt_py.monitor.replay import Replay, find_recording

    with closing(Replay(find_recording(options.file) or options.file)) as replay:
        try:
            started = datetime.fromtimestamp(replay.started).astimezone()
            lines = [
                f"{time:9.3f} {_LEVELS.get(level, level):5} {text}"
                for time, level, text in log_lines(replay, options.debug)
            ]
        except DAMAGE as error:
            raise TreeError(f"the recording is damaged: {error}", replay.path) from None
        heading = f"{replay.tree['name']}, started {started:%Y-%m-%d %H:%M:%S %z} ({replay.path})"
        for line in (heading, *replay.notes, *lines):
            print("".join(each if each.isprintable() else repr(each)[1:-1] for each in line))
    return 0
