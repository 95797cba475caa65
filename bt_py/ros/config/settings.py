"""The executor's parameters: declared once, checked without ROS."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.data.feed import Feed
from bt_py.core.errors import TreeError, did_you_mean
from bt_py.ros.config.data import DataFile, nested
from bt_py.ros.config.feeds import (
    FeedSettings,
    UnconnectedFeed,
    feed_option,
    feed_parameters,
    feed_settings,
)
from bt_py.ros.config.missions import OPTIONS, MissionSettings, read_missions
from bt_py.ros.config.options import (
    RATE,
    choice,
    name_list,
    name_text,
    number,
    parameter,
    plain,
    port_number,
    positive,
)
from bt_py.verify.rules import Rule, read_rules


@dataclass
class Settings:
    """What every node that runs trees takes. Only `live` parameters change once configured."""

    plugins: tuple[str, ...] = parameter(
        (), name_list, "Python modules or .py files with node classes"
    )
    cancel_timeout: float = parameter(
        2.0, positive, "Seconds a cancelled goal may take to end", live=True
    )
    guardian: bool = parameter(
        True, plain(bool), "Start a process that cancels the goals if this one dies or is stuck"
    )
    stall_timeout: float = parameter(
        2.0,
        number("0.1 or more seconds", lambda value: value >= 0.1),
        "Seconds the loop may be stuck before the guardian cancels the goals",
        live=True,
    )
    viewer: bool = parameter(False, plain(bool), "Serve the web viewer")
    viewer_port: int = parameter(0, port_number, "The viewer's port; 0 is any free one")
    monitor_host: str = parameter("127.0.0.1", plain(str), "The address that monitors listen on")
    record_dir: str = parameter("", plain(str), "A folder in which to record each run")
    record_max_mb: float = parameter(
        100.0, number("1 or more", lambda value: 1 <= value < math.inf), "A recording's size limit"
    )
    blackboard: dict[str, Any] = field(default_factory=dict)
    data_files: dict[str, DataFile] = field(default_factory=dict)
    topics: dict[str, FeedSettings] = field(default_factory=dict)
    rules: dict[str, Rule] = field(default_factory=dict)
    foreign: dict[str, Any] = field(default_factory=dict, compare=False)
    """What a parameter file gives the node that is not ours. It may be a plugin's."""

    @property
    def manages_itself(self) -> bool:
        """Whether the node configures and activates by itself."""
        return False

    @classmethod
    def declarations(cls) -> dict[str, Mapping[str, Any]]:
        """Return each plain parameter's `convert`, `about` and `live`, by name."""
        return {each.name: each.metadata for each in fields(cls) if each.metadata}

    def load(self, parameters: Mapping[str, Any]) -> list[str]:
        """Take parameters by their dotted names, and return the names that are not ours."""
        declared, groups, foreign = self.declarations(), dict[str, dict[str, Any]](), []
        feeds = feed_parameters(parameters)
        rules = {name: parameters[name] for name in parameters if name.partition(".")[0] == "rules"}
        self.rules = self.rules | read_rules(rules)
        for name, value in parameters.items():
            group, _, key = name.partition(".")
            try:
                if name in declared:
                    setattr(self, name, declared[name]["convert"](value))
                elif group == "blackboard" and key:
                    self.blackboard[key] = value
                elif group == "data" and key and isinstance(value, str):
                    if not key.isidentifier():
                        raise ValueError("expected data.<key>: FILE, with one word as the key")
                    self.data_files = self.data_files | {key: DataFile(value)}
                elif name in feeds:
                    key, _, option = key.rpartition(".")
                    groups.setdefault(key, {})[option] = feed_option(key, option, value)
                elif name not in rules:
                    foreign.append(name)
            except ValueError as error:
                raise TreeError(f"parameter '{name}': {error}") from None
        for key, options in groups.items():
            self.topics[key] = feed_settings(key, options)
        for key in self.topics.keys() & self.blackboard.keys():
            raise TreeError(f"parameter 'blackboard.{key}': that key is fed by a topic")
        for key in self.data_files:
            if key in self.topics or any(key == it.partition(".")[0] for it in self.blackboard):
                raise TreeError(f"parameter 'data.{key}': topics or blackboard has that key too")
        return foreign

    def refuse_near_miss(self, name: str) -> None:
        """Raise if a foreign name, which might be a plugin's, looks like a mistyped one of ours."""
        head = name.partition(".")[0]
        known = [*self.declarations(), "blackboard", "rules"]
        if head != "topics" and name.count(".") > 1:  # other nodes have a `topic`, or `topics`
            known.append("topics")
        if hint := did_you_mean(head, known, cutoff=0.85):
            raise TreeError(f"unknown parameter '{name}'{hint}")

    def make_blackboard(self, feeds: Mapping[str, Feed] | None = None) -> Blackboard:
        """Make a root blackboard with the initial values. Without `feeds`, those stay empty."""
        if feeds is None:
            feeds = {key: UnconnectedFeed(key, each) for key, each in self.topics.items()}
        data = {key: file.content.entry(key) for key, file in self.data_files.items()}
        return Blackboard({**feeds, **data, **self.initial_values()})

    def initial_values(self) -> dict[str, Any]:
        """Return the values under `blackboard`. Its maps and lists are new ones each time."""
        return nested(self.blackboard, taken=self.topics)


