"""Checks a new value of a `blackboard.<key>` parameter against the trees that would get it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

from bt_py.core.data.arguments import Key
from bt_py.core.data.blackboard import Entry
from bt_py.core.engine.guards import PRE_CONDITIONS
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError, did_you_mean
from bt_py.core.tree import Tree
from bt_py.loader.checks.node_checks import misfit
from bt_py.ros.nodes.fields import MessageScript
from bt_py.ros.resources import resources_of
from bt_py.script import Program, ScriptError, ScriptInput, parse
from bt_py.script.operands import Trial
from bt_py.script.tokens import quote


def check_key(
    key: str, value: Any, trees: Sequence[Tree], given: Collection[str], group: str = "blackboard"
) -> None:
    """Raise TreeError if no tree uses the key, or a port or a script cannot take the value.

    A key that has been `given` a value before counts as used: a node may read it without a port.
    """
    known = {*given, *(each for tree in trees for each in tree.blackboard.entries)}
    if trees and key not in known:
        hint = did_you_mean(key, known)
        hint = hint or "; if a node reads it without a port, give it a value at the start"
        raise TreeError(f"parameter '{group}.{key}': no tree uses that key{hint}")
    for tree in trees:
        for node, port, problem in _misfits(tree, key, value):
            place = f"port '{port}' of {node.node_path}"
            raise TreeError(f"parameter '{group}.{key}': {place}: {problem}")


def _misfits(tree: Tree, key: str, value: Any) -> Iterator[tuple[Node, str, str]]:
    entry, enums = tree.blackboard.entries.get(key), tree.context.enums
    for node in tree.nodes:
        for name, port in node.ports.items():
            given = port.argument(node.spec.ports)
            reads = isinstance(given, Key) and port.direction != "output"
            is_reader = reads and node.blackboard.entry(given.name) is entry  # type: ignore[union-attr]
            if is_reader and (problem := misfit(node.spec, port, value, enums)):
                yield node, name, problem
            bound = node.bindings.get(port.attribute) if port.read_once else None
            if entry is not None and bound and entry in bound.sources() and entry.value != value:
                yield node, name, "it is read once, so its key cannot change"
        if entry is not None:
            yield from _script_misfits(node, entry, value)
    for reader in resources_of(tree.context).field_readers:
        try:
            if reader.entry is entry:
                reader.path.convert(value, enums)
        except ValueError as error:
            yield reader.node, reader.port, str(error)


def _script_misfits(node: Node, entry: Entry, value: Any) -> Iterator[tuple[Node, str, str]]:
    enums = node.context.enums
    for name, script, is_condition in _scripts(node):
        port = node.ports.get(name)
        reads = port.reads(script, enums) if port else script.reads(enums)
        entries = {key: node.blackboard.entry(key) for key in (*reads, *script.writes())}
        if entry in entries.values() and (
            problem := Trial(entries, entry, enums).misfit(script, value, is_condition)
        ):
            yield node, name, f"script {quote(script.text)}: {problem}"


def _scripts(node: Node) -> Iterator[tuple[str, Program, bool]]:
    """Yield a node's scripts, each with its attribute and whether it must give true or false."""
    for name, condition in node.spec.conditions.items():
        if isinstance(condition, Program):
            yield name, condition, name in PRE_CONDITIONS
    for name, port in node.ports.items():
        if isinstance(port, ScriptInput | MessageScript):
            given, script = port.argument(node.spec.ports), None
            if isinstance(given, Program):
                script = given
            elif isinstance(given, Key):
                text = node.blackboard.entry(given.name).value
                with suppress(ScriptError):
                    script = parse(text) if isinstance(text, str) else None
            if script is not None:
                yield name, script, isinstance(port, MessageScript) or port.condition
