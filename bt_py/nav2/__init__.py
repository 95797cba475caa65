"""Nav2's nodes, and a navigator in place of its own. Importing this needs no ROS."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from bt_py.core.engine.node import Node
from bt_py.nav2 import releases
from bt_py.nav2.nodes import (
    actions,
    conditions,
    decorators,
    goal_lists,
    paths,
    pausing,
    planning,
    selectors,
    services,
    watching,
)
from bt_py.nav2.variants import variant
from bt_py.nodes import by_id
from bt_py.nodes.navigation import RoundRobin
from bt_py.transport.rclpy_backend import types

if TYPE_CHECKING:
    from bt_py.loader import Factory

__all__ = ["NODES", "choose_release", "nodes_of", "register"]

NODES = by_id(
    planning.ComputePathToPose,
    planning.ComputePathThroughPoses,
    planning.ComputeRoute,
    planning.ComputeAndTrackRoute,
    planning.SmoothPath,
    actions.FollowPath,
    actions.FollowObject,
    actions.NavigateToPose,
    actions.NavigateThroughPoses,
    actions.Spin,
    actions.BackUp,
    actions.DriveOnHeading,
    actions.AssistedTeleop,
    actions.Wait,
    actions.DockRobot,
    actions.UndockRobot,
    services.ClearEntireCostmap,
    services.ClearCostmapAroundRobot,
    services.ClearCostmapExceptRegion,
    services.ClearCostmapAroundPose,
    services.ReinitializeGlobalLocalization,
    services.ToggleCollisionMonitor,
    services.IsPathValid,
    services.ValidatePath,
    services.CheckPoseOccupancy,
    services.CancelControl,
    services.CancelSpin,
    services.CancelBackUp,
    services.CancelDriveOnHeading,
    services.CancelWait,
    services.CancelAssistedTeleop,
    services.CancelComputeAndTrackRoute,
    services.CancelFollowObject,
    selectors.PlannerSelector,
    selectors.ControllerSelector,
    selectors.SmootherSelector,
    selectors.GoalCheckerSelector,
    selectors.ProgressCheckerSelector,
    selectors.PathHandlerSelector,
    goal_lists.RemovePassedGoals,
    goal_lists.RemoveInCollisionGoals,
    goal_lists.AppendGoalPoseToGoals,
    goal_lists.GetNextFewGoals,
    goal_lists.ExtractRouteNodesAsGoals,
    paths.GetCurrentPose,
    paths.GetPoseFromPath,
    paths.ConcatenatePaths,
    paths.TruncatePath,
    paths.TruncatePathLocal,
    watching.GoalUpdated,
    watching.GlobalUpdatedGoal,
    watching.TimeExpired,
    watching.PathExpiringTimer,
    watching.DistanceTraveled,
    conditions.GoalReached,
    conditions.IsGoalNearby,
    conditions.IsWithinPathTrackingBounds,
    conditions.ArePosesNear,
    conditions.TransformAvailable,
    conditions.InitialPoseReceived,
    conditions.IsStuck,
    conditions.IsStopped,
    conditions.CheckStopStatus,
    conditions.IsBatteryLow,
    conditions.IsBatteryCharging,
    conditions.AreErrorCodesPresent,
    conditions.WouldAControllerRecoveryHelp,
    conditions.WouldAPlannerRecoveryHelp,
    conditions.WouldASmootherRecoveryHelp,
    conditions.WouldARouteRecoveryHelp,
    decorators.GoalUpdatedController,
    decorators.DistanceController,
    decorators.SpeedController,
    decorators.GoalUpdater,
    decorators.PathLongerOnApproach,
    pausing.PauseResumeController,
)
"""The node classes of all releases by ID, apart from the controls that are built in."""
for _cls in NODES.values():
    _cls.falls_back = True  # Nav2's trees mean a lost transform or server to start a recovery


@cache
def nodes_of(release: str) -> dict[str, type[Node]]:
    """Return one release's node classes by ID."""
    names = [name for name in NODES if not _why_absent(name, release)]
    return {name: variant(name, NODES[name], release) for name in names}


def _why_absent(name: str, release: str) -> str:
    return releases.why_absent(releases.NODES.get(name, releases.RELEASES), release)


def choose_release(factory: Factory, release: str) -> None:
    """Say which release a factory's trees are for. This adds no node."""
    factory.options["nav2"] = release
    factory.absent |= {name: why for name in NODES if (why := _why_absent(name, release))}
    factory.specialise(variant("RoundRobin", RoundRobin, release), "RoundRobin")


def register(factory: Factory) -> None:
    """Add Nav2's nodes to a factory: those of the chosen release, or else of the installed one.

    An ID that an earlier plugin has taken stays that plugin's.
    """
    if "nav2" not in factory.options:
        choose_release(factory, releases.installed_release(types))
    for name, cls in nodes_of(factory.options["nav2"]).items():
        if name not in factory.node_classes:
            factory.register(cls, name)
            factory.robot_classes |= {cls, NODES[name]}
            factory.yielding.add(name)