@dataclass
class ExecutorSettings(Settings):
    """The parameters of `bt_executor`."""

    tree_file: str = parameter("", plain(str), "The tree; read again by ~/reload", live=True)
    tree_folders: tuple[str, ...] = parameter(
        (), name_list, "Folders with further trees; read again by ~/reload", live=True
    )
    main_tree: str = parameter("", name_text, "Which of the file's trees to run", live=True)
    tick_rate: float = parameter(20.0, RATE, "Ticks a second, at most 1000", live=True)
    autostart: bool = parameter(True, plain(bool), "Configure, activate and start by itself")
    on_finish: str = parameter(
        "hold", choice("hold", "repeat", "exit"), "hold, repeat or exit", live=True
    )
    startup_timeout: float = parameter(
        5.0,
        number("0 or more seconds", lambda value: value >= 0),
        "Seconds the first tick waits for feeds and servers",
        live=True,
    )
    wait_for_nodes: tuple[str, ...] = parameter(
        (), name_list, "Lifecycle nodes that must be active first"
    )
    checkpoint_file: str = parameter("", plain(str), "Where a run is saved, to outlast a restart")
    keep: tuple[str, ...] = parameter(
        (), name_list, "Keys that carry over from each run or mission to the next"
    )
    groot: bool = parameter(False, plain(bool), "Serve Groot2's monitoring protocol")
    groot_port: int = parameter(1667, port_number, "The port for Groot2")
    missions: dict[str, MissionSettings] = field(default_factory=dict)

    @property
    def manages_itself(self) -> bool:
        return self.autostart

    def load(self, parameters: Mapping[str, Any]) -> list[str]:
        ours = {name: value for name, value in parameters.items() if name.startswith("missions.")}
        self.missions = self.missions | read_missions(ours)
        foreign = super().load({name: parameters[name] for name in parameters if name not in ours})
        if self.missions and self.on_finish == "repeat":
            raise TreeError("parameter 'on_finish': a mission cannot repeat; use hold or exit")
        for key in self.keep:
            if key in self.topics:
                raise TreeError(f"parameter 'keep': the key '{key}' is fed by a topic")
            if key in self.data_files:
                raise TreeError(f"parameter 'keep': the key '{key}' is a file's data")
            if not key or key.startswith("@"):
                raise TreeError(f"parameter 'keep': '{key}' cannot be a key of the main tree")
        return foreign

    def refuse_near_miss(self, name: str) -> None:
        head, *rest = name.split(".")
        meant = len(rest) > 1 and rest[-1] in OPTIONS
        if meant and (hint := did_you_mean(head, ["missions"], cutoff=0.85)):
            raise TreeError(f"unknown parameter '{name}'{hint}")
        super().refuse_near_miss(name)

    def make_blackboard(self, feeds: Mapping[str, Feed] | None = None) -> Blackboard:
        blackboard = super().make_blackboard(feeds)
        for key in self.keep:  # so that no check takes its first value for the only one
            blackboard.entry(key).has_writer = True
        return blackboard

    def tree_sources(self) -> tuple[str, tuple[str, ...]]:
        """Return the file or folder to load, and the further folders."""
        if not self.tree_file and not self.tree_folders:
            raise TreeError("parameter 'tree_file' is required, or else 'tree_folders'")
        return self.tree_file or self.tree_folders[0], self.tree_folders
