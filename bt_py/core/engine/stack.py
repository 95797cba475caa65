"""Finds the node that a thread is in, from its stack. So a tick need not keep track of that."""

from __future__ import annotations

from types import FrameType

from bt_py.core.engine.chain import Walk
from bt_py.core.engine.node import Node
from bt_py.core.engine.steps import Step


def node_at(innermost: FrameType) -> Node | None:
    """Return the innermost node whose code is on this stack."""
    frame: FrameType | None = innermost
    while frame is not None:
        names = frame.f_locals
        owner = names.get("self")
        if isinstance(owner, Node):
            return owner
        if isinstance(owner, Walk) and isinstance(step := names.get("step"), Step):
            return step.child
        frame = frame.f_back
    return None
