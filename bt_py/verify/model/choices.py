"""Who decides what the world does. Stand-ins find one as their `context.host`."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import Any, Final, TypeVar

from bt_py.core.data.blackboard import MISSING, Blackboard, Entry
from bt_py.core.engine.node import Node
from bt_py.verify.model.analysis import Analysis
from bt_py.verify.model.outcomes import Answers, Outcome, unknown_answers
from bt_py.verify.model.outline import Given, Place
from bt_py.verify.model.setting import Inputs
from bt_py.verify.model.values import build_value

T = TypeVar("T")
Label = tuple[Hashable, ...]
"""Names a choice: what kind it is, then the uid of the node or the key that it is about."""

ANSWER: Final = "answer"
OUTPUT: Final = "output"
INPUT: Final = "input"
EMPTY: Final = ()
"""Stands for an empty result, such as the path of a planner that has failed."""
_KINDS = {kind.__name__: kind for kind in (bool, int, float, str)}
_REPLIES = ("result", "response")


class ChoiceSource:
    """Makes values and outputs from single choices. A subclass says how to `choose`."""

    analysis: Analysis
    in_story = True
    """Whether only what can really happen may be chosen. A proof allows more, and never less."""
    checks_inputs = True
    """Whether a stand-in raises, as its node would, for an input that has no value."""
    followed: Collection[Entry] | None = None
    """The only entries whose values matter, if not all."""

    def __init__(self) -> None:
        self._answers: dict[tuple[int, bool], Answers] = {}

    def choose(self, label: Label, options: Sequence[T]) -> T:
        """Return one of the options."""
        raise NotImplementedError

    def has_been_here(self, node: Node, since: int) -> bool:
        """Tell whether other choices have led a node's loop to this very state.

        The tick had made `since` choices when the node was entered.
        """
        raise NotImplementedError

    def choices_made(self) -> int:
        """Return how many choices this tick has had."""
        raise NotImplementedError

    def place_of(self, node: Node) -> Place:
        """Return what is known about a node."""
        return self.analysis.outline.places[node.uid - 1]

    def answers_of(self, node: Node) -> Answers:
        """Return what an unknown leaf may answer."""
        key = (node.uid, self.in_story)
        if key not in self._answers:
            setting = self.analysis.outline.setting
            self._answers[key] = unknown_answers(self.place_of(node), setting, self.in_story)
        return self._answers[key]

    def draw(self, label: Label, entry: Entry, kind: type | None = None) -> Any:
        """Choose a value for a free entry of the outline."""
        domain = self.analysis.values.domain(entry, kind, with_samples=self.in_story)
        return build_value(domain, lambda fields, values: self.choose((*label, fields), values))

    def write_inputs(self, board: Blackboard) -> None:
        """Give the keys of a mission's goal their values."""
        outline = self.analysis.outline
        for key, entry in outline.inputs.items():
            if self.followed is not None and entry not in self.followed:
                continue
            has_other_source = entry in outline.writers or key in outline.setting.values
            if key in outline.possible_inputs and has_other_source:
                is_unlikely = self.in_story and outline.setting.other_inputs is Inputs.UNSET
                if is_unlikely or self.choose((INPUT, key), (True, False)):
                    continue
            board[key] = self.draw((INPUT, key), entry)

    def write_outputs(self, node: Node, outcome: Outcome | None) -> None:
        """Let an unknown node write what it may with this outcome. None is a halt."""
        for given in self.place_of(node).ports:
            for key, entry in given.writes.items():
                if self.followed is None or entry in self.followed:
                    self._write(node, given, key, entry, outcome)

    def _write(
        self, node: Node, given: Given, key: str, entry: Entry, outcome: Outcome | None
    ) -> None:
        is_reply = given.port.family and given.port.name in _REPLIES
        if (given.port.family and outcome is None) or (is_reply and outcome is Outcome.RUNNING):
            return
        target, label = node.blackboard.entry(key), (OUTPUT, node.uid, key)
        matters = self.analysis.values.is_tested(entry) or entry in self.analysis.stamped
        is_result = given.attribute and given.attribute == self.place_of(node).result_port
        if is_result and outcome is not Outcome.SUCCESS and not matters:
            if outcome is not Outcome.RUNNING and self.choose(label, (True, False)):
                target.set(EMPTY)
            return
        if outcome is Outcome.SUCCESS and (is_reply or not given.port.family) and given.attribute:
            is_sure = is_reply or self.in_story or target.value is MISSING
            writes = is_sure or not matters or self.choose(label, (True, False))
        else:
            writes = (matters or not self.in_story) and self.choose(label, (False, True))
        if not writes:
            return
        is_item = any(step.isdecimal() for step in given.attribute.split("."))
        if is_item and not self.in_story and self.choose((*label, "no item"), (False, True)):
            target.set(MISSING)
        else:
            target.set(self.draw(label, entry, _KINDS.get(given.port.type.name)))
