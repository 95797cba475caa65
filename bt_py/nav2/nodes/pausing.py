"""PauseResumeController: a branch that two services pause and resume."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from bt_py.core.data.ports import Input
from bt_py.core.engine.base_nodes import Control
from bt_py.core.engine.state import State
from bt_py.core.result import Result
from bt_py.core.status import FAILURE, RUNNING, SUCCESS
from bt_py.ros.pool import Resource
from bt_py.ros.resources import resources_of
from bt_py.ros.runtime import RosRuntime

_RESUMED, _PAUSED, _ON_PAUSE, _ON_RESUME = range(4)
"""The phases. Each is also the index of its child."""
_NEXT = {_ON_PAUSE: _PAUSED, _ON_RESUME: _RESUMED}


class _Trigger(Resource):
    """A Trigger service, which asks its listeners. Each returns why it refuses, or nothing."""

    def __init__(self, ros: RosRuntime, name: str) -> None:
        self.listeners: set[Callable[[], str]] = set()
        self._kind = ros.transport.service_type("std_srvs/srv/Trigger")
        ros.transport.serve(self._kind, name, self._answer)

    def busy(self) -> bool:
        return True  # a service lasts as long as the ROS node

    def _answer(self, _: Any) -> Any:
        refusals = [listener() for listener in self.listeners] or ["nothing is running"]
        agreed = not all(refusals)
        return self._kind.response.make(success=agreed, message="" if agreed else refusals[0])


class PauseResumeController(Control):
    """Runs the first child. A pause halts it, and runs the second until a resume starts it again.

    The third child runs once on a pause, and the fourth once on a resume.
    """

    child_count = (1, 4)
    asynchronous = True
    pause_service_name = Input(
        str, read_once=True, description="the std_srvs/Trigger service that pauses"
    )
    resume_service_name = Input(str, read_once=True, description="the one that resumes")
    phase = State(_RESUMED)

    def __init__(self) -> None:
        share = resources_of(self.context).share
        self._services = {
            share(_Trigger, self.pause_service_name): self._pause,
            share(_Trigger, self.resume_service_name): self._resume,
        }

    def _pause(self) -> str:
        if self.phase in (_ON_PAUSE, _PAUSED):
            return "it is paused already"
        return self._enter(_ON_PAUSE)

    def _resume(self) -> str:
        return self._enter(_ON_RESUME) if self.phase == _PAUSED else "it is not paused"

    def _enter(self, phase: int) -> str:
        self.phase = phase
        self.context.wake()
        return ""

    def tick(self) -> Result:
        for service, listener in self._services.items():
            service.listeners.add(listener)
        while self.phase >= len(self.children) and self.phase in _NEXT:
            self.phase = _NEXT[self.phase]
        for index, child in enumerate(self.children):
            if index != self.phase:
                child.halt()
        if self.phase >= len(self.children):
            return RUNNING
        status = self.children[self.phase].execute()
        if status is RUNNING or status is FAILURE:
            return status
        if self.phase == _RESUMED:
            return SUCCESS
        self.phase = _NEXT.get(self.phase, _PAUSED)
        return RUNNING

    def _after_last_result(self) -> None:
        super()._after_last_result()
        self.on_halted()

    def on_halted(self) -> None:
        for service, listener in self._services.items():
            service.listeners.discard(listener)
