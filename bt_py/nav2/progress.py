"""How far and how long it is to the end of a path."""

from __future__ import annotations

from typing import Any

import numpy

_STANDING, _THERE = 0.01, 0.1


class Progress:
    """Measures a path once, however often it is asked about it."""

    def __init__(self) -> None:
        self._path: Any = None
        self._pose: Any = None
        self._remaining = 0.0

    def remaining(self, path: Any, pose: Any) -> float:
        """Return the length of a path from its pose nearest to `pose`, or 0 if there is no path."""
        if not getattr(path, "poses", None):
            return 0.0
        if path is not self._path:
            places = (each.pose.position for each in path.poses)
            self._points = numpy.array([complex(at.x, at.y) for at in places])
            gaps = numpy.abs(numpy.diff(self._points))
            self._lengths = numpy.append(gaps[::-1].cumsum()[::-1], 0.0)
            self._path, self._pose = path, None
        if pose is not self._pose:
            at = pose.pose.position
            nearest = numpy.abs(self._points - complex(at.x, at.y)).argmin()
            self._pose, self._remaining = pose, float(self._lengths[nearest])
        return self._remaining


def time_remaining(distance: float, speed: float) -> float:
    """Return the seconds that it takes, or 0 if the robot is standing or as good as there."""
    return distance / speed if speed > _STANDING and distance > _THERE else 0.0
