"""Nav2's nodes, and a navigator in place of its own. Importing this needs no ROS."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bt_py.nav2.nodes import actions, conditions, decorators, paths, selectors, services
from bt_py.nodes import by_id

if TYPE_CHECKING:
    from bt_py.loader import Factory

__all__ = ["NODES", "register"]

NODES = by_id(
    actions.ComputePathToPose,
    actions.ComputePathThroughPoses,
    actions.ComputeRoute,
    actions.ComputeAndTrackRoute,
    actions.SmoothPath,
    actions.FollowPath,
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
    services.IsPathValid,
    services.CancelControl,
    services.CancelSpin,
    services.CancelBackUp,
    services.CancelDriveOnHeading,
    services.CancelWait,
    services.CancelAssistedTeleop,
    services.CancelComputeAndTrackRoute,
    selectors.PlannerSelector,
    selectors.ControllerSelector,
    selectors.SmootherSelector,
    selectors.GoalCheckerSelector,
    selectors.ProgressCheckerSelector,
    paths.GetCurrentPose,
    paths.RemovePassedGoals,
    paths.GetPoseFromPath,
    paths.ConcatenatePaths,
    paths.TruncatePath,
    paths.TruncatePathLocal,
    conditions.GoalUpdated,
    conditions.GlobalUpdatedGoal,
    conditions.TimeExpired,
    conditions.PathExpiringTimer,
    conditions.DistanceTraveled,
    conditions.GoalReached,
    conditions.ArePosesNear,
    conditions.TransformAvailable,
    conditions.InitialPoseReceived,
    conditions.IsStuck,
    conditions.IsBatteryLow,
    conditions.IsBatteryCharging,
    conditions.AreErrorCodesPresent,
    conditions.WouldAControllerRecoveryHelp,
    conditions.WouldAPlannerRecoveryHelp,
    conditions.WouldASmootherRecoveryHelp,
    decorators.GoalUpdatedController,
    decorators.DistanceController,
    decorators.SpeedController,
    decorators.GoalUpdater,
    decorators.PathLongerOnApproach,
)
"""Nav2's node classes by ID, apart from the controls and decorators that are built in."""


def register(factory: Factory) -> None:
    """Add Nav2's nodes to a factory."""
    for name, cls in NODES.items():
        factory.register(cls, name)
    factory.robot_classes.update(NODES.values())


def register_missing(factory: Factory) -> None:
    """Add those of Nav2's nodes whose IDs no plugin has taken."""
    for name in NODES.keys() - factory.node_classes.keys():
        factory.register(NODES[name], name)
    factory.robot_classes.update(NODES.values())
