"""The elements of an XML file, before anything is made of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from bt_py.core.model import NOTHING, Argument

KINDS = ("Action", "Condition", "Control", "Decorator", "SubTree")

SEQUENCE_STAR = "_sequenceStar"
"""Marks a SequenceWithMemory that was exported from a SequenceStar, and still behaves as one."""


class Element(NamedTuple):
    """A node, or any other element, such as `<include>` or `<input_port>`."""

    tag: str
    attributes: Mapping[str, str]
    children: Sequence[Element]
    file: str
    line: int
    given: Mapping[str, Argument] = NOTHING
    """The attributes that Python code gave as values. Their text is only for show."""

    @property
    def label(self) -> str:
        """How a message names it."""
        name = self.attributes.get("name") or self.attributes.get("ID")
        return f"{self.tag} '{name}'" if name and name != self.tag else self.tag


def nodes_in(trees: Iterable[Element]) -> Iterator[Element]:
    """Yield every element inside these `<BehaviorTree>` elements."""
    stack = [root for tree in trees for root in tree.children]
    while stack:
        yield (element := stack.pop())
        stack += element.children


def is_remapping(attribute: str) -> bool:
    """Tell whether an attribute of a SubTree element names a key of the subtree."""
    return attribute not in ("ID", "name") and not attribute.startswith("_")


def with_short_forms(element: Element, kinds: dict[str, str]) -> Element:
    """Rewrite `<Action ID="Dock" at="="/>` as `<Dock at="{=}"/>`, and note the kind in `kinds`."""
    tag, attributes, children, file, line, _ = element
    if attributes and tag != "SubTree":
        if tag in KINDS and attributes.get("ID"):
            attributes = dict(attributes)
            tag = attributes.pop("ID")
            kinds[tag] = element.tag
        if "=" in attributes.values() and tag != "SubTree":
            attributes = {
                port: "{=}" if text == "=" and port != "name" and "." not in port else text
                for port, text in attributes.items()
            }
    if tag == "SequenceWithMemory" and SEQUENCE_STAR in attributes:
        return with_short_forms(Element("SequenceStar", attributes, children, file, line), kinds)
    if children:
        children = [with_short_forms(child, kinds) for child in children]
    elif attributes is element.attributes:
        return element
    return Element(tag, attributes, children, file, line)
