"""The executor's parameters: declared once, checked without ROS."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from bt_py.core.blackboard import MISSING, Blackboard
from bt_py.core.clock import Clock
from bt_py.core.errors import TreeError, did_you_mean
from bt_py.core.feed import Feed
from bt_py.core.values import PortType, at_least, port_type, refusal

Convert = Callable[[Any], Any]


def _plain(kind: type) -> Convert:
    return lambda value: port_type(kind).convert(value, {})


def _number(wanted: str, holds: Callable[[float], bool], kind: type = float) -> Convert:
    def convert(value: Any) -> Any:
        number = _plain(kind)(math.inf if value == ".inf" else value)
        if isinstance(value, bool) or not holds(number):
            raise refusal(value, wanted)
        return number

    return convert


def _choice(*choices: str) -> Convert:
    def convert(value: Any) -> str:
        if str(value).lower() not in choices:
            raise refusal(value, f"one of {', '.join(choices)}")
        return str(value).lower()

    return convert


def _names(value: Any) -> tuple[str, ...]:
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise refusal(value, "a list of names")
    return tuple(name.strip() for name in names if name.strip())


_positive = _number("seconds above 0", lambda value: value > 0)
_port = _number("a port number", lambda value: 0 <= value < 65535, int)
_qos = _choice("auto", "reliable", "best_effort", "sensor_data", "latched", "transient_local")
SECONDS: PortType[float] = PortType("float", lambda value, _: _positive(value))
SECONDS_OR_OFF = at_least(0, float)
QOS: PortType[str] = PortType("str", lambda value, _: _qos(value))
RATE = _number("a rate above 0 and at most 1000 Hz", lambda value: 0 < value <= 1000)


class FeedSettings(NamedTuple):
    """One `topics.<key>` group."""

    topic: str
    type: str
    max_age: float
    field: str = ""
    if_stale: Any = MISSING
    qos: str = "auto"
    wake: bool = False


_FEED: dict[str, Convert] = {
    "topic": _plain(str),
    "type": _plain(str),
    "max_age": _positive,
    "field": _plain(str),
    "if_stale": lambda value: value,
    "qos": _qos,
    "wake": _plain(bool),
}


def _parameter(default: Any, convert: Convert, about: str, live: bool = False) -> Any:
    metadata = {"convert": convert, "about": about, "live": live}
    return field(default=default, metadata=metadata)


@dataclass
class Settings:
    """What every node that runs trees takes. Only `live` parameters change once configured."""

    plugins: tuple[str, ...] = _parameter(
        (), _names, "Python modules or .py files with node classes"
    )
    cancel_timeout: float = _parameter(
        2.0, _positive, "Seconds a cancelled goal may take to end", live=True
    )
    viewer: bool = _parameter(False, _plain(bool), "Serve the web viewer")
    viewer_port: int = _parameter(0, _port, "The viewer's port; 0 is any free one")
    monitor_host: str = _parameter("127.0.0.1", _plain(str), "The address that monitors listen on")
    record_dir: str = _parameter("", _plain(str), "A folder in which to record each run")
    record_max_mb: float = _parameter(
        100.0, _number("1 or more", lambda value: 1 <= value < math.inf), "A recording's size limit"
    )
    blackboard: dict[str, Any] = field(default_factory=dict)
    topics: dict[str, FeedSettings] = field(default_factory=dict)

    @classmethod
    def declarations(cls) -> dict[str, Mapping[str, Any]]:
        """Return each plain parameter's `convert`, `about` and `live`, by name."""
        return {each.name: each.metadata for each in fields(cls) if each.metadata}

    def load(self, parameters: Mapping[str, Any]) -> list[str]:
        """Take parameters by their dotted names, and return the names that are not ours."""
        declared, groups, foreign = self.declarations(), dict[str, dict[str, Any]](), []
        for name, value in parameters.items():
            group, _, key = name.partition(".")
            try:
                if name in declared:
                    setattr(self, name, declared[name]["convert"](value))
                elif group == "blackboard" and key:
                    self.blackboard[key] = value
                elif group == "topics":
                    key, _, option = key.rpartition(".")
                    groups.setdefault(key, {})[option] = _feed_option(key, option, value)
                else:
                    foreign.append(name)
            except ValueError as error:
                raise TreeError(f"parameter '{name}': {error}") from None
        for key, options in groups.items():
            for option in ("topic", "type", "max_age"):
                if options.get(option, "") == "":
                    raise TreeError(f"parameter 'topics.{key}.{option}' is required")
            self.topics[key] = FeedSettings(**options)
        for key in self.topics.keys() & self.blackboard.keys():
            raise TreeError(f"parameter 'blackboard.{key}': that key is fed by a topic")
        return foreign

    def refuse_near_miss(self, name: str) -> None:
        """Raise if a foreign name, which might be a plugin's, looks like a mistyped one of ours."""
        known = [*self.declarations(), "blackboard", "topics"]
        hint = did_you_mean(name.partition(".")[0], known, cutoff=0.85)
        if hint:
            raise TreeError(f"unknown parameter '{name}'{hint}")

    def make_blackboard(self, feeds: Mapping[str, Feed] | None = None) -> Blackboard:
        """Make a root blackboard with the initial values. Without `feeds`, those stay empty."""
        if feeds is None:
            feeds = {
                key: Feed(key, each.topic, each.max_age, Clock(), each.if_stale)
                for key, each in self.topics.items()
            }
        blackboard = Blackboard(feeds)
        for key in self.blackboard:
            blackboard[key] = self.initial_value(key)
        return blackboard

    def initial_value(self, key: str) -> Any:
        """Return the value of `blackboard.<key>`; a list is a new one each time."""
        value = self.blackboard[key]
        return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else value


