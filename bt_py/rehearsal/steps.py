"""A rehearsal is a list of calls on the kit. Going back loads the tree again and repeats some."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from itertools import takewhile
from typing import Any, NamedTuple

from bt_py.core.engine.base_nodes import Condition
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.model import NOTHING, NodeDef
from bt_py.core.record import Transition
from bt_py.core.status import IDLE, Status
from bt_py.monitor.description import Description, describe, node_classes
from bt_py.monitor.live import Run, Subject
from bt_py.monitor.state import Record
from bt_py.monitor.watching.tap import Tap
from bt_py.nodes import is_our_own
from bt_py.testing import UsageError, load
from bt_py.testing.stand_ins import StandIn
from bt_py.testing.trees import TreeUnderTest

_MAY_RAISE = ("tick", "advance", "pause", "halt", "restart")
"""The calls in which the tree's own code runs. An error from any other is the user's slip."""


class Step(NamedTuple):
    """A method of the kit's Harness, or `set` for an assignment to its blackboard."""

    call: str
    arguments: Sequence[Any] = ()
    keywords: Mapping[str, Any] = NOTHING


TICK = Step("tick")


class Done(NamedTuple):
    """A step, and what came of it."""

    step: Step
    waited: float
    """The seconds by which the clock was moved first."""
    began: float
    """The clock when the call was made."""
    tree: TreeUnderTest
    status: Status | None
    error: TreeError | None
    news: Sequence[tuple[Node, Status]]
    """The nodes that did not answer so in the step before. IDLE is a halt."""
    running: Sequence[Node]


class _Screen:
    """Adds records up at once, where a robot's monitors leave that to a thread."""

    run: Run

    def begin(self, run: Run) -> None:
        self.run = run

    def send(self, record: Record) -> None:
        self.run.state.apply(self.run.encode(record))

    def full(self) -> bool:
        return False

    def looked_at(self) -> bool:
        return True


class Rehearsal:
    """`options` are those of the kit's `load`. Of users' actions, only those in `may_run` run.

    `plan` has every step, and `done` those up to the moment that is shown.
    """

    def __init__(self, options: Mapping[str, Any], may_run: Collection[str]) -> None:
        self.options, self.may_run = dict(options), may_run
        self.plan: list[Step] = []
        self.screen = _Screen()
        self._subjects: dict[str, Subject] = {}
        self._start()

    @property
    def description(self) -> Description:
        """The tree that is shown, as the page gets it."""
        return self._subjects[self.shown.tree.name].description

    @property
    def must_wait(self) -> bool:
        """Whether the next tick is a period later: after a tick, or at the time of an error."""
        now = self.kit._clock.now()
        recent = takewhile(lambda each: each.began == now, reversed(self.done))
        return any(each.error or (each is self.done[-1] and each.step is TICK) for each in recent)

    def do(self, step: Step) -> Done:
        """Take a step, in the place of those that lay ahead. Raise if it makes no sense now."""
        done = self._take(step)
        self.plan[len(self.done) - 1 :] = [step]
        return done

    def go_to(self, count: int) -> list[str]:
        """Show the moment after so many steps. Return why any that no longer fit were dropped."""
        if count < len(self.done):
            self.close()
            self._start()
        dropped: list[str] = []
        while len(self.done) < min(count - len(dropped), len(self.plan)):
            try:
                self._take(self.plan[len(self.done)])
            except (UsageError, TreeError) as error:
                del self.plan[len(self.done)]
                dropped.append(str(error))
        return dropped

    def close(self) -> None:
        """Stop whatever the user's own code has started."""
        with suppress(TreeError, UsageError), _logging_to(self.tap.note):
            self.kit.stop()

    def _start(self) -> None:
        self.held_back: set[str] = set()
        """The IDs of the user's nodes whose code does not run."""
        options: dict[str, Any] = {**deepcopy(self.options), "stand_ins": self._holds_back}
        self.kit = load(**options)
        self.settings = self.kit._executor._settings
        self.done: list[Done] = []
        self.assumed: dict[str, int] = {}
        """The conditions that were made to say yes, by ID, with the number of steps before that."""
        self._answers: set[tuple[Node, Status]] = set()
        self._heard: list[Transition] = []
        self._show(self.kit._executor.current)

    def _holds_back(self, spec: NodeDef) -> bool:
        cls: Any = spec.cls
        is_action = cls.node_kind == "Action" and not is_our_own(cls)
        if spec.id in self.options["stand_ins"] or (is_action and spec.id not in self.may_run):
            self.held_back.add(spec.id)
        return spec.id in self.held_back

    def _show(self, current: TreeUnderTest) -> None:
        self.shown, tree = current, current.tree
        if tree.name not in self._subjects:
            self._subjects[tree.name] = Subject(describe(tree), node_classes(tree))
        self.tap = Tap(tree, self._subjects[tree.name], self.screen, every_tick=True)
        tree.subscribe(lambda _, transitions: self._heard.extend(transitions))
        for node in filter(is_question, tree.nodes):
            if not current.scripted[node].scripted:
                self.kit.script(node.spec.id, True)
                self.assumed[node.spec.id] = len(self.done)

    def _follow(self) -> None:
        if self.kit._executor.current is not self.shown:
            self._show(self.kit._executor.current)

    def _take(self, step: Step) -> Done:
        kit, status, error = self.kit, None, None
        self._follow()
        self._heard.clear()
        waited = kit._period if step is TICK and self.must_wait else 0.0
        if waited:
            kit.advance(waited)
        began, tree = kit._clock.now(), self.shown
        try:
            call = kit.blackboard.__setitem__ if step.call == "set" else getattr(kit, step.call)
            with _logging_to(self.tap.note):
                status = call(*deepcopy(step.arguments), **deepcopy(dict(step.keywords)))
        except TreeError as raised:
            if step.call not in _MAY_RAISE:
                raise
            error = raised
        answers = [(each.node, each.new) for each in self._heard]
        news = [each for each in answers if each not in self._answers or each[1] is IDLE]
        self._answers = set(answers) if step is TICK else self._answers
        running = tree.tree.running_leaves()
        self.done.append(
            Done(step, waited, began, tree, status if step is TICK else None, error, news, running)
        )
        if step.call in ("restart", "send"):  # after any other, the tree that has ended stays shown
            self._follow()
        return self.done[-1]


@contextmanager
def _logging_to(note: Callable[[int, str], None]) -> Iterator[None]:
    """Send the kit's log to the page. A terminal would get it again with each replay."""
    logger, handler = logging.getLogger("bt_py"), logging.Handler()
    vars(handler)["emit"] = lambda record: note(record.levelno, record.getMessage())
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def is_question(node: Node) -> bool:
    """Tell whether a node is a condition that only the user can answer."""
    return isinstance(node, StandIn) and isinstance(node, Condition)
