"""Errors, which stop a tree, and failures, which a tree can handle."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from bt_py.core.engine.node import Node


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


class NoData(BaseException):
    """Raised on reading topic data that is absent, too old or NaN.

    The engine halts the node that was reading and fails it with the `no_data` mark. Like
    asyncio's CancelledError it is no Exception, so that `except Exception` cannot make it a "no".
    """


class Failure(NamedTuple):
    """Why a node failed. `no_data` marks a failure that is not a real "no"."""

    node: Node
    reason: str
    no_data: bool = False

    @property
    def path(self) -> str:
        """The names from the root down to the node behind this failure."""
        return self.node.node_path

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


def describe(error: BaseException) -> str:
    """Put an exception on one line, with the last place outside bt_py that it passed through."""
    place, trace = "", error.__traceback__
    while trace is not None:
        if not trace.tb_frame.f_globals.get("__name__", "").startswith("bt_py."):
            place = f" ({trace.tb_frame.f_code.co_filename}:{trace.tb_lineno})"
        trace = trace.tb_next
    return f"{type(error).__name__}: {error}{place}"


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """Return a suggestion to append to a message, or nothing if no choice is close."""
    from difflib import get_close_matches

    by_fold = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word[:100].casefold(), by_fold, n=1, cutoff=cutoff)
    return f"; did you mean '{by_fold[close[0]]}'?" if close else ""
