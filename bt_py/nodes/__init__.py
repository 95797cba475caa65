"""The built-in nodes that need no ROS."""

from bt_py.core.engine import serial
from bt_py.core.engine.node import Node
from bt_py.nodes import (
    branches,
    controls,
    decorators,
    leaves,
    log,
    loops,
    navigation,
    resumable,
    timing,
)


def by_id(*classes: type[Node]) -> dict[str, type[Node]]:
    """List node classes under their own names."""
    return {cls.__name__: cls for cls in classes}


CONTROLS = by_id(
    serial.Sequence,
    serial.Fallback,
    serial.ReactiveSequence,
    serial.ReactiveFallback,
    controls.AsyncSequence,
    controls.AsyncFallback,
    controls.SequenceWithMemory,
    controls.Parallel,
    controls.ParallelAll,
)
BRANCHES = by_id(
    branches.IfThenElse,
    branches.WhileDoElse,
    branches.TryCatch,
    branches.Switch2,
    branches.Switch3,
    branches.Switch4,
    branches.Switch5,
    branches.Switch6,
)
DECORATORS = by_id(
    decorators.SubTree,
    decorators.Inverter,
    decorators.ForceSuccess,
    decorators.ForceFailure,
    decorators.KeepRunningUntilFailure,
    decorators.RunOnce,
    decorators.Precondition,
    decorators.SkipUnlessUpdated,
    decorators.WaitValueUpdate,
    resumable.Resumable,
    resumable.WayBack,
)
LOOPS = by_id(
    loops.Repeat,
    loops.RetryUntilSuccessful,
    loops.Loop,
    loops.LoopInt,
    loops.LoopDouble,
    loops.LoopBool,
    loops.LoopString,
)
TIMING = by_id(timing.Timeout, timing.Delay, timing.Sleep, timing.RateController)
NAVIGATION = by_id(
    navigation.PipelineSequence,
    navigation.NonblockingSequence,
    navigation.PersistentSequence,
    navigation.RecoveryNode,
    navigation.RoundRobin,
    navigation.SingleTrigger,
)
LEAVES = by_id(
    leaves.AlwaysSuccess,
    leaves.AlwaysFailure,
    leaves.Script,
    leaves.ScriptCondition,
    leaves.SetBlackboard,
    leaves.UnsetBlackboard,
    leaves.WasEntryUpdated,
    leaves.IsDataFresh,
    leaves.WaitForMessage,
    leaves.WaitUntil,
    log.Log,
)

BUILT_IN = CONTROLS | BRANCHES | DECORATORS | LOOPS | TIMING | NAVIGATION | LEAVES
"""Every built-in node class, by its ID."""
_ONLY_OURS = by_id(
    loops.Loop,
    leaves.IsDataFresh,
    leaves.WaitForMessage,
    leaves.WaitUntil,
    log.Log,
    resumable.Resumable,
    resumable.WayBack,
)
"""The built-in nodes that neither BehaviorTree.CPP nor Nav2 has."""
FROM_NAV2 = NAVIGATION | by_id(timing.RateController)
STANDARD_NODES = frozenset(BUILT_IN.keys() - _ONLY_OURS.keys() - FROM_NAV2.keys())
"""The IDs of the built-in nodes that BehaviorTree.CPP has too."""


def is_our_own(cls: type[Node]) -> bool:
    """Tell whether a class comes with bt_py."""
    return cls.__module__.startswith("bt_py.")


def gives_way(id: str, cls: type[Node]) -> bool:
    """Tell whether a project's own node takes this ID from this class.

    So a node that a new release adds never breaks a project that has one of that name.
    """
    return is_our_own(cls) and id not in STANDARD_NODES
