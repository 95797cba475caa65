"""Nodes that let the ChoiceSource choose, in the place of code that a proof cannot run."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, cast

from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.feed import Feed, holds_on_fresh_data
from bt_py.core.engine.base_nodes import Control, StatefulAction
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import State, Until
from bt_py.core.errors import NoData, TreeError
from bt_py.core.model import Key
from bt_py.core.result import Failure, Result
from bt_py.core.status import IDLE, RUNNING
from bt_py.nodes.loops import Loop
from bt_py.script import ScriptInput
from bt_py.verify.model.analysis import Analysis
from bt_py.verify.model.choices import ANSWER, EMPTY, ChoiceSource
from bt_py.verify.model.outcomes import ANYTHING, Answers, Outcome, needs_topic
from bt_py.verify.model.outline import CodeKind, Place


def _director(node: Node) -> ChoiceSource:
    return cast(ChoiceSource, node.context.host)


def _read_inputs(node: Node) -> None:
    """Raise what reading its inputs would make the real node raise."""
    director = _director(node)
    for given in director.place_of(node).ports if director.checks_inputs else ():
        if isinstance(given.argument, Key) and given.reads:
            entry = node.blackboard.entry(given.argument.name)
            is_followed = director.followed is None or given.reads[0] in director.followed
            if isinstance(entry, Feed):
                if director.in_story:
                    entry.get()
            elif entry.value is MISSING and is_followed and not given.port.optional:
                raise TreeError(f"port '{given.attribute}' reads '{entry.key}', which has no value")


def _answer(node: Node, options: tuple[Outcome, ...]) -> Result:
    director = _director(node)
    outcome = director.choose((ANSWER, node.uid), options)
    director.write_outputs(node, outcome)
    if outcome is Outcome.NO_DATA:
        raise NoData(f"{node.name} lacks data")
    return outcome.as_result(node)


def _may_lack_data(node: Node) -> None:
    if _director(node).choose((ANSWER, node.uid, "lacks data"), (False, True)):
        raise NoData(f"{node.name} lacks data")


class AnyBranch(Node):
    """Stands for whole branches that a rule does not depend on."""

    resumes_in_place = True
    answers: Answers
    is_blind = State(False)

    def tick(self) -> Result:
        status, answers = self.node_status, self.answers
        options = answers.running if status is RUNNING else answers.finished
        options = answers.entered if status is IDLE else options
        if not options:
            raise TreeError("every tick of this branch ends in an error")
        outcome = _director(self).choose((ANSWER, self.uid), options)
        self.is_blind = outcome is Outcome.RUNNING_BLIND
        return outcome.as_result(self)

    def _unanswered(self) -> Failure | None:
        return Failure(self, "", no_data=True) if self.is_blind else None


class AnyLeaf(Node):
    """Stands for a condition or an instant action."""

    def tick(self) -> Result:
        _read_inputs(self)
        return _answer(self, _director(self).answers_of(self).entered)


class AnyAction(StatefulAction):
    """Stands for a goal, a call or other work that lasts."""

    _is_resumed = False
    """Set and cleared within one tick."""

    def on_start(self) -> Result:
        director, is_resumed, self._is_resumed = _director(self), self._is_resumed, False
        _read_inputs(self)
        answers, cls = director.answers_of(self), director.place_of(self).cls
        if self._lacks_needed_input():
            return _answer(self, (Outcome.FAILURE,))
        if not is_resumed:
            return _answer(self, answers.entered)
        refuses = (self.spec.on_resume or cast(StatefulAction, cls).on_resume) == "fail"
        options = [Outcome.FAILURE] if refuses else [*answers.entered]
        if cls.node_facts.waits_for_reply:  # it may have succeeded during the pause
            options += [Outcome.SUCCESS] if director.in_story else answers.running
        return _answer(self, tuple(dict.fromkeys(options)))

    def _lacks_needed_input(self) -> bool:
        director = _director(self)
        place = director.place_of(self)
        for given in place.ports:
            is_needed = given.reads and given.attribute == place.cls.node_facts.needs_port
            if is_needed and isinstance(given.argument, Key):
                entry = self.blackboard.entry(given.argument.name)
                is_followed = director.followed is None or given.reads[0] in director.followed
                is_empty = entry.value is MISSING or entry.value is EMPTY
                return is_followed and is_empty and not isinstance(entry, Feed)
        return False

    def on_running(self) -> Result:
        return _answer(self, _director(self).answers_of(self).running)

    def on_halted(self) -> None:
        _director(self).write_outputs(self, None)

    def _refuse_to_resume(self) -> None:
        self._is_resumed = True

    def _run_to_keep(self) -> Result:
        if _director(self).place_of(self).cls.node_facts.answers_anew:
            return self._run_own_code()
        return super()._run_to_keep()

    def _repeat_result(self) -> Result:
        if not _director(self).in_story and _director(self).answers_of(self).may(Outcome.NO_DATA):
            _may_lack_data(self)
        return super()._repeat_result()


class AnyGoal(AnyAction):
    """Stands for a goal with `finish_if`. Left to finish, it takes as long as that allows."""

    finish_if = ScriptInput(condition=True)
    _is_sent = State(False)
    _is_left = State(False, until=Until.NEVER)

    def on_halted(self) -> None:
        is_sent = self._is_sent or not _director(self).in_story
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
        return not _director(self).in_story


class AnyControl(Control):
    """Stands for an unknown control: it ticks and halts its children in any order, any times."""

    def tick(self) -> Result:
        director = _director(self)
        moves = [(index, how) for index in range(len(self.children)) for how in _MOVES]
        since = director.choices_made()
        while not director.has_been_here(self, since):
            move = director.choose((ANSWER, self.uid, "move"), (None, *moves))
            if move is None:
                break
            director.write_outputs(self, None)
            _MOVES[move[1]](self.children[move[0]])
        return _answer(self, ANYTHING.entered[:-1])

    def on_halted(self) -> None:
        _director(self).write_outputs(self, None)


_MOVES: dict[str, Callable[[Node], object]] = {
    "tick": Node.execute,
    "keep": lambda child: child.execute(keep=True),
    "halt": Node.halt,
}


class AnyLoop(Loop):
    """The real Loop, on a list that has any items, and any number of them."""

    value = index = None  # type: ignore[assignment]

    def tick(self) -> Result:
        director = _director(self)
        self.items = []
        if self.child.node_status is not RUNNING:
            _read_inputs(self)
            if needs_topic(director.place_of(self)):
                _may_lack_data(self)
            if director.choose((ANSWER, self.uid, "has more"), (True, False)):
                self.items = [None]
                director.write_outputs(self, Outcome.SUCCESS)
        result = super().tick()
        self.started = 0
        return result


@cache
def _with_any_count(cls: Any) -> type[Node]:
    """Return the real Repeat or Retry, with any number of rounds left."""

    def rounds_left(node: Any) -> int:
        director, node.count = _director(node), 0
        if needs_topic(director.place_of(node)):
            _may_lack_data(node)
        director.write_outputs(node, Outcome.SUCCESS)
        return director.choose((ANSWER, node.uid, "rounds"), (1, 2, -1, 0))

    members = {cls.node_facts.count_port: property(rounds_left), "index": None}
    return type(cls.__name__, (cls,), members)


@cache
def _with_any_senses(cls: Any) -> type[Node]:
    """Return the real decorator, but for the methods that ask the robot."""

    def sense(node: Node, *_: object) -> bool:
        if node.reads_topic or needs_topic(_director(node).place_of(node)):
            _may_lack_data(node)
        _director(node).write_outputs(node, Outcome.SUCCESS)
        return _director(node).choose((ANSWER, node.uid, "senses"), (False, True))

    members = dict.fromkeys(cls.node_facts.senses, sense)
    return type(cls.__name__, (cls,), {**members, "__init__": lambda _: None})


def stand_in_for(place: Place, analysis: Analysis) -> type[Node]:
    """Return the class that a proof builds a node from. For most, that is the real one."""
    cls: Any = place.cls
    if place.nature is CodeKind.SENSING:
        return _with_any_senses(cls)
    if place not in analysis.unknown:
        return place.cls
    is_built_in = place.nature is CodeKind.BUILT_IN
    if place.may_finish:
        return AnyGoal
    if cls.node_facts.may_finish:
        return AnyAwaiter
    if not place.children:
        return AnyAction if issubclass(cls, StatefulAction) and not is_built_in else AnyLeaf
    free = [given.attribute for given in place.ports if analysis.free.intersection(given.reads)]
    if is_built_in and issubclass(cls, Loop) and free == ["queue"]:
        return AnyLoop
    return _with_any_count(cls) if is_built_in and cls.node_facts.count_port else AnyControl


def is_python_action(place: Place) -> bool:
    """Tell whether a user's code could move the robot, or leave work behind, if it were run."""
    is_action = place.nature is CodeKind.PYTHON and place.cls.node_kind == "Action"
    return is_action and (place.cls.node_facts.acts or place.cls.asynchronous)


def class_in_story(place: Place, analysis: Analysis) -> type[Node]:
    """Return the class that a story builds a node from: the real one, unless it needs the robot."""
    needs_robot = place.nature in (CodeKind.ROBOT, CodeKind.SENSING) or is_python_action(place)
    return stand_in_for(place, analysis) if needs_robot else place.cls
