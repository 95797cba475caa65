"""`yaw` and `rpy`, which every quaternion has besides its own fields. Angles are in radians."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from bt_py.core.data.lazy import class_of
from bt_py.core.data.values import list_of, port_type

ANGLES = frozenset({"yaw", "rpy"})
AXES = ("x", "y", "z", "w")
_REALS = list_of(port_type(float))


def quaternion_in(value: Any) -> list[float] | None:
    """Return x, y, z and w, if this is a quaternion. A mapping may leave out x, y and z."""
    if isinstance(value, Mapping | SimpleNamespace):
        given = value if isinstance(value, Mapping) else vars(value)
        is_quaternion = "w" in given and given.keys() <= set(AXES)
        return [float(given.get(axis) or 0.0) for axis in AXES] if is_quaternion else None
    return [getattr(value, axis) for axis in AXES] if field_names(value) == AXES else None


def field_names(value: Any) -> tuple[str, ...]:
    """Return the names of a ROS message's fields. Any other value has none."""
    fields: Any = getattr(class_of(value), "get_fields_and_field_types", dict)()
    return tuple(fields)


def quaternion_for(value: Any, name: str) -> list[float] | None:
    """Return the quaternion whose `yaw` or `rpy` is asked for. A map may have only the other."""
    if isinstance(value, Mapping) and value.keys() == ANGLES - {name}:
        value = with_axes(value)
    return quaternion_in(value)


def angle(quaternion: Sequence[float], name: str) -> Any:
    """Return the `yaw` or the `rpy` of a quaternion."""
    rpy = to_rpy(quaternion)
    return rpy[2] if name == "yaw" else rpy


def to_rpy(quaternion: Sequence[float]) -> list[float]:
    """Return the turns about the fixed x, y and z axes. Four zeros give NaN."""
    length = math.hypot(*quaternion)
    if not 0 < length < math.inf:
        return [math.nan] * 3
    x, y, z, w = (each / length for each in quaternion)
    sine = 2 * (w * y - z * x)
    if abs(sine) > 1 - 1e-12:  # straight up or down, where roll and yaw share one axis
        return [
            0.0,
            math.copysign(math.pi / 2, sine),
            math.remainder(2 * math.atan2(z, w), math.tau),
        ]
    roll = math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    yaw = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    return [roll, math.asin(sine), yaw]


def from_rpy(rpy: Sequence[float]) -> list[float]:
    """Return x, y, z and w for a roll, a pitch and a yaw, or raise ValueError."""
    if len(rpy) != 3 or not all(map(math.isfinite, rpy)):
        raise ValueError(f"expected a finite roll, pitch and yaw, got {list(rpy)}")
    (sr, cr), (sp, cp), (sy, cy) = ((math.sin(each / 2), math.cos(each / 2)) for each in rpy)
    return [
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    ]


def with_axes(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return a quaternion's fields as x, y, z and w, if they give `yaw` or `rpy` instead."""
    if ANGLES.isdisjoint(fields):
        return fields
    if len(fields) > 1:
        raise ValueError(f"give yaw, or rpy, or x, y, z and w, but not {' and '.join(fields)}")
    rpy = _REALS.convert(fields["rpy"] if "rpy" in fields else [0, 0, fields["yaw"]], {})
    return dict(zip(AXES, from_rpy(rpy), strict=True))
