"""All that bt_py asks of ROS. One implementation uses rclpy, and one lives in memory for tests.

A transport is used from one thread, and calls back only from inside `wait`. Nothing else in it
blocks. A message that is handed to it has passed through its type's `convert`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from bt_py.core.clock import Clock
from bt_py.transport.goal_protocol import CancelReply, Outcome
from bt_py.transport.messages import MessageKind

Raw = Any
"""A message that is not decoded yet: CDR bytes on ROS. Equal messages have equal raw forms."""


class Qos(NamedTuple):
    """The two policies that decide whether a publisher and a subscription match."""

    reliable: bool
    latched: bool


RELIABLE, BEST_EFFORT, LATCHED = Qos(True, False), Qos(False, False), Qos(True, True)
NAMED_QOS = {
    "reliable": RELIABLE,
    "best_effort": BEST_EFFORT,
    "sensor_data": BEST_EFFORT,
    "latched": LATCHED,
    "transient_local": LATCHED,
}


class ServiceType(NamedTuple):
    """A type such as `std_srvs/srv/Trigger`."""

    name: str
    request: MessageKind
    response: MessageKind


class ActionType(NamedTuple):
    """A type such as `nav2_msgs/action/Spin`."""

    name: str
    goal: MessageKind
    feedback: MessageKind
    result: MessageKind


class Received(NamedTuple):
    """A message taken from a subscription. Its times are wall time in nanoseconds, or 0."""

    raw: Raw
    source_timestamp: int
    """By the sender's clock, which may differ from ours."""
    received_timestamp: int
    """The arrival on Fast DDS, but the time of the `take` on Cyclone DDS."""
    publisher_id: bytes | None
    """The same for all of one publisher's messages. It may differ from its PublisherInfo's."""


class Stop(NamedTuple):
    """The message that ends a stream of commands."""

    topic: str
    """The full name, after remapping."""
    type: str
    qos: Qos
    fields: dict[str, Any]
    owner: str


class PublisherInfo(NamedTuple):
    """A publisher that discovery knows of."""

    id: bytes
    type: str
    qos: Qos
    node: str


class Log(Protocol):
    """The node's log."""

    def info(self, text: str, /) -> object: ...
    def warning(self, text: str, /) -> object: ...
    def error(self, text: str, /) -> object: ...
    def log(self, level: int, text: str, /) -> object: ...
    def isEnabledFor(self, level: int, /) -> bool: ...  # noqa: N802 - as in `logging`


class Endpoint(Protocol):
    """Something of ours on the ROS graph."""

    name: str
    """Its full name, after remapping."""

    def close(self) -> None:
        """Take it off the graph."""


class RawSubscription(Endpoint, Protocol):
    """Keeps a topic's last messages. It costs nothing until they are taken."""

    def take(self, most: int) -> list[Received]:
        """Return up to `most` waiting messages, oldest first."""

    def decode(self, raw: Raw) -> Any:
        """Make a message of a raw one, or raise ValueError."""

    def view(self, raw: Raw) -> Any:
        """Return the same, or a Lazy that stands for it and reads only what it is asked for."""

    def matched(self) -> bool:
        """Tell whether any publisher is connected."""

    def on_message(self, callback: Callable[[float], None] | None) -> None:
        """Have `wait` end and call back whenever a message is there to be taken.

        The callback gets a steady time before which that message had not arrived.
        """


class RawPublisher(Endpoint, Protocol):
    """A publisher."""

    def publish(self, message: Any) -> None:
        """Send a message. Any thread may call this."""

    def matched(self) -> bool:
        """Tell whether any subscriber is connected."""

    def delivered(self, timeout: float = 0.0) -> bool:
        """Tell whether the subscribers have confirmed every message. This may wait, if told to."""