def _feed_option(key: str, option: str, value: Any) -> Any:
    if not key or option not in _FEED:
        hint = did_you_mean(option, _FEED) or f" ({', '.join(_FEED)})"
        raise ValueError(f"expected topics.<key>.<option>{hint}")
    return _FEED[option](value)


@dataclass
class ExecutorSettings(Settings):
    """The parameters of `bt_executor`."""

    tree_file: str = _parameter("", _plain(str), "The tree; read again by ~/reload", live=True)
    main_tree: str = _parameter("", _plain(str), "Which of the file's trees to run", live=True)
    tick_rate: float = _parameter(20.0, RATE, "Ticks a second, at most 1000", live=True)
    autostart: bool = _parameter(True, _plain(bool), "Configure, activate and start by itself")
    on_finish: str = _parameter(
        "hold", _choice("hold", "repeat", "exit"), "hold, repeat or exit", live=True
    )
    startup_timeout: float = _parameter(
        5.0,
        _number("0 or more seconds", lambda value: value >= 0),
        "Seconds the first tick waits for feeds and servers",
        live=True,
    )
    wait_for_nodes: tuple[str, ...] = _parameter(
        (), _names, "Lifecycle nodes that must be active first"
    )
    groot: bool = _parameter(False, _plain(bool), "Serve Groot2's monitoring protocol")
    groot_port: int = _parameter(1667, _port, "The port for Groot2")


def _flatten(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def read_parameters(path: str | os.PathLike[str]) -> dict[str, dict[str, Any]]:
    """Read a ROS parameter file: each node's parameters by dotted name, under its own name."""
    import yaml

    class Loader(yaml.SafeLoader):
        def compose_node(self, parent: Any, index: Any) -> Any:
            if self.check_event(yaml.AliasEvent):
                raise yaml.YAMLError("ROS does not read YAML aliases")
            return super().compose_node(parent, index)

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            return {str(key.value): self.construct_object(value) for key, value in node.value}

    try:
        with open(path, "rb") as file:
            document = yaml.load(file, Loader)
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise TreeError(" ".join(str(error).split()), str(path)) from None
    nodes: dict[str, dict[str, Any]] = {}
    for name, value in _flatten(document if isinstance(document, Mapping) else {}):
        node, found, parameter = name.partition(".ros__parameters.")
        if not found:
            raise TreeError(f"'{name}' is not under <node name>: ros__parameters:", str(path))
        nodes.setdefault(node.replace(".", "/"), {})[parameter] = value
    if not nodes:
        raise TreeError("it has no parameters under <node name>: ros__parameters:", str(path))
    return nodes


def read_params_file(path: str | os.PathLike[str]) -> ExecutorSettings:
    """Read the settings that a parameter file gives to a node that runs trees."""
    nodes = read_parameters(path)
    names = ("*", "**", "bt_executor", "bt_navigator")
    ours = [each for name, each in nodes.items() if name.rpartition("/")[2] in names]
    settings = ExecutorSettings()
    try:
        parameters = {key: value for each in ours or nodes.values() for key, value in each.items()}
        for name in settings.load(parameters):
            settings.refuse_near_miss(name)
    except TreeError as error:
        raise TreeError(error.message, str(path)) from None
    return settings
