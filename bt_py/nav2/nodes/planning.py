"""The nodes that ask one of Nav2's servers for a path or a route."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from bt_py.core.data.ports import Output
from bt_py.core.result import Result
from bt_py.nav2.nodes.clients import Nav2Action, server
from bt_py.nav2.nodes.ports import DURATION, PATH, POSE, POSES, ROUTE, goals_field, needed, option
from bt_py.transport.messages import nanoseconds

_ALL_GOALS = -1


class _Planner(Nav2Action):
    path = Output(PATH, description="the plan; empty after a failure or a halt")
    node_facts = replace(Nav2Action.node_facts, acts=False, result_port="path")
    empties_outputs = True

    def on_start(self) -> Result:
        self._asked_at = self.host.steady.now()
        self._takes_lazy_result = self._has_lazy_path and self._success_if is None
        return super().on_start()

    def on_result(self, result: Any) -> Result:
        self.nav2.notes.plan_asked_at = self._asked_at
        return super().on_result(result)

    def report(self, result: Any) -> None:
        self.path = result.path


class _FreeSpacePlanner(_Planner):
    start = option(POSE, None, "where to plan from, if not from the robot")
    planner_id = option(str, "", "the planner plugin")

    def fields(self) -> dict[str, Any]:
        start = self.start
        return {"start": start, "use_start": start is not None, "planner_id": self.planner_id}


class ComputePathToPose(_FreeSpacePlanner):
    """Plans a path to a pose."""

    action_type, action_name = "nav2_msgs/action/ComputePathToPose", server("compute_path_to_pose")
    goal = needed(POSE, None, "where to plan to")
    use_start = option(bool, None, "false plans from the robot even though `start` is given")
    viapoints = option(POSES, None, "poses to pass on the way")
    _handles_lazy_paths = True

    def fields(self) -> dict[str, Any]:
        fields = super().fields()
        fields["use_start"] &= self.use_start is not False
        return {**fields, "goal": self.goal, "viapoints": self.viapoints}


class ComputePathThroughPoses(_FreeSpacePlanner):
    """Plans a path through several poses."""

    action_type = "nav2_msgs/action/ComputePathThroughPoses"
    action_name = server("compute_path_through_poses")
    goals = needed(POSES, None, "the poses to pass, in order")
    last_reached_index = Output(int, description="the last goal of a partial plan; -1 is all")
    _handles_lazy_paths = True

    def fields(self) -> dict[str, Any]:
        return {**super().fields(), "goals": goals_field(self._outgoing, "goals", self.goals)}

    def report(self, result: Any) -> None:
        super().report(result)
        index = getattr(result, "last_reached_index", None)
        self.last_reached_index = index if isinstance(index, int) else _ALL_GOALS


class _Router(_Planner):
    start_id = needed(int, None, "the graph node to start from")
    goal_id = needed(int, None, "the graph node to end at")
    start = needed(POSE, None, "where to start, with use_poses and use_start")
    goal = needed(POSE, None, "where to end, with use_poses")
    use_start = option(bool, False, "start from `start` and not from the robot")
    use_poses = option(bool, False, "use the poses and not the IDs")
    route = Output(ROUTE, description="the route on the graph")

    def fields(self) -> dict[str, Any]:
        if not self.use_poses:
            return {"start_id": self.start_id, "goal_id": self.goal_id}
        start = self.start if self.use_start else None
        return {"use_poses": True, "goal": self.goal, "use_start": self.use_start, "start": start}


class ComputeRoute(_Router):
    """Plans a route on the route server's graph."""

    action_type, action_name = "nav2_msgs/action/ComputeRoute", server("compute_route")
    planning_time = Output(DURATION, description="how long the planning took")

    def report(self, result: Any) -> None:
        self.path, self.route, self.planning_time = result.path, result.route, result.planning_time


class ComputeAndTrackRoute(_Router):
    """Plans a route and reports the progress along it. A changed input plans again."""

    action_type = "nav2_msgs/action/ComputeAndTrackRoute"
    action_name = server("compute_and_track_route")
    execution_duration = Output(DURATION, description="how long the route took")
    last_node_id = Output(int, description="the graph node last passed")
    next_node_id = Output(int, description="the graph node ahead")
    current_edge_id = Output(int, description="the edge between them")
    rerouted = Output(bool, description="whether the route has just changed")
    node_facts = replace(_Planner.node_facts, acts=True)  # its edges may switch things
    follows_inputs = True

    def on_feedback(self, feedback: Any) -> None:
        self.last_node_id, self.next_node_id = feedback.last_node_id, feedback.next_node_id
        self.current_edge_id, self.rerouted = feedback.current_edge_id, feedback.rerouted
        self.path, self.route = feedback.path, feedback.route

    def report(self, result: Any) -> None:
        self.execution_duration = result.execution_duration
        self.on_feedback(self._action.feedback.blank())


class SmoothPath(Nav2Action):
    """Smooths a path."""

    action_type, action_name = "nav2_msgs/action/SmoothPath", server("smooth_path")
    unsmoothed_path = needed(PATH, None, "the path to smooth")
    smoother_id = option(str, "", "the smoother plugin")
    max_smoothing_duration = option(float, 3.0, "seconds")
    check_for_collisions = option(bool, False, "fail if the new path collides")
    smoothed_path = Output(PATH, description="the new path")
    smoothing_duration = Output(float, description="the seconds that it took")
    was_completed = Output(bool, description="false if time ran out first")

    def fields(self) -> dict[str, Any]:
        return {
            "path": self.unsmoothed_path,
            "smoother_id": self.smoother_id,
            "max_smoothing_duration": self.max_smoothing_duration,
            "check_for_collisions": self.check_for_collisions,
        }

    def report(self, result: Any) -> None:
        self.smoothed_path, self.was_completed = result.path, result.was_completed
        self.smoothing_duration = nanoseconds(result.smoothing_duration) / 1e9
