"""The nodes that call one of Nav2's services, or cancel a server's goals."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from bt_py.core.data.lazy import decoded
from bt_py.core.data.ports import Input, Output
from bt_py.core.result import Result
from bt_py.core.status import SUCCESS
from bt_py.nav2.nodes.clients import Nav2Service, server
from bt_py.nav2.nodes.ports import PATH, POSE, POSES, needed, option
from bt_py.ros.nodes.service_condition import ServiceCondition

_UNKNOWN_COST = 255


class ClearEntireCostmap(Nav2Service):
    """Clears a costmap."""

    service_type = "nav2_msgs/srv/ClearEntireCostmap"
    plugins = option(list[str], None, "the layers to clear; all by default")
    is_recovery = True

    def fields(self) -> dict[str, Any]:
        return self.inputs("plugins")


class ClearCostmapAroundRobot(ClearEntireCostmap):
    """Clears the part of a costmap that is near the robot."""

    service_type = "nav2_msgs/srv/ClearCostmapAroundRobot"
    reset_distance = needed(float, 1.0, "the size of the region, in metres")

    def fields(self) -> dict[str, Any]:
        return self.inputs("plugins", "reset_distance")


class ClearCostmapExceptRegion(ClearCostmapAroundRobot):
    """Clears a costmap except near the robot."""

    service_type = "nav2_msgs/srv/ClearCostmapExceptRegion"


class ClearCostmapAroundPose(ClearCostmapAroundRobot):
    """Clears the part of a costmap that is near a pose."""

    service_type = "nav2_msgs/srv/ClearCostmapAroundPose"
    pose = needed(POSE, None, "the middle of the region")

    def fields(self) -> dict[str, Any]:
        return {**super().fields(), "pose": self.pose}


class ReinitializeGlobalLocalization(Nav2Service):
    """Has AMCL spread its particles over the whole map."""

    service_type = "std_srvs/srv/Empty"


class ToggleCollisionMonitor(Nav2Service):
    """Turns the collision monitor on or off."""

    service_type = "nav2_msgs/srv/Toggle"
    enable = needed(bool, True, "true turns it on")

    def fields(self) -> dict[str, Any]:
        return self.inputs("enable")


class _PathCheck(Nav2Service, ServiceCondition):
    node_facts = replace(ServiceCondition.node_facts, needs_port="path")
    service_type = "nav2_msgs/srv/IsPathValid"
    path = option(PATH, None, "the path to check")
    consider_unknown_as_obstacle = option(bool, False, "unknown space blocks the path")

    def fields(self) -> dict[str, Any]:
        return {"path": self._path_to_send()} | self.inputs(
            "max_cost", "consider_unknown_as_obstacle"
        )

    def tick(self) -> Result:
        path = self._path_to_send()
        return super().tick() if path and path.poses else self.fail("there is no path")

    def on_response(self, response: Any) -> Result:
        return SUCCESS if response.is_valid else self.fail("the path is no longer valid")


class IsPathValid(_PathCheck):
    """Asks the planner whether a path is still free. It can guard a running FollowPath."""

    service_name = "is_path_valid"
    max_cost = option(int, 253, "the highest cost that counts as free")
    _handles_lazy_paths = True


class ValidatePath(_PathCheck):
    """Asks the planner whether a path is still free, and where not. It can guard FollowPath."""

    service_name = option(str, "is_path_valid", "the service")
    max_cost = option(int, 254, "the highest cost that counts as free")
    layer_name = option(str, "", "the one costmap layer to check")
    footprint = option(str, "", "a footprint in place of the robot's")
    stop_at_first_collision = option(bool, True, "report only the first collision")
    max_lookahead_distance = option(float, -1.0, "metres of path to check; -1 is all")
    collision_poses = Output(POSES, description="the poses that collide")
    _handles_lazy_paths = True

    def fields(self) -> dict[str, Any]:
        more = ("layer_name", "footprint", "stop_at_first_collision", "max_lookahead_distance")
        return super().fields() | self.inputs(*more)

    def on_response(self, response: Any) -> Result:
        if response.success is False:
            return self.no_data("the planner could not check the path")
        poses, indices = self._last_request["path"].poses, response.invalid_pose_indices
        self.collision_poses = [
            decoded(poses[index]) for index in indices if 0 <= index < len(poses)
        ]
        return super().on_response(response)


class AsksCosts(Nav2Service):
    """A node that asks a costmap whether poses are occupied."""

    service_type = "nav2_msgs/srv/GetCosts"
    service_name = option(str, "/global_costmap/get_cost_global_costmap", "the service")
    cost_threshold = option(float, 254.0, "the lowest cost that counts as occupied")
    use_footprint = option(bool, True, "check the robot's whole footprint")
    consider_unknown_as_obstacle = option(bool, False, "unknown space counts as occupied")

    def is_occupied(self, cost: float) -> bool:
        """Judge one of the reply's costs."""
        is_ignored = cost == _UNKNOWN_COST and not self.consider_unknown_as_obstacle
        return not is_ignored and cost >= self.cost_threshold


class CheckPoseOccupancy(AsksCosts, ServiceCondition):
    """Succeeds if the costmap says that a pose is occupied. It can guard a running action."""

    node_facts = ServiceCondition.node_facts
    pose = option(POSE, None, "the pose to check")

    def fields(self) -> dict[str, Any]:
        return {"poses": [self.pose], "use_footprint": self.use_footprint}

    def tick(self) -> Result:
        return super().tick() if self.pose else self.no_data("there is no pose")

    def on_response(self, response: Any) -> Result:
        if response.success is False or not response.costs:
            return self.no_data("the costmap could not give the cost of the pose")
        return SUCCESS if self.is_occupied(response.costs[0]) else self.fail("the pose is free")


class _Cancel(Nav2Service):
    service_type = "action_msgs/srv/CancelGoal"
    action_name: Input[Any]
    wait_for_cancels = Input(bool, default=False, description="true holds it back like a goal")

    @property
    def service_name(self) -> str:
        return f"{self._action_path()}/_action/cancel_goal"

    def _action_path(self) -> str:
        return self.host.resolve(self.action_name, "action")

    def fields(self) -> dict[str, Any]:
        return {"goal_info": {"stamp": self.host.stamp()}}

    def on_response(self, response: Any) -> Result:
        return SUCCESS if self._success_if is None else self._judge(response)  # none may be left

    def _before_sending(self) -> None:
        # Cancelled first, our own goals are followed to their end and not blamed on a third party.
        self.host.requests.cancel_all(self._action_path())


def _cancel(name: str, action: str) -> type[_Cancel]:
    about = f"Cancels every goal on `{action}`, whoever sent it."
    members = {"__module__": __name__, "__doc__": about, "action_name": server(action)}
    return type(name, (_Cancel,), members)


CancelControl = _cancel("CancelControl", "follow_path")
CancelSpin = _cancel("CancelSpin", "spin")
CancelBackUp = _cancel("CancelBackUp", "backup")
CancelDriveOnHeading = _cancel("CancelDriveOnHeading", "drive_on_heading")
CancelWait = _cancel("CancelWait", "wait")
CancelAssistedTeleop = _cancel("CancelAssistedTeleop", "assisted_teleop")
CancelComputeAndTrackRoute = _cancel("CancelComputeAndTrackRoute", "compute_and_track_route")
CancelFollowObject = _cancel("CancelFollowObject", "follow_object")
