"""Lets a `finally` that is under way run to its end when a halt comes, and no line further.

Closing a coroutine raises at its `await`, which would skip the rest of that block. Python does not
say whether a frame is in a `finally`, so that is read from the source.
"""

from __future__ import annotations

import ast
import linecache
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import FrameType
from typing import Any, NamedTuple


class _Block(NamedTuple):
    """A `try` or a `with` statement."""

    lines: range
    ending: range
    """The lines that run when it is left: its `finally`, or the head of a `with`."""
    is_finally: bool


def read_source(filename: str) -> None:
    """Read a file now, so that no tick has to, and no later edit of it counts."""
    _blocks(filename)


@lru_cache(maxsize=256)
def _blocks(filename: str) -> list[_Block]:
    try:
        module = ast.parse("".join(linecache.getlines(filename)))
    except SyntaxError:  # the code was compiled from a part of another kind of file
        return []
    blocks = []
    for each in ast.walk(module):
        if isinstance(each, ast.stmt):
            lines = range(each.lineno, (each.end_lineno or each.lineno) + 1)
            if final := getattr(each, "finalbody", None):
                blocks.append(_Block(lines, range(final[0].lineno, lines.stop), True))
            elif isinstance(each, ast.With | ast.AsyncWith):
                blocks.append(_Block(lines, range(lines.start, each.body[0].lineno), False))
    return blocks


def _frames(coroutine: Any) -> Iterator[FrameType]:
    """Yield the frames of a waiting coroutine and of those that it awaits, outermost first."""
    while (frame := getattr(coroutine, "cr_frame", None)) is not None:
        yield frame
        coroutine = coroutine.cr_await


def _is_exit(frame: FrameType) -> bool:
    return frame.f_code.co_name == "__aexit__"


def _around(frame: FrameType) -> list[_Block]:
    return [each for each in _blocks(frame.f_code.co_filename) if frame.f_lineno in each.lines]


def _is_ending(frame: FrameType) -> bool:
    return _is_exit(frame) or any(
        each.is_finally and frame.f_lineno in each.ending for each in _around(frame)
    )


def is_in_finally(coroutine: Any) -> bool:
    """Tell whether a coroutine waits in a `finally`, or in the exit of an `async with`."""
    return any(map(_is_ending, _frames(coroutine)))


@contextmanager
def closing_after_finally(coroutine: Any) -> Iterator[None]:
    """Raise GeneratorExit in a coroutine at its first line that does not belong to that ending."""
    endings: dict[FrameType, list[range]] = {}

    def on_event(frame: FrameType, event: str, _: Any) -> Any:
        if event == "line" and not any(frame.f_lineno in each for each in endings[frame]):
            raise GeneratorExit  # which also ends the tracing
        return on_event

    for frame in _frames(coroutine):
        if not _is_exit(frame):
            endings[frame] = [each.ending for each in _around(frame)]
        if _is_ending(frame):
            break
    debugger = sys.gettrace()
    sys.settrace(lambda frame, *_: on_event if frame in endings else None)
    try:
        yield
    finally:
        sys.settrace(debugger)
