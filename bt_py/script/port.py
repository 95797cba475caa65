"""The port that holds a script."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from bt_py.core.data.arguments import Argument, Constant, Key
from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.ports import Fixed, Input, PortOwner
from bt_py.core.data.values import Enums, PortType, as_typed, refusal
from bt_py.core.errors import TreeError
from bt_py.script.program import Program, parse


def _to_program(value: Any, _: Enums) -> Program:
    value = as_typed(value)
    if not isinstance(value, str):
        raise refusal(value, "the text of a script")
    program = parse(value)
    program.check()
    return program


_SCRIPT: PortType[Any] = PortType("script", _to_program)


class ScriptInput(Input[Callable[[], Any]]):
    """A script, which the node runs as `self.<name>()`. A `condition` gives True or False.

    `{key}` means that the text of the script is in that entry.
    """

    def __init__(
        self, *, condition: bool, name: str = "", description: str = "", default: Any = MISSING
    ) -> None:
        super().__init__(_SCRIPT, default=default, name=name, description=description)
        self.condition = condition

    def parse(self, attribute: str, text: str) -> Argument:
        argument = super().parse(attribute, text)
        return argument if isinstance(argument, Key) else parse(text)

    def check(self, argument: Argument, enums: Enums) -> None:
        if isinstance(argument, Constant):
            raise refusal(argument.value, "a script or a key")
        if isinstance(argument, Program):
            argument.check()

    def reads(self, argument: Argument, enums: Enums) -> Collection[str]:
        if isinstance(argument, Program):
            return argument.reads(enums)
        return super().reads(argument, enums)

    def writes(self, argument: Argument) -> Collection[str]:
        return argument.writes() if isinstance(argument, Program) else ()

    def bind(self, node: PortOwner, argument: Argument | None) -> None:
        if isinstance(argument, Program):
            node.bindings[self.attribute] = Fixed("", self._runner(node, argument))
        elif isinstance(argument, Key):
            entry = node.blackboard.entry(argument.name)
            node.bindings[self.attribute] = Fixed("", self._follow(node, entry))
        else:
            super().bind(node, argument)

    def _runner(self, node: PortOwner, program: Program) -> Callable[[], Any]:
        bind = program.bind_condition if self.condition else program.bind
        return bind(node.blackboard, node.context.enums)

    def _follow(self, node: PortOwner, entry: Entry) -> Callable[[], Any]:
        """Make a function that runs whichever script the entry holds at the time."""
        text: str | None = None
        run: Callable[[], Any]

        def follow() -> Any:
            nonlocal text, run
            held = entry.get()
            if type(held) is not str or held != text:
                if held is MISSING:
                    raise TreeError(f"port '{self.name}' reads '{entry.key}', which has no value")
                program: Any = self._convert(node, held)
                run, text = self._runner(node, program), held
            return run()

        return follow
