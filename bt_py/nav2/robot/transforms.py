"""TF as Nav2's nodes ask it: stamped poses, never from old data."""

from __future__ import annotations

from typing import Any

from bt_py.core.errors import NoData
from bt_py.nav2.settings import node_settings
from bt_py.ros.pool import Resource
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.tf import TfListener


class Transforms(Resource):
    """Asks the process's TF buffer, and refuses a latest transform older than `tf_max_age`."""

    def __init__(self, ros: RosRuntime) -> None:
        self.settings, self._pool = node_settings(ros), ros.pool
        self._tf = ros.pool.acquire(TfListener, lambda: TfListener(ros))
        self.name, self.opened_at = self._tf.name, ros.steady.now()

    def ready(self) -> bool:
        """Tell whether the robot's pose is known."""
        try:
            self.pose(self.settings.global_frame, self.settings.robot_base_frame)
        except NoData:
            return False
        return True

    def pose(self, frame: str, of: str) -> Any:
        """Return the latest pose of one frame in another, or raise NoData. Do not change it."""
        return self._tf.latest(frame, of, self.settings.tf_max_age).pose

    def convert(self, pose: Any, frame: str) -> Any:
        """Return a pose as it was in another frame at its stamp (0 is now), or raise NoData."""
        return self._tf.transform_pose(pose, frame, self.settings.tf_max_age)

    def close(self) -> None:
        self._pool.release([TfListener])
