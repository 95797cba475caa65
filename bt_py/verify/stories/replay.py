"""Plays a run on the real tree: with real scripts, feeds, time, and the user's own nodes."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, TypeVar

from bt_py.core.clock import ManualClock
from bt_py.core.context import Context
from bt_py.core.data.blackboard import MISSING
from bt_py.core.data.feed import Feed
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.model import NodeDef
from bt_py.core.record import Transition
from bt_py.core.status import RUNNING
from bt_py.core.tree import Tree
from bt_py.loader.building import build
from bt_py.verify.model.analysis import Analysis
from bt_py.verify.model.choices import ChoiceSource, Label
from bt_py.verify.model.outline import CodeKind, Place
from bt_py.verify.model.stand_ins import AnyGoal
from bt_py.verify.rules import Claim, Kind
from bt_py.verify.search.machine import Tick
from bt_py.verify.search.runs import Run
from bt_py.verify.search.states import StateCodec
from bt_py.verify.watcher import RuleBroken, watch, watcher_of

T = TypeVar("T")


class Played(NamedTuple):
    """What a replay has shown: each tick's transitions, and the error in the last."""

    transitions: list[Sequence[Transition]]
    error: TreeError


class _NeverHalted(Tree):
    """Saves the time to halt a large tree that has nothing real to stop, and is reset anyway."""

    def halt(self) -> None:
        self.report("halt")


class Replay(ChoiceSource):
    """One real tree. Where `class_of` gives a stand-in, that answers as it did in the run."""

    def __init__(
        self, analysis: Analysis, class_of: Callable[[Place], type[Node]], halts: bool
    ) -> None:
        super().__init__()
        self.analysis, outline = analysis, analysis.outline
        setting, self._clock = outline.setting, ManualClock()
        self._feeds = {
            key: Feed(key, topic.name, topic.max_age, self._clock, topic.if_stale)
            for key, topic in setting.topics.items()
        }
        places = iter(outline.places)

        def substitute(spec: NodeDef, cls: type[Node]) -> type[Node]:
            return class_of(next(places))  # a tree is built in the order of its uids

        context = Context(self._clock, setting.enums, host=self)
        context.report, context.log = lambda _: None, lambda *_: None
        board = setting.make_blackboard(self._feeds)
        root = build(outline.root.spec, context, board, substitute)
        self.tree = Tree(root) if halts else _NeverHalted(root)
        self._nodes = dict(zip(outline.places, self.tree.nodes, strict=True))
        written = {board.entry(key) for key in outline.inputs}
        for place, node in self._nodes.items():
            keys = [key for given in place.ports for key in given.writes]
            keys += [key for script in place.spec.conditions.values() for key in script.writes()]
            written.update(map(node.blackboard.entry, keys))
        self._keeper = StateCodec(self.tree.nodes, list(written), {})
        self._first_state = self._keeper.save()
        self._goals = [node for node in self.tree.nodes if isinstance(node, AnyGoal)]
        self._recorded: dict[Label, deque[Any]] = {}
        self._transitions: list[Transition] = []
        self.tree.subscribe(lambda _, transitions: self._transitions.extend(transitions))

    def choose(self, label: Label, options: Sequence[T]) -> T:
        recorded = self._recorded.get(label)
        value: T = recorded.popleft() if recorded else options[0]
        return value

    def is_as_new(self) -> bool:
        """Tell whether it can play another run. A user's node may remember the last."""
        own = (node for place, node in self._nodes.items() if place.nature is CodeKind.PYTHON)
        return not self.analysis.obstacle and not any(_remembers(node) for node in own)

    def play(
        self,
        claim: Claim,
        run: Run,
        gaps: Sequence[float],
        after_tick: Callable[[], None] = lambda: None,
    ) -> Played | None:
        """Return what happened, if the run's last tick breaks the claim on this tree too."""
        self._keeper.restore(self._first_state)
        if watcher := watcher_of(self.tree):
            self.tree.unobserve(watcher)
        for feed in self._feeds.values():
            feed.push(MISSING)
        watch(self.tree, [claim])
        played: list[Sequence[Transition]] = []
        try:
            for number, (tick, gap) in enumerate(zip(run, gaps, strict=True)):
                self._prepare(tick, gap, is_first=number == 0)
                played.append(self._transitions)
                if self.tree.tick() is not RUNNING and not self.analysis.outline.setting.repeats:
                    break
                for goal in self._goals:
                    goal.after_tick()
                after_tick()
            self._transitions = []
            self.tree.halt()
        except TreeError as error:
            if claim.rule.kind is Kind.NEVER_RAISES:
                is_breach = error.node == self.tree.nodes[claim.nodes[0] - 1].node_path
            else:
                is_breach = isinstance(error, RuleBroken)
            return Played(played, error) if is_breach else None
        finally:
            self._keeper.save()
        return None

    def _prepare(self, tick: Tick, gap: float, is_first: bool) -> None:
        self._clock.advance(gap)
        self._recorded, self._transitions = {}, []
        for choice in tick.choices:
            self._recorded.setdefault(choice.label, deque()).append(choice.value)
        for key, reading in tick.readings.items():
            if reading.age is None:
                self._feeds[key].push(MISSING)
            elif reading.is_new:
                self._feeds[key].push(reading.value, reading.age)
        if is_first:
            self.write_inputs(self.tree.blackboard)


def _remembers(node: Node) -> Collection[str]:
    return vars(node).keys() - node.declared_state.keys() - {"child"}
