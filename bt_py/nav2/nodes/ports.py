"""Nav2's port types and literals, and its rule that an unset input is empty."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from bt_py.core.data.angles import AXES, with_axes
from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.lazy import Lazy, LazyEntry
from bt_py.core.data.ports import Input, PortOwner
from bt_py.core.data.values import Enums, PortType, port_type, read_json, refusal
from bt_py.core.engine.node import Node
from bt_py.core.errors import MissingEntry
from bt_py.transport.messages import MessageKind, look_alike
from bt_py.transport.rclpy_backend.types import message_type

_HEADER = {"stamp": {"sec": 0, "nanosec": 0}, "frame_id": ""}
_POSE = {
    "header": _HEADER,
    "pose": {
        "position": dict.fromkeys("xyz", 0.0),
        "orientation": {**dict.fromkeys("xyz", 0.0), "w": 1.0},
    },
}
_PATH = {"header": _HEADER, "poses": [_POSE]}
_TRACKING = {"position_tracking_error": 0.0, "heading_tracking_error": 0.0}
_POSE_TEXT = "stamp_ns;frame;x;y;z;qx;qy;qz;qw"
_POSE_PARTS = 9


def _complete(given: Any, shape: Any) -> Any:
    """Check plain data against a message's shape, and fill in the fields that it leaves out."""
    if isinstance(shape, list):
        if not isinstance(given, list):
            raise refusal(given, "a list")
        return [_complete(each, shape[0]) for each in given]
    if not isinstance(shape, dict):
        value = port_type(type(shape)).convert(given, {})
        if isinstance(value, float) and not math.isfinite(value):
            raise refusal(given, "a finite number")
        return value
    if isinstance(given, Mapping) and tuple(shape) == AXES:
        given = with_axes(given)
    if not isinstance(given, Mapping) or given.keys() - shape.keys() - {"__type"}:
        raise refusal(given, f"the fields {', '.join(shape)}")
    return {
        name: _complete(given.get(name, [] if isinstance(inner, list) else inner), inner)
        for name, inner in shape.items()
    }


def _message(type_name: str, data: dict[str, Any]) -> Any:
    """Make a message or, where trees are checked and tested without ROS, its look-alike."""
    try:
        kind = message_type(type_name)
    except ValueError:
        return look_alike(data)
    return kind.convert(data, {})


def _parts(text: str) -> list[str]:
    text = text.strip().removesuffix(";")
    return [part.strip() for part in text.split(";")] if text else []


def _header(stamp: str, frame: str) -> dict[str, Any]:
    sec, nanosec = divmod(port_type(int).convert(stamp, {}), 10**9)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame}


def _poses(parts: list[str]) -> list[dict[str, Any]]:
    if len(parts) % _POSE_PARTS:
        raise refusal(";".join(parts), f"{_POSE_TEXT} for each pose")
    return [
        {
            "header": _header(*parts[at : at + 2]),
            "pose": {
                "position": dict(zip("xyz", parts[at + 2 : at + 5], strict=True)),
                "orientation": dict(zip("xyzw", parts[at + 5 : at + 9], strict=True)),
            },
        }
        for at in range(0, len(parts), _POSE_PARTS)
    ]


def _is_pose(value: Any) -> bool:
    return hasattr(value, "header") and hasattr(getattr(value, "pose", None), "position")


def _to_pose(value: Any, _: Enums) -> Any:
    if _is_pose(value):
        return value
    if isinstance(value, str) and value.startswith("json:"):
        value = read_json(value)
    elif isinstance(value, str) and len(_parts(value)) == _POSE_PARTS:
        value = _poses(_parts(value))[0]
    if not isinstance(value, Mapping):
        raise refusal(value, f"a PoseStamped, written {_POSE_TEXT}")
    return _message("geometry_msgs/msg/PoseStamped", _complete(value, _POSE))


