"""ROS's log, written by a thread, so that a paused terminal or a full pipe holds up nobody.

rclpy's logger keeps the GIL while it writes, so it would block every thread. This calls the same
C function through ctypes, which lets go of the GIL. Levels, format, /rosout and files are as usual.
"""

from __future__ import annotations

import atexit
import ctypes
import os
import sys
import threading
from collections import deque
from typing import NamedTuple

from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy

CAPACITY = 1000
"""How many messages may wait. Further ones are dropped, and counted."""
_INFO, _WARNING, _ERROR = 20, 30, 40
_RCUTILS = ctypes.CDLL(_rclpy.__file__)


class _Location(ctypes.Structure):
    _fields_ = (("function", ctypes.c_char_p), ("file", ctypes.c_char_p), ("line", ctypes.c_size_t))


class _Message(NamedTuple):
    logger: str
    severity: int
    text: str
    location: _Location


class _Queue:
    """The messages of the whole process, in order. One stays in it until it has been written."""

    def __init__(self) -> None:
        self._messages: deque[_Message] = deque()
        self._dropped = 0
        self._changed = threading.Condition()
        threading.Thread(target=self._write_all, name="log", daemon=True).start()

    def put(self, message: _Message) -> None:
        with self._changed:
            if len(self._messages) >= CAPACITY:
                self._dropped += 1
            else:
                self._messages.append(message)
                self._changed.notify_all()

    def flush(self, patience: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._messages, patience)

    def _write_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._messages)
            logger, severity, text, location = self._messages[0]
            data = text.encode(errors="backslashreplace")
            _RCUTILS.rcutils_log(ctypes.byref(location), severity, logger.encode(), b"%s", data)
            with self._changed:
                self._messages.popleft()
                if self._dropped:
                    note = f"the log was blocked, and {self._dropped} messages were dropped here"
                    self._messages.append(_Message(logger, _WARNING, note, location))
                    self._dropped = 0
                self._changed.notify_all()


_queue = _Queue()


@atexit.register
def flush_log(patience: float = 1.0) -> bool:
    """Wait until all has been written, and tell whether it was. If not, no node can be closed."""
    return _queue.flush(patience)


class NodeLog:
    """A Log that never waits. Any thread may use it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def info(self, text: str, /) -> None:
        self._put(_INFO, text)

    def warning(self, text: str, /) -> None:
        self._put(_WARNING, text)

    def error(self, text: str, /) -> None:
        self._put(_ERROR, text)

    def log(self, level: int, text: str, /) -> None:
        self._put(level, text)

    def isEnabledFor(self, level: int, /) -> bool:  # noqa: N802
        return bool(_rclpy.rclpy_logging_logger_is_enabled_for(self._name, level))

    def _put(self, severity: int, text: str) -> None:
        caller = sys._getframe(2)
        function, file = caller.f_code.co_name, caller.f_code.co_filename
        location = _Location(function.encode(), os.fsencode(file), caller.f_lineno)
        _queue.put(_Message(self._name, severity, text, location))
