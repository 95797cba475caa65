"""A plugin with a class for each unknown node, whose methods are left for its owner to write."""

from __future__ import annotations

import json
import keyword
import re
import textwrap
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import Any, get_args

from bt_py.core.data.blackboard import MISSING
from bt_py.core.engine import base_nodes
from bt_py.loader.problems import printable
from bt_py.loader.unknown import UnknownNode, UnknownPort

_PORTS = {"input": "Input", "output": "Output", "inout": "InOut"}
_METHODS = {
    "Condition": {"check(self) -> bool": "Return True or False, at once."},
    "SyncAction": {
        "tick(self) -> Result": "Do the work. Return Status.SUCCESS, or self.fail(why)."
    },
    "StatefulAction": {
        "on_start(self) -> Result": "Begin the work. Return Status.RUNNING, or a result.",
        "on_running(self) -> Result": "Return Status.RUNNING, Status.SUCCESS, or self.fail(why).",
        "on_halted(self) -> None": "Stop the work.",
    },
    "Decorator": {"tick(self) -> Result": "Call self.child.execute(), and return a result."},
    "Control": {"tick(self) -> Result": "Call execute() on self.children, and return a result."},
}
_HEAD = '''"""Nodes to port to Python.

Write a class's methods, and then delete its line `unwritten = True`. Until then the executor
refuses a tree that uses it. A node that only sends a goal, calls a service or tests a topic needs
no class: write <RosAction>, <RosService> or <TopicCondition> in the tree.
"""
'''
_BUILT_IN_NAMES = (
    "bool",
    "int",
    "float",
    "str",
    "list",
    "object",
    "register",
    "NotImplementedError",
)


def plugin_for(nodes: Sequence[UnknownNode]) -> str:
    """Return the text of a plugin."""
    imports = {name for node in nodes for name in (node.base, *_names_used(node))}
    taken, renamed = {*imports, *_BUILT_IN_NAMES}, {}
    parts = [f"{_HEAD}\nfrom bt_py import {', '.join(sorted(imports))}"]
    for node in nodes:
        renamed[node.id] = name = _identifier(node.id, taken)
        taken.add(name)
        parts.append("\n".join(_class(name, node)))
    if any(id != name for id, name in renamed.items()):
        calls = [f"    factory.register({name}, {literal(id)})" for id, name in renamed.items()]
        parts.append("\n".join(["def register(factory):", *calls]))
    return "\n\n\n".join(parts) + "\n"


def literal(value: Any) -> str:
    """Spell plain data as Python code."""
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, float) and value - value != 0:
        return f'float("{value}")'
    return repr(value)


def _names_used(node: UnknownNode) -> list[str]:
    return [_PORTS[each.direction] for each in node.ports] + ["Result"] * (node.base != "Condition")


def _identifier(name: str, taken: Collection[str]) -> str:
    letters = unicodedata.normalize("NFKC", name)
    name = "".join(each if f"a{each}".isidentifier() else "_" for each in letters).lstrip("_")
    name = name if name.isidentifier() else f"n{name}"
    while name in taken or keyword.iskeyword(name):
        name += "_"
    return name


def _class(name: str, node: UnknownNode) -> Iterator[str]:
    yield f"class {name}({node.base}):"
    if node.description:
        about = re.sub(r'["\\]', r"\\\g<0>", printable(node.description))
        yield textwrap.fill(f'"""{about}"""', 100, initial_indent="    ", subsequent_indent="    ",
                            break_long_words=False)  # fmt: skip
        yield ""
    if node.guess and (node.base not in ("Decorator", "Control") or node.ports):
        guess = re.sub(r", which [^;]*", "", printable(node.guess))
        yield from textwrap.wrap(f"Guessed: {guess}", 100, initial_indent="    # ",
                                 subsequent_indent="    # ")  # fmt: skip
    yield "    unwritten = True"
    taken = {*dir(getattr(base_nodes, node.base)), *_PORTS.values(), *_BUILT_IN_NAMES, "Result"}
    for port in node.ports:
        taken.add(attribute := _identifier(port.name, taken))
        start, given = (
            f"    {attribute} = {_PORTS[port.direction]}(",
            [*_arguments(port, attribute)],
        )
        line = f"{start}{', '.join(given)})"
        yield (
            line
            if len(line) <= 100
            else "\n".join([start, *(f"        {it}," for it in given), "    )"])
        )
    for signature, advice in _METHODS[node.base].items():
        yield f'\n    def {signature}:\n        """{advice}"""\n        raise NotImplementedError'


def _arguments(port: UnknownPort, attribute: str) -> Iterator[str]:
    if isinstance(port.type, str):
        yield literal(port.type)
    else:
        yield str(port.type) if get_args(port.type) else port.type.__name__
    if attribute != port.name:
        yield f"name={literal(port.name)}"
    if port.default is not MISSING and (port.default or port.direction != "output"):
        yield f"default={literal(port.default)}"
    if port.description:
        yield f"description={literal(port.description)}"
