"""The `bt_py` command. Each subcommand is a module whose `add_parser` sets `run` as a default."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence

from bt_py.cli import check, palette, run, show, view
from bt_py.cli.common import print_error
from bt_py.core.errors import TreeError

COMMANDS = (check, show, run, palette, view)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    parser = argparse.ArgumentParser(
        prog="bt_py", description="Check, draw and run behavior trees. No command needs ROS."
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_parser(subparsers)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code: int = options.run(options)
        sys.stdout.flush()
    except TreeError as error:
        print_error(error)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return code
