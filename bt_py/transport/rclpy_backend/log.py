"""ROS's log, without the look at the whole stack that rclpy's logger takes for each message."""

from __future__ import annotations

import sys

from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy

_INFO, _WARNING, _ERROR = 20, 30, 40


class NodeLog:
    """A Log that any thread may use. It never waits, since the output goes through a relay."""

    def __init__(self, name: str) -> None:
        self._name = name

    def info(self, text: str, /) -> None:
        self._write(_INFO, text)

    def warning(self, text: str, /) -> None:
        self._write(_WARNING, text)

    def error(self, text: str, /) -> None:
        self._write(_ERROR, text)

    def log(self, level: int, text: str, /) -> None:
        self._write(level, text)

    def isEnabledFor(self, level: int, /) -> bool:  # noqa: N802
        return bool(_rclpy.rclpy_logging_logger_is_enabled_for(self._name, level))

    def _write(self, severity: int, text: str) -> None:
        caller = sys._getframe(2)
        texts = (text, caller.f_code.co_name, caller.f_code.co_filename)
        encoded = (each.encode(errors="backslashreplace") for each in texts)
        _rclpy.rclpy_logging_rcutils_log(severity, self._name, *encoded, caller.f_lineno)
