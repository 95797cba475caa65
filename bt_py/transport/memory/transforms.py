"""TF without tf2. It knows only the latest place of each frame."""

from __future__ import annotations

from typing import Any, NamedTuple

from bt_py.transport.memory.messages import as_sent
from bt_py.transport.messages import stamp_of

Quaternion = tuple[float, ...]


def _times(a: Quaternion, b: Quaternion) -> Quaternion:
    (x, y, z, w), (i, j, k, r) = a, b
    return (
        w * i + x * r + y * k - z * j,
        w * j - x * k + y * r + z * i,
        w * k + x * j - y * i + z * r,
        w * r - x * i - y * j - z * k,
    )


def _reversed(turn: Quaternion) -> Quaternion:
    return (-turn[0], -turn[1], -turn[2], turn[3])


class _Motion(NamedTuple):
    shift: Quaternion = (0.0, 0.0, 0.0, 0.0)
    turn: Quaternion = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def of(cls, shift: Any, turn: Any) -> _Motion:
        return cls((shift.x, shift.y, shift.z, 0.0), (turn.x, turn.y, turn.z, turn.w))

    def after(self, first: _Motion) -> _Motion:
        turned = _times(_times(self.turn, first.shift), _reversed(self.turn))
        shift = tuple(a + b for a, b in zip(self.shift, turned, strict=True))
        return _Motion(shift, _times(self.turn, first.turn))

    def undone(self) -> _Motion:
        return _Motion(turn=_reversed(self.turn)).after(_Motion(tuple(-a for a in self.shift)))

    def fields(self, shift: str, turn: str) -> dict[str, Any]:
        return {
            shift: dict(zip("xyz", self.shift, strict=False)),
            turn: dict(zip("xyzw", self.turn, strict=True)),
        }


class LatestTransforms:
    """A TransformBuffer that answers with the latest transforms, whatever time is asked for."""

    def __init__(self) -> None:
        self._by_child: dict[str, tuple[Any, bool]] = {}

    def insert(self, transform: Any, static: bool) -> None:
        known, _ = self._by_child.get(transform.child_frame_id, (transform, static))
        if static or stamp_of(transform) >= stamp_of(known):
            self._by_child[transform.child_frame_id] = (transform, static)

    def clear(self) -> None:
        self._by_child = {child: link for child, link in self._by_child.items() if link[1]}

    def look_up(self, frame: str, source: str, nanoseconds: int) -> Any:
        up, down = self._way_up(source), self._way_up(frame)
        shared = next((each for each in up if each in down), None)
        if shared is None:
            raise LookupError(f"'{frame}' and '{source}' are not connected")
        sec, nanosec = min([*up[shared][1], *down[shared][1]], default=(0, 0))
        header = {"frame_id": frame, "stamp": {"sec": sec, "nanosec": nanosec}}
        motion = down[shared][0].undone().after(up[shared][0]).fields("translation", "rotation")
        return as_sent({"header": header, "child_frame_id": source, "transform": motion})

    def _way_up(self, frame: str) -> dict[str, tuple[_Motion, list[tuple[int, int]]]]:
        """Return a frame's place in each frame above it, with the stamps that this rests on."""
        way = {frame: (_Motion(), list[tuple[int, int]]())}
        while frame in self._by_child:
            (link, static), (motion, stamps) = self._by_child[frame], way[frame]
            step = _Motion.of(link.transform.translation, link.transform.rotation)
            frame, stamp = link.header.frame_id, link.header.stamp
            if frame in way:
                break
            way[frame] = (step.after(motion), stamps + [(stamp.sec, stamp.nanosec)] * (not static))
        return way

    def apply(self, transform: Any, pose: Any) -> Any:
        step = _Motion.of(transform.transform.translation, transform.transform.rotation)
        moved = step.after(_Motion.of(pose.pose.position, pose.pose.orientation))
        return as_sent(
            {"header": transform.header, "pose": moved.fields("position", "orientation")}
        )
