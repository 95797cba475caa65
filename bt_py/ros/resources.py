"""What a ROS node offers to one tree: `self.context.host` to that tree's nodes."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import ExitStack
from functools import partial
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from bt_py.core.context import Context
from bt_py.core.data.blackboard import Blackboard, Entry
from bt_py.core.data.feed import EventFeed, Feed
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.run import RunResources
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.pool import R, Resource
from bt_py.ros.requests.client import ActionClient
from bt_py.ros.requests.run_requests import RunRequests
from bt_py.ros.requests.service import ServiceClient
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.chosen import Choose, FeedChoices, fill_in
from bt_py.ros.topics.events import EventSource
from bt_py.ros.topics.feeds import TopicFeed
from bt_py.ros.topics.publisher import TopicPublisher
from bt_py.ros.topics.tf_feed import TransformFeed
from bt_py.transport.interface import ActionType, PluginEntities, ServiceType, Types
from bt_py.transport.messages import FieldPath

P = ParamSpec("P")
T = TypeVar("T")


class _Leftovers(Resource):
    """What a released tree has made on the rclpy node, until its last messages are through."""

    def __init__(self, entities: PluginEntities) -> None:
        self._entities = entities

    def busy(self) -> bool:
        return not self._entities.delivered()

    def close(self) -> None:
        self._entities.close()


class FieldReader(NamedTuple):
    """A port, such as `goal.speed`, that puts an entry's value into a message."""

    node: Node
    port: str
    entry: Entry
    path: FieldPath


def _open_action(ros: RosRuntime, kind: ActionType, name: str) -> ActionClient:
    return ros.goals.open_client(kind, name)


def _open_service(ros: RosRuntime, kind: ServiceType, name: str) -> ServiceClient:
    return ServiceClient(ros.transport, kind, name)


