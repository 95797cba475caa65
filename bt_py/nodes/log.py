"""The Log node."""

from __future__ import annotations

from collections.abc import Callable, Collection
from enum import IntEnum
from functools import partial

from bt_py.core.data.arguments import Argument, Constant
from bt_py.core.data.ports import Fixed, Input, PortOwner
from bt_py.core.data.values import Enums
from bt_py.core.engine.base_nodes import SyncAction
from bt_py.core.engine.facts import Facts
from bt_py.core.result import Result
from bt_py.core.status import SUCCESS
from bt_py.script.fields import show
from bt_py.script.text import Placeholder, Template


class Level(IntEnum):
    """ROS's log levels, which are Python's too."""

    DEBUG = 10
    INFO = 20
    WARN = WARNING = 30
    ERROR = 40


class _Message(Input[Callable[[], str]]):
    """Text in which `{key}` and `{key.field}` stand for values. The node calls it to get that."""

    def parse(self, attribute: str, text: str) -> Argument:
        return Constant(text)

    def check(self, argument: Argument, enums: Enums) -> None:
        """Accept any text."""

    def reads(self, argument: Argument, enums: Enums) -> Collection[str]:
        return [place.path for place in Template(argument.text).places if not place.is_escaped]

    def bind(self, node: PortOwner, argument: Argument | None) -> None:
        template = Template("" if argument is None else argument.text)
        entries = {place: node.blackboard.entry(place.path) for place in template.places}

        def text_for(place: Placeholder) -> str:
            return place.written[1:-1] if place.is_escaped else show(entries[place])

        node.bindings[self.attribute] = Fixed("", partial(template.fill, text_for))


class Log(SyncAction):
    """Writes a line to the log, and succeeds. A missing value does not make it fail."""

    node_facts = Facts(acts=False, ends_with=frozenset([SUCCESS]))
    message = _Message(description="text; {key} and {key.field} stand for values")
    level = Input(Level, default=Level.INFO, description="DEBUG, INFO, WARN or ERROR")

    def tick(self) -> Result:
        self.context.log(self.level, f"{self.node_path}: {self.message()}")
        return SUCCESS