class RawServiceClient(Endpoint, Protocol):
    """A service client. A request or its reply may be lost."""

    def ready(self) -> bool:
        """Tell whether a server is there."""

    def count_servers(self) -> int:
        """Count the servers that discovery knows of. A killed one stays among them for a while."""

    def call(self, request: Any, on_reply: Callable[[Any], None], replies: int = 1) -> int:
        """Send every server a request, hear so many replies, and return a number for `forget`."""

    def forget(self, number: int) -> None:
        """Ignore a request's reply."""


class GoalListener(Protocol):
    """Hears a server's replies about one goal. They may be late, out of order, or lost.

    If several servers have the action's name, each of them replies to each request. Once a second
    has accepted the goal, only later requests for the result are answered.
    """

    def on_acknowledgement(self, accepted: bool) -> None: ...
    def on_cancel_reply(self, reply: CancelReply) -> None: ...
    def on_result(self, outcome: Outcome, result: Any, nth: int = 1) -> None:
        """Hear the nth reply to one request: SUCCEEDED, ABORTED, CANCELED, or LOST if unknown."""


class RawActionClient(Endpoint, Protocol):
    """An action's requests and replies. It never repeats a request, and follows no goal."""

    def ready(self) -> bool:
        """Tell whether a server is there, with all its parts."""

    def allow_lazy_results(self) -> None:
        """From now on, a result may be a Lazy. A goal that is Composed can send a part of it on."""

    def servers(self) -> frozenset[bytes]:
        """Return the IDs of the servers that discovery knows of. A restarted one has a new ID."""

    def keeps_goals(self) -> bool:
        """Tell whether a server shows that its goals outlast its restart."""

    def probe_servers(self, on_reply: Callable[[int], None]) -> None:
        """Ask the servers something that has no effect. `on_reply` gets 1, 2... as they answer."""

    def send_goal(self, goal_id: bytes, goal: Any, listener: GoalListener) -> None:
        """Send a goal under an ID of 16 bytes."""

    def listen(self, goal_id: bytes, listener: GoalListener) -> None:
        """Prepare for requests about a goal that another process has sent."""

    def request_cancel(self, goal_id: bytes) -> None:
        """Ask for a cancel, even if the goal has not been acknowledged."""

    def request_result(self, goal_id: bytes) -> None:
        """Ask the server to reply when the goal has ended."""

    def forget(self, goal_id: bytes) -> None:
        """Ignore further replies about a goal."""

    def take_feedback(self) -> list[tuple[bytes, Raw]]:
        """Return the waiting feedback of any goal, oldest first, each with its goal's ID."""

    def view_feedback(self, raw: Raw) -> Any:
        """Return a feedback message or a Lazy that stands for it, or raise ValueError."""


class ServedGoal(Protocol):
    """A goal that one of our servers has accepted. It runs until `finish` is called."""

    id: bytes
    request: Any

    def cancel_requested(self) -> bool:
        """Tell whether a client has asked for a cancel."""

    def publish_feedback(self, feedback: Any) -> None: ...
    def finish(self, succeeded: bool, result: Any) -> None:
        """End the goal. Without success, it is cancelled if that was asked for, or else aborted."""


class GoalHandler(Protocol):
    """Decides about the goals of one of our servers. Every cancel is agreed to."""

    def accepts(self, request: Any) -> bool: ...
    def on_goal(self, goal: ServedGoal) -> None: ...
    def on_cancel(self, goal: ServedGoal) -> None:
        """Hear of a cancel. `goal.cancel_requested()` is true by now."""


class ActionServer(Endpoint, Protocol):
    """One of our action servers."""

    def submit(self, request: Any) -> None:
        """Give it a goal as a client would, so that any client can see and cancel that goal."""

    def restore(self, goal_id: bytes, request: Any, cancel_requested: bool) -> ServedGoal:
        """Take up a goal from before a restart. The handler is not asked, and not told."""

    def feedback_is_heard(self) -> bool:
        """Tell whether anybody subscribes to the feedback."""

    def owes_results(self) -> bool:
        """Tell whether the result of a finished goal may not have reached its client yet."""


