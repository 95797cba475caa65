"""Who decides what the world does. Stand-ins find one as their `context.host`."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import Any, Final, TypeVar

from bt_py.core.data.blackboard import MISSING, Blackboard, Entry
from bt_py.core.engine.node import Node
from bt_py.core.resolved import Use
from bt_py.script import Program
from bt_py.verify.model.exposure import exposed_keys
from bt_py.verify.model.key_types import keys_that_change_type
from bt_py.verify.model.outcomes import Answers, Outcome, unknown_answers
from bt_py.verify.model.outline import CodeKind, Outline, Place, behind, inputs_of
from bt_py.verify.model.samples import KINDS, Samples
from bt_py.verify.model.setting import Inputs

T = TypeVar("T")
Label = tuple[Hashable, ...]
"""Names a choice: what kind it is, then the uid of the node or the key that it is about."""

ANSWER: Final = "answer"
OUTPUT: Final = "output"
INPUT: Final = "input"
KEPT: Final = "kept"
EMPTY: Final = ()
"""Stands for an empty result, such as the path of a planner that has failed."""
_FAILURES = (Outcome.FAILURE, Outcome.NO_DATA, Outcome.OVERRULED)
_REPLIES = ("result", "response")


class Doubt(Enum):
    """Something that a proof allows, and that the real tree may not do."""

    ANSWER = auto()
    """A node gives an answer that is not among its likely ones."""
    FINISHING = auto()
    BLOCKED = auto()
    NAN = auto()
    EARLIER_VALUE = auto()
    CALCULATION = auto()
    COUNT = auto()
    EXPOSED = auto()


class Analysis:
    """What is known of a tree's keys, given the scripts of the rules about it."""

    def __init__(self, outline: Outline, scripts: Collection[Program]) -> None:
        self.outline, self._scripts = outline, scripts
        self.left_overs: list[Mapping[str, Any]] = [{}]
        """What runs can leave in the `kept` keys. The first is for the first run."""
        self.of_any_type = keys_that_change_type(outline)
        """The keys that a run of any tree may leave with another type, or with no value."""
        self._answers: dict[tuple[Place, bool], Answers] = {}

    def reads(self, script: Program | None) -> set[Entry]:
        """Return the entries on which a rule's script depends."""
        board, enums = self.outline.board, self.outline.setting.enums
        keys = script.reads(enums) if script else ()
        return {each for key in keys for each in behind(board.entry(key), board)}

    @cached_property
    def read_by_rules(self) -> set[Entry]:
        """The entries on which the script of any rule depends."""
        return {entry for script in self._scripts for entry in self.reads(script)}

    @cached_property
    def exposed(self) -> Mapping[Entry, str]:
        """The keys that may change at any moment, each with the cause."""
        return exposed_keys(self.outline, self.read_by_rules)

    @cached_property
    def tested(self) -> set[Entry]:
        """The entries of which it matters what they hold, or when they were written."""
        return self.read_by_rules.union(*(
            inputs_of(use, place.board)
            for place in self.outline.places
            for use in (place.uses if place.code is CodeKind.PYTHON else place.deciding_uses())
            if use.attribute != place.cls.node_facts.needs_port
        ))  # fmt: skip

    @cached_property
    def samples(self) -> Samples:
        """The values for stories."""
        return Samples(self.outline, self._scripts)

    def answers(self, place: Place, only_likely: bool) -> Answers:
        """Return what an unknown leaf may answer."""
        if (key := (place, only_likely)) not in self._answers:
            self._answers[key] = unknown_answers(place, self.outline.setting, only_likely)
        return self._answers[key]


