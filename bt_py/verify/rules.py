"""Rules, as the parameters `rules.<name>.<option>` give them, and the nodes that they name."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

from bt_py.core.data.values import Enums, spell
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError, did_you_mean
from bt_py.core.selection import Selector
from bt_py.script import Program, parse


class Kind(Enum):
    """What a rule demands. The value is its option in a parameter file."""

    ONLY_WHILE = "only_while"
    GUARDED_BY = "guarded_by"
    WHENEVER = "whenever"
    ONLY_AFTER = "only_after"
    NEVER_WITH = "never_with"
    ALWAYS = "always"
    # No user writes these two. They are how the prover asks about a node.
    NEVER_RUNS = "never runs"
    NEVER_RAISES = "never raises"


_WITH_SCRIPT = ("only_while", "whenever", "always")
_WITH_NODE = ("guarded_by", "only_after", "never_with")
_OPTIONS = ("node", *_WITH_SCRIPT, *_WITH_NODE)
RULE_FORM = f"rules.<name>.<option> ({', '.join(_OPTIONS)})"


class Rule(NamedTuple):
    """One rule. It has a `script` or an `other` node, and all but `always` have a `node`."""

    name: str
    kind: Kind
    node: str = ""
    other: str = ""
    script: Program | None = None

    @property
    def text(self) -> str:
        """The rule in words: `Drive only while !estop`."""
        what = self.script.text if self.script else self.other
        return f"{self.node} {self.kind.value.replace('_', ' ')} {what}".strip()


class Claim(NamedTuple):
    """A rule about one tree, with the uids of the nodes that its two names mean."""

    rule: Rule
    nodes: tuple[int, ...]
    others: tuple[int, ...] = ()
    is_lifted: bool = False
    """Whether `nodes` are branches around the rule's nodes. One runs whenever it is ticked."""


def read_rules(parameters: Mapping[str, Any]) -> dict[str, Rule]:
    """Make rules of the parameters whose names start with `rules.`, or raise TreeError."""
    groups: dict[str, dict[str, str]] = {}
    for parameter, value in parameters.items():
        name, _, option = parameter.removeprefix("rules.").rpartition(".")
        if not name or option not in _OPTIONS:
            hint = did_you_mean(option, _OPTIONS) if name else ""
            raise TreeError(f"parameter '{parameter}': expected {RULE_FORM}{hint}")
        if not isinstance(value, str | int | float) or not spell(value).strip():
            raise TreeError(f"parameter '{parameter}': expected one name or script, got {value!r}")
        groups.setdefault(name, {})[option] = spell(value).strip()
    return {name: _read_rule(name, options) for name, options in groups.items()}


def _read_rule(name: str, options: dict[str, str]) -> Rule:
    node = options.pop("node", "")
    if len(options) != 1:
        has = " and ".join(options) or "none"
        raise TreeError(f"rule {name}: it needs one of {', '.join(_OPTIONS[1:])}, but has {has}")
    ((option, text),) = options.items()
    if (option == "always") is bool(node):
        raise TreeError(f"rule {name}: '{option}' {'takes no' if node else 'needs a'} 'node'")
    if option in _WITH_NODE:
        return Rule(name, Kind(option), node, other=text)
    try:
        script = parse(text)
        script.check()
    except ValueError as error:
        raise TreeError(f"rule {name}: {error}") from None
    if script.writes():
        raise TreeError(f"rule {name}: it cannot assign to a key; to compare, write ==")
    return Rule(name, Kind(option), node, script=script)


class Names(NamedTuple):
    """What a rule can name in one tree: its nodes, and the keys of its main blackboard."""

    selector: Selector[Any]
    keys: Collection[str]
    enums: Enums

    def claim(self, rule: Rule) -> Claim | None:
        """Return what a rule demands of this tree, or None if it is about other trees."""
        nodes, others = (self._uids(name) for name in (rule.node, rule.other))
        applies = bool(nodes) if rule.node else all(key in self.keys for key in self.reads(rule))
        return Claim(rule, nodes, others) if applies else None

    def reads(self, rule: Rule) -> list[str]:
        """Return the keys in a rule's script."""
        keys = rule.script.reads(self.enums) if rule.script else ()
        return [key.removeprefix("@") for key in keys]

    def _uids(self, name: str) -> tuple[int, ...]:
        nodes: list[Node] = self.selector.matches(name) if name else []
        return tuple(node.uid for node in nodes)


def check_names(rules: Iterable[Rule], trees: Sequence[Names]) -> None:
    """Raise TreeError if a rule names a node or a key that none of these trees has."""
    for rule in rules:
        for name in filter(None, (rule.node, rule.other)):
            if not any(tree.selector.matches(name) for tree in trees):
                choices = [each for tree in trees for each in tree.selector.choices(name)]
                hint = did_you_mean(name, choices)
                raise TreeError(f"rule {rule.name}: there is no node '{name}'{hint}")
        for key in trees[0].reads(rule) if trees else ():
            if not any(key in tree.keys for tree in trees):
                hint = did_you_mean(key, [each for tree in trees for each in tree.keys])
                raise TreeError(f"rule {rule.name}: nothing feeds or writes the key '{key}'{hint}")