class TransformBuffer(Protocol):
    """TF's memory and arithmetic. It subscribes to nothing."""

    def insert(self, transform: Any, static: bool) -> None: ...
    def clear(self) -> None:
        """Forget all but the static transforms, which nobody would send again."""

    def look_up(self, frame: str, source: str, nanoseconds: int) -> Any:
        """Return the transform at a ROS time (0 is the latest), or raise LookupError."""

    def apply(self, transform: Any, pose: Any) -> Any:
        """Return a stamped pose, moved by a transform."""


class PluginEntities(Protocol):
    """Keeps track of what one tree's nodes make on the rclpy node."""

    def claim_new(self) -> None:
        """Count what is made from now on as this tree's."""

    def end(self) -> None:
        """Destroy those things, except publishers and clients that may still be sending."""

    def delivered(self) -> bool:
        """Tell whether the subscribers have confirmed the messages of the publishers."""

    def close(self) -> None:
        """Destroy the rest."""


class Types(Protocol):
    """The types that exist."""

    def message_type(self, name: Any) -> MessageKind:
        """Find a type by its name or its class, or raise ValueError. So do the next two."""

    def service_type(self, name: Any) -> ServiceType: ...
    def action_type(self, name: Any) -> ActionType: ...


class Transport(Types, Protocol):
    """One ROS node. Names that it is given may be relative, and are remapped."""

    name: str
    """The node's full name."""
    log: Log
    steady: Clock
    """The clock for timeouts on the network. It runs even when simulated time does not."""

    @property
    def node(self) -> Any:
        """The rclpy node, for plugins only. Raises TreeError if there is none."""

    def track_entities(self) -> PluginEntities:
        """Begin to keep track of one tree's use of `node`. Raises TreeError if there is none."""

    def wall_time(self) -> int:
        """Return the system's time in nanoseconds, as in the timestamps of `Received`."""

    def ros_time(self) -> int:
        """Return ROS time in nanoseconds. A simulated one is 0 at first, and may jump back."""

    def uses_sim_time(self) -> bool: ...
    def given_parameters(self) -> dict[str, Any]:
        """Return the parameters that the node was started with, by their dotted names."""

    def resolve(self, name: str) -> str:
        """Return the full name of a topic or an action, or raise ValueError."""

    def count_publishers(self, full_name: str) -> int:
        """Count a topic's publishers, which is much cheaper than listing them."""

    def publishers(self, topic: str) -> list[PublisherInfo]: ...
    def subscribe(self, kind: MessageKind, topic: str, qos: Qos, depth: int) -> RawSubscription: ...
    def publisher(self, kind: MessageKind, topic: str, qos: Qos, depth: int) -> RawPublisher: ...
    def service_client(self, kind: ServiceType, name: str) -> RawServiceClient: ...
    def action_client(self, kind: ActionType, name: str) -> RawActionClient: ...
    def transform_buffer(self) -> TransformBuffer: ...
    def serve(self, kind: ServiceType, name: str, answer: Callable[[Any], Any]) -> None:
        """Serve a service for as long as the node lives. `answer` returns the response."""

    def serve_later(
        self, kind: ServiceType, name: str, on_request: Callable[[Any, Callable[[Any], None]], None]
    ) -> None:
        """Do the same, but give `on_request` a function to call with the response, now or later."""

    def serve_action(
        self,
        kind: ActionType,
        name: str,
        handler: GoalHandler,
        keep_results: float,
        keeps_goals: bool = False,
    ) -> ActionServer:
        """Serve an action. A result can be asked for during `keep_results` seconds.

        A server that `keeps_goals` over a restart shows that to clients: it latches its feedback.
        """

    def wait(self, timeout: float) -> None:
        """Wait at most so many seconds for something to arrive, and call back for what has."""

    def interrupt(self) -> None:
        """End the current `wait`, or else the next. Any thread may call this."""
