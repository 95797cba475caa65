"""How far and how long it is to the end of a path."""

from __future__ import annotations

from typing import Any

import numpy

from bt_py.core.data.lazy import column, decoded, is_undecoded

_STANDING, _THERE = 0.01, 0.1


class Progress:
    """Measures a path once, however often it is asked about it.

    With a `window`, the robot is looked for only so many metres past where it last was.
    """

    def __init__(self, window: float = 0.0) -> None:
        self._window, self._passed = window, 0
        self._path: Any = None

    def remaining(self, path: Any, pose: Any) -> float:
        """Return the length of a path from its pose nearest to `pose`, or 0 if there is no path."""
        if not getattr(path, "poses", None):
            return 0.0
        if path is not self._path:
            xs, ys = (column(path.poses, ("pose", "position", axis)) for axis in "xy")
            self._points = numpy.array(xs) + 1j * numpy.array(ys)
            gaps = numpy.abs(numpy.diff(self._points))
            self._lengths = numpy.append(gaps[::-1].cumsum()[::-1], 0.0)
            was_only_decoded = not is_undecoded(self._path) and decoded(self._path) is path
            self._passed = min(self._passed, len(xs) - 1) if was_only_decoded else 0
            self._path = path
        at = pose.pose.position
        away = numpy.abs(self._points - complex(at.x, at.y))
        if not self._window:
            return float(self._lengths[away.argmin()])
        start = self._passed
        within = numpy.count_nonzero(self._lengths[start:] >= self._lengths[start] - self._window)
        self._passed += int(away[start : start + within + 1].argmin())
        return float(self._lengths[self._passed])


def time_remaining(distance: float, speed: float) -> float:
    """Return the seconds that it takes, or 0 if the robot is standing or as good as there."""
    return distance / speed if speed > _STANDING and distance > _THERE else 0.0
