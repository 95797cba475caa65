"""The exceptions of a tree, and the wording of their messages."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from traceback import format_exception, walk_tb

_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_CALLERS = {*sys.stdlib_module_names, "rclpy"}
"""What may stand between bt_py and the user's code."""


class TreeError(Exception):
    """A mistake in a tree or one of its nodes, found at load or in a tick."""

    def __init__(self, message: str, file: str = "", line: int = 0, node: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line
        self.node = node

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(part for part in (place, self.node, self.message) if part)


class MissingEntry(TreeError):
    """A path leads to an entry that its map or list does not have. The node that read it fails."""


class NoData(BaseException):
    """Raised on reading topic data that is absent, too old or NaN.

    The engine halts the node that was reading and fails it with the `no_data` mark. Like
    asyncio's CancelledError it is no Exception, so that `except Exception` cannot make it a "no".
    """


def frames_outside(error: BaseException, *folders: str) -> list[tuple[str, str, int]]:
    """Return the package, file and line of each frame that is neither bt_py's nor in a folder."""
    return [
        (frame.f_globals.get("__name__", "").partition(".")[0], frame.f_code.co_filename, line)
        for frame, line in walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith((_OWN_FOLDER, *folders))
    ]


def describe(error: BaseException) -> str:
    """Put an exception on one line, with the last line of the user's own code that it came through.

    That code is the first that bt_py called. Libraries that it calls in turn are left out.
    """
    places = [place for place in frames_outside(error) if place[0] not in _CALLERS]
    own = [f" ({file}:{line})" for package, file, line in places if package == places[0][0]]
    return f"{type(error).__name__}: {error}{own[-1] if own else ''}"


def with_traceback(error: TreeError) -> str:
    """Return an error as a log should show it: with the traceback of the exception behind it."""
    cause = "".join(format_exception(error.__cause__)) if error.__cause__ else ""
    return f"{error}\n{cause}".rstrip()


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """Return a suggestion to append to a message, or nothing if no choice is close."""
    from difflib import get_close_matches

    by_fold = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word[:100].casefold(), by_fold, n=1, cutoff=cutoff)
    return f"; did you mean '{by_fold[close[0]]}'?" if close else ""
