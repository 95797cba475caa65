"""The nodes that work on poses and paths, and finish within the tick."""

from __future__ import annotations

import copy
import math
from typing import Any

from bt_py.core.data.ports import Output
from bt_py.core.engine.base_nodes import SyncAction
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import State, Until
from bt_py.core.result import Result
from bt_py.core.status import SUCCESS
from bt_py.nav2.nodes.ports import PATH, POSE, empty, option
from bt_py.nav2.robot import geometry
from bt_py.nav2.robot.geometry import replaced
from bt_py.nav2.robot.shared import Located, UsesTransforms


class GetCurrentPose(Located, SyncAction):
    """Gives the robot's pose."""

    current_pose = Output(POSE, description="the pose in the global frame")

    def tick(self) -> Result:
        self.current_pose = copy.deepcopy(self.robot_pose())
        return SUCCESS


class GetPoseFromPath(SyncAction):
    """Gives one pose of a path, and fails if it has no such pose."""

    path = option(PATH, None, "the path")
    index = option(int, 0, "a negative one counts from the end")
    pose = Output(POSE, description="the pose")

    def tick(self) -> Result:
        path = self.path or empty(PATH)
        if not -len(path.poses) <= self.index < len(path.poses):
            return self.fail(f"a path of {len(path.poses)} poses has no pose {self.index}")
        pose = path.poses[self.index]
        frame = pose.header.frame_id or path.header.frame_id
        self.pose = replaced(pose, header=replaced(pose.header, frame_id=frame))
        return SUCCESS


class ConcatenatePaths(SyncAction):
    """Joins two paths, and fails if both are empty."""

    input_path1 = option(PATH, None, "the first part")
    input_path2 = option(PATH, None, "the second part")
    output_path = Output(PATH, description="the whole")

    def tick(self) -> Result:
        blank = empty(PATH)
        first, second = self.input_path1 or blank, self.input_path2 or blank
        if not first.poses and not second.poses:
            return self.fail("both paths are empty")
        headed = second if first.header == blank.header else first
        self.output_path = replaced(headed, poses=[*first.poses, *second.poses])
        return SUCCESS


class TruncatePath(SyncAction):
    """Ends a path short of its goal, facing it."""

    input_path = option(PATH, None, "the path")
    distance = option(float, 1.0, "metres to stop short by")
    output_path = Output(PATH, description="the shorter path")

    def tick(self) -> Result:
        path = self.input_path or empty(PATH)
        self.output_path = replaced(path, poses=geometry.stop_short(path.poses, self.distance))
        return SUCCESS


class FollowsAlong(Node):
    """A node that finds where on a path the robot is, and remembers how far it has come."""

    _searched: Any = State(None, until=Until.NEVER)
    _match = State(0, until=Until.NEVER)

    def locate_on(self, path: Any, pose: Any, reach: float, turn_weight: float = 0.0) -> int:
        """Return the index of the nearest pose, at most `reach` metres past the last match."""
        if reach == math.inf or (self._searched is not path and self._searched != path):
            self._match = 0
        self._searched = path
        among = range(self._match, geometry.first_beyond(path.poses, self._match, reach))
        self._match = geometry.nearest(path.poses, pose, among, turn_weight)
        return self._match


class TruncatePathLocal(FollowsAlong, UsesTransforms, SyncAction):
    """Keeps the stretch of a path around the robot, or around a given pose."""

    input_path = option(PATH, None, "the path")
    distance_forward = option(float, 8.0, "metres to keep ahead; a negative number keeps all")
    distance_backward = option(float, 4.0, "metres to keep behind")
    robot_frame = option(str, "", "the robot's frame")
    robot_base_frame = option(str, "", "the robot's frame; the parameter of this name by default")
    transform_tolerance = option(float, 0.2, "has no effect, since a tick never waits")
    pose = option(POSE, None, "the pose to cut around, if not the robot's")
    angular_distance_weight = option(float, 0.0, "metres that a radian counts for")
    max_robot_pose_search_dist = option(float, math.inf, "metres to search past the last match")
    output_path = Output(PATH, description="the stretch")

    def tick(self) -> Result:
        path, settings = self.input_path or empty(PATH), self.transforms.settings
        robot = self.robot_frame or self.robot_base_frame or settings.robot_base_frame
        pose = self.pose or self.transforms.pose(path.header.frame_id, robot)
        if poses := path.poses:
            reach, weight = self.max_robot_pose_search_dist, self.angular_distance_weight
            at = self.locate_on(path, pose, reach, weight)
            ahead = math.inf if self.distance_forward < 0 else self.distance_forward
            first = geometry.first_beyond(poses, at, self.distance_backward, step=-1) + 1
            poses = poses[first : geometry.first_beyond(poses, at, ahead)]
        self.output_path = replaced(path, poses=poses)
        return SUCCESS
