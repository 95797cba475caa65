"""Format 3, rewritten as format 4. A file that names no format may be either."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from bt_py.core.context import NodeSpec
from bt_py.core.data.ports import Output, pointed_key
from bt_py.core.engine.guards import POST_CONDITIONS, PRE_CONDITIONS
from bt_py.core.engine.node import Node
from bt_py.loader.catalog import Catalog
from bt_py.loader.problems import Report
from bt_py.loader.reading.format3_nodes import FORMAT3_NODES
from bt_py.loader.reading.remapping import FORMAT3_CALL, TRUTH, is_remapping

RENAMED_NODES = {
    "FallbackStar": "Fallback",
    "RetryUntilSuccesful": "RetryUntilSuccessful",
    "SubTreePlus": "SubTree",
}
RENAMED_PORTS = {
    "success_threshold": "success_count",
    "failure_threshold": "failure_count",
    "threshold": "success_count",
}
_ONLY_IN_3 = {*RENAMED_NODES, *FORMAT3_NODES, "__shared_blackboard", "__autoremap"}
_ONLY_IN_4 = {
    *PRE_CONDITIONS, *POST_CONDITIONS, "_autoremap", "Script", "ScriptCondition", "Precondition",
    "SequenceWithMemory", "ParallelAll", "AsyncSequence", "AsyncFallback", "UnsetBlackboard",
}  # fmt: skip
_KEY = re.compile(r"(?!(?i:true|false)$)[^\W\d][\w./-]*")


def _walk(specs: Sequence[NodeSpec]) -> Iterator[NodeSpec]:
    stack = list(specs)
    while stack:
        yield (spec := stack.pop())
        stack += spec.children


def refuse_in_format4(spec: NodeSpec, catalog: Catalog, report: Report) -> None:
    """Report one of format 3's own nodes in a file that says it is format 4."""
    if catalog.classes[spec.id] is FORMAT3_NODES[spec.id] and not catalog.allow_unknown:
        nearest = "SequenceWithMemory" if spec.id == "SequenceStar" else "Precondition"
        report.error(spec, f"this node is format 3's; the nearest in format 4 is '{nearest}'")


class Translator:
    """Rewrites the nodes of the files whose `<BehaviorTree>` elements are `trees`.

    Old spellings mean nothing else in format 4, so they are simply accepted. The one thing that
    the formats read differently is `<SubTree port="word">`: a key in 3, and text in 4.
    """

    def __init__(
        self,
        trees: Sequence[NodeSpec],
        declared: bool,
        tree_ids: Collection[str],
        catalog: Catalog,
        report: Report,
    ) -> None:
        self._trees, self._declared, self._tree_ids = trees, declared, tree_ids
        self._catalog, self._report = catalog, report
        self._told = False

    @property
    def is_format3(self) -> bool:
        """Whether the files say that they are format 3, or could be nothing else."""
        return self._declared or self._evidence == {3}

    def translate(self, spec: NodeSpec) -> NodeSpec:
        """Return one node as format 4 has it."""
        name, classes = spec.id, self._catalog.classes
        if not spec.attributes and name in classes:
            return spec
        attributes = {
            port: text[1:] if text.startswith("${") and text.endswith("}") else text
            for port, text in spec.attributes.items()
        }
        if name not in classes:
            if name in self._tree_ids:
                attributes["ID"], name = name, "SubTree"
            spec = spec._replace(id=name)
            name = RENAMED_NODES.get(name, name)
        if name == "SubTree":
            self._translate_call(spec, attributes)
        elif name == "Parallel":
            if "threshold" in attributes:  # it failed only once success was out of reach
                attributes.setdefault("failure_count", "-1")
            for old, new in RENAMED_PORTS.items():
                if old in attributes and new not in attributes:
                    attributes[new] = attributes.pop(old)
        if name in classes:
            self._translate_ports(classes[name], attributes)
        return NodeSpec(name, attributes, spec.children, spec.file, spec.line)

    def _translate_ports(self, cls: type[Node], attributes: dict[str, str]) -> None:
        for name, text in list(attributes.items()):
            port = cls.ports.get(name)
            if isinstance(port, Output) and _KEY.fullmatch(text):
                attributes[name] = f"{{{text}}}"
            elif port is not None and not text and not port.required:
                try:
                    port.check(text, {})
                except ValueError:  # Groot writes a port that was left unset like this
                    del attributes[name]

    def _translate_call(self, spec: NodeSpec, attributes: dict[str, str]) -> None:
        remapped = [port for port in attributes if is_remapping(port)]
        if spec.id == "SubTreePlus":
            attributes["_autoremap"] = attributes.pop("__autoremap", "false")
            attributes[FORMAT3_CALL] = "true"
            return
        shared = attributes.pop("__shared_blackboard", "false")
        try:
            is_shared = TRUTH.convert(shared, {})
        except ValueError as error:
            self._report.error(spec, f"__shared_blackboard: {error}")
            return
        if is_shared:
            attributes["_autoremap"] = attributes[FORMAT3_CALL] = "true"
            for port in remapped:
                if attributes.pop(port).strip("{}") != port:
                    self._report.warn(spec, f"'{port}' has no effect on a shared blackboard")
            return
        for port in remapped:
            text = attributes[port]
            if not text and self.is_format3:
                del attributes[port]
            elif text and pointed_key(text, port) is None and self._names_a_key(spec, port, text):
                attributes[port] = f"{{{text}}}"

    def _names_a_key(self, spec: NodeSpec, port: str, word: str) -> bool:
        if self.is_format3:
            return True
        if self._evidence == {4} or not (_KEY.fullmatch(word) or word in self._keys_passed):
            return False
        readings = (
            f"{port}=\"{word}\" passes the key {{{word}}} in format 3, but the text '{word}' in"
            ' format 4; write BTCPP_format="3" or "4" on <root>'
        )
        if self._evidence or not self._keys_passed:
            self._report.error(spec, readings)
        elif not self._told:
            self._told = True
            self._report.warn(spec, f"read as format 3, as the file has such a key: {readings}")
        return True

    @cached_property
    def _evidence(self) -> set[int]:
        """The formats that alone could load some part of these files."""
        found = set()
        for spec in _walk(self._trees):
            words = {spec.id, spec.attributes.get("ID"), *spec.attributes}
            values, parallel = spec.attributes.values(), "Parallel" in words
            if words & _ONLY_IN_3 or (parallel and words & RENAMED_PORTS.keys()):
                found.add(3)
            if words & _ONLY_IN_4 or (parallel and words & {*RENAMED_PORTS.values()}):
                found.add(4)
            if any(text.startswith("${") for text in values):
                found.add(3)
            if spec.id == "SubTree" and any(pointed_key(text, "=") for text in values):
                found.add(4)
        return found

    @cached_property
    def _keys_passed(self) -> set[str | None]:
        """The words given to a SubTree that are used as keys elsewhere."""
        keys, words = set(), set()
        for spec in _walk(self._trees):
            for port, text in spec.attributes.items():
                keys.add(text if port == "output_key" else pointed_key(text, port))
                if spec.id == "SubTree" and is_remapping(port):
                    words.add(text)
        return keys & words
