"""Format 3's XML, rewritten as format 4's. A file that names no format may be either."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from bt_py.core.data.arguments import Key, read_argument
from bt_py.core.data.ports import Output
from bt_py.core.data.values import port_type
from bt_py.core.engine.guards import CONDITIONS
from bt_py.loader.catalog import Catalog
from bt_py.loader.codes import Code
from bt_py.loader.problems import Report
from bt_py.loader.reading.elements import KINDS, SEQUENCE_STAR, Element, is_remapping, nodes_in
from bt_py.loader.reading.format3_nodes import FORMAT3_NODES

FORMAT3_CALL = "SubTreePlus"
"""A call that format 4 cannot spell: its constants stay text, and `_autoremap` covers `_keys`."""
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
    *CONDITIONS, "_autoremap", "Script", "ScriptCondition", "Precondition",
    "SequenceWithMemory", "ParallelAll", "AsyncSequence", "AsyncFallback", "UnsetBlackboard",
}  # fmt: skip
_KEY = re.compile(r"(?!(?i:true|false)$)[^\W\d][\w./-]*")


class Translation(NamedTuple):
    """The `<BehaviorTree>` elements by ID, and which files are certainly format 3."""

    trees: Mapping[str, Element]
    format3_files: Collection[str]


def translate(
    trees: Mapping[str, Element],
    formats: Mapping[str, str | None],
    catalog: Catalog,
    report: Report,
) -> Translation:
    """Rewrite the trees of those files that may be format 3."""
    translated, format3_files = dict(trees), set[str]()
    for version in ("3", None):
        old = {name: tree for name, tree in trees.items() if formats[tree.file] == version}
        translator = _Translator([*old.values()], version == "3", trees, catalog, report)
        for name, tree in old.items():
            translated[name] = tree._replace(children=[*map(translator.translate, tree.children)])
            if translator.is_format3:
                format3_files.add(tree.file)
    return Translation(translated, format3_files)


def _key_in(text: str, port: str) -> str | None:
    argument = read_argument(text, port)
    return argument.name if isinstance(argument, Key) else None


def refuse_in_format4(node: Element, catalog: Catalog, report: Report) -> None:
    """Report one of format 3's own nodes in a file that says it is format 4."""
    is_accepted = catalog.allow_unknown or SEQUENCE_STAR in node.attributes
    if catalog.classes[node.tag] is FORMAT3_NODES[node.tag] and not is_accepted:
        nearest = "SequenceWithMemory" if node.tag == "SequenceStar" else "Precondition"
        report.error(
            Code.FORMAT_MIX,
            node,
            f"this node is format 3's; the nearest in format 4 is '{nearest}'",
        )


class _Translator:
    """Rewrites the nodes of the files whose `<BehaviorTree>` elements are `trees`.

    Old spellings mean nothing else in format 4, so they are simply accepted. The one thing that
    the formats read differently is `<SubTree port="word">`: a key in 3, and text in 4.
    """

    def __init__(
        self,
        trees: Sequence[Element],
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

    def translate(self, node: Element) -> Element:
        """Return a node and those below it as format 4 has them."""
        tag, classes = node.tag, self._catalog.classes
        attributes = {
            port: text[1:] if text.startswith("${") and text.endswith("}") else text
            for port, text in node.attributes.items()
        }
        if tag not in classes:
            if tag in self._tree_ids:
                attributes["ID"], tag = tag, "SubTree"
            elif tag != FORMAT3_CALL:
                tag = RENAMED_NODES.get(tag, tag)
        if tag == "SubTree":
            tag = self._translate_call(node._replace(tag=tag), attributes)
        elif tag == FORMAT3_CALL and tag not in classes:
            attributes["_autoremap"] = attributes.pop("__autoremap", "false")
        elif attributes and tag not in KINDS:
            self._translate_ports(tag, attributes)
        return Element(tag, attributes, [*map(self.translate, node.children)], node.file, node.line)

    def _translate_ports(self, tag: str, attributes: dict[str, str]) -> None:
        cls = self._catalog.classes.get(tag)
        ports = cls.ports if cls else {}
        if "ID" in attributes and "ID" not in ports:  # format 3 ignores it, so it is a label
            attributes.setdefault("name", attributes.pop("ID"))
        if tag == "Parallel":
            if "threshold" in attributes:  # it failed only once success was out of reach
                attributes.setdefault("failure_count", "-1")
            for old, new in RENAMED_PORTS.items():
                if old in attributes and new not in attributes:
                    attributes[new] = attributes.pop(old)
        for name, text in attributes.items():
            if isinstance(ports.get(name), Output) and _KEY.fullmatch(text):
                attributes[name] = f"{{{text}}}"

    def _translate_call(self, node: Element, attributes: dict[str, str]) -> str:
        """Rewrite the attributes of a SubTree, and return its new tag."""
        remapped = [port for port in attributes if is_remapping(port)]
        shared = attributes.pop("__shared_blackboard", "false")
        try:
            is_shared = port_type(bool).convert(shared, {})
        except ValueError as error:
            self._report.error(Code.BAD_VALUE, node, f"__shared_blackboard: {error}")
            return "SubTree"
        if is_shared:
            attributes["_autoremap"] = "true"
            for port in remapped:
                if attributes.pop(port).strip("{}") != port:
                    self._report.warn(
                        Code.UNKNOWN_ATTRIBUTE,
                        node,
                        f"'{port}' has no effect on a shared blackboard",
                    )
            return FORMAT3_CALL
        for port in remapped:
            text = attributes[port]
            if not text and self.is_format3:
                del attributes[port]
            elif text and _key_in(text, port) is None and self._names_a_key(node, port, text):
                attributes[port] = f"{{{text}}}"
        return "SubTree"

    def _names_a_key(self, node: Element, port: str, word: str) -> bool:
        if self.is_format3:
            return True
        if self._evidence == {4} or not (_KEY.fullmatch(word) or word in self._keys_passed):
            return False
        readings = (
            f"{port}=\"{word}\" passes the key {{{word}}} in format 3, but the text '{word}' in"
            ' format 4; write BTCPP_format="3" or "4" on <root>'
        )
        if self._evidence or not self._keys_passed:
            self._report.error(Code.FORMAT_MIX, node, readings)
        elif not self._told:
            self._told = True
            self._report.warn(
                Code.FORMAT_MIX, node, f"read as format 3, as the file has such a key: {readings}"
            )
        return True

    @cached_property
    def _evidence(self) -> set[int]:
        """The formats that alone could load some part of these files."""
        found = set()
        for node in nodes_in(self._trees):
            words = {node.tag, node.attributes.get("ID"), *node.attributes}
            values, parallel = node.attributes.values(), "Parallel" in words
            if words & _ONLY_IN_3 or (parallel and words & RENAMED_PORTS.keys()):
                found.add(3)
            if words & _ONLY_IN_4 or (parallel and words & {*RENAMED_PORTS.values()}):
                found.add(4)
            if any(text.startswith("${") for text in values):
                found.add(3)
            if node.tag == "SubTree" and any(_key_in(text, "=") for text in values):
                found.add(4)
        return found

    @cached_property
    def _keys_passed(self) -> set[str | None]:
        """The words given to a SubTree that are used as keys elsewhere."""
        keys, words = set(), set()
        for node in nodes_in(self._trees):
            for port, text in node.attributes.items():
                keys.add(text if port == "output_key" else _key_in(text, port))
                if node.tag == "SubTree" and is_remapping(port):
                    words.add(text)
        return keys & words
