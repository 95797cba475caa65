"""The types and fields that a tree names: in ROS nodes, and in scripts that read a feed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from bt_py.core.data.blackboard import Data
from bt_py.core.data.feed import Feed
from bt_py.core.data.values import Enums
from bt_py.core.engine.node import Node
from bt_py.core.model import Argument, Constant, NodeDef
from bt_py.core.resolved import ResolvedNode
from bt_py.loader.catalog import Catalog
from bt_py.loader.checks.paths import Contents, PathRead, dotted, paths_read
from bt_py.loader.codes import Code
from bt_py.loader.problems import Report
from bt_py.ros.checks.script_fields import message_mistakes, path_mistake
from bt_py.ros.nodes.action import RosAction
from bt_py.ros.nodes.fields import FieldInputs, MessageScript, means_now
from bt_py.ros.nodes.service import RosService
from bt_py.ros.nodes.service_condition import ServiceCondition
from bt_py.ros.nodes.topic_nodes import PublishingNode, TopicCondition
from bt_py.ros.requests.verdict import unjudged_fields
from bt_py.script import Program
from bt_py.transport.interface import Types
from bt_py.transport.messages import FieldPath, Kind, MessageKind

Finding = tuple[Code, str]
_REQUESTS = ((RosAction, "action_type", "action"), (RosService, "service_type", "srv"))


class TypeCheck:
    """One of a Factory's `further_checks`. `fed` has the type of each fed key's value.

    A type that `exists` is not loaded for a node that names none of its fields.
    """

    def __init__(
        self, types: Types, fed: Mapping[str, Kind], exists: Callable[[str], bool] = lambda _: False
    ) -> None:
        self._types, self._fed, self._exists = types, fed, exists

    def __call__(self, root: ResolvedNode, in_use: bool, catalog: Catalog, report: Report) -> None:
        """Report every mistake in one tree."""
        nodes, seen, enums = list(root.downwards()), set[int](), catalog.enums
        for node in nodes:
            findings = [*self._in_paths_on_feeds(node)] if self._fed else []
            if id(node.spec) not in seen and catalog.is_exact(node.spec.id):
                seen.add(id(node.spec))
                findings += self._in_ports(node.spec, enums)
            for code, message in findings:
                if code is Code.REPLY_NOT_JUDGED:
                    report.warn(code, node.spec, message)
                else:
                    report.error_if_used(code, in_use, node.spec, message)
        contents = Contents(nodes, {data: data.value for data in root.board.data.values()}, enums)
        for path in contents.paths:
            for code, message in self._in_data(contents, path, enums):
                report.error_if_used(code, in_use, path.node.spec, message)

    def _in_paths_on_feeds(self, node: ResolvedNode) -> Iterator[Finding]:
        for path in paths_read(node):
            kind = self._fed.get(path.entry.key) if isinstance(path.entry, Feed) else None
            if kind is not None and (mistake := path_mistake(kind, path.steps)):
                yield Code.UNKNOWN_FIELD, f"{path.use.attribute} reads '{path.text}', but {mistake}"

    def _in_data(self, contents: Contents, path: PathRead, enums: Enums) -> Iterator[Finding]:
        """Yield what a data file has for a message's field, and that field cannot take."""
        name, port, data = path.use.attribute, path.use.port, path.entry
        if not (isinstance(port, FieldInputs) and path.is_ports_value and isinstance(data, Data)):
            return
        try:
            kind = self._messages(path.node.spec)[port.name]
        except (ValueError, KeyError):
            return
        problems = {
            location: [*_in_field(kind, name, Constant(value), enums)]
            for location, value in contents.follow(path, data.value)[0].items()
        }
        for location in contents.blamed(path, problems):
            code, problem = problems[location][0]
            if code is Code.BAD_VALUE:
                place = f"{data.file}:{data.line_of(location)}"
                yield code, f"{problem}; that is '{dotted(path, location)}' ({place})"

    def _in_ports(self, spec: NodeDef, enums: Enums) -> Iterator[Finding]:
        if self._needs_no_look(spec):
            return
        try:
            messages = self._messages(spec)
        except ValueError as error:
            yield Code.UNKNOWN_TYPE, str(error)
            return
        if _leaves_verdict_open(spec) and "success_if" in messages:
            yield from _in_reply(spec, messages["success_if"])
        for name, argument in spec.ports.items():
            port = spec.cls.find_port(name) if spec.cls else None
            if port is None or port.name not in messages:
                continue
            kind = messages[port.name]
            if isinstance(port, MessageScript) and isinstance(argument, Program):
                for mistake in message_mistakes(argument, kind, enums, has_blackboard=True):
                    yield Code.UNKNOWN_FIELD, f"port '{name}': {mistake}"
            elif port.family:
                sent = argument if isinstance(port, FieldInputs) else None
                yield from _in_field(kind, name, sent, enums)

    def _needs_no_look(self, spec: NodeDef) -> bool:
        """Tell whether a node, such as most of Nav2's, only needs its type to be there."""
        if _leaves_verdict_open(spec):
            return False
        ports = map(spec.cls.find_port, spec.ports) if spec.cls else ()
        if any(port and (port.family or isinstance(port, MessageScript)) for port in ports):
            return False
        for base, attribute, kind in _REQUESTS:
            if isinstance(name := _type_name(spec, base, attribute), str):
                return f"/{kind}/" in name and self._exists(name)
        return False

    def _messages(self, spec: NodeDef) -> Mapping[str, MessageKind]:
        """Return the message that each of a node's ports is about, or raise ValueError."""
        if name := _type_name(spec, RosAction, "action_type"):
            _, goal, feedback, result = self._types.action_type(name)
            return {"goal": goal, "feedback": feedback, "result": result, "success_if": result}
        if name := _type_name(spec, RosService, "service_type"):
            _, request, response = self._types.service_type(name)
            return {"request": request, "response": response, "success_if": response}
        if name := _type_name(spec, PublishingNode, "message_type"):
            return dict.fromkeys(("msg", "stop"), self._types.message_type(name))
        if name := _type_name(spec, TopicCondition, "message_type"):
            return {"code": self._types.message_type(name)}
        return {}


