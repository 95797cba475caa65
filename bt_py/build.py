"""Trees written in Python: `from bt_py import build as bt`. Importing this needs no ROS.

Children are given by place, and ports by name: `bt.Timeout(bt.node(Dock, at="{home}"), msec=500)`.
Nothing is checked until the tree is loaded. Each mistake is then reported with its line.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, Protocol

from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.model import Constant as Constant
from bt_py.core.model import Key as Key
from bt_py.core.result import No
from bt_py.loader import Factory
from bt_py.loader.python.parts import BehaviorTree as BehaviorTree
from bt_py.loader.python.parts import Child as Child
from bt_py.loader.python.parts import NodeFunction
from bt_py.loader.python.parts import Part as Part


def node(what: type[Node] | str, /, *children: Child, **ports: object) -> Part:
    """Describe a node by its class, which need not be registered, or by its ID."""
    return Part(what, children, ports, *_callers_place())


def condition(function: Callable[..., bool | No], /, **ports: object) -> Part:
    """Describe a condition that asks a function.

    Each parameter is an input port. One that is left out, and has no default, reads the key of
    its own name.
    """
    return Part(NodeFunction(function, is_condition=True), (), ports, *_callers_place())


def action(function: Callable[..., Any], /, **ports: object) -> Part:
    """Describe an instant action that calls a function. It has ports as a `condition` has.

    None or True is SUCCESS, and False or `No("why")` is FAILURE. With `returns="{key}"`, any
    value but a `No` is stored there, and is SUCCESS.
    """
    return Part(NodeFunction(function, is_condition=False), (), ports, *_callers_place())


def tree(id: str, root: Child) -> BehaviorTree:
    """Describe a tree that a SubTree or a mission can run."""
    return BehaviorTree(id, root, *_callers_place())


def SubTree(called: BehaviorTree | str, /, **keys: object) -> Part:  # noqa: N802
    """Describe a call of a tree, which is given itself or by its ID."""
    if isinstance(called, BehaviorTree):
        return Part(called, (), keys, *_callers_place())
    if isinstance(called, Part):
        file, line = _callers_place()
        raise TreeError('SubTree needs a tree with an ID: bt.tree("Patrol", root)', file, line)
    return Part("SubTree", (), {"ID": called, **keys}, *_callers_place())


def to_xml(main: Part | BehaviorTree) -> str:
    """Return a tree and those that it calls as XML, or raise TreeError for each part with none."""
    from bt_py import nav2, ros  # slow to import, and a tree file seldom needs them

    return Factory().export(main, assumed=ros.NODES | nav2.nodes_of("any"))


class _Maker(Protocol):
    def __call__(self, /, *children: Child, **ports: object) -> Part: ...


def _maker(id: str) -> _Maker:
    def make(*children: Child, **ports: object) -> Part:
        return Part(id, children, ports, *_callers_place())

    make.__qualname__ = id
    return make


def _callers_place() -> tuple[str, int]:
    """Return the file and line that called the function that calls this."""
    frame = sys._getframe(2)
    return frame.f_code.co_filename, frame.f_lineno


Sequence = _maker("Sequence")
Fallback = _maker("Fallback")
ReactiveSequence = _maker("ReactiveSequence")
ReactiveFallback = _maker("ReactiveFallback")
AsyncSequence = _maker("AsyncSequence")
AsyncFallback = _maker("AsyncFallback")
SequenceWithMemory = _maker("SequenceWithMemory")
Parallel = _maker("Parallel")
ParallelAll = _maker("ParallelAll")

IfThenElse = _maker("IfThenElse")
WhileDoElse = _maker("WhileDoElse")
TryCatch = _maker("TryCatch")
Switch2 = _maker("Switch2")
Switch3 = _maker("Switch3")
Switch4 = _maker("Switch4")
Switch5 = _maker("Switch5")
Switch6 = _maker("Switch6")

Inverter = _maker("Inverter")
ForceSuccess = _maker("ForceSuccess")
ForceFailure = _maker("ForceFailure")
KeepRunningUntilFailure = _maker("KeepRunningUntilFailure")
RunOnce = _maker("RunOnce")
Precondition = _maker("Precondition")
SkipUnlessUpdated = _maker("SkipUnlessUpdated")
WaitValueUpdate = _maker("WaitValueUpdate")
Resumable = _maker("Resumable")
WayBack = _maker("WayBack")

Repeat = _maker("Repeat")
RetryUntilSuccessful = _maker("RetryUntilSuccessful")
Loop = _maker("Loop")
LoopInt = _maker("LoopInt")
LoopDouble = _maker("LoopDouble")
LoopBool = _maker("LoopBool")
LoopString = _maker("LoopString")

Timeout = _maker("Timeout")
Delay = _maker("Delay")
Sleep = _maker("Sleep")
RateController = _maker("RateController")

PipelineSequence = _maker("PipelineSequence")
NonblockingSequence = _maker("NonblockingSequence")
PersistentSequence = _maker("PersistentSequence")
RecoveryNode = _maker("RecoveryNode")
RoundRobin = _maker("RoundRobin")
SingleTrigger = _maker("SingleTrigger")

AlwaysSuccess = _maker("AlwaysSuccess")
AlwaysFailure = _maker("AlwaysFailure")
Script = _maker("Script")
ScriptCondition = _maker("ScriptCondition")
SetBlackboard = _maker("SetBlackboard")
UnsetBlackboard = _maker("UnsetBlackboard")
WasEntryUpdated = _maker("WasEntryUpdated")
IsDataFresh = _maker("IsDataFresh")
WaitForMessage = _maker("WaitForMessage")
WaitUntil = _maker("WaitUntil")
Log = _maker("Log")

RosAction = _maker("RosAction")
RosService = _maker("RosService")
RosPublish = _maker("RosPublish")
ServiceCondition = _maker("ServiceCondition")
TopicCondition = _maker("TopicCondition")
LookupTransform = _maker("LookupTransform")
TransformPose = _maker("TransformPose")
KeepPublishing = _maker("KeepPublishing")
SetParameter = _maker("SetParameter")
GetParameter = _maker("GetParameter")
SetLifecycleState = _maker("SetLifecycleState")
