"""TF as Nav2's nodes ask it: stamped poses, never from old data."""

from __future__ import annotations

from typing import Any

from bt_py.core.errors import NoData
from bt_py.nav2.settings import node_settings
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.tf import HISTORY, TfListener
from bt_py.transport.messages import nanoseconds


class Transforms(TfListener):
    """Refuses a latest transform that is older than `tf_max_age`."""

    def __init__(self, ros: RosRuntime) -> None:
        self.settings = node_settings(ros)
        super().__init__(ros)

    def ready(self) -> bool:
        """Tell whether the robot's pose is known."""
        try:
            self.pose(self.settings.global_frame, self.settings.robot_base_frame)
        except NoData:
            return False
        return True

    def pose(self, frame: str, of: str) -> Any:
        """Return the latest pose of one frame in another, or raise NoData."""
        pose = self.latest(frame, of, self.settings.tf_max_age).pose
        self._require_fresh(pose.header, of)
        return pose

    def convert(self, pose: Any, frame: str) -> Any:
        """Return a pose as it was in another frame at its stamp (0 is now), or raise NoData."""
        source, stamp = pose.header.frame_id, nanoseconds(pose.header.stamp)
        if source == frame:
            return pose
        self.catch_up(HISTORY if stamp else self.settings.tf_max_age, every_message=bool(stamp))
        found = self.look_up(frame, source, max(stamp, 0))
        if not stamp:
            self._require_fresh(found.header, source)
        return self.apply(found, pose)

    def _require_fresh(self, header: Any, source: str) -> None:
        limit = self.settings.tf_max_age
        if self.age(header) > limit:
            raise NoData(
                f"no data on {self.name}: '{source}' in '{header.frame_id}' is older than"
                f" {limit:g} s"
            )
