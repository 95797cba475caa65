"""The `topics.<key>.*` parameters."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from bt_py.core.clock import Clock
from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.feed import Feed
from bt_py.core.errors import TreeError, did_you_mean
from bt_py.ros.config.options import Convert, name_text, plain, positive, qos_name
from bt_py.script import Template, parse

TRANSFORM, POSE = "geometry_msgs/msg/TransformStamped", "geometry_msgs/msg/PoseStamped"
_FRAMES = ("source_frame", "target_frame")
_ONLY_FOR_TOPICS = ("topic", "qos", "wake", "check_stamp", "select", "select_in", "events")
_ONLY_FOR_READINGS = ("if_stale", "check_stamp")
_OF_ROS = ("node", "ns", "namespace")
"""In braces, these are ROS's own substitutions in a name."""


class FeedSettings(NamedTuple):
    """One `topics.<key>` group."""

    topic: str
    type: str
    max_age: float
    field: str = ""
    if_stale: Any = MISSING
    qos: str = "auto"
    wake: bool = False
    check_stamp: bool = True
    fall_back: bool = False
    select: str = ""
    select_in: str = ""
    source_frame: str = ""
    target_frame: str = ""
    events: bool = False

    def names(self) -> dict[str, str]:
        """Return the options that say where its data comes from, in which keys are filled in."""
        return {name: getattr(self, name) for name in (_FRAMES if self.source_frame else ["topic"])}

    @property
    def chosen_by(self) -> tuple[str, ...]:
        """The keys that those options name in braces."""
        keys = (key for text in self.names().values() for key in Template(text).keys)
        return tuple(dict.fromkeys(key.removeprefix("@") for key in keys if key not in _OF_ROS))

    def options(self) -> dict[str, Any]:
        """Return the options from which `feed_settings` makes these settings."""
        implied = {**self._field_defaults, **({"topic": self.topic} if self.source_frame else {})}
        options = self._asdict().items()
        return {name: each for name, each in options if each != implied.get(name, MISSING)}


class UnconnectedFeed(Feed):
    """A feed as the checks see it, with its options and no data."""

    def __init__(self, key: str, settings: FeedSettings) -> None:
        topic, max_age, if_stale = settings.topic, settings.max_age, settings.if_stale
        super().__init__(key, topic, max_age, Clock(), if_stale, settings.fall_back)
        self.events, self.chosen_by = settings.events, settings.chosen_by


def _selecting_script(value: Any) -> str:
    program = parse(plain(str)(value))
    program.check()
    if program.writes():
        raise ValueError("it cannot assign to a message's field; to compare, write ==")
    if any(key.startswith("@") for key in program.reads({})):
        raise ValueError("it can use only the message's fields and constants, not the blackboard")
    return program.text


_FEED: dict[str, Convert] = {
    "topic": name_text,
    "type": plain(str),
    "max_age": positive,
    "field": name_text,
    "if_stale": lambda value: value,
    "qos": qos_name,
    "wake": plain(bool),
    "check_stamp": plain(bool),
    "fall_back": plain(bool),
    "select": _selecting_script,
    "select_in": name_text,
    "source_frame": name_text,
    "target_frame": name_text,
    "events": plain(bool),
}
FEED_FORM = f"topics.<key>.<option> ({', '.join(_FEED)})"


def feed_parameters(names: Iterable[str]) -> set[str]:
    """Return the names under `topics` that are meant for a feed, even if they are mistyped.

    A `/**` section also gives us the `topics` of other nodes, such as twist_mux or a recorder.
    """
    groups: dict[str, list[str]] = {}
    for name in names:
        if name.startswith("topics."):
            groups.setdefault(name.rpartition(".")[0], []).append(name)
    return {name for group in groups.values() if _is_feed(group) for name in group}


def _is_feed(names: list[str]) -> bool:
    given = [name.rpartition(".")[2].lower() for name in names]
    if "max_age" in given:
        return True
    meant = [get_close_matches(option[:100], _FEED, n=1, cutoff=0.75) for option in given]
    options = {close[0] for close in meant if close}
    return all(meant) or bool(options & {"max_age", "if_stale"}) or options >= {"topic", "type"}


def feed_option(key: str, option: str, value: Any) -> Any:
    """Convert the value of `topics.<key>.<option>`, or raise ValueError."""
    if not key or option not in _FEED:
        raise ValueError(f"expected {FEED_FORM}{did_you_mean(option, _FEED) if key else ''}")
    return _FEED[option](value)


def is_transform(options: Mapping[str, Any]) -> bool:
    """Tell whether a feed with these options follows a transform."""
    return any(frame in options for frame in _FRAMES)


def feed_settings(key: str, options: Mapping[str, Any]) -> FeedSettings:
    """Put one feed's converted options together, or raise TreeError."""
    if options.get("events"):
        for option in options.keys() & _ONLY_FOR_READINGS:
            raise TreeError(f"parameter 'topics.{key}.{option}': events have no such option")
        options = {"max_age": math.inf, **options}
    required = [*(_FRAMES if is_transform(options) else ("topic", "type")), "max_age"]
    for option in [*required, "select"] if "select_in" in options else required:
        if options.get(option, "") == "":
            raise TreeError(f"parameter 'topics.{key}.{option}' is required")
    if not is_transform(options):
        return FeedSettings(**options)
    for option in options.keys() & _ONLY_FOR_TOPICS:
        raise TreeError(f"parameter 'topics.{key}.{option}': a transform has no such option")
    full_names = {name.replace("/msg/", "/"): name for name in (TRANSFORM, POSE)}
    type_name = full_names.get(options.get("type", TRANSFORM).replace("/msg/", "/"))
    if type_name is None:
        raise TreeError(f"parameter 'topics.{key}.type': a transform is a {TRANSFORM} or a {POSE}")
    return FeedSettings(**{**options, "topic": "/tf", "type": type_name})
