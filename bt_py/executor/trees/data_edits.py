"""Takes up an operator's edits of the data files, if the trees can use them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

from bt_py.core.data.blackboard import Blackboard, Data
from bt_py.core.errors import TreeError
from bt_py.core.resolved import ResolvedTree
from bt_py.core.tree import Tree
from bt_py.loader.checks.paths import Contents, PathProblem, dotted
from bt_py.loader.codes import Code
from bt_py.ros.config.data import Content, DataFile
from bt_py.transport.interface import Log


def take_up_edit(key: str, file: DataFile, trees: Sequence[Tree], log: Log) -> None:
    """Give a file's new content to later runs. A bad edit raises TreeError, and changes nothing."""
    old, raw = file.content, file.read()
    if raw == old.raw:
        return
    new = Content(file.path, raw)
    data, before = new.entry(key), old.value()
    findings = [each for tree in trees for each in _findings(tree, data, before)]
    for finding in sorted(findings, key=lambda each: not each.is_certain)[:1]:
        spec = finding.path.node.spec
        reader = f"{spec.label} ({spec.file}:{spec.line}) reads '{finding.path.text}'"
        error = TreeError(f"{finding.problem}; {reader}", file.path, data.line_of(finding.location))
        if finding.is_certain:
            raise error
        log.warning(str(error))
    file.content = new
    log.info(f"data.{key}: the edit of {file.path} applies from now on")


def _findings(tree: Tree, data: Data, old: Any) -> Iterator[PathProblem]:
    resolved = ResolvedTree(tree.root.spec, Blackboard({data.key: data}), tree.context.enums)
    known = {entry: entry.value for _, entry in resolved.passed if not entry.has_writer}
    contents = Contents(resolved.nodes, known | {data: data.value}, tree.context.enums)
    yield from contents.findings()
    # What a script or a message's field can take is not known here, but the old values show it.
    for path in contents.paths:
        kinds = set(map(_kind, contents.follow(path, old)[0].values()))
        for location, value in contents.follow(path, data.value)[0].items():
            if len(kinds) == 1 and not _may_replace(min(kinds), value):
                problem = f"'{dotted(path, location)}' must be {min(kinds)}, not {_kind(value)}"
                yield PathProblem(path, location, Code.BAD_VALUE, problem)


def _may_replace(kind: str, value: Any) -> bool:
    others = {"text": ("a number",), "a list": ("a list of numbers",)}
    is_empty_list = value == [] and kind.startswith("a list")
    return kind == "null" or is_empty_list or _kind(value) in (kind, *others.get(kind, ()))


def _kind(value: Any) -> str:
    if isinstance(value, list):
        return "a list of numbers" if set(map(_kind, value)) == {"a number"} else "a list"
    kinds = {bool: "true or false", Real: "a number", str: "text", dict: "a map"}
    return next((name for kind, name in kinds.items() if isinstance(value, kind)), "null")
