"""Plane geometry on poses and paths. It reads their fields, and changes none of its arguments."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from itertools import accumulate, pairwise, starmap
from typing import Any

Pose = Any
"""A PoseStamped."""


def replaced(message: Any, **fields: Any) -> Any:
    """Return a shallow copy of a message, with some fields set."""
    message = copy.copy(message)
    for name, value in fields.items():
        setattr(message, name, value)
    return message


def distance(one: Pose, other: Pose) -> float:
    """Return the distance between two poses, leaving height out."""
    a, b = one.pose.position, other.pose.position
    return math.hypot(a.x - b.x, a.y - b.y)


def turn(one: Pose, other: Pose) -> float:
    """Return the smallest angle that takes one pose's orientation to the other's."""
    a, b = ([getattr(each.pose.orientation, axis) for axis in "xyzw"] for each in (one, other))
    scale = math.hypot(*a) * math.hypot(*b)
    cosine = abs(sum(p * q for p, q in zip(a, b, strict=True))) / scale if scale else 1.0
    return 2 * math.acos(min(cosine, 1.0))


def is_finite(pose: Pose) -> bool:
    """Tell whether a pose is free of NaN and infinity."""
    at, facing = pose.pose.position, pose.pose.orientation
    return all(map(math.isfinite, (at.x, at.y, at.z, facing.x, facing.y, facing.z, facing.w)))


def length(poses: Sequence[Pose]) -> float:
    """Return the sum of the gaps between poses."""
    points = _points(poses)
    return sum(map(math.dist, points, points[1:]))


def _points(poses: Sequence[Pose]) -> list[tuple[float, float]]:
    return [(at.x, at.y) for at in [each.pose.position for each in poses]]


def reaches(poses: Sequence[Pose], start: int, metres: float) -> bool:
    """Tell whether a path goes on for so far from `start`. It is measured no further than that."""
    gaps = starmap(distance, pairwise(poses[index] for index in range(start, len(poses))))
    return not all(so_far < metres for so_far in accumulate(gaps, initial=0.0))


def first_beyond(poses: Sequence[Pose], start: int, limit: float, step: int = 1) -> int:
    """Return the first index more than `limit` along the path from `start`, or just off its end."""
    end, travelled = len(poses) if step > 0 else -1, 0.0
    last = poses[start].pose.position
    for index in range(start + step, end, step) if limit < math.inf else ():
        at = poses[index].pose.position
        travelled += math.hypot(at.x - last.x, at.y - last.y)
        if travelled > limit:
            return index
        last = at
    return end


def nearest(poses: Sequence[Pose], to: Pose, among: range, turn_weight: float = 0.0) -> int:
    """Return the index of the pose nearest another. The later one wins a tie."""
    (goal,), backwards = _points([to]), among[::-1]
    costs = [math.dist(point, goal) for point in _points([poses[index] for index in backwards])]
    if turn_weight:  # a pose that is further away than the nearest one costs cannot win
        most = math.hypot(min(costs), turn_weight * turn(poses[backwards[_least(costs)]], to))
        costs = [
            cost if cost > most else math.hypot(cost, turn_weight * turn(poses[index], to))
            for cost, index in zip(costs, backwards, strict=True)
        ]
    return backwards[_least(costs)]


def _least(costs: list[float]) -> int:
    return costs.index(min(costs))


def stop_short(poses: Sequence[Pose], gap: float) -> list[Pose]:
    """Drop end poses until the last is `gap` from the old end, or two remain, and face that end."""
    kept = list(poses)
    while len(kept) > 2 and distance(kept[-1], poses[-1]) < gap:
        kept.pop()
    if len(kept) < len(poses):
        kept[-1] = last = copy.deepcopy(kept[-1])
        at, end, facing = last.pose.position, poses[-1].pose.position, last.pose.orientation
        half = math.atan2(end.y - at.y, end.x - at.x) / 2
        facing.x, facing.y, facing.z, facing.w = 0.0, 0.0, math.sin(half), math.cos(half)
    return kept


def not_yet_passed(goals: list[Pose], robot: Pose, radius: float) -> list[Pose]:
    """Drop the leading goals that lie within `radius` of the robot, but never the last."""
    passed = 0
    while passed < len(goals) - 1 and distance(goals[passed], robot) <= radius:
        passed += 1
    return goals[passed:] if passed else goals
