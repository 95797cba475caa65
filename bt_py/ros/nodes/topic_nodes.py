"""Nodes that publish to a topic, or ask something of one."""

from __future__ import annotations

from bt_py.core.data.ports import Input
from bt_py.core.engine.base_nodes import Condition, SyncAction
from bt_py.core.errors import NoData, TreeError
from bt_py.core.result import No, Result
from bt_py.core.status import SUCCESS
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.config.options import QOS, SECONDS
from bt_py.ros.endpoints.topics import feed_of_port
from bt_py.ros.nodes.fields import FieldInputs, MessageScript
from bt_py.ros.nodes.request import known_at_load
from bt_py.ros.resources import resources_of
from bt_py.script import TextInput


class RosPublish(SyncAction):
    """Publishes one message and succeeds. Its publisher exists from load."""

    topic_name = TextInput(description="the topic, such as /say")
    message_type = Input(str, name="type", read_once=True, description="pkg/msg/Type")
    fields = FieldInputs("msg", 'msg.<field>="value or {key}"')
    qos = Input(QOS, default="reliable", description="reliable, best_effort or latched")

    def __init__(self) -> None:
        host = resources_of(self.context)
        self._kind = host.types.message_type(self.message_type)
        self._make = RosPublish.fields.attach(self, self._kind)
        if known_at_load(self, "topic_name"):
            host.publisher(self._kind.name, self.topic_name, self.qos)

    def tick(self) -> Result:
        try:
            message = self._make()
        except ValueError as error:
            return self.fail(str(error))
        resources_of(self.context).publisher(self._kind.name, self.topic_name, self.qos).publish(
            message
        )
        return SUCCESS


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
            self._feed.require_fresh()
            return self._test()
        except NoData as error:
            if self.if_stale is None:
                raise
            return self.if_stale or self.no(f"{error}, and if_stale is false")

    def _default_reason(self) -> str:
        return f"'{self.spec.ports['code'].text}' is false on {self._feed.topic}"