def _type_name(spec: NodeDef, base: type[Node], attribute: str) -> str | type | None:
    """Return a node's type, if it is such a node and its class or its tree fixes the type."""
    if spec.cls is None or not issubclass(spec.cls, base):
        return None
    for port in spec.cls.ports.values():
        if port.attribute == attribute:
            given = port.argument(spec.ports)
            return given.text if isinstance(given, Constant) else None
    fixed = getattr(spec.cls, attribute)
    return fixed if isinstance(fixed, str | type) else None


def _leaves_verdict_open(spec: NodeDef) -> bool:
    """Tell whether a node sends a request, and neither its class nor its tree judges the reply."""
    cls = spec.cls
    if cls is None or not issubclass(cls, RosAction | RosService):
        return False
    if cls.__module__.startswith("bt_py.nav2"):
        return False
    base, hook = (
        (RosAction, "on_result") if issubclass(cls, RosAction) else (RosService, "on_response")
    )
    is_scripted = cls.ports["success_if"].argument(spec.ports) is not None
    return getattr(cls, hook) is getattr(base, hook) and not is_scripted


def _in_reply(spec: NodeDef, reply: MessageKind) -> Iterator[Finding]:
    """A tree that stores such a field, or the whole reply, will look at that itself."""
    is_question = spec.cls is not None and issubclass(spec.cls, ServiceCondition)
    fields = unjudged_fields(reply, is_question)
    stored = {
        name.partition(".")[2].partition(".")[0]
        for name in spec.ports
        if name.partition(".")[0] in ("result", "response")
    }
    if fields and (is_question or stored.isdisjoint([*fields, ""])):
        is_flag = reply.fields[fields[0]].python_type is bool
        example = fields[0] if is_flag else f"{fields[0]} == ..."
        yield (
            Code.REPLY_NOT_JUDGED,
            f"it succeeds whatever the reply's {' and '.join(fields)} may say; write"
            f' success_if="{example}" or the like,'
            ' or success_if="true" if that is meant',
        )


def _in_field(
    kind: MessageKind, name: str, sent: Argument | None, enums: Enums
) -> Iterator[Finding]:
    code = Code.UNKNOWN_FIELD
    try:
        path = FieldPath(kind, name.partition(".")[2])
        code = Code.BAD_VALUE
        if isinstance(sent, Constant) and not means_now(path, sent):
            path.convert(sent.value, enums)
    except ValueError as error:
        yield code, f"port '{name}': {error}"
