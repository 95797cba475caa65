"""Nodes that ask TF."""

from __future__ import annotations

import math
from typing import Any

from bt_py.core.data.ports import Input, Output
from bt_py.core.data.values import Enums, PortType, list_of, port_type, refusal
from bt_py.core.engine.base_nodes import StatefulAction, SyncAction
from bt_py.core.engine.facts import Facts
from bt_py.core.errors import NoData
from bt_py.core.result import Failure, Result
from bt_py.core.status import RUNNING, SUCCESS
from bt_py.ros.config.options import SECONDS
from bt_py.ros.endpoints.transforms import MAX_AGE, TfBuffer, TfLookup
from bt_py.ros.resources import resources_of
from bt_py.script.text import FilledInput, TextInput

_NUMBERS = list_of(port_type(float))
_TF_LAG = 0.5
"""Seconds by which TF may be behind a pose that has just been measured."""


def _read_offset(value: Any, enums: Enums) -> list[float]:
    numbers = _NUMBERS.convert(value, enums)
    if len(numbers) not in (3, 6) or not all(map(math.isfinite, numbers)):
        raise refusal(value, "x;y;z or x;y;z;roll;pitch;yaw")
    return numbers


_OFFSET = PortType("offset", _read_offset)


class LookupTransform(SyncAction):
    """Gives the latest place of one frame in another. If TF lacks it, or it is old, it fails."""

    reads_topic = True
    node_facts = Facts(acts=False)
    source_frame = TextInput(description="the frame to find, such as base_link")
    target_frame = TextInput(description="the frame to find it in, such as map")
    max_age = Input(SECONDS, default=MAX_AGE, description="seconds; a static transform has no age")
    pose = Output(object, description="the place, as a PoseStamped")
    transform = Output(object, description="the same, as a TransformStamped")

    def __init__(self) -> None:
        is_keyed = self.bindings["source_frame"].key or self.bindings["target_frame"].key
        frames = None if is_keyed else (self.target_frame, self.source_frame)
        self._tf = resources_of(self.context).share(TfLookup, frames)

    def tick(self) -> Result:
        question = self.target_frame, self.source_frame, self.max_age
        self.pose = self._tf.lookup_pose(*question)
        if self.bindings["transform"].key:
            self.transform = self._tf.lookup_transform(*question)
        return SUCCESS


class TransformPose(StatefulAction):
    """Gives a pose in another frame, as it was at its stamp, and can add offsets.

    If TF is a little behind that stamp, it is RUNNING for up to half a second. Then, or if TF
    lacks the frames, it fails.
    """

    node_facts = Facts(acts=False, may_end_at_once=True)
    input_pose = Input(object, description="a PoseStamped; without a stamp it is for now")
    target_frame = TextInput(description="the frame to give it in")
    output_pose = Output(object, description="a PoseStamped in that frame")
    offset = FilledInput(
        _OFFSET, default=None, description="x;y;z or x;y;z;roll;pitch;yaw along the target's axes"
    )
    local_offset = FilledInput(
        _OFFSET, default=None, description="the same along the pose's own axes"
    )
    max_age = Input(
        SECONDS, default=None, description="seconds; else 10 for a stamped pose, and 1 for TF"
    )
    _tf = TfBuffer()
    _pose: Any
    _missing = ""

    def on_start(self) -> Result:
        self._pose, self._began = self.input_pose, self.context.clock.now()
        return self.on_running()

    def on_running(self) -> Result:
        offsets = self.offset or (), self.local_offset or ()
        try:
            moved = self._tf.transform_pose(self._pose, self.target_frame, self.max_age, *offsets)
        except NoData as error:
            if not self._may_catch_up():
                raise
            self._missing = str(error)
            return RUNNING
        self.output_pose = moved
        return SUCCESS

    def _may_catch_up(self) -> bool:
        if self.context.clock.passed(_TF_LAG, self._began):
            return False
        return self._tf.is_just_behind(self._pose, self.target_frame, _TF_LAG)

    def _unanswered(self) -> Failure | None:
        is_waiting = self.node_status is RUNNING
        return Failure(self, self._missing, no_data=True) if is_waiting else None
