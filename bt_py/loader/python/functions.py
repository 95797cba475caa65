"""Node classes for plain functions. Each parameter is an input port."""

from __future__ import annotations

import inspect
import reprlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar, get_type_hints

from bt_py.core.data.ports import Input, Output
from bt_py.core.data.values import ANY, PortType, is_numpy_bool, port_type
from bt_py.core.engine.base_nodes import Condition, SyncAction
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.result import No, Result
from bt_py.core.status import FAILURE, SUCCESS, Status
from bt_py.loader.python.parts import NodeFunction


class FunctionNode(Node):
    """Calls a function with the values of the node's ports."""

    function: ClassVar[NodeFunction]
    parameters: ClassVar[tuple[inspect.Parameter, ...]]

    def call(self) -> Any:
        """Read every port, so that the function never runs without its data, and call it."""
        by_place, by_name = [], {}
        for each in self.parameters:
            if each.default is each.empty or each.name in self.spec.ports:
                value = getattr(self, self.ports[each.name].attribute)
            else:
                value = each.default
            if each.kind is each.POSITIONAL_ONLY:
                by_place.append(value)
            else:
                by_name[each.name] = value
        return self.function.call(*by_place, **by_name)


class _FunctionCondition(FunctionNode, Condition):
    def check(self) -> Any:
        return self.call()

    def _default_reason(self) -> str:
        return f"{self.name} is false"


class _FunctionAction(FunctionNode, SyncAction):
    returns = Output(object, description="where to store what the function returns")

    def tick(self) -> Result:
        answer = self.call()
        if isinstance(answer, No):
            return self.fail(answer.reason)
        if "returns" in self.spec.ports:
            self.returns = answer
            return SUCCESS
        if isinstance(answer, Status):
            return answer
        if answer is None or isinstance(answer, bool) or is_numpy_bool(answer):
            return SUCCESS if answer is None or answer else FAILURE
        raise TreeError(
            f"the function returned {reprlib.repr(answer)}; return None, True or False,"
            ' or store the value with returns="{key}"'
        )


def class_for(function: NodeFunction) -> type[Node]:
    """Make a function's node class, or raise ValueError."""
    call = function.call
    if not callable(call) or (isinstance(call, type) and issubclass(call, Node)):
        raise ValueError(f"expected a function, got {reprlib.repr(call)}")
    if inspect.iscoroutinefunction(call) or inspect.isgeneratorfunction(call):
        raise ValueError("a function must end within a tick; for longer work, write a node class")
    base = _FunctionCondition if function.is_condition else _FunctionAction
    parameters = _parameters(call)
    members: dict[str, object] = {"function": function, "parameters": parameters}
    members["also_writes"] = ()  # a function is not given the blackboard
    for each in parameters:
        if each.name == "name" or each.name in base.ports:
            raise ValueError(f"a parameter cannot be called '{each.name}', which bt_py uses")
        default = f"{{{each.name}}}" if each.default is each.empty else None
        port = Input(_type_of(call, each.name), name=each.name, default=default)
        members[f"port_{each.name}"] = port
    named = getattr(call, "func", call)  # a partial has no name of its own
    members["__module__"] = getattr(named, "__module__", None) or "__main__"
    return type(getattr(named, "__name__", type(named).__name__).strip("<>"), (base,), members)


def _parameters(call: Callable[..., Any]) -> tuple[inspect.Parameter, ...]:
    try:
        found = inspect.signature(call).parameters.values()
    except ValueError:  # some built-in functions do not tell
        return ()
    return tuple(each for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))


def _type_of(call: Callable[..., Any], parameter: str) -> PortType[Any]:
    """Return the type that a parameter is annotated with, if a port can have it."""
    with suppress(NameError, TypeError):
        return port_type(get_type_hints(getattr(call, "func", call)).get(parameter, object))
    return ANY