class ChoiceSource:
    """Makes values and outputs from single choices. A subclass says how to `choose`."""

    analysis: Analysis
    in_story = True
    """Whether values are real ones. In a proof they may be Unknown."""
    only_likely = True
    """Whether only what can surely happen may be chosen. A proof allows more, and never less."""

    final: Collection[int] = ()
    """The uids of the stand-ins whose failure shows nothing that going on does not."""
    doomed: Collection[int] = ()
    """The uids of the nodes whose lack of data ends the run, if no such tick can break a rule."""
    plain: Collection[int] = ()
    """The uids of the stand-ins for which a lack of data is just a failure."""

    def worth_trying(self, node: Node, options: Sequence[Outcome]) -> Sequence[Outcome]:
        """Return a stand-in's answers, without the failures that another answer covers."""
        if node.uid in self.final and Outcome.RUNNING in options:
            return [it for it in options if it not in _FAILURES]
        if node.uid in self.plain and Outcome.FAILURE in options:
            return [it for it in options if it is not Outcome.NO_DATA]
        return options

    def may_skip_lack_of_data(self, node: Node) -> bool:
        """Tell whether an answer that a node can always give covers a lack of data."""
        if node.uid in self.doomed:
            return True
        if node.uid not in self.final and node.uid not in self.plain:
            return False
        answers = self.analysis.answers(self.place_of(node), self.only_likely)
        always = [it for it in answers.entered if it in answers.running]
        return Outcome.NO_DATA not in self.worth_trying(node, [*always, Outcome.NO_DATA])

    def choose(self, label: Label, options: Sequence[T]) -> T:
        """Return one of the options."""
        raise NotImplementedError

    def has_been_here(self, node: Node, since: int, more: Hashable = ()) -> bool:
        """Tell whether other choices have led a node's loop to this very state.

        The tick had made `since` choices when the node was entered. `more` must be the same too.
        """
        raise NotImplementedError

    def choices_made(self) -> int:
        """Return how many choices this tick has had."""
        raise NotImplementedError

    def follows(self, entry: Entry) -> bool:
        """Tell whether an entry's value is true to the run."""
        return True

    def on_read(self, entry: Entry) -> None:
        """Raise NoData if a key has none."""

    def doubt(self, kind: Doubt, subject: Any) -> None:
        """Note that the run rests on this."""

    def on_output(self, node: Node, key: str, value: Any) -> None:
        """Hear that a stand-in has written a value."""

    def place_of(self, node: Node) -> Place:
        """Return what is known about a node."""
        return self.analysis.outline.places[node.uid - 1]

    def draw(self, label: Label, entry: Entry, kind: type | None = None) -> Any:
        """Choose a value for an entry of the outline."""
        return self.analysis.samples.draw(
            entry, kind, lambda fields, values: self.choose((*label, fields), values)
        )

    def earlier_values(self) -> Mapping[str, Any]:
        """Choose what the run finds in keys that outlast runs."""
        return self.choose((KEPT,), self.analysis.left_overs)

    def start_run(self, board: Blackboard) -> dict[str, Any]:
        """Write the keys that come from a mission's goal and from earlier runs, and return them."""
        outline, values = self.analysis.outline, dict(self.earlier_values())
        setting = outline.setting
        for key, entry in outline.inputs.items():
            if not self.follows(entry):
                continue
            has_other_source = entry in outline.writers or key in setting.values
            if key in outline.possible_inputs and (has_other_source or key in outline.kept):
                is_unlikely = self.in_story and setting.other_inputs is Inputs.UNSET
                if is_unlikely or self.choose((INPUT, key), (True, False)):
                    continue
            if key in setting.listed:
                values[key] = self.choose((INPUT, key, ()), setting.listed[key])
            else:
                values[key] = self.draw((INPUT, key), entry)
        for key, value in values.items():
            board.entry(key).load(value)
        return values

    def write_outputs(self, node: Node, outcome: Outcome | None) -> None:
        """Let an unknown node write what it may with this outcome. None is a halt."""
        for use in self.place_of(node).ports:
            for key, entry in use.writes.items():
                if self.follows(entry):
                    self._write(node, use, key, entry, outcome)

    def _write(self, node: Node, use: Use, key: str, entry: Entry, outcome: Outcome | None) -> None:
        place, port = self.place_of(node), use.port
        assert port is not None
        is_reply = port.family and port.name in _REPLIES
        if (port.family and outcome is None) or (is_reply and outcome is Outcome.RUNNING):
            return
        target, label = node.blackboard.entry(key), (OUTPUT, node.uid, key)
        matters = entry in self.analysis.tested
        is_result = (
            place.code is CodeKind.ROBOT and use.attribute == place.cls.node_facts.result_port
        )
        if use.attribute and is_result and outcome is not Outcome.SUCCESS and not matters:
            if outcome is not Outcome.RUNNING and self.choose(label, (True, False)):
                target.set(EMPTY)
            return
        if outcome is Outcome.SUCCESS and (is_reply or not port.family) and use.attribute:
            is_sure = is_reply or self.in_story or target.value is MISSING
            writes = is_sure or not matters or self.choose(label, (True, False))
        else:
            writes = (matters or not self.in_story) and self.choose(label, (False, True))
        if not writes:
            return
        is_item = any(step.isdecimal() for step in use.attribute.split("."))
        if is_item and not self.in_story and self.choose((*label, "no item"), (False, True)):
            target.set(MISSING)
        else:
            target.set(value := self.draw(label, entry, KINDS.get(port.type.name)))
            self.on_output(node, key, value)
