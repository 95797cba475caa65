"""The rest of the robot as a test plays it: ROS in memory, with its topics and servers."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, NoReturn

from bt_py.core.data.feed import Feed
from bt_py.core.engine.node import Node
from bt_py.core.errors import NoData, TreeError, did_you_mean
from bt_py.core.selection import names_of
from bt_py.core.status import RUNNING
from bt_py.nav2.nodes.clients import Nav2Action
from bt_py.ros import AsyncAction, RosAction, RosService
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.config.settings import Settings
from bt_py.ros.nodes.node_clients import NodeClient
from bt_py.ros.nodes.topic_nodes import PublishingNode
from bt_py.ros.requests.client import ActionClient
from bt_py.ros.requests.service import ServiceClient
from bt_py.ros.resources import TreeResources, resources_of
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.chosen import Choose
from bt_py.ros.topics.publisher import TopicPublisher
from bt_py.script.text import TextEntry
from bt_py.testing.errors import UsageError, refuse
from bt_py.testing.ros_nodes import PlayedNode
from bt_py.testing.scripted import ScriptedNode
from bt_py.testing.servers import TICK_FIRST, PlayedAction, PlayedService
from bt_py.testing.stand_ins import StandIn, describe_replies
from bt_py.testing.topics import Topics
from bt_py.transport.memory.transport import MemoryTransport

__tracebackhide__ = True
_UNKNOWN_TYPE = "unknown/Unknown"
_ROUNDING = 0.6e-9  # the clock counts whole nanoseconds


class _Use(NamedTuple):
    """A way for nodes to use a ROS name."""

    cls: type[Node]
    attribute: str
    noun: str
    method: str


_ACTION = _Use(RosAction, "action_name", "action", "server")
_SERVICE = _Use(RosService, "service_name", "service", "service")
_NODE = _Use(NodeClient, "node", "ROS node", "ros_node")
_TOPIC = _Use(PublishingNode, "topic_name", "published topic", "published")


class PlayedResources(TreeResources):
    """What a tree under test has at `context.host`."""

    def __init__(self, robot: PlayedRobot) -> None:
        super().__init__(robot.ros)
        self._robot, self._topics = robot, robot.topics

    def feed(self, settings: FeedSettings, key: str = "") -> Feed:
        if self.ros.settings.topics.get(key) is settings:
            return self._topics.shared_feed(settings, key)
        feed = self._topics.subscribe(settings, key)
        self.on_release.callback(self._topics.unsubscribe, feed)
        return feed

    def chosen_feed(self, settings: FeedSettings, key: str, choose: Choose) -> Feed:
        feed = self._topics.add_chosen(super().chosen_feed(settings, key, choose), settings)
        self.on_release.callback(self._topics.unsubscribe, feed)
        return feed

    def awaited_action(self, action_type: Any, name: str) -> ActionClient:
        client = self.action(action_type, name)
        self._robot.expect_goal(client.name, action_type)
        return client

    def awaited_service(self, service_type: Any, name: str) -> ServiceClient:
        client = self.service(service_type, name)
        self._robot.expect_call(client.name, service_type)
        return client


class PlayedRobot:
    """It outlasts the trees. `off_limits` names nodes that must not run."""

    def __init__(self, settings: Settings, off_limits: Collection[str]) -> None:
        self.transport = self.types = MemoryTransport()
        self.ros, self.steady = RosRuntime(self.transport, settings), self.transport.steady
        self.topics = Topics(self.transport, settings.topics)
        self.nodes: dict[Node, ScriptedNode] = {}
        """The nodes of the trees that are running, or are yet to run."""
        self._graph, self._off_limits = self.transport.graph, off_limits
        self._actions: dict[str, PlayedAction] = {}
        self._services: dict[str, PlayedService] = {}
        self._ros_nodes: dict[str, PlayedNode] = {}
        self._awaited: dict[_Use, set[str]] = {_ACTION: set(), _SERVICE: set()}
        """The names that AsyncActions have called so far."""

    def add_nodes(self, nodes: Mapping[Node, ScriptedNode]) -> None:
        """Take a new tree's nodes. Those whose server is played run their own code."""
        others, self.nodes = self.nodes, dict(nodes)
        plays = (
            (self._actions, self.play_action),
            (self._services, self.play_service),
            (self._ros_nodes, self.play_node),
        )
        for servers, play in plays:
            for name in list(servers):
                with suppress(UsageError):  # this tree does not use it
                    play(name)
        self.nodes |= others

    def advance(self, seconds: float) -> None:
        """Deliver what is on its way, and let time pass for the goals' timeouts."""
        end = self.steady.now() + seconds
        self.ros.loop.run_once(0.0)
        while (left := end - self.steady.now()) > _ROUNDING:
            self.ros.loop.run_once(left)

    def play_action(self, name: str) -> PlayedAction:
        """Return the server of an action, and have its clients run their own code."""
        if self._may_be_awaited(_ACTION, name):
            return self._action(self._in_full(name), None)
        name, clients = self._clients(_ACTION, name)
        server = self._action(name, clients[0].action_type)
        if isinstance(clients[0], Nav2Action):
            describe_replies(clients[0], server.kind)
        self._connect(clients)
        return server

    def play_service(self, name: str) -> PlayedService:
        """The same for a service. It may be one of those that every ROS node has."""
        owner, _, last = self._in_full(name).rpartition("/")
        types = [node._services.get(last) for node in self.nodes if isinstance(node, NodeClient)]
        if any(types) and any(self._may_use(node, _NODE, owner) for node in self._names(_NODE)):
            service = self._service(self._in_full(name), next(filter(None, types)))
            self._connect(self._clients(_NODE, owner)[1])
            with suppress(UsageError):  # no RosService calls it too
                self._connect(self._clients(_SERVICE, name)[1])
            return service
        if self._may_be_awaited(_SERVICE, name):
            return self._service(self._in_full(name), None)
        name, clients = self._clients(_SERVICE, name)
        service = self._service(name, clients[0].service_type)
        self._connect(clients)
        return service

    def play_node(self, name: str) -> PlayedNode:
        """The same for another ROS node."""
        name, clients = self._clients(_NODE, name)
        if name not in self._ros_nodes:
            self._ros_nodes[name] = PlayedNode(self._graph, name)
        self._connect(clients)
        return self._ros_nodes[name]

    def expect_goal(self, name: str, action_type: Any) -> None:
        """Play the server of an action that a coroutine awaits."""
        self._action(name, action_type)
        self._awaited[_ACTION].add(name)

    def expect_call(self, name: str, service_type: Any) -> None:
        """The same for a service."""
        self._service(name, service_type)
        self._awaited[_SERVICE].add(name)

    def published(self, name: str) -> list[Any]:
        """Return the messages that the tree has published on a topic."""
        is_open = any(each.name == self._in_full(name) for each in self._publishers())
        sent = self._graph.published[
            self._in_full(name) if is_open else self._find(_TOPIC, name)[0]
        ]
        return [message for node, message in sent if node == self.transport.name]

    def _publishers(self) -> list[TopicPublisher]:
        return self.ros.pool.of_type(TopicPublisher)

    def _action(self, name: str, action_type: Any) -> PlayedAction:
        """Return a server. Its type is None if only a coroutine's later call can tell."""
        kind = self.types.action_type(action_type or _UNKNOWN_TYPE)
        if name not in self._actions:
            hint = partial(self._hint, _ACTION, name)
            self._actions[name] = PlayedAction(self._graph, name, kind, hint)
        elif action_type:
            self._actions[name].kind = kind
        return self._actions[name]

    def _service(self, name: str, service_type: Any) -> PlayedService:
        kind = self.types.service_type(service_type or _UNKNOWN_TYPE)
        if name not in self._services:
            hint = partial(self._hint, _SERVICE, name)
            self._services[name] = PlayedService(self._graph, name, kind, hint)
        elif service_type:
            self._services[name].kind = kind
        return self._services[name]

    def _may_be_awaited(self, use: _Use, name: str) -> bool:
        """Tell whether only an AsyncAction can be meant, which may come to use any name."""
        full_name = self._in_full(name)
        if not (full_name and any(isinstance(node, AsyncAction) for node in self.nodes)):
            return False
        other = _SERVICE if use is _ACTION else _ACTION
        if full_name in self._used(other) - self._used(use):
            return False
        return not any(
            used == full_name or name in names_of(node.spec) or _is_keyed(node, use)
            for node, used in self._names(use).items()
        )

    def _used(self, use: _Use) -> set[str]:
        """Return the full names that the tree is known to use in this way."""
        return {*filter(None, self._names(use).values()), *self._awaited.get(use, ())}

    def _hint(self, use: _Use, name: str) -> str:
        """Say what a test should do whose server has nothing to answer."""
        used = sorted(self._used(use))
        if name in used or not used:
            return TICK_FIRST
        return did_you_mean(name, used) or f"; so far the tree uses only {', '.join(used)}"

    def _clients(self, use: _Use, name: str) -> tuple[str, list[Any]]:
        name, nodes = self._find(use, name)
        clients = [node for node in nodes if names_of(node.spec).isdisjoint(self._off_limits)]
        if not clients:
            raise UsageError(f"the node that uses {name} is in stand_ins, so script it")
        for node in clients:
            assert isinstance(node, StandIn)
            node._finish_for_real()
        return name, clients

    def _connect(self, clients: list[Node]) -> None:
        for node in clients:
            self.nodes[node].run_own_code()
        for node in clients:
            if node.node_status is RUNNING:
                resources_of(node.context).send_requests()

    def _find(self, use: _Use, name: str) -> tuple[str, list[Node]]:
        """Return the full ROS name that a test means, and the nodes that use it."""
        used, full_name = self._names(use), self._in_full(name)
        named = {each for node, each in used.items() if each and name in names_of(node.spec)}
        if named and full_name not in used.values():
            if len(named) > 1:
                raise UsageError(f"{name!r} means {' and '.join(sorted(named))}: name one of them")
            (full_name,) = named
        # A node that reads the name from the blackboard may come to use any.
        keyed = [node for node in used if _is_keyed(node, use)]
        found = [node for node in used if self._may_use(node, use, full_name)] or keyed
        if not (found and full_name):
            self._refuse(use, name)
        return full_name, found

    def _may_use(self, node: Node, use: _Use, full_name: str) -> bool:
        """Tell whether a node has this name now, or has text that keys can fill in to give it."""
        entry = node.bindings.get(use.attribute)
        if not isinstance(entry, TextEntry):
            return self._name_of(node, use) == full_name
        parts = [re.escape(it) if isinstance(it, str) else ".*" for it in entry.template.parts]
        return re.fullmatch("(.*/)?" + "".join(parts).removeprefix(r"\~"), full_name) is not None

    def _refuse(self, use: _Use, name: str) -> NoReturn:
        for other in (_ACTION, _SERVICE, _NODE, _TOPIC):
            if self._in_full(name) in self._used(other):
                raise UsageError(f"{name} is no {use.noun}: use {other.method}({name!r})")
        used = self._names(use)
        names = [each for node in used for each in names_of(node.spec)]
        names += [each.name for each in self._publishers() if use is _TOPIC]
        refuse(use.noun, name, [*filter(None, used.values()), *names])

    def _names(self, use: _Use) -> dict[Node, str]:
        """Return the full name that each such node uses now. It is empty if there is none."""
        return {node: self._name_of(node, use) for node in self.nodes if isinstance(node, use.cls)}

    def _name_of(self, node: Node, use: _Use) -> str:
        try:
            return self._in_full(getattr(node, use.attribute))
        except (NoData, TreeError):  # its key has no value yet
            return ""

    def _in_full(self, name: str) -> str:
        try:
            return self.transport.resolve(name)
        except ValueError:
            return ""


def _is_keyed(node: Node, use: _Use) -> bool:
    return bool(getattr(node.bindings.get(use.attribute), "key", ""))