def _to_poses(value: Any, enums: Enums) -> list[Any]:
    """Read a list of poses. From Kilted on, Nav2 wraps one in a `nav_msgs/Goals`."""
    if isinstance(value, str) and value.startswith("json:"):
        value = read_json(value)
    elif isinstance(value, str):
        parts = _parts(value)
        if len(parts) % _POSE_PARTS == 2:
            _header(parts.pop(0), parts.pop(0))
        value = _poses(parts)
    value = value.get("goals") if isinstance(value, Mapping) else getattr(value, "goals", value)
    if not isinstance(value, list | tuple):
        raise refusal(value, "a list of PoseStamped")
    if isinstance(value, list) and all(map(_is_pose, value)):
        return value
    return [_to_pose(each, enums) for each in value]


def _to_path(value: Any, _: Enums) -> Any:
    if hasattr(value, "header") and hasattr(value, "poses"):
        return value
    if isinstance(value, str) and value.startswith("json:"):
        value = read_json(value)
    elif isinstance(value, str) and len(parts := _parts(value)) % _POSE_PARTS == 2:
        value = {"header": _header(*parts[:2]), "poses": _poses(parts[2:])}
    if not isinstance(value, Mapping):
        raise refusal(value, f"a Path, written stamp_ns;frame and then {_POSE_TEXT} for each pose")
    return _message("nav_msgs/msg/Path", _complete(value, _PATH))


def _to_tracking(value: Any, _: Enums) -> Any:
    if all(hasattr(value, name) for name in _TRACKING):
        return value
    if isinstance(value, str) and value.startswith("json:"):
        value = read_json(value)
    return _message("nav2_msgs/msg/TrackingFeedback", _complete(value, _TRACKING))


POSE: PortType[Any] = PortType("PoseStamped", _to_pose)
POSES: PortType[Any] = PortType("list[PoseStamped]", _to_poses)
PATH: PortType[Any] = PortType("Path", _to_path)
ROUTE: PortType[Any] = PortType("Route", lambda value, _: value)
TRACKING: PortType[Any] = PortType("TrackingFeedback", _to_tracking)
STATUSES: PortType[Any] = PortType("list[WaypointStatus]", lambda value, _: value)
DURATION: PortType[Any] = PortType("Duration", lambda value, _: value)


def empty(kind: PortType[Any]) -> Any:
    """Return a new, empty POSE, PATH or TRACKING."""
    return kind.convert({}, {})


def goals_field(message: MessageKind, name: str, poses: list[Any] | None) -> Any:
    """Return poses as a message's field takes them: a list, or a `nav_msgs/Goals`."""
    if poses and isinstance(message.fields.get(name), MessageKind):
        return {"header": poses[0].header, "goals": poses}
    return poses or None


def option(kind: Any, default: Any, description: str, name: str = "") -> Input[Any]:
    """Declare an input that gives `default` while it is left out or its key has no value."""
    return Input(kind, default=default, name=name, description=description, optional=True)


class Needed(Input[Any]):
    """An input that says where or how far to go. Without its value, the node fails."""

    def _constant(self, node: PortOwner, value: Any) -> Entry:
        is_left_out = value is MISSING and self.type in (POSE, POSES)
        return Entry("") if is_left_out else super()._constant(node, value)

    def _read(self, node: PortOwner, entry: Entry) -> Any:
        if entry.key and entry.peek() is MISSING:
            raise MissingEntry(f"port '{self.name}' reads '{entry.key}', which has no value")
        if self.type in (POSE, POSES) and entry.peek() is MISSING:
            raise MissingEntry(f"port '{self.name}' is not given")
        return super()._read(node, entry)


def needed(kind: Any, default: Any, description: str) -> Input[Any]:
    """Declare such an input. `default` is only for a tree that leaves it out."""
    return Needed(kind, default=default, description=description)


def peek_at(node: Node, port: str) -> Any:
    """Read an input, but leave a plan as its bytes if nobody has decoded it yet."""
    entry = node.bindings[port]
    value = entry.peek() if isinstance(entry, LazyEntry) else None
    return value if isinstance(value, Lazy) else getattr(node, port)
