"""The nodes that work on a list of goals."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from bt_py.core.data.ports import Output
from bt_py.core.data.values import at_least
from bt_py.core.engine.base_nodes import SyncAction
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Node
from bt_py.core.result import Result
from bt_py.core.status import SUCCESS
from bt_py.nav2.nodes.ports import POSE, POSES, ROUTE, STATUSES, empty, option
from bt_py.nav2.nodes.services import AsksCosts
from bt_py.nav2.robot import geometry
from bt_py.nav2.robot.geometry import replaced
from bt_py.nav2.robot.shared import Located

PENDING, COMPLETED, SKIPPED, FAILED = range(4)
"""The values of a WaypointStatus."""


class _Filter(Node):
    node_facts = Facts(acts=False)
    input_goals = option(POSES, None, "the goals")
    input_waypoint_statuses = option(STATUSES, None, "the navigator's status of each goal")
    output_goals = Output(POSES, description="those that remain")
    output_waypoint_statuses = Output(STATUSES, description="with the dropped goals marked")

    def mark(self, dropped: Iterable[Any], status: int) -> None:
        """Give a status to the first pending waypoint at each of these goals."""
        statuses = list(self.input_waypoint_statuses or ())
        for goal in dropped:
            for index, each in enumerate(statuses):
                if each.waypoint_status == PENDING and each.waypoint_pose == goal:
                    statuses[index] = replaced(each, waypoint_status=status)
                    break
        self.output_waypoint_statuses = statuses


class RemovePassedGoals(_Filter, Located, SyncAction):
    """Drops the leading goals that the robot is near, but never the last."""

    radius = option(float, 0.5, "metres")

    def tick(self) -> Result:
        goals = left = self.input_goals or []
        if goals:
            robot = self.robot_pose(goals[0].header.frame_id)
            left = geometry.not_yet_passed(goals, robot, self.radius)
        self.mark(goals[: len(goals) - len(left)], COMPLETED)
        self.output_goals = left
        return SUCCESS


class RemoveInCollisionGoals(_Filter, AsksCosts):
    """Drops the goals that the costmap says are occupied."""

    def fields(self) -> dict[str, Any]:
        return {"poses": self.input_goals, "use_footprint": self.use_footprint}

    def on_start(self) -> Result:
        if not self.input_goals:
            self.output_goals = []
            return SUCCESS
        return super().on_start()

    def on_response(self, response: Any) -> Result:
        goals = self._asked.get("poses") or self.input_goals
        if goals != self.input_goals:  # a new navigation goal has come meanwhile
            self._release_work()
            return self.on_start()
        if not response.success or len(response.costs) != len(goals):
            self.output_goals = goals
            return self.fail("the costmap could not give the costs of the goals")
        judged = list(zip(goals, map(self.is_occupied, response.costs), strict=True))
        self.mark([goal for goal, is_occupied in judged if is_occupied], SKIPPED)
        self.output_goals = [goal for goal, is_occupied in judged if not is_occupied]
        return SUCCESS


class AppendGoalPoseToGoals(SyncAction):
    """Adds a pose to the end of a list of goals."""

    goal_pose = option(POSE, None, "the pose to add")
    input_goals = option(POSES, None, "the goals")
    output_goals = Output(POSES, description="the longer list")

    def tick(self) -> Result:
        if self.goal_pose is None:
            return self.fail("there is no pose to add")
        self.output_goals = [*(self.input_goals or ()), self.goal_pose]
        return SUCCESS


class GetNextFewGoals(SyncAction):
    """Gives the first goals of a list, and fails if it is empty."""

    input_goals = option(POSES, None, "the goals")
    num_goals = option(at_least(0, int), 1, "how many to give")
    output_goals = Output(POSES, description="the first ones")

    def tick(self) -> Result:
        if not self.input_goals:
            return self.fail("there are no goals")
        self.output_goals = self.input_goals[: self.num_goals]
        return SUCCESS


class ExtractRouteNodesAsGoals(SyncAction):
    """Gives a goal for each graph node of a route, and fails if it has none."""

    route = option(ROUTE, None, "the route")
    goals = Output(POSES, description="the goals")

    def tick(self) -> Result:
        route, goals = self.route, []
        for node in getattr(route, "nodes", None) or ():
            goals.append(goal := replaced(empty(POSE), header=route.header))
            goal.pose.position.x = float(node.position.x)
            goal.pose.position.y = float(node.position.y)
        if not goals:
            return self.fail("the route has no nodes")
        self.goals = goals
        return SUCCESS
