"""How far and how long it is to the end of a path."""

from __future__ import annotations

from typing import Any

import numpy

_STANDING, _THERE = 0.01, 0.1


class Progress:
    """Measures a path once, however often it is asked about it."""

    def __init__(self) -> None:
        self._path: Any = None

    def remaining(self, path: Any, pose: Any) -> float:
        """Return the length of a path from its pose nearest to `pose`, or 0 if there is no path."""
        if not getattr(path, "poses", None):
            return 0.0
        if path is not self._path:
            places = (each.pose.position for each in path.poses)
            self._points = numpy.array([complex(at.x, at.y) for at in places])
            gaps = numpy.abs(numpy.diff(self._points))
            self._lengths = numpy.append(gaps[::-1].cumsum()[::-1], 0.0)
            self._path = path
        at = pose.pose.position
        return float(self._lengths[numpy.abs(self._points - complex(at.x, at.y)).argmin()])


def time_remaining(distance: float, speed: float) -> float:
    """Return the seconds that it takes, or 0 if the robot is standing or as good as there."""
    return distance / speed if speed > _STANDING and distance > _THERE else 0.0
