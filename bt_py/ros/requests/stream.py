"""Messages that command something for as long as they are the last, such as velocities."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from bt_py.core.data.angles import AXES
from bt_py.core.data.values import byte_as_number
from bt_py.core.engine.node import Node
from bt_py.ros.requests.request import MakeMessage, Options, Request, RequestOwner
from bt_py.ros.requests.verdict import CallFailed
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.publisher import TopicPublisher
from bt_py.transport.interface import Stop

_SCOPE_FIELDS = ("frame_id", "layout", "name", "joint_names", "type_mask", "coordinate_frame")
"""They say what a command applies to, so its stop message needs them too."""
_PLACE_FIELDS = ("position", "pose", "point", "transform", "latitude", "longitude", "altitude")
"""They say where to be, so their zeros are a move to the origin."""


class Stream(Request[TopicPublisher]):
    """Is treated as a goal whose cancel is a stop message. It never has a reply.

    The guardian knows that message before the first is published, and sends it if we cannot.
    With a `rate`, the latest message is repeated between ticks.
    """

    kind = "stream"
    stop: Any = None
    """The stop message, or None for zeros."""
    stamps_each = False
    """Whether each repeat gets the current time as its `header.stamp`."""

    def __init__(
        self,
        run: RequestOwner,
        ros: RosRuntime,
        node: Node,
        publisher: TopicPublisher,
        options: Options,
        rate: float = 0.0,
    ) -> None:
        super().__init__(run, node, publisher, options)
        self._ros, self._guardian = ros, ros.goals.guardian
        self._timer = ros.loop.timer(1 / rate, self.repeat, ros.clock) if rate else None
        self._stalls = 0
        self._stop_fields: dict[str, Any] = {}
        self._listed: Stop | None = None

    def is_live(self) -> bool:
        """Tell whether it has begun and has not been stopped. A stall stops it."""
        if self.sent_at is None or self.is_given_up:
            return False
        if self._guardian.notice_stalls() != self._stalls:
            self.failure = CallFailed(f"{self.client.name} was stopped, since the loop was stuck")
            self.give_up()
        return not self.is_given_up

    def poll(self, make: MakeMessage) -> None:
        """Make the message anew. Raise CallFailed if the stream cannot begin, or has ended."""
        super().poll(lambda: self.accept(make()))
        if self.is_live():
            self.update(make())

    def accept(self, message: Any) -> Any:
        """Work out a message's stop and return the message. Raise ValueError if it has no stop."""
        if self.stop is not None:
            self._stop_fields = _plain(self.stop)
            return message
        fields = _plain(message)
        for name in _PLACE_FIELDS:
            if _commands_a_place(fields.get(name)):
                raise ValueError(
                    f"the message for {self.client.name} sets {name}, so a stop message of zeros"
                    " would be a move to the origin; give one with stop.<field>, or stop= in Python"
                )
        self._stop_fields = _zeros(fields)
        return message

    def update(self, message: Any) -> None:
        """Replace the message of a live stream."""
        self.message = self.accept(message)
        self._list_stop()

    def repeat(self) -> None:
        """Publish the latest message, unless the stream has been stopped."""
        if self.is_live():
            if self.stamps_each:
                self.message.header.stamp = self._ros.clock.stamp()
            self.client.publish(self.message)

    def give_up(self) -> None:
        was_live = self._listed is not None and not self.is_given_up
        super().give_up()
        if was_live:
            if self._timer is not None:
                self._timer.stop()
            self.client.publish(self._stamped_stop())
            self._guardian.forget_stop(self._id)
            self._run.changed(self)

    def obstacle(self) -> str:
        return ""

    def _transmit(self) -> None:
        self._id, self._stalls = self._guardian.new_id(), self._guardian.notice_stalls()
        self._list_stop()
        self.client.publish(self.message)
        if self._timer is not None:
            self._timer.start()

    def _take_reply(self) -> None:
        if not self.is_live():
            raise self.failure or CallFailed(f"{self.client.name} was stopped")

    def _list_stop(self) -> None:
        fields = self._stop_fields
        if isinstance(header := fields.get("header"), dict):
            header.pop("stamp", None)  # controllers ignore an old stamp, but take none for now
        client = self.client
        stop = Stop(client.name, client.kind.name, client.qos, fields, self.node.node_path)
        if stop != self._listed:
            self._listed = stop
            self._guardian.note_stop(self._id, stop)

    def _stamped_stop(self) -> Any:
        assert self._listed is not None
        kind, fields = self.client.kind, self._listed.fields
        if isinstance(header := fields.get("header"), dict):
            fields = {**fields, "header": {**header, "stamp": self._ros.clock.stamp()}}
        return kind.convert(fields, {})


def _plain(value: Any) -> Any:
    """Return a message as dicts, lists, numbers and text, which JSON can hold."""
    if isinstance(value, SimpleNamespace):
        value = vars(value)
    elif hasattr(type(value), "get_fields_and_field_types"):
        value = {name: getattr(value, name) for name in value.get_fields_and_field_types()}
    elif hasattr(type(value), "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, bytes):
        return byte_as_number(value) if len(value) == 1 else list(value)
    is_list = isinstance(value, Iterable) and not isinstance(value, str)
    return [_plain(each) for each in value] if is_list else value


def _commands_a_place(value: Any) -> bool:
    """Tell whether a plain value has a number that zeros would change. NaN stays as it is."""
    if isinstance(value, dict):
        return any(_commands_a_place(each) for key, each in value.items() if key != "w")
    if isinstance(value, list):
        return any(map(_commands_a_place, value))
    return isinstance(value, int | float) and abs(value) > 0


def _zeros(value: Any) -> Any:
    """Return the zeros for a plain message. NaN stays, since it marks what is not commanded."""
    if isinstance(value, list):
        return [_zeros(each) for each in value]
    if not isinstance(value, dict):
        is_nan = isinstance(value, float) and math.isnan(value)
        return math.nan if is_nan else type(value)()
    if tuple(value) == AXES:
        return dict(zip(AXES, (0.0, 0.0, 0.0, 1.0), strict=True))
    return {
        key: each if key in _SCOPE_FIELDS else _zeros(each)
        for key, each in value.items()
        # A trajectory whose points are zeros would be a move. One without points is a stop.
        if not (isinstance(each, list) and each and isinstance(each[0], dict))
    }
