"""What Nav2's nodes share: settings, TF, odometry, command topics, and notes on a navigation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from bt_py.core.context import Context
from bt_py.core.engine.node import Node
from bt_py.core.result import Failure
from bt_py.nav2.nodes.ports import option
from bt_py.nav2.robot.listeners import LastMessage, Odometry, Transforms, Updates
from bt_py.nav2.settings import node_settings
from bt_py.ros.resources import TreeResources, resources_of


@dataclass
class NavigationNotes:
    """What a tree's nodes have to tell the navigator. Times are on the steady clock."""

    overruled: Failure | None = None
    """The failure of a node whose goal somebody else has cancelled."""
    plan_asked_at: float | None = None
    """When the newest plan was asked for."""
    followed_plan_asked_at: float | None = None
    """The same for the plan that was last followed to its end."""


class Nav2Shared:
    """One tree's view of the robot. The listeners behind it serve all the trees of the process."""

    def __init__(self, resources: TreeResources) -> None:
        self.settings = node_settings(resources.ros)
        self.notes = NavigationNotes()
        self._resources = resources
        self._updates: list[Updates] = []

    def transforms(self) -> Transforms:
        """Return the TF listener."""
        return self._resources.share(Transforms)

    def odometry(self) -> Odometry:
        """Return the odometry listener."""
        settings = self.settings
        return self._resources.share(
            Odometry, settings.odom_topic, settings.odom_max_age, settings.filter_duration
        )

    def last_message(self, message_type: str, topic: str, latched: bool) -> LastMessage:
        """Return the listener to a topic of commands."""
        return self._resources.share(LastMessage, message_type, topic, latched)

    def updates(self, message_type: str, topic: str) -> Updates:
        """Return a listener to commands that hold only for the navigation in which they come."""
        self._updates.append(Updates(self.last_message(message_type, topic, latched=False)))
        return self._updates[-1]

    def forget_updates(self) -> None:
        """Begin a navigation to a new goal."""
        for each in self._updates:
            each.forget()


def nav2_shared(context: Context) -> Nav2Shared:
    """Return what the Nav2 nodes of this tree share."""
    return resources_of(context).own(Nav2Shared)


class UsesTransforms(Node):
    """A node that asks TF. It fails for lack of data if TF is silent."""

    reads_topic = True

    def __init__(self) -> None:
        self.transforms = nav2_shared(self.context).transforms()


class Located(UsesTransforms):
    """A node that asks TF where the robot is."""

    global_frame = option(str, "", "the fixed frame; the parameter of this name by default")
    robot_base_frame = option(str, "", "the robot's frame; the parameter of this name by default")

    def robot_pose(self, frame: str | None = None) -> Any:
        """Return the robot's latest pose, in the global frame unless another is given."""
        settings = self.transforms.settings
        frame = self.global_frame or settings.global_frame if frame is None else frame
        return self.transforms.pose(frame, self.robot_base_frame or settings.robot_base_frame)
