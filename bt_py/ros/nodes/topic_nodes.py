"""Nodes that publish to a topic, or ask something of one."""

from __future__ import annotations

from typing import Any

from bt_py.core.data.ports import Input
from bt_py.core.data.values import PortType
from bt_py.core.engine.base_nodes import Condition, SyncAction
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import State, Until
from bt_py.core.errors import NoData, TreeError
from bt_py.core.result import No, Result
from bt_py.core.status import RUNNING, SUCCESS
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.config.options import QOS, RATE, SECONDS, SECONDS_OR_OFF
from bt_py.ros.endpoints.topics import feed_of_port
from bt_py.ros.nodes.fields import FieldInputs, MessageScript
from bt_py.ros.nodes.request import Caller, known_at_load
from bt_py.ros.requests.request import Options
from bt_py.ros.requests.stream import Stream
from bt_py.ros.requests.verdict import CallFailed
from bt_py.ros.resources import resources_of
from bt_py.ros.topics.publisher import TopicPublisher
from bt_py.script import TextInput

_RATE: PortType[float] = PortType("float", lambda value, _: RATE(value))
_ROUNDING = 1e-9


class PublishingNode(Node):
    """A node that makes a message from its ports. Its publisher exists from load."""

    topic_name = TextInput(description="the topic, such as /say")
    message_type = Input(str, name="type", read_once=True, description="pkg/msg/Type")
    fields = FieldInputs("msg", 'msg.<field>="value or {key}"')
    qos = Input(QOS, default="reliable", description="reliable, best_effort or latched")

    def __init__(self) -> None:
        self._kind = resources_of(self.context).types.message_type(self.message_type)
        self._make = PublishingNode.fields.attach(self, self._kind)
        if known_at_load(self, "topic_name"):
            self._publisher()

    def _publisher(self) -> TopicPublisher:
        return resources_of(self.context).publisher(self._kind.name, self.topic_name, self.qos)


class RosPublish(PublishingNode, SyncAction):
    """Publishes one message and succeeds. Its publisher exists from load."""

    node_facts = Facts(fails_only_on_misfit=True)

    def tick(self) -> Result:
        try:
            message = self._make()
        except ValueError as error:
            return self.fail(str(error))
        self._publisher().publish(message)
        return SUCCESS


class KeepPublishing(PublishingNode, Caller):
    """Publishes at a rate, and is RUNNING until halted, or for its `duration`.

    However it ends, a stop message follows: all zeros, unless `stop.*` gives another. After a kill
    or a stall the guardian sends it.
    """

    node_facts = Facts(success_needs_port="duration")
    rate = Input(_RATE, default=20.0, description="messages a second")
    duration: Any = Input(
        SECONDS_OR_OFF, default=None, description="seconds of publishing, after which it succeeds"
    )
    stop_fields = FieldInputs("stop", 'stop.<field>="value or {key}"; without any, all zeros')
    wait_for_cancels = Input(
        bool, default=True, description="false lets it begin while a cancelled goal still lives"
    )
    _stream: Stream | None = None
    _began: float | None = None
    """When its stream's first message went out, on the tree's clock."""
    _seconds_before: float | None = State(0.0, until=Until.NEVER)
    """How long it had published before a pause. None while it publishes, and so after a restart."""

    def __init__(self) -> None:
        super().__init__()
        self._make_stop = KeepPublishing.stop_fields.attach(self, self._kind)
        self._has_own_stop = any(name.partition(".")[0] == "stop" for name in self.spec.ports)

    def on_start(self) -> Result:
        before, duration = self._seconds_before, self.duration
        if before is None and duration is not None:
            return self.fail("a restart interrupted it, so the rest of its duration is not known")
        self._before, self._seconds_before, self._began = before or 0.0, None, None
        options = Options(wait_for_cancels=self.wait_for_cancels, before_sending=self._note_start)
        ros = resources_of(self.context).ros
        self._stream = Stream(self._requests, ros, self, self._publisher(), options, self.rate)
        stamp = self.spec.ports.get("msg.header.stamp")
        self._stream.stamps_each = stamp is not None and stamp.text == "now"
        return self.on_running()

    def on_running(self) -> Result:
        stream, duration = self._stream, self.duration
        assert stream is not None
        is_due = duration is not None and self._seconds() >= duration - _ROUNDING
        if is_due and (stream.sent_at is None or stream.is_live()):
            return SUCCESS
        try:
            stream.stop = self._make_stop() if self._has_own_stop else None
            stream.poll(self._make)
        except (CallFailed, ValueError) as error:
            return self.fail(str(error))
        return RUNNING

    def reset_state(self, reached: Until = Until.HALTED) -> None:
        super().reset_state(reached)
        if not self.awaits_resume:
            self._seconds_before = 0.0

    def _note_start(self) -> None:
        self._began = self.context.clock.now()

    def _seconds(self) -> float:
        return self._before + (
            0.0 if self._began is None else self.context.clock.now() - self._began
        )

    def _release_work(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            self._requests.end(stream)
            self._seconds_before = self._seconds()


class TopicCondition(Condition):
    """Holds if a script is true of a topic's latest message. No message, or an old one, fails."""

    reads_topic = True
    topic_name = TextInput(description="the topic, such as /estop")
    message_type = Input(str, name="type", read_once=True, description="pkg/msg/Type")
    max_age = Input(
        SECONDS, read_once=True, description="seconds; inf is for as long as a publisher exists"
    )
    code = MessageScript(name="code", description="a script on the message's fields")
    qos = Input(
        QOS, default="auto", read_once=True, description="auto, reliable, best_effort or latched"
    )
    wake = Input(bool, default=False, read_once=True, description="tick at once on a new value")
    check_stamp = Input(
        bool, default=True, read_once=True, description="a header.stamp must advance to count"
    )
    if_stale = Input(bool, default=None, description="the answer while there is no data")
    fall_back = Input(
        bool, default=False, read_once=True, description="true lets no data start the next branch"
    )

    def __init__(self) -> None:
        settings = FeedSettings(
            "",
            self.message_type,
            self.max_age,
            qos=self.qos,
            wake=self.wake,
            check_stamp=self.check_stamp,
            fall_back=self.fall_back,
        )
        self._feed = feed_of_port(self, "topic_name", settings)
        kind = resources_of(self.context).types.message_type(self.message_type)
        test = TopicCondition.code.attach(self, kind, self._feed)
        if test is None:
            raise TreeError("port 'code' has no value and no default")
        self._test = test

    def check(self) -> bool | No:
        try:
            self._feed.real(lazily=True)  # which puts a silence on the tick's record
            return self._test()
        except NoData as error:
            if self.if_stale is None:
                raise
            return self.if_stale or self.no(f"{error}, and if_stale is false")

    def _default_reason(self) -> str:
        return f"'{self.spec.ports['code'].text}' is false on {self._feed.topic}"