class TreeResources(RunResources):
    """One tree's goals, and its share of the clients, publishers and feeds of the node.

    A type is given by its name or its class.
    """

    def __init__(self, ros: RosRuntime) -> None:
        self.ros = ros
        self.types: Types = ros.transport
        self.steady = ros.steady
        self.stamp = ros.clock.stamp
        self.requests = RunRequests(ros, self.action)
        self.shared: dict[Hashable, Resource] = {}
        self.named_by: dict[Resource, list[list[Entry]]] = {}
        """For a client, the keys from which each of its nodes has made its name at load."""
        self.log_line = ros.log.log
        """Where the nodes' lines go while the tree is being built."""
        self.field_readers: list[FieldReader] = []
        self.on_release = ExitStack()
        """Takes callbacks that undo what the tree's nodes have set up."""
        self.on_retire = ExitStack()
        """The same, for whatever would run the nodes' code between ticks."""
        self.before_start: list[Callable[[], None]] = []
        """Called each time that a run looks whether it can start, so before its first tick."""
        self._choices: FeedChoices | None = None
        self._own: dict[Hashable, object] = {}
        self._entities: PluginEntities | None = None

    @property
    def node(self) -> Any:
        """The rclpy node, for plugins. What they make on it is destroyed with this tree."""
        if self._entities is None:
            self._entities = self.ros.transport.track_entities()
            self.on_retire.callback(self._destroy_entities, self._entities)
        self._entities.claim_new()
        return self.ros.transport.node

    def share(
        self, create: Callable[Concatenate[RosRuntime, P], R], *details: P.args, **named: P.kwargs
    ) -> R:
        """Return `create(ros, *details)`. Trees that give the same details get the same one."""
        key = (create, repr((details, named)))  # as text, since a detail may hold a list
        if key not in self.shared:
            pool = self.ros.pool
            self.shared[key] = pool.acquire(key, lambda: create(self.ros, *details, **named))
        return cast(R, self.shared[key])

    def own(self, create: Callable[[TreeResources], T]) -> T:
        """Return `create(self)`, made once for this tree and shared with no other."""
        if create not in self._own:
            self._own[create] = create(self)
        return cast(T, self._own[create])

    def resolve(self, name: str, noun: str = "topic") -> str:
        """Return the full form of a name, or raise TreeError."""
        try:
            return self.ros.transport.resolve(name)
        except ValueError:
            rule = "each part has only ASCII letters, digits and _, and starts with no digit"
            raise TreeError(f"'{name}' is not a valid {noun} name: {rule}") from None

    def action(self, action_type: Any, name: str) -> ActionClient:
        """Return the client of an action."""
        self.resolve(name, "action")
        return self.share(_open_action, self.types.action_type(action_type), name)

    def service(self, service_type: Any, name: str) -> ServiceClient:
        """Return the client of a service."""
        self.resolve(name, "service")
        return self.share(_open_service, self.types.service_type(service_type), name)

    def awaited_action(self, action_type: Any, name: str) -> ActionClient:
        """Return the client for a goal that a coroutine awaits, which nobody knew of at load."""
        return self.action(action_type, name)

    def awaited_service(self, service_type: Any, name: str) -> ServiceClient:
        """The same for a service."""
        return self.service(service_type, name)

    def publisher(
        self, message_type: Any, topic: str, qos: str = "reliable", depth: int = 10
    ) -> TopicPublisher:
        """Return a publisher."""
        self.resolve(topic)
        return self.share(TopicPublisher, self.types.message_type(message_type), topic, qos, depth)

    def make_blackboard(self) -> Blackboard:
        """Make a root blackboard with the feeds and the first values that the parameters give."""

        def filled_in(settings: FeedSettings) -> FeedSettings:
            return fill_in(settings, blackboard)

        feeds = {}
        for key, settings in self.ros.settings.topics.items():
            try:
                if settings.chosen_by:
                    feeds[key] = self.chosen_feed(settings, key, partial(filled_in, settings))
                else:
                    feeds[key] = self.feed(settings, key)
            except (ValueError, TreeError) as error:
                raise TreeError(f"parameter 'topics.{key}': {error}") from None
        blackboard = self.ros.settings.make_blackboard(feeds)
        return blackboard

    def feed(self, settings: FeedSettings, key: str = "") -> Feed:
        """Return a feed. `key` names it, if it is on the blackboard."""
        topic = self.resolve(settings.topic)
        if not settings.events:
            kind = TransformFeed if settings.source_frame else TopicFeed
            return self.share(kind, key or settings.topic, settings)
        if key:
            source = self.share(EventSource, key, settings)
        else:  # a node's own queue, which ends with its tree
            source = EventSource(self.ros, settings.topic, settings)
            self.shared[source] = self.ros.pool.acquire(source, lambda: source)
            self.on_retire.callback(source.stop_listening)
        return EventFeed(source.key, topic, source.queue(), settings.fall_back)

    def chosen_feed(self, settings: FeedSettings, key: str, choose: Choose) -> Feed:
        """Return a feed that stands for whichever `choose` gives the settings of."""
        if self._choices is None:
            self._choices = FeedChoices(self.ros, self.feed, self._unshare)
            self.before_start.append(self._choices.follow)
            self.on_retire.callback(self._choices.close)
        return self._choices.add(key, settings, choose)

    def _unshare(self, resource: Resource) -> None:
        for key in [key for key, each in self.shared.items() if each is resource]:
            del self.shared[key]
            self.ros.pool.release([key])

    def follow_keys(self) -> None:
        """Subscribe to the topics that the tree's keys choose now."""
        if self._choices is not None:
            self._choices.follow()

    def missing(self, timeout: float, since: float = 0.0) -> list[Resource]:
        """Return the resources that are not ready, and have had less than `timeout` seconds."""
        for prepare in self.before_start:
            prepare()
        now = self.steady.now()
        young = (r for r in self.shared.values() if now - max(r.opened_at, since) < timeout)
        return [
            resource for resource in young if not resource.ready() and self._is_settled(resource)
        ]

    def _is_settled(self, resource: Resource) -> bool:
        names = self.named_by.get(resource, [[]])
        return any(not any(key.has_writer for key in keys) for keys in names)

    def drop_requests(self) -> None:
        self.requests.drop_submitted()
        if self._entities is not None:  # this tree's code is about to run
            self._entities.claim_new()

    def send_requests(self) -> None:
        self.requests.send_submitted()

    def halt_goals(self) -> None:
        self.requests.halt_all()

    def cancel_goals(self) -> None:
        self.requests.cancel_all()

    def release(self) -> None:
        self.ros.pool.release(self.shared.keys())
        self.shared = {}
        self.retire()
        self.on_release.close()

    def retire(self) -> None:
        """End the callbacks of a tree that will not be ticked. What it shares stays open."""
        self.on_retire.close()

    def _destroy_entities(self, entities: PluginEntities) -> None:
        entities.end()
        leftovers = _Leftovers(entities)
        self.ros.pool.acquire(leftovers, lambda: leftovers)
        self.ros.pool.release([leftovers])


def resources_of(context: Context) -> TreeResources:
    """Return the ROS side of the program that a tree runs in."""
    if context.host is None:
        raise TreeError("this node needs ROS: run the tree with bt_executor")
    return cast(TreeResources, context.host)
