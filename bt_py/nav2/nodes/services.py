"""The nodes that call one of Nav2's services, or cancel a server's goals."""

from __future__ import annotations

from typing import Any

from bt_py.core.data.ports import Input
from bt_py.core.engine.facts import Facts
from bt_py.core.result import Result
from bt_py.core.status import SUCCESS
from bt_py.nav2.nodes.clients import Nav2Service, server
from bt_py.nav2.nodes.ports import PATH, POSE, option


class ClearEntireCostmap(Nav2Service):
    """Clears a costmap."""

    service_type = "nav2_msgs/srv/ClearEntireCostmap"
    is_recovery = True


class ClearCostmapAroundRobot(ClearEntireCostmap):
    """Clears the part of a costmap that is near the robot."""

    service_type = "nav2_msgs/srv/ClearCostmapAroundRobot"
    reset_distance = option(float, 1.0, "the size of the region, in metres")

    def fields(self) -> dict[str, Any]:
        return {"reset_distance": self.reset_distance}


class ClearCostmapExceptRegion(ClearCostmapAroundRobot):
    """Clears a costmap except near the robot."""

    service_type = "nav2_msgs/srv/ClearCostmapExceptRegion"


class ClearCostmapAroundPose(ClearCostmapAroundRobot):
    """Clears the part of a costmap that is near a pose."""

    service_type = "nav2_msgs/srv/ClearCostmapAroundPose"
    pose = option(POSE, None, "the middle of the region")

    def fields(self) -> dict[str, Any]:
        return {**super().fields(), "pose": self.pose}


class ReinitializeGlobalLocalization(Nav2Service):
    """Has AMCL spread its particles over the whole map."""

    service_type = "std_srvs/srv/Empty"


class IsPathValid(Nav2Service):
    """Asks the planner whether a path is still free, and is RUNNING until it answers."""

    node_facts = Facts(waits_for_reply=True, needs_port="path")
    service_type, service_name = "nav2_msgs/srv/IsPathValid", "is_path_valid"
    path = option(PATH, None, "the path to check")

    def fields(self) -> dict[str, Any]:
        return {"path": self.path}

    def on_start(self) -> Result:
        return (
            super().on_start() if self.path and self.path.poses else self.fail("there is no path")
        )

    def on_response(self, response: Any) -> Result:
        return SUCCESS if response.is_valid else self.fail("the path is no longer valid")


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

    def _before_sending(self) -> None:
        # Cancelled first, our own goals are followed to their end and not blamed on a third party.
        self.host.goals.cancel_all(self._action_path())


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
