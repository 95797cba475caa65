"""Nodes that let the ChoiceSource choose, in the place of code that a proof cannot run."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, cast

from bt_py.core.data.blackboard import MISSING, Computed, Data
from bt_py.core.data.feed import Feed, holds_on_fresh_data
from bt_py.core.engine.base_nodes import Control, StatefulAction
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import State, Until
from bt_py.core.errors import NoData, TreeError
from bt_py.core.model import Key
from bt_py.core.result import Failure, Result
from bt_py.core.status import IDLE, RUNNING
from bt_py.nodes.loops import Loop
from bt_py.nodes.resumable import WayBack
from bt_py.script import ScriptInput
from bt_py.verify.model.choices import ANSWER, EMPTY, ChoiceSource, Doubt
from bt_py.verify.model.outcomes import ANYTHING, Answers, Outcome
from bt_py.verify.model.outline import CodeKind, Place, may_lack_input


def _source(node: Node) -> ChoiceSource:
    return cast(ChoiceSource, node.context.host)


def _answers(node: Node, only_likely: bool = False) -> Answers:
    source = _source(node)
    return source.analysis.answers(source.place_of(node), only_likely or source.only_likely)


def _read_inputs(node: Node) -> None:
    """Raise what reading its inputs would make the real node raise."""
    source = _source(node)
    place = source.place_of(node)
    if not source.in_story:  # the node's answers have the rest
        written = place.reads.intersection(source.analysis.outline.writers)
        is_covered = _answers(node).may(Outcome.NO_DATA) or source.may_skip_lack_of_data(node)
        if written and (place.children or not is_covered):
            source.on_read(min(written, key=lambda entry: entry.key))
        return
    for name, port, argument, reads, _ in place.ports:
        if isinstance(argument, Key) and reads and port is not None:
            value = node.blackboard.entry(argument.name).peek()
            if value is MISSING and not port.optional:
                raise TreeError(f"port '{name}' reads '{argument.name}', which has no value")


def _answer(node: Node, options: tuple[Outcome, ...], likely: tuple[Outcome, ...]) -> Result:
    source = _source(node)
    outcome = source.choose((ANSWER, node.uid), source.worth_trying(node, options))
    if outcome not in likely:
        source.doubt(Doubt.ANSWER, (source.place_of(node), outcome))
    source.write_outputs(node, outcome)
    if outcome is Outcome.NO_DATA:
        raise NoData(f"{node.name} lacks data")
    return outcome.as_result(node)


def _may_lack_data(node: Node) -> None:
    if _source(node).choose((ANSWER, node.uid, "lacks data"), (False, True)):
        raise NoData(f"{node.name} lacks data")


class AnyBranch(Node):
    """Stands for whole branches that a rule does not depend on."""

    node_facts = Facts(acts=False)
    resumes_in_place = True
    answers: Answers
    ways_back: tuple[WayBack, ...] = ()
    """Those that an action in its branches makes due."""
    is_blind = State(False)

    def tick(self) -> Result:
        status, answers = self.node_status, self.answers
        options = answers.running if status is RUNNING else answers.finished
        options = answers.entered if status is IDLE else options
        if not options:
            raise TreeError("every tick of this branch ends in an error")
        for way_back in self.ways_back:
            if _source(self).choose((ANSWER, self.uid, "departs"), (True, False)):
                way_back.become_due()
        outcome = _source(self).choose(
            (ANSWER, self.uid), _source(self).worth_trying(self, options)
        )
        self.is_blind = outcome is Outcome.RUNNING_BLIND
        return outcome.as_result(self)

    def _unanswered(self) -> Failure | None:
        return Failure(self, "", no_data=True) if self.is_blind else None


class AnyLeaf(Node):
    """Stands for a condition or an instant action."""

    def tick(self) -> Result:
        _read_inputs(self)
        return _answer(self, _answers(self).entered, _answers(self, only_likely=True).entered)


class AnyAction(StatefulAction):
    """Stands for a goal, a call or other work that lasts."""

    _is_resumed = False
    """Set and cleared within one tick."""

    def on_start(self) -> Result:
        source, is_resumed, self._is_resumed = _source(self), self._is_resumed, False
        _read_inputs(self)
        answers, likely = _answers(self), _answers(self, only_likely=True)
        cls = source.place_of(self).cls
        if self._lacks_needed_input():
            return _answer(self, (Outcome.FAILURE,), likely.running)
        if not is_resumed:
            return _answer(self, answers.entered, likely.entered)
        refuses = (self.spec.on_resume or cast(StatefulAction, cls).on_resume) == "fail"
        options = [Outcome.FAILURE] if refuses else [*answers.entered]
        if cls.node_facts.waits_for_reply:  # it may have succeeded during the pause
            options += [Outcome.SUCCESS] if source.only_likely else answers.running
        return _answer(self, tuple(dict.fromkeys(options)), likely.running)

    def _lacks_needed_input(self) -> bool:
        source = _source(self)
        place = source.place_of(self)
        for use in place.ports:
            for key, followed in use.reads.items():
                if use.attribute == place.cls.node_facts.needs_port and not isinstance(
                    followed, Feed | Computed | Data
                ):
                    value = self.blackboard.entry(key).value
                    return source.follows(followed) and (value is MISSING or value is EMPTY)
        return False

    def on_running(self) -> Result:
        if not _source(self).in_story:
            _read_inputs(self)
        return _answer(self, _answers(self).running, _answers(self, only_likely=True).running)

    def on_halted(self) -> None:
        _source(self).write_outputs(self, None)

    def _refuse_to_resume(self) -> None:
        self._is_resumed = True

    def _run_to_keep(self) -> Result:
        if _source(self).place_of(self).cls.node_facts.answers_anew:
            return self._run_own_code()
        return super()._run_to_keep()

    def _repeat_result(self) -> Result:
        if not _source(self).only_likely and _answers(self).may(Outcome.NO_DATA):
            _may_lack_data(self)
        return super()._repeat_result()


class AnyGoal(AnyAction):
    """Stands for a goal with `finish_if`. Left to finish, it takes as long as that allows."""

    finish_if = ScriptInput(condition=True)
    _is_sent = State(False)
    _is_left = State(False, until=Until.NEVER)

    def on_halted(self) -> None:
        is_sent = self._is_sent or not _source(self).only_likely
        self._is_left = (self._is_left or is_sent) and self._may_finish()
        super().on_halted()

    def after_tick(self) -> None:
        """Send the goal, or cancel one that may not go on."""
        self._is_sent = self.node_status is RUNNING and not self.awaits_resume
        self._is_left = self._is_finishing()

    def _is_finishing(self) -> bool:
        return self._is_left and self._may_finish()

    def _may_finish(self) -> bool:
        try:
            return holds_on_fresh_data(self.finish_if)
        except TreeError:
            return False


class AnyAwaiter(AnyGoal):
    """Stands for Python code that may leave a goal to finish, for any time."""

    finish_if = None  # type: ignore[assignment]

    def _may_finish(self) -> bool:
        _source(self).doubt(Doubt.FINISHING, _source(self).place_of(self))
        return not _source(self).only_likely


class AnyControl(Control):
    """Stands for an unknown control: it ticks and halts its children in any order, any times."""

    def tick(self) -> Result:
        source = _source(self)
        moves = [(index, how) for index in range(len(self.children)) for how in _MOVES]
        since = source.choices_made()
        while not source.has_been_here(self, since):
            move = source.choose((ANSWER, self.uid, "move"), (None, *moves))
            if move is None:
                break
            source.write_outputs(self, None)
            _MOVES[move[1]](self.children[move[0]])
        return _answer(self, ANYTHING.entered[:-1], ANYTHING.entered)

    def on_halted(self) -> None:
        _source(self).write_outputs(self, None)


_MOVES: dict[str, Callable[[Node], object]] = {
    "tick": Node.execute,
    "keep": lambda child: child.execute(keep=True),
    "halt": Node.halt,
}


class AnyLoop(Loop):
    """The real Loop, on a list that has any items, and any number of them."""

    value = index = None  # type: ignore[assignment]

    def tick(self) -> Result:
        source = _source(self)
        self.items = []
        if self.child.node_status is not RUNNING:
            _read_inputs(self)
            if may_lack_input(source.place_of(self)):
                _may_lack_data(self)
            if source.choose((ANSWER, self.uid, "has more"), (True, False)):
                self.items = [None]
                source.write_outputs(self, Outcome.SUCCESS)
        result = super().tick()
        self.started = 0
        return result


@cache
def _with_any_senses(cls: Any) -> type[Node]:
    """Return the real decorator, but for the methods that ask the robot."""

    def sense(node: Node, *_: object) -> bool:
        if not _source(node).in_story:
            _read_inputs(node)
        if node.reads_topic or may_lack_input(_source(node).place_of(node)):
            _may_lack_data(node)
        _source(node).write_outputs(node, Outcome.SUCCESS)
        return _source(node).choose((ANSWER, node.uid, "senses"), (False, True))

    members = dict.fromkeys(cls.node_facts.senses, sense)
    return type(cls.__name__, (cls,), {**members, "__init__": lambda _: None})


def stand_in_for(place: Place) -> type[Node]:
    """Return the class to build a node from if its own code, or all of that, cannot be run."""
    cls: Any = place.cls
    if place.code is CodeKind.SENSING:
        return _with_any_senses(cls)
    if place.may_finish:
        return AnyGoal
    if cls.node_facts.may_finish:
        return AnyAwaiter
    if place.children:
        return AnyControl
    return AnyAction if issubclass(cls, StatefulAction) else AnyLeaf


def is_python_action(place: Place) -> bool:
    """Tell whether a user's code could move the robot, or leave work behind, if it were run."""
    is_action = place.code is CodeKind.PYTHON and place.cls.node_kind == "Action"
    return is_action and (place.cls.node_facts.acts or place.cls.asynchronous)


def class_in_story(place: Place) -> type[Node]:
    """Return the class that a story builds a node from: the real one, unless it needs the robot."""
    needs_robot = place.code in (CodeKind.ROBOT, CodeKind.SENSING) or is_python_action(place)
    return stand_in_for(place) if needs_robot else place.cls
