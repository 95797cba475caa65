"""The Log node, and text with `{key}` values in it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from enum import IntEnum
from typing import Any

from bt_py.core.data.arguments import Argument, Constant
from bt_py.core.data.blackboard import Entry
from bt_py.core.data.ports import Fixed, Input, PortOwner
from bt_py.core.data.values import Enums
from bt_py.core.engine.base_nodes import SyncAction
from bt_py.core.engine.facts import Facts
from bt_py.core.result import Result
from bt_py.core.status import SUCCESS
from bt_py.script.fields import show

_PLACE = re.compile(r"\{(@?\w+(?:\.[^\W_]\w*)*)\}")


class Level(IntEnum):
    """ROS's log levels, which are Python's too."""

    DEBUG = 10
    INFO = 20
    WARN = WARNING = 30
    ERROR = 40


class _Template(Input[Callable[[], str]]):
    """Text in which `{key}` and `{key.field}` stand for values. The node calls it to get that."""

    def parse(self, attribute: str, text: str) -> Argument:
        return Constant(text)

    def check(self, argument: Argument, enums: Enums) -> None:
        """Accept any text."""

    def reads(self, argument: Argument, enums: Enums) -> Collection[str]:
        return [name.partition(".")[0] for name in _PLACE.findall(argument.text)]

    def bind(self, node: PortOwner, argument: Argument | None) -> None:
        text = "" if argument is None else argument.text
        places: dict[str, tuple[Entry, tuple[str, ...]]] = {}
        for name in _PLACE.findall(text):
            key, *fields = name.split(".")
            places[name] = node.blackboard.entry(key), tuple(fields)

        def fill() -> Any:
            return _PLACE.sub(lambda match: show(*places[match[1]]), text)

        node.bindings[self.attribute] = Fixed("", fill)


class Log(SyncAction):
    """Writes a line to the log, and succeeds. A missing value does not make it fail."""

    node_facts = Facts(acts=False, ends_with=frozenset([SUCCESS]))
    message = _Template(description="text; {key} and {key.field} stand for values")
    level = Input(Level, default=Level.INFO, description="DEBUG, INFO, WARN or ERROR")

    def tick(self) -> Result:
        self.context.log(self.level, f"{self.node_path}: {self.message()}")
        return SUCCESS
