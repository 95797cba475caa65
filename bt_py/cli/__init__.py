"""The `bt_py` command. Each subcommand is a module whose `add_parser` calls `add_command`."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import TextIO

from bt_py.cli import check, export, log, palette, port, rehearse, run, show, verify, view
from bt_py.cli.common import print_error
from bt_py.core.errors import TreeError

COMMANDS = (check, verify, rehearse, show, run, export, port, palette, view, log)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    parser = argparse.ArgumentParser(
        prog="bt_py", description="Check, draw and run behavior trees. No command needs ROS."
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_parser(subparsers)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(parser, arguments)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        _discard(sys.stdout)
        return 141
    except OSError as error:  # such as a full disk
        _discard(sys.stdout)
        try:
            what = error.filename or "cannot write the output"
            print_error(TreeError(f"{what}: {error.strerror or error}"))
        except OSError:
            _discard(sys.stderr)
        return 2


def _run(parser: argparse.ArgumentParser, arguments: Sequence[str] | None) -> int:
    try:
        options = parser.parse_args(arguments)
        code: int = options.run(options)
    except TreeError as error:
        print_error(error)
        return 2
    finally:
        sys.stdout.flush()
    return code


def _discard(stream: TextIO) -> None:
    """Drop what a broken stream still holds, or Python would try to write it again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
