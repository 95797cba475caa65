"""What Nav2's nodes share within one process: its settings, TF, odometry and command topics."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bt_py.core.engine.node import Node
from bt_py.core.result import Failure
from bt_py.nav2.nodes.ports import option
from bt_py.nav2.settings import NodeSettings
from bt_py.ros.nodes.request import ros_host

if TYPE_CHECKING:
    from bt_py.nav2.robot.listeners import LastMessage, Odometry
    from bt_py.nav2.robot.transforms import Transforms
    from bt_py.ros.host import RosHost


class Standing:
    """A shared resource that no tree has to wait for."""

    name = "nav2"
    opened_at = 0.0

    def ready(self) -> bool:
        """Tell whether a tree can use it now."""
        return True

    def close(self) -> None:
        """Take it off the graph."""


class Robot(Standing):
    """The settings, and what the nodes have to tell the navigator."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._given = NodeSettings()
        self._given.load(
            {
                name: parameter.value
                for name, parameter in node._parameter_overrides.items()
                if name in NodeSettings.declarations() and parameter.value is not None
            }
        )
        self.overruled: Failure | None = None
        """The failure of a node whose goal somebody else has cancelled."""
        self.plan_asked_at: float | None = None
        """When the newest plan was asked for, on the steady clock."""
        self.followed_plan_asked_at: float | None = None
        """The same for the plan that was last followed to its end."""

    @property
    def settings(self) -> NodeSettings:
        """The navigator's settings, or the Nav2 parameters that the executor was given."""
        own = self._node.settings
        return own if isinstance(own, NodeSettings) else self._given


def robot(host: RosHost) -> Robot:
    """Return the process's Robot."""
    return host.share("nav2", lambda: Robot(host.node))


def transforms(host: RosHost) -> Transforms:
    """Return the TF listener."""
    shared = robot(host)

    def create() -> Transforms:
        from bt_py.nav2.robot.transforms import Transforms

        return Transforms(host.ros, shared)

    return host.share("nav2 tf", create)


def odometry(host: RosHost) -> Odometry:
    """Return the odometry listener."""
    settings = robot(host).settings

    def create() -> Odometry:
        from bt_py.nav2.robot.listeners import Odometry

        return Odometry(host.node, settings.odom_topic, settings.odom_max_age)

    return host.share(("nav2 odometry", settings.odom_topic, settings.odom_max_age), create)


def last_message(host: RosHost, message_type: str, topic: str, qos: str) -> LastMessage:
    """Return the listener to a topic of commands."""

    def create() -> LastMessage:
        from bt_py.nav2.robot.listeners import LastMessage

        return LastMessage(host.node, message_type, topic, qos)

    return host.share(("nav2 topic", topic, message_type), create)


class Located(Node):
    """A node that asks TF where the robot is. It fails for lack of data if TF is silent."""

    reads_topic = True
    global_frame = option(str, "", "the fixed frame; the parameter of this name by default")
    robot_base_frame = option(str, "", "the robot's frame; the parameter of this name by default")

    def __init__(self) -> None:
        self.transforms = transforms(ros_host(self))

    def robot_pose(self, frame: str | None = None) -> Any:
        """Return the robot's latest pose, in the global frame unless another is given."""
        settings = self.transforms.settings
        frame = self.global_frame or settings.global_frame if frame is None else frame
        return self.transforms.pose(frame, self.robot_base_frame or settings.robot_base_frame)
