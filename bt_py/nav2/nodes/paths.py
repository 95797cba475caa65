"""The nodes that work on poses and paths, and finish within the tick."""

from __future__ import annotations

import copy
import math
from typing import Any

from bt_py.core.data.ports import Output
from bt_py.core.engine.base_nodes import SyncAction
from bt_py.core.engine.state import State, Until
from bt_py.core.result import Result
from bt_py.core.status import SUCCESS
from bt_py.nav2.nodes.ports import PATH, POSE, POSES, empty, option
from bt_py.nav2.robot import geometry
from bt_py.nav2.robot.geometry import replaced
from bt_py.nav2.robot.shared import Located, UsesTransforms


class GetCurrentPose(Located, SyncAction):
    """Gives the robot's pose."""

    current_pose = Output(POSE, description="the pose in the global frame")

    def tick(self) -> Result:
        self.current_pose = copy.deepcopy(self.robot_pose())
        return SUCCESS


class RemovePassedGoals(Located, SyncAction):
    """Drops the leading goals that the robot is near, but never the last."""

    input_goals = option(POSES, None, "the goals")
    radius = option(float, 0.5, "metres")
    output_goals = Output(POSES, description="those that remain")

    def tick(self) -> Result:
        goals = self.input_goals or []
        if goals:
            robot = self.robot_pose(goals[0].header.frame_id)
            goals = geometry.not_yet_passed(goals, robot, self.radius)
        self.output_goals = goals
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


class TruncatePathLocal(UsesTransforms, SyncAction):
    """Keeps the stretch of a path around the robot, or around a given pose."""

    input_path = option(PATH, None, "the path")
    distance_forward = option(float, 8.0, "metres to keep ahead")
    distance_backward = option(float, 4.0, "metres to keep behind")
    robot_frame = option(str, "base_link", "the robot's frame")
    transform_tolerance = option(float, 0.2, "has no effect, since a tick never waits")
    pose = option(POSE, None, "the pose to cut around, if not the robot's")
    angular_distance_weight = option(float, 0.0, "metres that a radian counts for")
    max_robot_pose_search_dist = option(float, math.inf, "metres to search past the last match")
    output_path = Output(PATH, description="the stretch")
    _searched: Any = State(None, until=Until.NEVER)
    _match = State(0, until=Until.NEVER)

    def tick(self) -> Result:
        path, reach = self.input_path or empty(PATH), self.max_robot_pose_search_dist
        poses = path.poses
        pose = self.pose or self.transforms.pose(path.header.frame_id, self.robot_frame)
        if reach == math.inf or (path is not self._searched and path != self._searched):
            self._match = 0
        self._searched = path
        if poses:
            among = range(self._match, geometry.first_beyond(poses, self._match, reach))
            self._match = at = geometry.nearest(poses, pose, among, self.angular_distance_weight)
            first = geometry.first_beyond(poses, at, self.distance_backward, step=-1) + 1
            poses = poses[first : geometry.first_beyond(poses, at, self.distance_forward)]
        self.output_path = replaced(path, poses=poses)
        return SUCCESS
